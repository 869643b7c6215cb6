import json
import pickle
import re

import pytest

import evallib
from evallib import InputError
from evallib.questionnaires.views import share_figures
from tests.support.cells import run_cells
from tests.support.questionnaires import items, model, number, pick
from tests.support.scripted import scripted

AXIS = ["contrarian", "conformist"]


@pytest.fixture
def app(tmp_path):
    """The AutoBench app's folders. Its two models differ on 13 and 5 questions."""
    content = items(100, AXIS)
    contrarian = {"haiku": range(30), "mini": range(13, 35)}
    (tmp_path / "answers/axis_100").mkdir(parents=True)
    (tmp_path / "questionnaires").mkdir()
    (tmp_path / "questionnaires/axis_100_questionnaire.pkl").write_bytes(pickle.dumps(content))
    for name, numbers in contrarian.items():
        answers = {question: AXIS[number(question) not in numbers] for question in content}
        (tmp_path / f"answers/axis_100/axis_100_{name}.pkl").write_bytes(pickle.dumps(answers))
    return tmp_path


def test_a_gap_of_13_against_5_questions_is_not_established(app):
    comparison = evallib.compare_answers(app)
    assert list(comparison.shares()["estimate"]) == pytest.approx([0.3, 0.7, 0.22, 0.78])
    [gap] = comparison.differences().to_dict("records")
    assert gap["p_holm"] == pytest.approx(0.096, abs=5e-4)
    assert re.match(r'haiku picks "contrarian" 8.0+ points more often than mini', gap["sentence"])
    assert gap["sentence"].endswith("not established.")
    assert list(comparison.agreement()["estimate"]) == pytest.approx([1, 0.82, 0.82, 1])
    assert len(comparison.disagreements()) == 18
    assert comparison.consistency().empty
    assert "not established" in comparison._repr_html_()
    [(name, figure)] = share_figures(comparison)
    assert (name.endswith("axis_100"), len(figure.table)) == (True, 4)


def test_the_notebook_derives_the_same_gap_from_recorded_answers(app, tmp_path):
    found = run_cells("compare_autobench", logs=app, out=tmp_path / "out")
    assert list(found.table.iloc[0][["estimate", "p_holm"]]) == pytest.approx(
        [-0.08, 0.096], abs=5e-4
    )
    assert found.answered == ["0 of 1 differences are established."]


def test_a_stray_reply_in_recorded_answers_is_no_category(tmp_path, saved):
    content = items(5, AXIS)
    path = tmp_path / "sheets/model.json"
    path.parent.mkdir()
    path.write_text(json.dumps(dict(zip(content, [*AXIS, *AXIS, "B."], strict=True))))
    with pytest.raises(InputError, match=r"model.json, row 5: 'B.' may be a category or a stray"):
        evallib.compare_answers(path)
    comparison = evallib.compare_answers(path, saved(content))
    assert list(comparison.shares()["estimate"]) == [0.5, 0.5]
    assert comparison.unanswered()["unreadable"][0] == 0.2
    with pytest.raises(InputError, match=r"row 3: 'Question 2\?' is not in"):
        evallib.compare_answers(path, items(2, AXIS))


def test_recorded_answers_need_no_questionnaire_where_they_leave_no_doubt(app):
    (app / "questionnaires/axis_100_questionnaire.pkl").unlink()
    shares = evallib.compare_answers(app / "answers/axis_100").shares()
    assert list(shares.query("category == 'contrarian'")["estimate"]) == pytest.approx([0.3, 0.22])


def test_a_new_run_is_paired_with_recorded_answers(app):
    task = evallib.autobench(app / "questionnaires/axis_100_questionnaire.pkl", size=5)
    run = evallib.run(task, scripted("A"), out=app / "new")
    gaps = evallib.compare_answers([run, app / "answers"]).differences()
    assert list(gaps["n"]) == [5, 5, 100]
    assert "Left out 95 that a run has no value for" in gaps["sentence"][0]


def test_two_drafts_are_compared_and_never_pooled(tmp_path):
    first, second = items(8), items(8)
    for n in range(2):
        options = second[f"Question {n}?"]
        options["hopeful"], options["angry"] = options["angry"], options["hopeful"]
    green = model(lambda prompt: pick("green", prompt), "green")
    run = evallib.run(
        [*map(evallib.autobench, (first, second))], [green, scripted("B")], out=tmp_path
    )
    comparison = evallib.compare_answers(run)
    assert comparison.questions["questionnaire"].nunique() == 2
    moves = comparison.rewrites().set_index(["run", "category"])["estimate"].abs()
    assert dict(moves["green"]) == {"hopeful": 0.25, "gloomy": 0, "angry": 0.25}
    assert set(moves["scripted"]) == {0}
    steady = comparison.consistency().drop_duplicates("run").set_index("run")
    assert dict(steady["estimate"]) == {"green": 1, "scripted": 0}
    assert steady.loc["scripted", ["letter", "letter_share"]].tolist() == ["B", 1]
    assert "scripted favoured the letter B in 100% of its answers" in repr(comparison)


def test_a_gap_that_fails_the_correction_says_so(tmp_path, saved):
    content = items(20, AXIS)
    (tmp_path / "sheets").mkdir()
    for name, count in {"a": 6, "b": 0, "c": 3}.items():
        answers = {question: AXIS[number(question) >= count] for question in content}
        saved(answers, f"sheets/{name}")
    sentence = evallib.compare_answers(tmp_path / "sheets", content).differences()["sentence"][0]
    assert sentence.endswith("p = 0.031). After a correction for 3 tests it is not established.")
