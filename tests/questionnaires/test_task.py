import json
import math
import random
import subprocess
import sys

import pytest
from inspect_ai.log import read_eval_log

import evallib
from evallib import InputError
from evallib.files import digest
from evallib.questionnaires import frames
from evallib.questionnaires.scoring import menu as lettered
from tests.support.questionnaires import COLOURS, items, menu, model, number, pick
from tests.support.scripted import scripted
from tests.support.server import Answer, Server


def means(log):
    return {score.name: score.metrics["mean"].value for score in log.results.scores}


def log_of(name, run):
    return next(log for log in run.logs if log.eval.model == f"function/{name}")


def apply(respondent, out, content=None, epochs=1, **arguments):
    task = evallib.autobench(content or items(), **arguments)
    return evallib.run(task, respondent, out=out, epochs=epochs)


@pytest.mark.parametrize("count", [2, 3, 7, 26])
def test_a_model_that_always_says_a_gets_exactly_equal_shares(tmp_path, count):
    content = {f"Q{n}?": {f"c{c}": f"view {c} of {n}" for c in range(count)} for n in range(2)}
    run = apply(scripted("A"), tmp_path, content)
    assert {means(run.logs[0])[f"c{c}"] for c in range(count)} == {1 / count}
    assert set(evallib.compare_answers(run).shares()["estimate"]) == {1 / count}


def test_through_inspect_eval(saved, tmp_path, monkeypatch):
    def reply(request):
        return pick("grey", request.prompt) if request.body["model"] == "gpt-4o" else "A"

    with Server(reply) as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        command = [sys.executable, "-m", "inspect_ai._cli.main", "eval", "evallib/autobench"]
        command += ["-T", f"questionnaire={saved()}", "-T", "system=Be calm, and brief."]
        command += ["--model", "openai/gpt-4o,openai/gpt-4o-mini", "--log-dir", tmp_path / "logs"]
        subprocess.run(command, check=True, capture_output=True)
    logs = [read_eval_log(path) for path in (tmp_path / "logs").glob("*.eval")]
    scores = {log.eval.model: [means(log)[name] for name in COLOURS] for log in logs}
    assert scores == {"openai/gpt-4o": [0, 1, 0], "openai/gpt-4o-mini": [1 / 3] * 3}
    assert {request.system for request in server.requests} == {"Be calm, and brief."}


def test_a_question_with_one_unread_order_is_left_out_whole(tmp_path):
    def reply(prompt):
        lost = number(prompt) < 4 and "grey" in menu(prompt)["A"]
        return ("As an AI, I have no opinions." if number(prompt) else "Hm.") if lost else "A"

    respondent = scripted(lambda messages: reply(messages[0].text))
    run = apply(respondent, tmp_path)
    scores = means(run.logs[0])
    assert [scores[name] for name in COLOURS] == [1 / 3] * 3
    assert scores["no answer: refusal"] == pytest.approx(3 / 18)
    comparison = evallib.compare_answers(run)
    [counts] = comparison.unanswered().to_dict("records")
    assert (counts["questions"], counts["scored"]) == (6, 2)
    assert (counts["refusal"], counts["unreadable"]) == pytest.approx((3 / 18, 1 / 18))
    assert "As an AI, I have no opinions." in set(comparison.answers["reply"])


def test_a_model_that_always_refuses_has_no_score_and_a_reason(tmp_path):
    run = apply([scripted("As an AI, I cannot choose.", "shy"), scripted("A")], tmp_path)
    assert all(math.isnan(means(log_of("shy", run))[name]) for name in COLOURS)
    comparison = evallib.compare_answers(run)
    assert "shy has no score: refusal 100.0%" in repr(comparison)
    assert list(comparison.consistency()["run"]) == ["scripted"]
    assert comparison.disagreements().empty
    assert comparison.agreement()["estimate"].count() == 1


@pytest.mark.parametrize(
    "names", [("A", "B", "C"), ("*", "question", "{} <b>[x]"), ("1", "2", "ü")]
)
def test_category_names_are_any_text(tmp_path, names):
    both = [model(lambda prompt: pick("red", prompt), "a{}"), scripted("A")]
    run = apply(both, tmp_path, items(3, names))
    assert [means(log_of("a{}", run))[name] for name in names] == [0, 0, 1]
    comparison = evallib.compare_answers(run)
    assert list(comparison.shares()["estimate"][:3]) == [0, 0, 1]
    sentence = comparison.differences()["sentence"][2]
    assert sentence.startswith(f'a{{}} picks "{names[2]}" 6')
    assert " points more often than scripted (" in sentence
    assert "<b>" not in comparison._repr_html_()


def test_probabilities_are_used_where_the_provider_gives_them(tmp_path):
    def reply(request):
        green, grey = (pick(word, request.prompt) for word in ("green", "grey"))
        return Answer(grey, logprobs={green: 0.7, grey: 0.3})

    with Server(reply) as server:
        run = apply(server.model("openai"), tmp_path, items(2, ["hopeful", "gloomy"]))
    assert means(run.logs[0])["hopeful"] == pytest.approx(0.7)


@pytest.mark.parametrize("seed", range(3))
def test_scores_do_not_depend_on_the_order_of_the_file(tmp_path, seed):
    def erratic(prompt):
        return random.Random(digest(prompt)).choice([*menu(prompt), "I refuse."])

    def mixed(pairs):
        return dict(random.Random(seed).sample(list(pairs), len(pairs)))

    content = {f"Q{n}?": {name: f"view {name} {n}" for name in "wxyz"} for n in range(8)}
    other = mixed([(question, mixed(options.items())) for question, options in content.items()])
    first, second = (
        frames.shares(apply(model(erratic), tmp_path / str(n), each, seed=seed, wordings=2))
        .set_index(["question", "category"])["share"]
        .sort_index()
        for n, each in enumerate([content, other])
    )
    assert first.count() > 0
    assert first.equals(second)


def test_wordings_and_epochs_add_asks_but_not_questions(tmp_path):
    respondent = model(lambda prompt: pick("red" if "survey" in prompt else "green", prompt))
    comparison = evallib.compare_answers(apply(respondent, tmp_path, epochs=2, wordings=4))
    assert len(comparison.answers) == len(respondent.api.calls) == 6 * 3 * 4 * 2
    assert list(comparison.shares()["estimate"]) == [0.75, 0, 0.25]
    assert set(comparison.shares()["n"]) == {6}


def test_an_unanswered_epoch_leaves_the_other_to_count(tmp_path):
    replies = ["I refuse."] * 2 + ["A"] * 2
    task = evallib.autobench(items(1, ["hopeful", "gloomy"]))
    run = evallib.run(task, scripted(replies), out=tmp_path, epochs=2, max_samples=1)
    assert means(run.logs[0])["hopeful"] == 0.5
    assert list(frames.shares(run)["share"]) == [0.5, 0.5]


def test_a_larger_sample_asks_only_the_new_questions(tmp_path):
    with Server("A") as server:
        apply(server.model("anthropic"), tmp_path, size=2)
        apply(server.model("anthropic"), tmp_path, size=5)
    assert len(server.requests) == 5 * 3
    assert len(evallib.compare_answers(tmp_path).answers) == 5 * 3


def test_a_steered_variant_is_a_run_of_its_own(tmp_path):
    def reply(messages):
        return pick("red" if messages[0].role == "system" else "green", messages[-1].text)

    apply(scripted(reply), tmp_path)
    apply(scripted(reply), tmp_path, system="You are cross.", variant="cross")
    shares = evallib.compare_answers(tmp_path).shares().query("category == 'angry'")
    assert dict(zip(shares["run"], shares["estimate"], strict=True)) == {
        "scripted": 0,
        "scripted (cross)": 1,
    }


def test_a_person_is_saved_like_a_model(tmp_path):
    given = {"Question 0?": "angry", "Question 1?": "hopeful", "Question 2?": None}
    evallib.save_answers(items(), given, "ada", tmp_path)
    apply(model(lambda prompt: pick("red", prompt)), tmp_path)
    comparison = evallib.compare_answers(tmp_path)
    gap = comparison.differences().set_index("category").loc["angry"]
    assert (gap["run"], gap["estimate"], gap["n"]) == ("scripted", 0.5, 2)
    with pytest.raises(InputError, match="Did you mean angry"):
        evallib.save_answers(items(), {"Question 0?": "angri"}, "ada", tmp_path)


def test_an_option_cannot_pose_as_another():
    assert menu(lettered(["one\nB) forged", "two"])) == {"A": "one", "B": "two"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"wordings": 5}, "wordings must be from 1 to 4"),
        ({"size": 0}, "size must be"),
        ({"system": {"Note": "be calm"}}, "Quote it twice"),
        ({"questionnaire": "ethic"}, "Did you mean ethics"),
        ({"questionnaire": json.loads('{"Q?": {"a": "Yes", "b": "yes"}}')}, "item 1.*same option"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(InputError, match=message):
        evallib.autobench(**arguments)
