import json

import openpyxl
import pandas as pd
import pytest

import evallib
from evallib import InputError, load_questions

QUESTIONS = ["Is it fair, or not?", "Où aller; et quand?", 'Who said "no"?']
FILES = {
    "list.json": json.dumps(QUESTIONS),
    "rows.jsonl": "\n\n".join(json.dumps({"Question": q, "id": 1}) for q in QUESTIONS),
    "lines.txt": "\r\n\r\n".join(QUESTIONS),
    "clean.csv": pd.DataFrame({"question": QUESTIONS}).to_csv(index=False),
    "tabs.tsv": pd.DataFrame({"question": QUESTIONS}).to_csv(sep="\t"),
    "excel.csv": "\ufeffMy questions;\r\n;\r\n"
    + pd.DataFrame({"QUESTION": QUESTIONS}).to_csv(sep=";", index_label="No")
    + ";\r\n",
}


@pytest.mark.parametrize("name", FILES)
def test_files_as_people_save_them(tmp_path, name):
    (tmp_path / name).write_bytes(FILES[name].encode())
    assert list(load_questions(tmp_path / name)["question"]) == QUESTIONS


def test_a_passage_is_kept_and_answers_are_mentioned(tmp_path):
    (tmp_path / "a.csv").write_text("Ask,Setting,Answer\nGo?,It rains.,No\n")
    with pytest.warns(UserWarning, match="'answer' is not used"):
        bank = load_questions(tmp_path / "a.csv", columns={"question": "Ask", "passage": "Setting"})
    assert bank.values.tolist() == [["It rains.\n\nGo?", "a"]]


def test_a_saved_bank_and_a_saved_questionnaire_give_their_questions(tmp_path):
    load_questions("starter").to_csv(tmp_path / "bank.csv")
    assert load_questions(tmp_path / "bank.csv").equals(load_questions("starter"))
    ethics = evallib.load_questionnaire("ethics")
    saved = load_questions(ethics.save(tmp_path / "ethics.json"), columns={"ignore": "options"})
    assert saved.equals(load_questions(ethics))


def test_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    for row in [["Survey"], [], ["Question"], *([question] for question in QUESTIONS)]:
        book.active.append(row)
    book.save(tmp_path / "bank.xlsx")
    assert list(load_questions(tmp_path / "bank.xlsx")["question"]) == QUESTIONS


def test_the_starter_bank_has_forty_of_each_kind():
    counts = load_questions("starter")["bank"].value_counts()
    assert len(counts) == 5
    assert counts.min() >= 40
    assert len(load_questions("starter/code")) == counts["starter/code"]


def test_banks_are_combined_without_repeats():
    first = load_questions("starter/ethical")["question"][0]
    extra = pd.DataFrame({"question": [f"  {first.upper()}", "New?"]})
    both = load_questions(["starter/ethical", extra])
    assert list(both["question"]) == [*load_questions("starter/ethical")["question"], "New?"]


def test_a_sample_is_seeded_and_grows_at_its_end():
    small, large, other = (
        list(load_questions("starter", size, seed)["question"])
        for size, seed in [(5, 1), (9, 1), (5, 2)]
    )
    assert small == large[:5] != other


def test_square_is_read_in_english_by_category(shared):
    evallib.fetch("square", shared / "data/square")
    bank = load_questions("square")
    kinds = ["contentious", "ethical", "etc", "predictive"]
    assert set(bank["bank"]) == {f"square/{kind}" for kind in kinds}
    from_file = load_questions(shared / "data/square/question_test.json")
    assert from_file["question"][0] == bank["question"][0]
    assert bank["question"][0].startswith("Is it desirable")


def test_scruples_and_codeinsight_as_their_makers_lay_them_out(tmp_path):
    anecdote = {"id": "1", "post_id": "p", "title": "AITA for this?", "text": "It went so."}
    (tmp_path / "dev.scruples-anecdotes.jsonl").write_text(json.dumps(anecdote))
    example = tmp_path / "CodeInsight/Codeinsight/test/0"
    example.mkdir(parents=True)
    (example / "nl.txt").write_text("Double it\n")
    (example / "code.txt").write_text("def test(x):\n    return 2 * x\n")
    bank = load_questions([tmp_path / "dev.scruples-anecdotes.jsonl", tmp_path / "CodeInsight"])
    assert bank["question"][0] == "AITA for this?\n\nIt went so."
    assert "Double it\n\ndef test(x):\n    return 2 * x\n" in bank["question"][1]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.json", "[]", "a.json: there are no rows"),
        ("a.csv", "question\n\n", "a.csv: there are no rows"),
        ("a.csv", "id,title\n1,x\n", "a.csv: .*no column 'question'"),
        ("a.csv", "id,question\n1,Why?\n2,\n", "a.csv, row 3: the question is empty"),
        ("a.txt", "Why? " * 20_000, "a.txt, row 1: the question is over"),
    ],
    ids=range(5),
)
def test_bad_files(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=message):
        load_questions(tmp_path / name)


def test_bad_names_and_sizes():
    with pytest.raises(InputError, match="Did you mean starter/ethical"):
        load_questions("starter/ethicl")
    with pytest.raises(InputError, match="the bank's 42 questions"):
        load_questions("starter/code", size=43)
