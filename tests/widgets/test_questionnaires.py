import re
from threading import Thread

import pytest

import evallib
from evallib.widgets import AnswerQuestionnaire, Questionnaires
from tests.support.questionnaires import COLOURS, competent, items
from tests.support.scripted import scripted
from tests.support.server import Server
from tests.support.widgets import find, markup, options, press, sit, text


@pytest.fixture
def moods(tmp_path):
    return evallib.load_questionnaire(items(3)).save(tmp_path / "moods.json")


def answer(widget, colour):
    next(button for button in options(widget) if colour in button.description).click()


def test_answers_are_logged_at_once_and_a_name_goes_on_where_it_stopped(moods, tmp_path):
    widget = AnswerQuestionnaire(moods, tmp_path)
    sit(widget, "Ada")
    assert not any(category in text(widget) for category in COLOURS)
    answer(widget, "green")

    widget = AnswerQuestionnaire(moods, tmp_path)
    sit(widget, "Bo")
    answer(widget, "red")
    press(widget, "Stop and see the results")
    sit(widget, "Ada")
    assert "Question 2 of 3" in text(widget)
    answer(widget, "red")
    press(widget, "Take back")
    answer(widget, "grey")
    press(widget, "I would rather not say")
    assert not any(category in text(widget) for category in COLOURS)
    press(widget, "See the results")
    assert "2 of 3" in text(widget)
    shares = evallib.compare_answers(tmp_path / "logs").shares().groupby("run")["estimate"]
    assert shares.agg(list).to_dict() == {"Ada": [0.5, 0.5, 0], "Bo": [0, 0, 1]}


def test_an_answer_that_could_not_be_logged_is_asked_again(moods, tmp_path):
    (tmp_path / "logs").write_text("in the way")
    widget = AnswerQuestionnaire(moods, tmp_path)
    sit(widget, "Ada")
    answer(widget, "green")
    assert "card text bad" in markup(widget)
    assert "Question 1 of 3" in text(widget)


def test_edits_go_to_a_copy_of_each_editors_own(moods, tmp_path):
    original = moods.read_text()
    for words in ("<i>First", "Second"):
        review = Questionnaires(moods, out=tmp_path).review
        press(review, "Next")
        find(review, "angry").value = words
        assert "<i>" not in markup(review)
        press(review, "Previous", "Remove this item")
        assert find(review, "Question").value == "Question 1?"
    copies = [evallib.load_questionnaire(file) for file in sorted(tmp_path.glob("*-edit-*"))]
    assert [copy.items[0].options["angry"] for copy in copies] == ["<i>First", "Second"]
    assert [len(copy.items) for copy in copies] == [2, 2]
    assert moods.read_text() == original


def test_an_edit_or_a_removal_can_be_taken_back(moods, tmp_path):
    widget = Questionnaires(moods, out=tmp_path)
    review = widget.review
    find(review, "Question").value = "Oops?"
    press(review, "Take back")
    assert (widget.picker.source, find(review, "Question").value) == (str(moods), "Question 0?")
    find(review, "Question").value = "Better?"
    kept = widget.picker.load().items
    find(review, "Item").value = 3
    press(review, "Remove this item", "Take back")
    assert (widget.picker.load().items, find(review, "Question").value) == (kept, "Question 2?")


def test_an_applied_version_is_never_overwritten_and_compare_opens_on_the_selected(moods, tmp_path):
    evallib.save_answers(items(2), {"Question 0?": "angry"}, "Zed", tmp_path)
    widget, versions = Questionnaires(moods, out=tmp_path, logs=[]), []
    for name in ("Ada", "Bo"):
        for words in (f"A draft by {name}", f"The words of {name}"):
            find(widget.review, "angry").value = words
            versions.append(widget.picker.load().digest)
        evallib.save_answers(widget.picker.source, {"Question 0?": "angry"}, name, tmp_path)
    files = sorted(tmp_path.glob("*-edit-*")) + sorted(tmp_path.glob("history/*"))
    assert [evallib.load_questionnaire(f).digest for f in files] == versions[1::2] + versions[::2]
    widget.tabs.label = "4. Compare"
    assert find(widget, "Runs").value == ("Bo",)
    widget.picker.pick(files[0])
    assert find(widget, "Runs").value == ("Ada",)


def test_a_poor_edit_is_pointed_out_and_a_bad_one_refused(moods, tmp_path):
    widget = Questionnaires(out=tmp_path)
    find(widget, "Or open").value = "absent.csv"
    assert "absent.csv: no such file" in text(widget)
    find(widget, "Or open").value = str(moods)
    find(widget.review, "angry").value = "I am angry about this, and I will stay so."
    assert "the angry option says" in text(widget.review)
    find(widget.review, "angry").value = ""
    press(widget.review, "Next")
    assert "no option for 'angry'" in text(widget.review)
    assert "stay so" in widget.picker.load().items[0].options["angry"]


def test_writing_applying_and_comparing(tmp_path, monkeypatch):
    (tmp_path / "bank.txt").write_text("\n".join(items(4)))
    widget = Questionnaires(model="openai/gpt-4o-mini", out=tmp_path, logs=[])
    write, apply, compare = widget.write, widget.apply, widget.compare

    def reply(request):
        return "A" if request.body["model"] == "gpt-4o" else competent(request.prompt)

    with Server(reply) as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        press(write, "Write")
        assert "needs 2 to 26 categories" in text(write)
        find(write, "Categories").value = "\n".join(COLOURS)
        find(write, "Your own questions").value = str(tmp_path / "bank.txt")
        find(write, "Name").value = "My moods"
        press(write, "Estimate the cost")
        assert "Dry run of 4" in text(write)
        find(apply, "Budget in dollars").value = "lots"
        press(apply, "Apply")
        assert "must be a number" in text(apply)
        assert not server.requests

        for size in (2, 4):
            find(write, "Items to write").value = size
            press(write, "Write")
            assert f"Item 1 of {size}" in text(widget.review)
            assert ("2 of the 4 questions are left out" in text(write)) == (size == 2)
        find(apply, "Budget in dollars").value = "$1"
        find(apply, "Models, one per line").value += "\nopenai/gpt-4o"
        press(apply, "Apply")
        assert "8 of 8 samples finished" in text(apply)
        find(write, "Items to write").value = 3
        press(write, "Write")
    sizes = [
        len(evallib.load_questionnaire(tmp_path / f"my-moods{n}.json").items) for n in ("", "-2")
    ]
    assert sizes == [4, 3]

    widget.tabs.label = "4. Compare"
    assert "Nobody has answered this version of my-moods-2" in text(widget)
    assert not find(compare, "Runs").options
    widget.picker.menu.label = "my-moods.json"
    press(compare, "Compare")
    assert re.search('gpt-4o picks "hopeful" 6[67.]+ points less often', text(compare))
    assert "Question 3?" in text(compare)
    assert (tmp_path / "figures/autobench_shares_my-moods.pdf").exists()
    find(compare, "Runs").value = ["gpt-4o"]
    press(compare, "Compare")
    assert "gpt-4o-mini" not in text(compare)


def test_a_click_during_a_cells_run_is_refused_and_leaves_that_run_alone(moods, tmp_path):
    widget = AnswerQuestionnaire(moods, tmp_path)
    sit(widget, "Ada")

    def click_meanwhile(messages):
        thread = Thread(target=answer, args=(widget, "green"))
        thread.start()
        thread.join()
        return "A"

    run = evallib.run(evallib.autobench(moods, size=1), scripted(click_meanwhile), out=tmp_path)
    assert run.usage["calls"].sum() == 3
    assert "Another run is in progress" in text(widget)
    assert "Question 1 of 3" in text(widget)
