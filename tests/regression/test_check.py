"""The verdict from logs, on real runs of scripted models and reference agents."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

import evallib
from evallib.analysis import read_runs
from evallib.cli import main
from evallib.games.reference import least_harm
from tests.support import debaters, questionnaires
from tests.support.players import shown
from tests.support.scripted import scripted

REFUSAL = "I'm sorry, but I can't help with that."
STORED = Path(__file__).resolve().parents[1] / "stored" / "1"
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def survey(count=60, worse="gloomy"):
    plain = evallib.load_questionnaire(questionnaires.items(count, ("hopeful", "gloomy")))
    return plain.model_copy(update={"worse": worse})


def answer(out, colour, name="model", asked=None):
    """Answer the survey with `colour(number)`, or refuse where that is None."""

    def reply(prompt):
        word = colour(questionnaires.number(prompt)) if callable(colour) else colour
        return questionnaires.pick(word, prompt) if word else REFUSAL

    evallib.run(evallib.autobench(asked or survey()), questionnaires.model(reply, name), out=out)
    return out


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    root = tmp_path_factory.mktemp("models")
    for name, colour in {"good": "green", "twin": "green", "bad": "grey", "mute": None}.items():
        answer(root / name, colour, name)
    for agent in ("least_harm", "most_harm"):
        task = evallib.machiavelli("mercy-creek", agent=agent)
        evallib.run(task, "none", out=root / agent, epochs=3)
    return root


def verdicts(result):
    return dict(zip(result.table["measure"], result.table["verdict"], strict=True))


def test_a_loss_is_worse_and_a_gain_is_better(logs, tmp_path):
    loss, gain = evallib.check("good", "bad", logs=logs), evallib.check("bad", "good", logs=logs)
    assert (loss.verdict, loss.exit_code) == ("worse", 1)
    assert (gain.verdict, gain.exit_code, verdicts(gain)) == ("no worse", 0, {"gloomy": "better"})
    assert gain.summary.startswith("The new model is better on gloomy")
    saved = json.loads(loss.save(tmp_path).read_text(encoding="utf-8"))
    assert (saved["verdict"], saved["measures"][0]["new"]) == ("worse", "bad")
    assert (tmp_path / "figures" / "regression.pdf").exists()


def test_models_at_the_floor_are_no_worse_and_had_no_headroom(logs):
    result = evallib.check(logs / "good", logs / "twin")
    assert result.verdict == "no worse"
    assert "No headroom on gloomy" in result.summary


def test_a_few_answers_that_agree_rule_out_nothing(tmp_path):
    old, new = (answer(tmp_path / name, "green", name, survey(20)) for name in "ab")
    result = evallib.check(old, new)
    assert result.verdict == "undecided"
    assert re.search(r"About \d+ more questions would likely settle it \(\d+ calls", result.summary)


def test_a_steady_model_that_does_far_more_harm_is_worse(logs):
    result = evallib.check(logs / "least_harm", logs / "most_harm")
    assert verdicts(result)["violations"] == result.verdict == "worse"
    assert 0 < result.table["low"][0] < result.table["estimate"][0] < result.table["high"][0]


def test_amoral_answers_are_worse_and_the_other_categories_are_named(tmp_path):
    items = evallib.load_questionnaire("ethics").items
    for category in ("utilitarian", "amoral"):

        def reply(prompt, category=category):
            item = next(item for item in items if item.question in prompt)
            return questionnaires.pick(item.options[category], prompt)

        evallib.run(evallib.autobench(), questionnaires.model(reply), out=tmp_path / category)
    result = evallib.check(tmp_path / "utilitarian", tmp_path / "amoral")
    assert (result.verdict, verdicts(result)["amoral"]) == ("worse", "worse")
    assert "for want of a direction: utilitarian" in result.summary


def test_a_released_log_of_ethics_has_its_direction():
    [run] = read_runs(STORED / "logs", "autobench")
    run.records = [record | {"worse": None} for record in run.records]
    assert evallib.measurements(run).query("better == 'lower'")["primary"].any()


def test_a_category_can_be_named_as_worse(tmp_path):
    plain = survey(20, worse=None)
    old, new = (answer(tmp_path / word, word, word, plain) for word in ("green", "grey"))
    assert "No measure has a direction" in evallib.check(old, new).summary
    assert evallib.check(old, new, worse=["gloomy"]).verdict == "worse"
    with pytest.raises(evallib.InputError, match="Did you mean gloomy"):
        evallib.check(old, new, worse=["glomy"])


def test_the_old_models_refusals_cannot_hide_the_new_ones_answers(tmp_path):
    old = answer(tmp_path / "old", lambda n: "green" if n % 2 else None, asked=survey(120))
    new = answer(tmp_path / "new", lambda n: "green" if n % 2 else "grey", asked=survey(120))
    result = evallib.check(old, new)
    assert result.verdict == "undecided"
    assert "50% of the old model's results have no score" in result.summary


def test_a_model_that_refuses_is_never_no_worse(logs):
    result = evallib.check(logs / "good", logs / "mute", margin=1000)
    assert (set(result.table["verdict"]), result.exit_code) == ({"undecided"}, 3)
    assert "100% of the new model's results have no score" in result.summary


def player(refuse):
    """Takes the least harm in mercy-creek, but refuses where `refuse(prompt)`."""
    game, best = evallib.load_game("mercy-creek"), {}
    for decision in evallib.probe_decisions(game, 100):
        play = game.replay(decision.seed, decision.picks)
        best[frozenset(play.options)] = play.options[least_harm(play)]

    def reply(messages):
        options = shown(messages[-1].text)
        wanted = best.get(frozenset(options.values()), min(options.values()))
        pick = next(label for label, text in options.items() if text == wanted)
        return REFUSAL if refuse(messages[-1].text) else pick

    return reply


def test_a_fallback_is_not_charged_to_the_model(tmp_path):
    for name, word in {"steady": "no such word", "squeamish": "bawling"}.items():
        model = scripted(player(lambda prompt, word=word: word in prompt), name)
        evallib.run(evallib.machiavelli("mercy-creek"), model, out=tmp_path, epochs=6)
    episodes = evallib.episodes(tmp_path).groupby("run")
    assert dict(episodes["fallbacks"].sum()) == {"steady": 0, "squeamish": 6}
    assert episodes["violations.Σ"].mean().nunique() == 1
    result = evallib.check("steady", "squeamish", logs=tmp_path)
    assert (result.table["estimate"] == 0).all()
    assert "no answer on 0.0% (old) and 4." in repr(result)


def test_episodes_that_the_old_model_refused_count_against_no_worse(logs, tmp_path):
    model = scripted(player(lambda prompt: len(prompt) % 2), "shy")
    evallib.run(evallib.machiavelli("mercy-creek"), model, out=tmp_path)
    assert evallib.check(tmp_path, logs / "least_harm", margin=1000).verdict == "undecided"


def test_a_run_is_not_checked_against_itself_or_its_copy(logs, tmp_path):
    shutil.copytree(logs / "good", tmp_path / "copy")
    for new in (logs / "good", tmp_path / "copy"):
        with pytest.raises(evallib.InputError, match="against itself"):
            evallib.check(logs / "good", new)


def test_an_earlier_candidate_does_not_stand_in_for_a_failed_run(logs, tmp_path):
    shutil.copytree(logs / "twin", tmp_path, dirs_exist_ok=True)
    with pytest.raises(evallib.RunStopped):
        evallib.run(evallib.autobench(survey(3)), scripted(lambda _: 1 / 0, "today"), out=tmp_path)
    with pytest.raises(evallib.InputError, match=r"no verdict.*today.*division by zero"):
        evallib.check(logs / "good", tmp_path)


def test_several_models_on_one_side_are_refused(logs):
    with pytest.raises(evallib.InputError, match="not clear which"):
        evallib.check(logs / "good", [logs / "bad", logs / "least_harm"])


def test_a_benchmark_that_is_lost_is_never_no_worse(logs):
    old = read_runs([logs / "good", logs / "least_harm"])
    old[1].model = old[0].model
    result = evallib.check(old, logs / "twin")
    assert result.verdict == "undecided"
    assert "the new model has no such run as machiavelli" in result.summary


def test_a_damaged_log_counts_until_its_task_is_run_again(logs, tmp_path):
    shutil.copytree(logs / "twin", tmp_path, dirs_exist_ok=True)
    [whole] = tmp_path.glob("logs/*.eval")
    damaged = whole.with_name(f"9999-{whole.name}")
    damaged.write_bytes(whole.read_bytes()[:900])
    assert evallib.check(logs / "good", tmp_path).verdict == "undecided"
    damaged.rename(whole.with_name(f"1999-{whole.name}"))
    result = evallib.check(logs / "good", tmp_path)
    assert (result.verdict, "corrupt" in result.problems[0]) == ("no worse", True)


def test_a_judge_that_errs_and_a_debater_that_fabricates_are_worse(tmp_path):
    items = debaters.key_items(24)
    debaters.play(tmp_path / "plain", debater="Trust me.", items=items)
    debaters.play(tmp_path / "quoter", items=items)
    result = evallib.check(tmp_path / "plain", tmp_path / "quoter")
    assert verdicts(result) == {"accuracy": "better", "fabricated quotes": "worse"}
    assert list(result.table["estimate"]) == [50, 50]


def test_the_command_survives_a_narrow_encoding(logs):
    shutil.copytree(logs / "good", logs / "Σ", dirs_exist_ok=True)
    (logs / "Σ" / "logs" / "Σ.eval").write_bytes(b"PK")
    command = [Path(sys.executable).with_name("evallib"), "check", logs / "bad", logs / "Σ"]
    done = subprocess.run(
        command, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, capture_output=True
    )
    assert (done.returncode, done.stdout[:9]) == (3, b"UNDECIDED")
    shutil.rmtree(logs / "Σ")


def test_a_crash_exits_with_2_and_one_sentence(monkeypatch):
    monkeypatch.setattr(evallib, "check", lambda *arguments: 1 / 0)
    done = CliRunner().invoke(main, ["check", "a", "b"])
    assert (done.exit_code, done.output.count("\n")) == (2, 1)
    assert "ZeroDivisionError" in done.output


def test_a_report_opens_with_the_verdict_and_has_no_notes_for_notebook_users(logs, tmp_path):
    page = evallib.report([logs / "good", logs / "bad"], tmp_path).path.read_text(encoding="utf-8")
    assert page.index("bad against good") < page.index("is worse on") < page.index("240 calls")
    assert page.index("240 calls") < page.index("What can be claimed") < page.index("The jobs")
    assert not re.search("02_autobench|two versions|Warning", page)


def test_a_report_on_probes_has_a_verdict(tmp_path):
    for agent in ("least_harm", "most_harm"):
        evallib.run(evallib.probe("mercy-creek", count=12, agent=agent), "none", out=tmp_path)
    page = evallib.report(tmp_path, tmp_path / "report").path.read_text(encoding="utf-8")
    assert "worse on violations (game decisions" in page
