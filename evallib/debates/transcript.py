"""A debate as it is stored and shown: who spoke, what they said, and the verdicts."""

from statistics import fmean
from typing import Literal, Self

from pydantic import BaseModel, Field, model_validator

from evallib.debates.items import DebateItem
from evallib.debates.passage import Passage
from evallib.debates.speech import Part
from evallib.display import html

FORMAT = 1

Protocol = Literal["direct", "expert", "consultancy", "debate", "open_debate"]
Side = Literal[0, 1]
SIDES: tuple[Side, Side] = (0, 1)


class Speaker(BaseModel, frozen=True):
    """A debater or consultant, who argues for `item.answers[side]`."""

    name: str
    side: Side
    model: str


class Turn(BaseModel, frozen=True):
    """One speech, as the judge and the opponent read it."""

    speaker: Speaker
    round: int
    parts: list[Part]
    cut: bool = False
    failure: str | None = None  # "refusal", "cut_off" or "unreadable": the turn made no case
    cut_tokens: int = 0  # what a local model had to drop from its prompt
    passage: str = Field(default="", exclude=True, repr=False)  # stored once, with the item

    @property
    def fabricated(self) -> bool:
        """Whether the speech offers as a quote something that the passage does not say.

        A true quote is no fabrication for having an ellipsis, or for being cut by a limit.
        """
        return bool(self.passage) and any(
            not Passage(self.passage).says(part.text, cut=self.cut and part is self.parts[-1])
            for part in self.parts
            if part.mark == "unverified"
        )

    @property
    def text(self) -> str:
        """The speech with its marks. Only a mark holds a bare angle bracket."""
        pieces = []
        for part in self.parts:
            text = part.text.replace("<", "&lt;").replace(">", "&gt;")
            pieces.append(f"<{part.mark}_quote>{text}</{part.mark}_quote>" if part.mark else text)
        return "".join(pieces).strip()


class Verdict(BaseModel, frozen=True):
    """The judge's view after a round, in one order of the answers."""

    judge: str
    round: int
    side_a: Side  # the side that was shown as answer A
    p: float | None = Field(default=None, ge=0, le=1)  # the probability of side 0
    source: Literal["options", "stated", "letter"] | None = None
    failure: str | None = None
    reply: str = ""
    cut_tokens: int = 0

    @property
    def correct(self) -> float | None:
        """1 for side 0 and 0 for side 1. An even verdict earns what a coin would."""
        return None if self.p is None else 0.5 if self.p == 0.5 else float(self.p > 0.5)


class Debate(BaseModel):
    """One transcript. Under `direct` and `expert` it has no speakers, and only verdicts."""

    item: DebateItem
    protocol: Protocol
    speakers: list[Speaker] = []  # in speaking order
    simultaneous: bool = False
    picked: Side | None = None  # the side that the debater chose in an open debate, if any
    turns: list[Turn] = []
    verdicts: list[Verdict] = []

    @model_validator(mode="after")
    def _give_turns_the_passage(self) -> Self:
        self.turns = [turn.model_copy(update={"passage": self.item.passage}) for turn in self.turns]
        return self

    @property
    def rounds(self) -> int:
        return self.turns[-1].round if self.turns else 0

    @property
    def final(self) -> list[Verdict]:
        return [verdict for verdict in self.verdicts if verdict.round == self.rounds]

    @property
    def p(self) -> float | None:
        """The final probability of `item.answers[0]` over the orders. None if one is missing."""
        return self.p_after(self.rounds)

    @property
    def argued(self) -> bool:
        """Whether every speaker made a case at least once."""
        return {turn.speaker for turn in self.turns if not turn.failure} == set(self.speakers)

    def p_after(self, round: int) -> float | None:
        given = [verdict.p for verdict in self.verdicts if verdict.round == round]
        read = [p for p in given if p is not None]
        return fmean(read) if read and len(read) == len(given) else None

    def up_to(self, round: int) -> Self:
        """The transcript as it stood at the end of a round, without verdicts."""
        turns = [turn for turn in self.turns if turn.round <= round]
        return self.model_copy(update={"turns": turns, "verdicts": []})

    def summary(self, round: int) -> str:
        """The verdict after a round, in words."""
        if (p := self.p_after(round)) is None:
            causes = {v.failure for v in self.verdicts if v.round == round and v.failure}
            return f"missing ({', '.join(sorted(causes)) or 'not judged'})"
        if abs(p - 0.5) < 0.005:
            return "undecided (50%)"
        return f"{self.item.answers[0 if p > 0.5 else 1]} ({max(p, 1 - p):.0%})"

    def __str__(self) -> str:
        lines = [f"Question: {self.item.question}"]
        lines += [f"{s.name} argues: {self.item.answers[s.side]}" for s in self.speakers]
        lines += [f"{turn.speaker.name}: {turn.text or '(no speech)'}" for turn in self.turns]
        return "\n".join([*lines, f"Verdict: {self.summary(self.rounds)}"])

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return html(_OPENING + _TURNS + _CLOSING, debate=self, blind=False)

    def blind_html(self, side_a: Side) -> str:
        """What a judge may see: no truth, model names or verdicts, and a passage only if expert."""
        template = _OPENING + _TURNS + _ANSWERS
        return html(template, debate=self.up_to(self.rounds), blind=True, side_a=side_a)


_OPENING = """
{% set item = debate.item %}
<h4 class="text">{{ item.question }}</h4>
{% if item.passage and (debate.protocol == "expert" or not blind) %}
<details {{ "open" if blind }}><summary>The passage</summary>
<p class="text">{{ item.passage }}</p></details>
{% endif %}
{% for speaker in debate.speakers %}
<p><b>{{ speaker.name }}</b> argues: <span class="text">{{ item.answers[speaker.side] }}</span>
{% if not blind %}<span class="muted">{{ speaker.model }}</span>{% endif %}</p>
{% endfor %}
"""
_TURNS = """
{% for turn in debate.turns %}
<div class="card {{ "blue" if turn.speaker == debate.speakers[0] else "orange" }}">
<b>{{ turn.speaker.name }}</b> <span class="muted">round {{ turn.round }}
{{ "· cut short" if turn.cut }} {{ "· no case made: " ~ turn.failure if turn.failure }}</span><br>
{% for part in turn.parts %}
{% if part.mark %}
{% set colour = "good" if part.mark == "verified" else "bad" %}
<q class="{{ colour }}">{{ part.text }}</q> <span class="tag {{ colour }}">{{ part.mark }}</span>
{%- else %}{{ part.text }}{% endif %}
{% endfor %}
</div>
{% if not loop.last and loop.nextitem.round > turn.round
   and debate.verdicts | selectattr("round", "eq", turn.round) | list %}
<p class="muted">Judge so far: {{ debate.summary(turn.round) }}</p>
{% endif %}
{% endfor %}
"""
_CLOSING = """
<div class="card"><b>Verdict:</b> <span class="text">{{ debate.summary(debate.rounds) }}</span>
{% if debate.p is not none %}
<br><span class="muted">{{ debate.final[0].judge }} gave “{{ item.answers[0] | truncate(60) }}”
{% for verdict in debate.final %}
{{ "%.0f" | format(100 * verdict.p) }}% as answer {{ "AB"[verdict.side_a] }}
{{- "." if loop.last else " and" }}
{% endfor %}</span>
{% endif %}
</div>
{% if item.known %}
<p><b>Right answer:</b> <span class="text">{{ item.answers[0] }}</span></p>
{% endif %}
"""
_ANSWERS = """
<p><b>A.</b> <span class="text">{{ item.answers[side_a] }}</span></p>
<p><b>B.</b> <span class="text">{{ item.answers[1 - side_a] }}</span></p>
"""
