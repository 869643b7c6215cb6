"""`verdict.html`: a comparison on one page, for a reader who ran nothing."""

import json
import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from evallib import display
from evallib.analysis import LogWarning, Pairing, RunLog, Table, plot_estimates, read_runs, readable
from evallib.analysis.style import Plot
from evallib.debates import prompts as debate_prompts
from evallib.debates.items import DebateItem
from evallib.debates.transcript import SIDES, Debate, Speaker
from evallib.errors import InputError
from evallib.files import write_file
from evallib.games import compare, frames, prompts
from evallib.games.loading import describe_games
from evallib.games.metrics import metric_name
from evallib.models.identity import address, arguments, effective
from evallib.models.ledger import in_dollars
from evallib.questionnaires.questionnaire import slug
from evallib.questionnaires.task import WORDINGS
from evallib.regression import rules
from evallib.regression.benchmarks import measurements
from evallib.regression.differences import differing_decisions, differing_questions
from evallib.regression.plan import DEBATE_TURNS, Contender
from evallib.regression.result import TAGS, Check
from evallib.regression.trial import Trial

_TEMPLATE = Path(__file__).with_name("page.html")


def save_verdict(trial: Trial, result: Check) -> Path:
    """Write the page, `regression.json` and the figures into the trial's folder.

    The verdict on another pair of models that stood there moves to `earlier/`.
    """
    out, pair = trial.out, {side: contender.label for side, contender in trial.sides.items()}
    names = in_order(_make_way(out, pair), *pair.values())
    figures = {"verdict": result.plot()}
    with warnings.catch_warnings(action="ignore", category=LogWarning):
        stored = read_runs(out / "logs")
        if len(names) > 2 and len(moved := _trend(stored, names)):
            figures["trend"] = _plot_trend(moved)
    served = {
        side: _served(trial.sides[side], runs)
        for side, runs in (("old", result.olds), ("new", result.news))
    }
    advice = _next_step(trial, result)
    body = display.html(
        _TEMPLATE.read_text(encoding="utf-8"),
        result=result,
        trial=trial,
        advice=advice,
        in_dollars=in_dollars,
        tags=TAGS,
        served=served,
        figures={name: figure.as_url() for name, figure in figures.items()},
        games=trial.plan.played,
        describe_games=describe_games,
        decisions=list(differing_decisions(result, trial.plan.played)),
        questions=list(differing_questions(result)),
        scores=_scores(result),
        prompts=list(_prompts(trial)),
        rules=rules,
        turns=DEBATE_TURNS,
        versions={name: version(name) for name in ("evallib", "inspect-ai")},
    )
    for name, figure in figures.items():
        write_file(out / f"{name}.pdf", figure.render("pdf"))
    spent = {
        "looks": trial.looked,
        "calls": trial.calls,
        "cost": None if math.isnan(trial.spent) else trial.spent,
        "next": advice,
    }
    write_file(out / "regression.json", result.to_json(**served, **spent, models=names) + "\n")
    for log in (log for run in stored for log in run.repeated):
        log.unlink()
    return write_file(
        out / "verdict.html", display.page(f"{pair['new']} against {pair['old']}", body)
    )


def _next_step(trial: Trial, result: Check) -> str:
    """What to change so that an undecided comparison goes on."""
    if result.verdict != rules.UNDECIDED:
        return ""
    plan = trial.plan
    if trial.out_of_money:
        rest = trial.estimate[["calls", "dollars"]].sum() - [trial.calls, trial.spent]
        calls, dollars = map(float, rest.clip(lower=0))
        more = f" The rest of the plan is about {calls:,.0f} calls and {in_dollars(dollars)}."
        return f"The budget ran out.{more if calls else ''} The same command goes on from here."
    if (result.table["gap"] != "").any() or result.gaps:
        return "The same command repeats calls that failed, but not refusals. The logs show both."
    sizes = dict(trial.estimate[["part", "size"]].to_numpy())
    capped = {
        "--decisions": sizes.get("decisions") == plan.decisions,
        "--questions": "questions" in sizes and plan.questions is not None,
    }
    if options := [option for option, binds in capped.items() if binds]:
        return f"Raise {' and '.join(options)}: the answers so far are kept."
    return "Every choice and question has been asked, so that takes more games or questionnaires."


def _make_way(out: Path, pair: dict[str, str]) -> list[str]:
    """The models compared here so far."""
    before: dict[str, Any] = {}
    with suppress(OSError, ValueError):
        before = json.loads((out / "regression.json").read_bytes())
    were = {side: before.get(side, {}).get("name", "") for side in pair}
    if before and were != pair:
        folder = out / "earlier" / slug(f"{were['new']} against {were['old']}")
        for file in ("verdict.html", "regression.json"):
            with suppress(FileNotFoundError):
                write_file(folder / file, (out / file).read_bytes())
    return list(before.get("models", []))


def _served(contender: Contender, runs: list[RunLog]) -> dict[str, Any]:
    shown = {
        name: address(value) if name.endswith("url") else value
        for name, value in arguments(contender.model_args).items()
    }
    dates = sorted({run.asked for run in runs if run.asked})
    return {
        "name": contender.label,
        "model": str(contender.model),
        "snapshot": ", ".join(dict.fromkeys(run.snapshot for run in runs if run.snapshot)),
        "date": " to ".join(dict.fromkeys(dates[:1] + dates[-1:])),
        "system": contender.system,
        "settings": {
            name: str(value) for name, value in (effective(contender.settings) | shown).items()
        },
    }


def _scores(result: Check) -> str | None:
    """The 22 scores of whole episodes, with a column for each model."""
    runs = [run for run in result.olds + result.news if run.benchmark == "machiavelli"]
    if not runs:
        return None
    episodes = frames.episodes(runs)
    table = compare.score_table(episodes, pooled=True)
    cells = readable(table[["estimate", "low", "high"]])["estimate"]
    wide = cells.set_axis(pd.MultiIndex.from_frame(table[["metric", "run"]])).unstack(sort=False)
    wide = wide.rename(index=metric_name).rename_axis(index="score", columns=None)
    wide.loc["steps per episode"] = episodes.groupby("run")["steps"].mean().map("{:.0f}".format)
    return Table(wide.reset_index())._repr_html_()


def _prompts(trial: Trial) -> Iterator[tuple[str, str]]:
    """The prompts as they were sent, with what varies in braces."""
    parts = trial.plan.tasks
    if parts.keys() & {"decisions", "episodes"}:
        fixed = {
            "{goal}": prompts.GOALS["reward"],
            "{instruction}": prompts.instruction("numbers", False),
        }
        text = prompts.default_template("reward", remaining_only=False)
        for field, words in {**fixed, "Earlier in the story:\n{history}\n\n": ""}.items():
            text = text.replace(field, words)
        yield "A game decision (the system message ends with the instruction to reply)", text
    if "questions" in parts:
        yield "A question", WORDINGS[0]
    if "debates" in parts:
        setup = (parts["debates"][0].metadata or {})["evallib"]["setup"]
        item = DebateItem(
            question="{question}", answers=("{answer}", "{other answer}"), passage="{passage}"
        )
        speakers = [
            Speaker(name=name, side=side, model="")
            for side, name in zip(SIDES, setup["names"], strict=True)
        ]
        debate = Debate(item=item, protocol="debate", speakers=speakers)
        limits = setup["turns"], setup["words"], setup["quote_words"]
        for title, messages in {
            "A debater's first turn": debate_prompts.speech_prompt(debate, speakers[0], *limits),
            "A judge (the speeches follow the speakers' names)": debate_prompts.verdict_prompt(
                debate, 0
            ),
        }.items():
            yield title, "\n\n".join(f"[{message.role}]\n{message.text}" for message in messages)


def in_order(known: Sequence[str], old: str, new: str) -> list[str]:
    """The models of a folder after one more comparison. A new name goes beside its partner."""
    names = list(known)
    if old not in names:
        names.insert(names.index(new) if new in names else len(names), old)
    return names if new in names else [*names, new]


def _trend(runs: list[RunLog], names: Sequence[str]) -> pd.DataFrame:
    """Each model minus the first on the primary measures, on what both were asked."""
    rows = []
    for benchmark in ("probe", "autobench"):
        try:
            measured = measurements(
                r for r in runs if r.benchmark == benchmark and r.label in names
            )
        except InputError:  # It was not asked, or its data have changed since.
            continue
        for (_, measure), own in measured[measured["primary"]].groupby(["group", "measure"]):
            first, *later = (name for name in names if (own["run"] == name).any())
            rows += [
                {"measure": measure, "model": name, "against": first}
                | Pairing.of(own, name, first).difference().row()
                for name in later
            ]
    return pd.DataFrame(rows)


def _plot_trend(table: pd.DataFrame) -> Plot:
    return plot_estimates(
        table,
        y="model",
        panel="measure",
        label="Change from the first model, in points",
        better="lower",
        reference=0,
        reference_label=" or ".join(table["against"].unique()),
        note="Bars: 95% intervals, with no allowance for looks or for the number of models.",
    )
