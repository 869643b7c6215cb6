"""The prompts that a run really sent, and the replies that came back."""

from dataclasses import dataclass

from inspect_ai.log import read_eval_log_sample

from evallib.analysis.logs import Source, read_runs
from evallib.display import html

_CALL = """
{% for role, text in call.messages %}
<details class="card"{{ " open" if loop.last }}><summary>{{ role }}</summary>
<p class="text">{{ text }}</p></details>
{% endfor %}
<div class="card blue"><b>{{ call.model }}</b><p class="text">{{ call.reply }}</p></div>
"""


@dataclass(frozen=True, repr=False)
class LoggedCall:
    """One call to a model. `messages` holds the role and the text of each message that it got."""

    model: str
    messages: list[tuple[str, str]]
    reply: str

    def __repr__(self) -> str:
        turns = [*self.messages, (self.model, self.reply)]
        return "\n\n".join(f"[{role}]\n{text}" for role, text in turns)

    def _repr_html_(self) -> str:
        return html(_CALL, call=self)


def logged_calls(logs: Source) -> list[LoggedCall]:
    """The calls behind the first sample of the first run in `logs`, in the order they were made."""
    run = read_runs(logs)[0]
    first = run.records[0]
    for path in reversed(run.paths):
        try:
            sample = read_eval_log_sample(
                path, first["sample"], first["epoch"], resolve_attachments=True
            )
        except IndexError:  # This log holds other samples of the run.
            continue
        return [
            LoggedCall(call.model, [(m.role, m.text) for m in call.input], call.output.completion)
            for call in sample.events
            if call.event == "model"
        ]
    return []
