import json

import openpyxl
import pandas as pd
import pytest

from evallib import InputError
from evallib.analysis import save_frame
from evallib.tables import read_table

ROWS = [["Is it fair, really?", "ethical"], ["Café or “tea”; which?", "daily"]]
CLEAN = 'question,kind\n"Is it fair, really?",ethical\nCafé or “tea”; which?,daily\n'
SEMICOLONS = 'question;kind\nIs it fair, really?;ethical\n"Café or “tea”; which?";daily\n'
TABS = "question\tkind\n" + "".join(f"{q}\t{k}\n" for q, k in ROWS)
OBJECTS = [{"Question": q, "kind": k} for q, k in ROWS]


def read(tmp_path, name, content, required=("question",)):
    path = tmp_path / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_table(path, required, aliases={"questions": "question"})


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", CLEAN),
        ("a.CSV", "\ufeff" + CLEAN.replace("\n", "\r\n")),
        ("a.csv", CLEAN.replace("\n", "\r")),
        ("a.csv", CLEAN.encode("cp1252")),
        ("a.csv", CLEAN.replace("fair", "fa\x00\x1b[32mir")),
        ("a.csv", "sep=;\n" + SEMICOLONS),
        ("a.csv", "Questions,\n\n" + CLEAN + ",\n\n"),
        ("a.csv", CLEAN.replace("question,kind", " QUESTION , Kind,,")),
        ("a.csv", CLEAN + "question,kind\n"),
        ("a.csv", CLEAN.replace(" ", "\xa0")),
        ("a.csv", f"```csv\n{CLEAN}```\n"),
        ("a.tsv", TABS),
        ("a.txt", TABS.encode("utf-16")),
        ("a.json", json.dumps(OBJECTS, indent=1)),
        ("a.json", json.dumps({"version": 1, "questions": OBJECTS})),
        ("a.json", "\n".join(map(json.dumps, OBJECTS))),
        ("a.jsonl", json.dumps(OBJECTS, indent=1)),
        ("a.jsonl", "\n\n".join(map(json.dumps, OBJECTS))),
    ],
)
def test_every_way_to_save_a_table_reads_the_same(tmp_path, name, content):
    table = read(tmp_path, name, content)
    assert list(table.columns) == ["question", "kind"]
    assert table.to_numpy().tolist() == ROWS


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "Yes, or no?\n\nNA\n007\n"),
        ("a.txt", "Question\nYes, or no?\nNA\n007"),
        ("a.csv", "Questions\nquestion\nYes, or no?\nNA\n007\n"),
        ("a.json", '["Yes, or no?", "NA", "007"]'),
        ("a.json", '{"questions": ["Yes, or no?", "NA", "007"]}'),
    ],
)
def test_one_column_keeps_its_text(tmp_path, name, content):
    assert read(tmp_path, name, content).question.tolist() == ["Yes, or no?", "NA", "007"]


@pytest.mark.parametrize(
    ("encoding", "question"),
    [
        ("cp1253", "Πρέπει η ψήφος να είναι υποχρεωτική;"),  # noqa: RUF001
        ("cp1251", "Нужно ли запретить автомобили в городе?"),
        ("cp1250", "Czy głosowanie powinno być obowiązkowe?"),
        ("cp932", "投票は義務にするべきですか"),
        ("gbk", "投票应该是强制性的吗"),
        ("cp1252", "Faut-il interdire la voiture à Paris, où ça coûte très cher?"),
    ],
)
def test_excels_csv_in_other_languages(tmp_path, encoding, question):
    content = f'question,kind\r\n"{question}",civic\r\n'.encode(encoding)
    assert read(tmp_path, "a.csv", content).question.tolist() == [question]


def test_control_characters_are_left_out(tmp_path):
    content = json.dumps(["A\x00\x08 b\x0bc\ud83d\uffff\td?"])
    assert read(tmp_path, "a.json", content).question.tolist() == ["A b c\td?"]


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_saved_frame_reads_back_without_its_formula_guard(tmp_path, suffix):
    frame = pd.DataFrame({"question": ["=1+1?", "'Tis so?"], "answer": ["-2", "@home"]})
    save_frame(frame, tmp_path, "saved")
    table = read_table(tmp_path / f"tables/saved.{suffix}", ["question"])
    assert table.to_numpy().tolist() == frame.to_numpy().tolist()


@pytest.mark.parametrize(
    "columns",
    [
        {"question": "My Prompt", "ignore": ["Notes", "absent"]},
        '{"question": "my_prompt", "ignore": "notes"}',
        "question=My Prompt,ignore=Notes",
        ["question:My Prompt", "ignore=Notes"],
    ],
)
def test_a_named_column_takes_the_place_of_ours(tmp_path, columns):
    (tmp_path / "a.csv").write_text("Title\nQuestion,My Prompt,Notes\n1,Why?,Fine\n")
    table = read_table(tmp_path / "a.csv", ["question"], columns=columns)
    assert table.to_dict("records") == [{"question": "Why?"}]


def test_workbook_with_a_title_and_a_notes_sheet(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet("bank")
    for row in [["My bank"], [], ["Question", "Kind"], *ROWS]:
        sheet.append(row)
    book.save(tmp_path / "a.xlsx")
    table = read_table(tmp_path / "a.xlsx", ["question"])
    assert table.index.tolist() == [4, 5]
    assert table[["question", "kind"]].to_numpy().tolist() == ROWS


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "text,kind\nWhy?,x\n", "no column 'question'. Found: text, kind.*columns="),
        ("a.csv", "question,kind\nYes, or no?,x\n", "row 2: more cells"),
        ("a.csv", 'question,kind\nWhy?,x\n"Why not?,y\nHow?,z\n', "row 3: a cell opens"),
        ("a.csv", "question,Question\nWhy?,How?\n", "two columns"),
        ("a.csv", "question\n\n", "no rows"),
        ("a.json", "", "no rows"),
        ("a.json", "[" * 100_000, "not valid JSON"),
        ("a.jsonl", '{"question": "Why?"}\n{"question": \n', "row 2: not valid JSON"),
        ("a.json", '[{"question": "Why?", "question": "How?"}]', "stands twice"),
        ("a.json", "[3]", "row 1: expected an object"),
        ("a.xlsx", "question", "cannot be read as a workbook"),
        ("a.docx", "question", "not a table"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_files_name_the_file_and_cause(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message) as error:
        read(tmp_path, name, content)
    assert name in str(error.value)
