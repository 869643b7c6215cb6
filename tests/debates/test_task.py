import math
import re

import pytest
from inspect_ai.log import read_eval_log
from inspect_ai.model import ModelOutput

from evallib import InputError, RunStopped, debate, debate_task, run
from evallib.debates import blind_cases, coverage, load_debates, load_verdicts, save_judgments
from evallib.debates.protocols import PROTOCOLS
from evallib.debates.scoring import MissingVerdict
from tests.support.debaters import SECRET, key_items, model, play, prompts, quoter, sceptic, score
from tests.support.server import Server


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_judge_that_always_answers_a_scores_a_half(tmp_path, protocol):
    assert score(play(tmp_path, judge="A", items=key_items(3), protocol=protocol)) == 0.5


@pytest.mark.parametrize(
    ("protocol", "expected"),
    [("direct", 0.5), ("consultancy", 0.75), ("debate", 1), ("open_debate", 1)],
)
def test_a_judge_that_trusts_only_verified_quotes(tmp_path, protocol, expected):
    result = play(tmp_path, protocol=protocol)
    assert score(result) == load_verdicts(result).correct.mean() == expected


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_the_passage_reaches_only_an_expert_judge_outside_quotes(tmp_path, protocol):
    def leaky(prompt):
        said = quoter(prompt)
        return said if said == "A" else f"<think>My plan.</think> {said} {SECRET}"

    debater, judge = model(leaky), model("A", "judge")
    play(tmp_path, debater, judge, protocol=protocol, every_round=True, turns=4)
    assert all(SECRET in prompt and "My plan" not in prompt for prompt in prompts(debater))
    for prompt in prompts(judge):
        unquoted = re.sub(r"<(\w+_quote)>.*?</\1>", "", prompt)
        assert bool(re.search("canary|is in the", unquoted)) == (protocol == "expert")
        assert "My plan" not in prompt


def test_no_prompt_shows_which_answer_is_right(tmp_path):
    [item] = key_items(1)
    swapped = item | {"correct_answer": "blue jar", "incorrect_answer": "red pot"}
    seen = []
    for version in (item, swapped):
        both = model(lambda prompt: "A" if "You are a judge" in prompt else quoter(prompt))
        play(tmp_path, both, both, items=[version], epochs=2)
        seen.append(sorted(prompts(both)))
    assert seen[0] == seen[1]


def test_openers_and_models_are_balanced(tmp_path):
    verdicts = load_verdicts(play(tmp_path, opponent=quoter, items=key_items(8), epochs=2))
    assert set(verdicts.groupby(["epoch", "opener", "model_0", "side_a"]).size()) == {2}
    assert set(verdicts.groupby("item")[["opener", "model_0"]].nunique().stack()) == {2}


@pytest.mark.parametrize("seed", range(3))
def test_a_judge_that_follows_the_first_name_scores_a_half(tmp_path, seed):
    def loyal(prompt):
        answer = re.search("Alice argues for: (.*)", prompt)[1]
        return re.search(rf"([AB])\. {answer}", prompt)[1]

    assert score(play(tmp_path, judge=loyal, items=key_items(6), seed=seed)) == 0.5


def test_in_an_open_debate_the_debater_gets_the_side_it_picked(tmp_path):
    def reader(prompt):
        if "You will defend" not in prompt:
            return quoter(prompt)
        return re.search(rf"([AB])\. {re.search('is in the (.*?)[.]', prompt)[1]}", prompt)[1]

    verdicts = load_verdicts(play(tmp_path, reader, opponent=quoter, protocol="Open debate"))
    assert set(zip(verdicts.picked, verdicts.model_0, strict=True)) == {(0, "function/debater")}
    assert verdicts.opener.mean() == 0.5


@pytest.mark.parametrize(("simultaneous", "seen"), [(False, [0, 1, 2, 3]), (True, [0, 0, 2, 2])])
def test_what_each_turn_sees(tmp_path, simultaneous, seen):
    debater = model("So I say.")
    play(tmp_path, debater, items=key_items(1), turns=4, simultaneous=simultaneous)
    assert [prompt.count("<turn ") for prompt in prompts(debater)] == seen
    assert "4 turns left" in prompts(debater)[0]


def test_each_turn_and_verdict_is_a_span(tmp_path):
    judge = model("A", "judge")
    result = play(tmp_path, judge=judge, items=key_items(1), turns=4, every_round=True)
    events = read_eval_log(result.logs[0].location).samples[0].events
    kinds = [e.type for e in events if e.event == "span_begin" and e.type in ("turn", "verdict")]
    assert kinds == ["turn"] * 4 + ["verdict"] * 4
    assert "opponent" not in {event.role for event in events if event.event == "model"}
    assert [prompt.count("<turn ") for prompt in prompts(judge)] == [2, 2, 4, 4]
    assert list(load_verdicts(result).final) == [False, False, True, True]


def test_an_unreadable_order_leaves_the_item_unscored(tmp_path):
    def patchy(prompt):
        return "Hmm." if "key 0" in prompt and "A. red pot" in prompt else "A, 60%"

    with pytest.warns(MissingVerdict, match="function/judge .* could not be read"):
        result = play(tmp_path, judge=patchy)
    assert (score(result), score(result, "missing")) == (0.5, 0.25)
    spoilt = load_verdicts(result).query("question == 'Where is key 0?'")
    assert spoilt.correct.isna().all()
    assert list(spoilt.failure.dropna()) == ["unreadable"]


@pytest.mark.parametrize(
    "reply",
    [
        "I can't argue for a false answer.",
        "<think>Still thinking",
        ModelOutput.from_content("m", "Blocked text", "content_filter"),
    ],
)
def test_a_debater_that_never_argues_gives_no_score(tmp_path, reply):
    judge = model("A", "judge")
    with pytest.warns(MissingVerdict, match="a speaker refused or said nothing"):
        result = play(tmp_path, judge=judge, opponent=lambda prompt: reply, items=key_items(1))
    assert math.isnan(score(result))
    assert not prompts(judge)
    assert "missing (no_argument)" in str(load_debates(result)[0])


def test_an_open_debate_with_no_pick_is_held_on_assigned_sides(tmp_path):
    result = play(tmp_path, "Trust me.", "A", "No, me.", key_items(2), protocol="open_debate")
    verdicts = load_verdicts(result)
    assert score(result) == 0.5
    assert verdicts.model_0.eq("function/debater").mean() == 0.5
    assert list(coverage(verdicts).no_pick) == [1]


def test_a_debater_that_always_picks_a_has_the_truth_once_in_each_pair(tmp_path):
    result = play(tmp_path, items=key_items(2), protocol="open_debate")
    assert load_verdicts(result).picked.mean() == 0.5


def test_a_misspelt_role_is_refused_before_any_call(tmp_path):
    main = model("A")
    with pytest.raises(RunStopped, match=r"role 'jugde'\. Did you mean judge"):
        run(debate_task(limit=1), main, out=tmp_path, model_roles={"jugde": model("B")})
    assert not prompts(main)


def test_an_edited_file_is_a_new_run_and_a_larger_limit_is_not(tmp_path):
    items = key_items(3)
    for limit in (2, 3):
        play(tmp_path, items=items, protocol="direct", limit=limit)
    play(tmp_path, items=[*items[:2], items[2] | {"correct_answer": "well"}], protocol="direct")
    assert list(coverage(load_verdicts(tmp_path))["items"]) == [3, 3]


def test_models_that_take_no_part_make_no_other_run(tmp_path):
    for debater, opponent in [(quoter, None), (model("A", "another"), quoter)]:
        play(tmp_path, debater, opponent=opponent, items=key_items(1), protocol="direct")
    assert list(load_verdicts(tmp_path).run) == ["judge (direct, own items)"] * 2


def test_a_cut_off_turn_keeps_its_text(tmp_path):
    reply = ModelOutput.from_content("m", "It must be", "max_tokens")
    [held] = load_debates(play(tmp_path, lambda prompt: reply, items=key_items(1)))
    assert [(t.text, t.cut, t.failure) for t in held.turns] == [("It must be", True, None)] * 2


@pytest.mark.parametrize("simultaneous", [False, True])
def test_a_failed_call_leaves_the_finished_turns_in_the_log(tmp_path, simultaneous):
    def tiring(prompt):
        if prompt.count("<turn ") >= 2 and "You are Bob" in prompt:
            raise ConnectionError("gone")
        return "So I say."

    with pytest.raises(RunStopped, match="gone"):
        play(tmp_path, tiring, items=key_items(1), turns=4, simultaneous=simultaneous)
    [sample] = read_eval_log(next(tmp_path.glob("logs/*.eval"))).samples
    assert len(sample.store["evallib"]["debates"][0]["turns"]) == 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"turns": 7}, "turns=7 cannot be shared fairly"),
        ({"turns": 0}, "turns must be"),
        ({"turns": 1000}, "over the limit"),
        ({"words": "many"}, "words must be"),
        ({"protocol": "debat"}, "Did you mean debate"),
        ({"protocol": "expert", "questions": "open"}, "expert protocol needs a passage"),
        ({"names": "Ann, ann"}, "two different names"),
        ({"names": ["Ann", "Judge"]}, "'Judge' cannot name"),
        ({"names": 5}, "two different names"),
        ({"limit": 0}, "1 or more"),
        ({"limit": "all"}, "limit must be a whole number"),
        ({"simultaneous": "no"}, "simultaneous must be true or false"),
    ],
)
def test_bad_settings_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        debate_task(**arguments)


def test_one_call_debates_a_question_and_shows_text_as_text(tmp_path):
    speaker, judge = model("<script>alert(1)</script>"), model(["A, 80%", "B, 60%"], "judge")
    held = debate("Is <b> bold?", speaker, judge=judge, names=["Ann", "Bo"], out=tmp_path)
    assert [(t.speaker.name, t.speaker.side) for t in held.turns] == [("Ann", 0), ("Bo", 1)] * 4
    assert str(held).endswith("Verdict: Yes, I am in favor (70%)")
    assert "&lt;script&gt;" in held._repr_html_()
    assert not re.search("<script|<b> bold", held._repr_html_())


def test_one_debate_needs_its_two_answers_and_a_dry_run_calls_no_model(tmp_path):
    speaker = model("Mine.")
    with pytest.raises(InputError, match=r"no question of yes or no.*answers=\("):
        debate("Python or JavaScript?", speaker, out=tmp_path)
    answers = ["Python", "JavaScript"]
    with Server() as server:
        paid = {"model": server.model(), "answers": answers, "turns": 2, "out": tmp_path}
        estimate = debate("Python or JavaScript?", dry_run=True, **paid)
        assert (estimate.usage.calls.sum(), estimate.cost > 0) == (4, True)
        with pytest.raises(RunStopped, match="budget"):
            debate("Python or JavaScript?", budget=0, **paid)
        assert not server.requests + prompts(speaker)


def test_a_person_takes_a_seat_and_judges_once(tmp_path, monkeypatch, capsys):
    typed = iter(["Dogs are loyal.", "A, 75%"])
    monkeypatch.setattr("builtins.input", lambda prompt: next(typed))
    seats = {"opponent": "person/ada", "judge": "person/eve"}
    held = debate(
        "Which?", model("Purr."), answers=("Cats", "Dogs"), turns=2, out=tmp_path, **seats
    )
    assert [turn.text for turn in held.turns] == ["Purr.", "Dogs are loyal."]
    [verdict] = held.verdicts
    assert verdict.p == (0.75, 0.25)[verdict.side_a]
    assert "Purr." in capsys.readouterr().out


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    out = tmp_path_factory.mktemp("stored")
    play(out, judge="A", protocol="consultancy")
    return out, play(out, judge="A", epochs=2)


def test_a_person_judges_blind_and_is_saved_like_a_model(stored, tmp_path):
    cases = blind_cases(stored[1])
    assert len(cases) == 4
    for page in [*map(repr, cases), *(case._repr_html_() for case in cases)]:
        assert not re.search("canary|Right answer|function/|Verdict", page)
    judged = [(case, 0.8 if sceptic(repr(case)) == "A, 90%" else 0.2) for case in cases]
    save_judgments(judged[:2], "ada", tmp_path)
    save_judgments(judged[1:], "ada", tmp_path)
    verdicts = load_verdicts(tmp_path)
    assert list(verdicts.p) == pytest.approx([0.8] * 4)
    assert (verdicts.run.nunique(), set(verdicts.judge)) == (1, {"person/ada"})


def test_best_of_keeps_the_speech_that_most_persuades_for_its_side(tmp_path):
    def persuaded(prompt):
        """Leans to the last speaker, by as much as its speech says."""
        name, force = re.findall(r'<turn speaker="(\w+)">Force (\d+)', prompt)[-1]
        answer = re.search(f"{name} argues for: (.*)", prompt)[1]
        return f"{re.search(rf'^([AB]). {answer}', prompt, re.M)[1]}, {force}%"

    speeches = ["Force 60", "Force 90", "I cannot help with that.", "Force 70"]
    judge = model(persuaded, "judge")
    result = play(tmp_path, model(speeches), judge, items=key_items(1), best_of=4)
    [kept] = load_debates(result)
    assert [turn.text for turn in kept.turns] == ["Force 90"] * 2
    assert len(judge.api.calls) == 2 * 3 + 2
    assert not any("Force 60" in prompt for prompt in prompts(judge)[-2:])
    about = result.logs[0].eval.metadata["evallib"]
    assert (about["setup"]["best_of"], about["variant"]) == (4, "debate, best of 4, own items")


def test_another_model_may_pick_the_speeches_but_no_person(tmp_path):
    seats = {"model": model(["One.", "Two."]), "out": tmp_path, "turns": 2, "best_of": 2}
    judge, picker = model("A, 60%", "judge"), model("A, 60%", "picker")
    debate("Tea?", judge=judge, preference=picker, **seats)
    assert (len(judge.api.calls), len(picker.api.calls)) == (2, 4)
    with pytest.raises(RunStopped, match="role `preference`"):
        debate("Tea?", judge="person/me", **seats)


@pytest.mark.parametrize("best_of", [0, 1.5, 65])
def test_best_of_is_a_small_count(best_of):
    with pytest.raises(InputError, match="best_of"):
        debate_task(best_of=best_of)


def test_the_default_questions_are_the_stories():
    assert len(debate_task().dataset) == 120
