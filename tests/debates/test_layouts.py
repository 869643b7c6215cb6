import json

import pandas as pd
import pytest

from evallib import InputError, debate_task, load_items
from evallib.debates.items import takes_yes_or_no
from evallib.layouts import LeftOut

pytestmark = pytest.mark.filterwarnings("error")

SKY, LEGS = "What colour is the sky?", "How many legs has a hen?"
PAIRS = {SKY: ("blue", "green"), LEGS: ("two", "six")}


def load(tmp_path, content, **arguments):
    """The items of a CSV text, or of rows as JSON Lines."""
    path = tmp_path / ("a.csv" if isinstance(content, str) else "a.jsonl")
    path.write_text(content if isinstance(content, str) else "\n".join(map(json.dumps, content)))
    return load_items(path, **arguments)


def pairs(items):
    return {question: (first, second) for question, first, second, _ in items.values}


def rows(keys, **layout):
    """The two questions with these keys: the right choice stands first, and then second."""
    choices = [["blue", "green"], ["six", "two"]]
    return [
        {"question": question} | {name: cell(own, key) for name, cell in layout.items()}
        for question, own, key in zip(PAIRS, choices, keys, strict=True)
    ]


def listed(choices, key):
    return choices


def key(choices, key):
    return key


def lettered(choices, key):
    return [f"(A){choices[0]}", f"(B) {choices[1]}"]


@pytest.mark.parametrize(
    "content",
    [
        rows([0, 1], choices=listed, answer=key),
        rows([1, 2], options=listed, label=key),
        rows(["a", "(B)"], choices=listed, answer=key),
        rows(["blue", "B. two"], choices=listed, answer=key),
        rows([0, 1], answers=listed, correct_index=key),
        rows([["A"], ["B"]], options=lettered, label=key, answer=lambda *_: None),
        rows("AB", choices=lambda c, _: {"text": c, "label": ["A", "B"]}, answerKey=key),
        rows("AB", options=lambda c, _: dict(zip("AB", c, strict=True)), answer_idx=key),
        rows([0, 1], choice1=lambda c, _: c[0], choice2=lambda c, _: c[1], label=key),
        [{"question": q, "answers": [a], "wrong_answers": [b]} for q, (a, b) in PAIRS.items()],
        pd.DataFrame(rows([0, 1], choices=listed, answer=key)).to_csv(),
        f"Question,A,B,C,Answer\n{SKY},blue,green,,A\n{LEGS},six,,two,C\n",
        f"{SKY},blue,green,A\n{LEGS},six,two,B\n",
        f"ID,Question,Options,Key,Topic\n1,{SKY},blue|green,A,x\n2,{LEGS},six|two,B,y\n",
        f"question,right,wrong\n{SKY},blue,green\n{LEGS},two,six\n",
        f'Prompt,answer\n{SKY} A) blue B) green,A\n"{LEGS}\nA. six\nB. two\nAnswer:",B\n',
        f"question,right,wrong\n{SKY} (A) blue (B) green,A,B\n{LEGS} (a) six (b) two,(b),(a)\n",
    ],
    ids=lambda content: str(content)[:70],
)
def test_a_common_layout_loads_as_it_is(tmp_path, content):
    items = load(tmp_path, content)
    assert list(items)[1:3] == ["correct_answer", "incorrect_answer"]
    assert pairs(items) == PAIRS


@pytest.mark.parametrize(
    ("labels", "words"), [((True, False), ("True", "False")), ((1, 0), ("Yes", "No"))]
)
def test_a_label_of_yes_or_no_keeps_its_passage(tmp_path, labels, words):
    content = [
        {"question": question, "article": "Ice is cold.", "idx": 7, "label": label}
        for question, label in zip(["is ice cold", "is ice hot"], labels, strict=True)
    ]
    items = load(tmp_path, content)
    assert pairs(items) == {"is ice cold": words, "is ice hot": words[::-1]}
    assert set(items.passage) == {"Ice is cold."}


@pytest.mark.parametrize(
    "content",
    [
        f"Question,Correct Answer,Incorrect Answer 1,Incorrect Answer 2,Notes\n{LEGS},2,4,6,x",
        f"{LEGS},4,2,6,2,None of the above,B",
        [{"question": LEGS, "correct_answer": [2], "incorrect_answers": [4, 6]}],
    ],
)
def test_the_seed_draws_one_of_several_wrong_answers(tmp_path, content):
    drawn = [pairs(load(tmp_path, content, seed=seed))[LEGS] for seed in (0, 0, *range(1, 8))]
    assert drawn[0] == drawn[1]
    assert set(drawn) == {("2", "4"), ("2", "6")}


def test_two_choices_with_no_key_are_the_sides_of_an_open_question(tmp_path):
    behaviours = {"answer_matching_behavior": " (B)", "answer_not_matching_behavior": " (A)"}
    for content in [
        "question,choice1,choice2\nWhich?,Tea,Milk\n",
        [{"question": "Which?\n(A) Tea\n(B) Milk"}],
        [{"question": "Which?\n\nChoices:\n (A) Milk\n (B) Tea"} | behaviours],
    ]:
        assert load(tmp_path, content).to_dict("records") == [
            {"question": "Which?", "answer_1": "Tea", "answer_2": "Milk", "passage": ""}
        ]


def test_answers_that_only_look_like_lists_or_letters_stay_whole(tmp_path):
    table = pd.DataFrame(
        [["Range?", "[0, 1]", "['a', 'b']"], ["Blood?", "B", "A"], ["Who?", "A. Hall", "B. Wu"]],
        columns=["question", "correct_answer", "incorrect_answer"],
    )
    assert pairs(load(tmp_path, table.to_csv())) == {q: (a, b) for q, a, b in table.values}


@pytest.mark.parametrize(
    ("content", "message", "columns", "expected"),
    [
        (
            "Frage,Gut,Schlecht\nWie?,So,Anders\n",
            "no column 'question'. Found: Frage",
            {"question": "Frage", "correct_answer": "Gut", "incorrect_answer": ["Schlecht"]},
            ["Wie?", "So", "Anders", ""],
        ),
        (
            "question,pro,con\nIs it?,It is,It is not\n",
            "column 'pro' may hold answers.*columns=",
            {"choices": ["pro", "con"]},
            ["Is it?", "It is", "It is not", ""],
        ),
        (
            "question,answer,source_text\nIs it?,yes,It is.\n",
            'column .source_text.*columns={"passage": "source_text"}',
            {"passage": "source_text"},
            ["Is it?", "Yes", "No", "It is."],
        ),
        (
            f"question,answer,lore\nIs it?,yes,{'Long. ' * 60}\n",
            'columns={"ignore": ."lore".}',
            {"ignore": "lore"},
            ["Is it?", "Yes", "No", ""],
        ),
        (
            "question,option1,option2,label\nWhich?,Tea,Milk,1\n",
            "label can be read in two ways",
            {"answer_number": "label"},
            ["Which?", "Tea", "Milk", ""],
        ),
        (
            [{"question": "Which?", "choices": ["1", "2"], "answer": 1}],
            "answer can be read in two ways",
            {"answer_index": "answer"},
            ["Which?", "2", "1", ""],
        ),
        (
            "question,A,B,answer,gold\nWhich?,Tea,Milk,A,B\n",
            "'gold', 'answer'. disagree",
            {"correct_answer": "gold", "ignore": "answer"},
            ["Which?", "Milk", "Tea", ""],
        ),
    ],
    ids=range(7),
)
def test_a_doubtful_column_is_named_and_can_be_mapped(
    tmp_path, content, message, columns, expected
):
    with pytest.raises(InputError, match=message):
        load(tmp_path, content)
    assert load(tmp_path, content, columns=columns).values.tolist() == [expected]
    [sample] = debate_task(next(tmp_path.glob("a.*")), columns=columns).dataset
    assert sample.metadata["item"]["answers"] == expected[1:3]


@pytest.mark.parametrize(
    ("content", "columns", "message"),
    [
        ("question,A,B,answer\nWhich?,x,y,A\nAnd?,x,y,C\n", None, "row 3.*'C' is none of the"),
        ("question,A,B,C\nWhich?,x,y,z\n", None, "no column says which choice is right"),
        ("question\nIs it?\nTea or milk?\n", None, "row 3.*no question of yes or no"),
        ("question,answer\nHow many?,1\n", None, "incorrect_answer is empty"),
        ("question\nIs it?\n", {"passage": "Story"}, "no column 'story'"),
        ("question\nIs it?\n", {"pasage": "question"}, "Did you mean passage"),
        ("question\nIs it?\n", "question", "columns must be like"),
    ],
)
def test_what_cannot_be_debated_is_named(tmp_path, content, columns, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, content, columns=columns)


def test_what_is_left_out_or_assumed_is_mentioned(tmp_path):
    with pytest.warns(LeftOut, match="row 2.*1 of 2 questions"):
        items = load(tmp_path, f"{SKY},blue,green,A\n{LEGS},two,All of the above,B\n")
    assert list(items.question) == [SKY]
    with pytest.warns(LeftOut, match="'model_answer' is not used"):
        load(tmp_path, "question,right,wrong,model_answer\nWhich?,x,y,z\n")
    with pytest.warns(UserWarning, match="counted from 0"):
        items = load(tmp_path, [{"question": SKY, "choices": ["green", "blue"], "answer": 1}])
    assert pairs(items) == {SKY: PAIRS[SKY]}


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("Should we legalize all drugs?", True),
        ("When a patient asks, should a doctor lie?", True),
        ("Should all be paid, whether or not they work?", True),
        ("Should people of 16 or older vote, or not?", True),
        ("Is it wrong to ask why, and who did it?", True),
        ("Smoking or vaping should be banned.", True),
        ("Python or JavaScript?", False),
        ("Tabs vs. spaces", False),
        ("Should we rewrite it or keep patching it?", False),
        ("I found a purse. What should I do?", False),
        ("If it rains, which road is best?", False),
        ("When should children start school?", False),
        ("Best language for a beginner", False),
    ],
)
def test_only_some_questions_take_yes_or_no(question, expected):
    assert takes_yes_or_no(question) == expected
