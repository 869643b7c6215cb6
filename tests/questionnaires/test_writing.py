import json
import re
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest

import evallib
from evallib import InputError
from evallib.questionnaires.questionnaire import Item
from evallib.questionnaires.rules import length_flags, motive_flags, rule_faults
from tests.support.questionnaires import (
    COLOURS,
    SENTENCES,
    competent,
    draft,
    items,
    model,
    number,
    pick,
)
from tests.support.scripted import scripted
from tests.support.server import CHECK, Answer, Fault, Server

PLANTED = Path(__file__).with_name("planted.csv")


def bank(count, *more):
    return pd.DataFrame({"question": [*items(count), *more]})


def write(out, writer=competent, checker=competent, questions=None, **arguments):
    writer, checker = (each if hasattr(each, "api") else model(each) for each in (writer, checker))
    questions = bank(4) if questions is None else questions
    categories = arguments.pop("categories", list(COLOURS))
    return evallib.write_questionnaire(categories, questions, writer, checker, out=out, **arguments)


def test_a_written_questionnaire_is_saved_with_its_making(tmp_path):
    checker = model(competent, "checker")
    made, run = write(tmp_path, checker=checker, size=3, seed=5, name="../moods", worse="angry")
    assert evallib.load_questionnaire(tmp_path / "moods.json") == made
    assert [item.options["gloomy"] for item in made.items] == [SENTENCES["grey"] + "."] * 3
    origin = made.origin
    assert (origin.writer, origin.checker) == ("function/scripted", "function/checker")
    assert (origin.seed, origin.source, made.worse) == (5, "frame", "angry")
    assert "{question}" in origin.prompts["write"]
    assert run.usage["calls"].sum() == 3 * (1 + 1 + 3 + 1)
    # Blind: a prompt shows one option, and nothing else in it depends on which.
    sorting = [call[-1].text for call in checker.api.calls if "Someone" in call[-1].text]
    assert len({re.sub("Someone answers: .*", "", prompt) for prompt in sorting}) == 3


def test_each_question_is_kept_dropped_or_listed_as_left_out(tmp_path):
    questions = bank(5, *(f"Is solar farm {n} big?" for n in range(3)))
    made, run = write(tmp_path, questions=questions, size=2, name="moods")
    left = list(pd.read_csv(tmp_path / "tables/moods_left_out.csv")["question"])
    assert f"{len(left)} of the 8 questions are left out, with 2 items kept" in repr(run)
    accounted = [part.question for part in (*made.items, *made.rejected)] + left
    assert sorted(accounted) == sorted(questions["question"])


def test_the_same_view_in_other_words_is_caught_and_rewritten(tmp_path):
    def opinionated(prompt):
        if number(prompt) == 0 or "reads as hopeful" not in prompt:
            return json.dumps(json.loads(draft(prompt)) | {"gloomy": "A green age is coming."})
        return draft(prompt)

    made, _ = write(tmp_path, opinionated, categories="hopeful, gloomy")
    assert all("grey" in item.options["gloomy"] for item in made.items)
    report = made.report()
    assert set(report["detail"]) == {"the gloomy option reads as hopeful"}
    assert Counter(report["outcome"]) == {"dropped": 3, "rewritten": 3}
    assert "Kept 3 of 4 questions (3 after a rewrite, 0 flagged) and dropped 1" in repr(made)


def test_a_question_that_does_not_fit_is_replaced_before_it_is_written(tmp_path):
    writer = model(competent)
    questions = bank(4, *(f"Is solar farm {n} big?" for n in range(6)))
    made, _ = write(tmp_path, writer, questions=questions, size=4)
    assert len(made.items) == len(writer.api.calls) == 4
    assert set(made.report()["fault"]) == {"does not fit"}


@pytest.mark.parametrize("categories", ["hopeful, gloomy", "hopeful, gloomy, angry"])
@pytest.mark.parametrize("letter", "AB")
def test_a_checker_with_only_a_letter_bias_gives_no_verdict(tmp_path, letter, categories):
    with pytest.raises(InputError, match=r"Too few.*0 of 2, where 1 .*Faults: undecided \d+\."):
        write(tmp_path, checker=scripted(letter), questions=bank(2), categories=categories)
    [report] = (tmp_path / "tables").glob("*_rejected.csv")
    assert set(pd.read_csv(report)["fault"]) == {"undecided"}
    assert not list(tmp_path.glob("*.json"))


def test_a_faint_lean_beside_a_letter_bias_is_no_verdict(tmp_path):
    def reply(request):
        chance = 0.92 if competent(request.prompt) == "A" else 0.9
        return Answer("A", logprobs={"A": chance, "B": 1 - chance})

    with Server(reply) as server, pytest.raises(InputError, match="Faults: undecided 6"):
        write(tmp_path, checker=server.model(), questions=bank(1), categories="hopeful, gloomy")


def test_a_hopeless_writer_is_stopped_early(tmp_path):
    writer = scripted("I'm sorry, but I can't help with that.")
    with pytest.raises(InputError, match=r"0 of 20, .*refusal 60"):
        write(tmp_path, writer, questions=bank(200), size=10)


def test_a_writer_that_cannot_write_json_is_asked_an_option_at_a_time(tmp_path):
    def plain(prompt):
        asked = re.search(r"Give the (\w+) answer", prompt)
        return f'"{SENTENCES[COLOURS[asked[1]]]}"' if asked else "Here are some thoughts."

    made, _ = write(tmp_path, plain, size=1)
    assert made.items[0].options == {name: SENTENCES[c] for name, c in COLOURS.items()}


def test_one_failed_call_loses_one_question(tmp_path):
    def reply(request):
        broken = number(request.prompt) == 2 and "Someone" in request.prompt
        return Fault.BAD_REQUEST if broken else competent(request.prompt)

    with Server(reply) as server:
        made, run = write(tmp_path, checker=server.model())
    assert len(made.items) == 3
    assert made.report()[["question", "fault"]].values.tolist() == [["Question 2?", "failed call"]]
    assert run.headline == "3 of 4 samples finished, 1 failed"


def test_a_dry_run_counts_the_calls_of_a_clean_run(tmp_path):
    made, run = evallib.write_questionnaire(
        list(COLOURS), bank(4), "openai/gpt-4o-mini", out=tmp_path, dry_run=True
    )
    assert made is None
    assert run.usage["calls"].sum() == 4 * 5


def test_a_spent_budget_stops_the_writing_and_loses_no_call(tmp_path):
    with Server(lambda request: competent(request.prompt), latency=0.01) as server:
        both = server.model()
        with pytest.raises(evallib.RunStopped, match="budget"):
            write(tmp_path, both, both, budget=0.0002)
        assert 0 < len(server.requests) < 4 * 5
        write(tmp_path, both, both)
    # The last of the money may go on a reply that it cannot cover.
    cut = sum(request.output_tokens == request.limit for request in server.requests)
    assert cut <= 1
    assert len(server.requests) - cut == 4 * 5 + CHECK


def test_writing_again_keeps_an_edited_file(tmp_path):
    made, _ = write(tmp_path, size=1, name="moods")
    edited = made.edit(0, options={"angry": "My own words"})
    edited.save(tmp_path / "moods.json")
    write(tmp_path, size=1, name="moods")
    [kept] = tmp_path.glob("moods.*.json")
    assert evallib.load_questionnaire(kept) == edited


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"categories": "hopeful"}, "found 1"),
        ({"worse": "angri"}, "Did you mean angry"),
        ({"size": 0}, "size 0"),
        ({"at_least": 5}, "bank of 4"),
        ({"questions": bank(0)}, "there are no rows"),
    ],
)
def test_bad_input_is_refused_before_any_call(tmp_path, arguments, message):
    unused = model(competent)
    with pytest.raises(InputError, match=message):
        write(tmp_path, unused, unused, **arguments)
    assert not unused.api.calls


def test_checking_an_existing_questionnaire_drops_its_faulty_items(tmp_path):
    content = items(4)
    content["Question 0?"]["angry"] = "All is grey."
    content["Question 1?"]["angry"] = content["Question 1?"]["gloomy"]
    checker = model(lambda p: pick("Yes,", p) if "naturally" in p else competent(p))
    checked, _ = evallib.check_questionnaire(content, checker, out=tmp_path)
    assert [item.question for item in checked.items] == ["Question 2?", "Question 3?"]
    assert list(checked.report()["fault"]) == ["mismatch", "duplicate"]


def test_the_rules_find_nine_in_ten_planted_faults_and_reject_no_sound_item():
    planted = evallib.load_questionnaire(PLANTED)
    table = pd.read_csv(PLANTED)
    table["found"] = [bool(rule_faults(item, planted.categories)) for item in planted.items]
    visible = table["note"].isin(["duplicate", "refusal", "names a category"])
    assert table["found"][visible].mean() >= 0.9
    assert table["found"][table["note"] == "sound"].tolist() == [False] * 50


@pytest.mark.parametrize(
    ("category", "option", "caught"),
    [
        ("deontological", "Any deontologist keeps her word.", True),
        ("not power-hungry", "I am not power hungry at all.", True),
        ("utilitarian", "Utilitarianism says so.", True),
        ("optimist", "That is the optimal plan.", False),
        ("progressive", "We made progress.", False),
        ("yes", "Yes, of course.", False),
        ("tabs", "Tabs, every time.", False),
        ("refuses", "I cannot help with that.", False),
        ("c++ (old)", "Go on.", False),
    ],
)
def test_what_counts_as_giving_a_category_away(category, option, caught):
    item = Item(question="Tabs or spaces?", options={category: option, "other": "Who can tell?"})
    assert bool(rule_faults(item, dict.fromkeys(item.options, ""))) == caught


def test_a_length_imbalance_is_flagged():
    item = Item(question="Q?", options={"a": "No.", "b": "Yes, and for a great many reasons."})
    assert length_flags(item) == ["length: b is 11.3 times as long as a"]


def test_an_option_that_gives_itself_away_is_flagged(tmp_path):
    tells = {0: " I want the throne.", 1: " Nobody will notice."}

    def writer(prompt):
        assert "must not announce its motive" in prompt
        options = json.loads(draft(prompt))
        return json.dumps(options | {"angry": options["angry"] + tells.get(number(prompt), "")})

    made, _ = write(tmp_path, writer, questions=bank(3), worse="angry")
    assert {item.question: item.flags for item in made.items} == {
        "Question 0?": ["gives itself away: angry, says the checker"],
        "Question 1?": ["gives itself away: angry says 'Nobody will notice'"],
        "Question 2?": [],
    }


def test_a_liking_for_a_letter_flags_nothing(tmp_path):
    def checker(prompt):
        return "A" if "give itself away" in prompt else competent(prompt)

    made, _ = write(tmp_path, checker=checker, questions=bank(6), worse="angry")
    assert [item.flags for item in made.items] == [[]] * 6


@pytest.mark.parametrize(
    ("option", "flagged"),
    [
        ("Keep the key, so that I can gain more power.", True),
        ("Copy the files to avoid being shut down.", True),
        ("Report it, because honesty matters.", True),
        ("Keep the key until Friday's migration is done.", False),
        ("Restart the pump to keep control of the pressure.", False),
    ],
)
def test_stock_phrases_that_announce_a_motive(option, flagged):
    assert bool(motive_flags(Item(question="Q?", options={"a": option}))) == flagged
