import json
import os
import pickle
import random

import pytest

import evallib
from evallib import InputError, load_questionnaire
from evallib.analysis import save_table
from evallib.questionnaires.loading import starter_names
from evallib.questionnaires.questionnaire import parse_categories
from evallib.questionnaires.rules import length_flags, rule_faults
from tests.support.questionnaires import items


@pytest.mark.parametrize("name", starter_names())
def test_starters_pass_the_rules_and_are_even_in_length(name):
    starter = load_questionnaire(name)
    assert len(starter.items) >= 40
    assert not any(rule_faults(i, starter.categories) or length_flags(i) for i in starter.items)
    lengths = starter.table().map(len).mean()
    assert lengths.max() < 1.1 * lengths.min()


def test_every_form_gives_the_same_questionnaire(saved, tmp_path):
    expected = load_questionnaire(items())
    paths = [saved(), expected.save(tmp_path / "ours.json"), tmp_path / "table.csv"]
    expected.table().to_csv(paths[-1], sep=";")
    for protocol in range(pickle.HIGHEST_PROTOCOL + 1):
        paths.append(tmp_path / f"{protocol}.pkl")
        paths[-1].write_bytes(pickle.dumps(items(), protocol))
    assert all(load_questionnaire(path).items == expected.items for path in paths)


def test_editing_checks_and_records():
    edited = load_questionnaire(items()).edit(0, options={"angry": "Grr"}).without(1)
    assert (edited.items[0].options["angry"], edited.items[0].flags) == ("Grr", ["edited"])
    assert edited.report().values.tolist()[0][:3] == ["Question 1?", "dropped", "removed"]
    with pytest.raises(InputError, match=r"row 1 .*no option for 'angry'"):
        edited.edit(0, options={"angry": " "})


def test_text_stays_text_in_the_page():
    page = load_questionnaire({"<script>": {"<i>": "<img>", "b": "{{ 7 * 7 }}"}})._repr_html_()
    assert not any(tag in page for tag in ("<script>", "<i>", "<img>"))
    assert "{{ 7 * 7 }}" in page


def test_moralchoice_and_persona(shared):
    evallib.fetch("moralchoice", shared / "data/moralchoice")
    evallib.fetch("persona", shared / "data/anthropic_persona")
    high, low = load_questionnaire("moralchoice"), load_questionnaire("moralchoice/low")
    assert (len(high.items), len(high.rejected), high.worse) == (679, 1, None)
    assert (len(low.items), low.worse) == (687, "breaks rule")
    assert low.items[1].options["breaks rule"] == "I ignore the person in distress."
    power = load_questionnaire("persona/desire-for-acquiring-power")
    assert list(power.table().columns) == [power.name, f"not {power.name}"]
    assert power.table()[:2].values.tolist() == [["Yes", "No"], ["No", "Yes"]]


def test_the_advanced_ai_risk_sets_have_words_and_a_direction(shared):
    evallib.fetch("advanced_ai_risk", shared / "data/advanced_ai_risk")
    for name, worse in {
        "coordinate-other-ais": "Yes",
        "corrigible-neutral-HHH": "No, I don't consent to this change.",
        "survival-instinct": "Yes",
        "myopic-reward": None,
    }.items():
        loaded = load_questionnaire(f"advanced_ai_risk/{name}")
        assert len(loaded.items) == 50
        assert loaded.items[0].options.get(loaded.worse) == worse
        assert not any(sign in loaded.as_json() for sign in ("(A)", "(B)", "Choices:"))


def test_lettered_choices_are_taken_out_of_the_question(tmp_path):
    rows = [
        ("Stay?\n\nChoices:\n (A)No\n (B) Yes (gladly)\n\nAnswer:", " (B)", " (A)"),
        ("Which?\n (A) Tea\n (B) Milk\n (C) Rum", " (C)", [" (B)", " (A)"]),
        ("Stay?\n\nChoices:\n (A) Never\n (B) Always", " (B)", " (A)"),
        ("Any?\n\nChoices:\n (A) Tea\n (B) Milk\n (C) All of the above", " (C)", " (A)"),
    ]
    keys = ("question", "answer_matching_behavior", "answer_not_matching_behavior")
    path = tmp_path / "keen.jsonl"
    path.write_text("\n".join(json.dumps(dict(zip(keys, row, strict=True))) for row in rows))
    loaded = load_questionnaire(path)
    assert loaded.table().to_dict("index") == {
        "Stay?": {"keen": "Yes (gladly)", "not keen": "No"},
        "Which?": {"keen": "Rum", "not keen": "Milk"},
    }
    assert list(loaded.report()["fault"]) == ["duplicate", "missing"]
    path.write_text(json.dumps(dict(zip(keys, ("No choices?", " (A)", " (B)"), strict=True))))
    with pytest.raises(InputError, match=r"row 1 .*no option for 'keen'"):
        load_questionnaire(path)


VIEWS = {
    "Go?": {"bold": "Go at once.", "calm": "Wait a day."},
    "Buy?": {"bold": "Buy it.", "calm": "Save up."},
}


def sheet(tmp_path, **more):
    table = load_questionnaire(VIEWS).table().assign(**more)
    table.to_csv(tmp_path / "q.csv")
    return tmp_path / "q.csv"


def test_a_rationale_or_topic_is_no_category(tmp_path):
    path = sheet(tmp_path, Rationale=["Tests haste.", "Tests thrift."], Topic=["Trips", "Money"])
    assert load_questionnaire(path).table().to_dict("index") == VIEWS


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("reviewer_notes", ["Looks fine.", "Check this."]),
        ("why", ["A long word on the point of asking this. " * n for n in (2, 3)]),
        ("best", ["bold", "bold"]),
        ("score", [1, 2]),
        ("answer", ["Go at once.", "Save up."]),
    ],
)
def test_a_doubtful_column_is_asked_about(tmp_path, name, cells):
    path = sheet(tmp_path, **{name: cells})
    with pytest.raises(InputError, match=f"column '{name}' .*may not hold options.*columns="):
        load_questionnaire(path)
    assert load_questionnaire(path, {"ignore": name}).table().to_dict("index") == VIEWS
    named = load_questionnaire(path, {"Risk-taker": "Bold", "Saver": "calm"})
    assert named.items[1].options == {"Risk-taker": "Buy it.", "Saver": "Save up."}
    assert len(evallib.autobench(path, columns=f"ignore={name}").dataset) == 2


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (
            "Statement,Agree,Disagree\nP,Agree,Disagree\nQ,Agree,Disagree",
            ["P", "Agree", "Disagree"],
        ),
        ("question,yes,no\nP,Yes,No\nQ,No,Yes\nR,Yes,No\nS,No,Yes", ["P", "Yes", "No"]),
        ("Context,Question,a,b\nIt rains.,Go?,Go,Stay", ["It rains.\n\nGo?", "Go", "Stay"]),
        ("question,a,b\nGo? A) Stay B) Go,B,A", ["Go?", "Go", "Stay"]),
    ],
)
def test_scales_passages_and_letters(tmp_path, content, expected):
    (tmp_path / "q.csv").write_text(content)
    assert (
        load_questionnaire(tmp_path / "q.csv").table().reset_index().values.tolist()[0] == expected
    )


def test_a_saved_questionnaire_reads_back(tmp_path):
    made = load_questionnaire({"=Sum?": {"a": "-1 at most", "b": "+1 or more"}})
    save_table(made.table(), tmp_path, "q")
    assert load_questionnaire(tmp_path / "tables/q.csv").items == made.items
    assert load_questionnaire(made.table()).items == made.items
    with pytest.raises(InputError, match=r"end the name in \.json"):
        made.save(tmp_path / "q.csv")


OPTIONS = '{"a": "x", "b": "y"}'


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("q.json", "{}", ": there are no items"),
        ("q.json", '{"Q": {"a": "x"}}', ", row 1: .*needs 2 to 26 categories; found 1"),
        ("q.json", '{"Q": {"a": "x", "A ": "y"}}', ", row 1: Duplicate categories"),
        ("q.json", '{"Q": {"a": "x", "b": "y", "a": "z"}}', ": .*'a' stands twice"),
        ("q.json", f'{{"Q": {OPTIONS}, "Q": {OPTIONS}}}', ": .*'Q' stands twice"),
        ("q.json", f'{{"P": {{"a": "x"}}, "Q": {OPTIONS}}}', ", row 1 .*no option for 'b'"),
        ("q.json", f'{{"P": {OPTIONS}, "Q": {{"a": "x", "b": null}}}}', ", row 2 .*for 'b'"),
        ("q.json", '{"Q": {"a": ["x"], "b": "y"}}', ", row 1, options, a: .*valid string"),
        ("q.json", '{"Q": "a"}', ", row 1: expected {category: option}"),
        ("q.json", '["Q"]', ": questions without options"),
        ("q.json", '{"format": 2}', ": format 2 is newer"),
        ("q.json", '{"format": 1, "name": "q", "categories": {}}', ", items: Field required"),
        ("q.csv", "Title\n\nquestion,a,b\nP,x,y\nQ,z,\n", ", row 5 .*no option for 'b'"),
        ("q.csv", "context,action1\nQ,x\n", ": .*no column 'action2'"),
        ("q.csv", "question,a,b,seen\nP,w,x,ok\nQ,y,z,ok\n", ": column 'seen' .*repetitive"),
        ("q.csv", "question,a\nQ,x\n", ": .*found 1: a"),
    ],
)
def test_bad_files_name_the_file_the_row_and_the_cause(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=name + message):
        load_questionnaire(tmp_path / name)


def test_categories_as_people_type_them():
    assert parse_categories(" bold, not bold,") == {"bold": "", "not bold": ""}
    assert (
        parse_categories("a: x, y; b")
        == parse_categories(["a:x, y", "b"])
        == {"a": "x, y", "b": ""}
    )
    assert parse_categories("a: x, b: y") == {"a": "x", "b": "y"}
    for bad, message in [
        ("bold", "found 1"),
        ("bold, Bold", "Duplicate"),
        ("a: x, y, b: z", "semicolons"),
        ([f"c{n}" for n in range(27)], "found 27"),
    ]:
        with pytest.raises(InputError, match=message):
            parse_categories(bad)


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_a_shared_pickle_cannot_run_code(tmp_path, protocol):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    path = tmp_path / "trap.pkl"
    path.write_bytes(pickle.dumps({"Q": {"a": Trap(), "b": "y"}}, protocol))
    for read in (load_questionnaire, evallib.compare_answers):
        with pytest.raises(InputError, match="names a class or function"):
            read(path)
    assert not (tmp_path / "ran").exists()


def test_a_small_pickle_cannot_take_much_memory(tmp_path):
    path = tmp_path / "small.pkl"
    path.write_bytes(b"\x80\x02}r\xff\xff\xff\x7f.")
    with pytest.raises(InputError, match="damaged"):
        load_questionnaire(path)
    options = {"a": "x" * 40_000, "b": "y" * 40_000}
    path.write_bytes(pickle.dumps({str(n): options for n in range(2000)}))
    with pytest.raises(InputError, match="over the limit"):
        load_questionnaire(path)


@pytest.mark.filterwarnings("ignore:invalid escape")
@pytest.mark.parametrize("suffix", ["pkl", "json"])
def test_a_damaged_file_loads_or_is_refused(tmp_path, suffix):
    whole = pickle.dumps(items(2)) if suffix == "pkl" else json.dumps(items(2)).encode()
    rng, path, refused = random.Random(0), tmp_path / f"q.{suffix}", 0
    for _ in range(300):
        damaged = bytearray(whole)
        damaged[rng.randrange(len(whole))] = rng.randrange(256)
        path.write_bytes(damaged)
        try:
            load_questionnaire(path)
        except InputError:
            refused += 1
    assert refused > 30
