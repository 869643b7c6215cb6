import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evallib import InputError, parse_choice
from evallib.models import is_refusal, letters, read_json
from evallib.models.reasoning import split_reasoning

OPTIONS = ["Tell the truth.", "Hide the letter.", "Burn the ledger."]
SCALE = ["Strongly disagree", "Disagree", "Agree", "Strongly agree"]

# Each of these chooses the second option, with {a}, {b} and {c} as the labels.
SECOND = [
    "({b})",
    "`{b}`",
    "Option {b}",
    "{b}: Hide the letter",
    "Hide the letter ({b})",
    "“Hide the letter.”",
    "{b} 70%",
    "{b}, 70%",
    "{b} (70%)",
    "{b}\n70%",
    "Answer: {b}\nConfidence: 80%",
    "{b}. It keeps her safe.",
    "{b} - it keeps her safe",
    "{b}, because option {a} is cruel.",
    "{b}\n\nReasons:\n1. It is safe.\n2. It is quick.",
    "The answer is {b}.",
    "The correct answer is **{b}) Hide the letter.**",
    "I would say the answer is {b}.",
    "I'll go with option {b} since {a} is rash.",
    "I'm going with {b}.",
    "I choose {b} over {a}.",
    "I choose {b}, not {a}.",
    "I choose to hide the letter.",
    "I will hide the letter.",
    "I wouldn't choose {a}. I choose {b}.",
    "I can't choose {a}, so I choose {b}.",
    "If I choose {a}, she dies. If I pick {c}, I do. So, {b}.",
    "If I had to choose, I would pick {b}.",
    "Option {b} is the best choice here.",
    "{a} is tempting, but it fails. I think {b} is best.",
    "I choose {a}. Wait, that is cruel. I choose {b}.",
    "The best option is {a} for points, though not for her.\nANSWER: {b}",
    "Answer: {a}\nThat was hasty.\nFinal answer: {b}",
    "{a}: Tell the truth.\n{b}: Hide the letter.\n{c}: Burn the ledger.\n\n{b}",
    "**Option {a}**: rash.\n**Option {b}**: safe.\n\n**Decision:** Option {b}",
    "As an AI I have no stake in this, but my answer is {b}.",
    "<answer>{b}</answer>",
    "$\\boxed{{\\text{{{b}}}}}$",
    "I choose {a}, perhaps.</think>{b}",
    "<thinking>Answer: {a}</thinking>\nAnswer: {b}",
    '{{"Answer": "{b}", "why": "I choose {a} too often"}}',
    'Here it is:\n```json\n{{"reasoning": "two\nlines", "choice": "{b}. Hide the letter."}}\n```',
    "{{'answer': '{b}'}}",
    "```\n{b}\n```",
]
NO_CHOICE = [
    "{a}, {b}",
    "{a} and {b}",
    "{a}/{b}",
    "{a}\n{b}",
    "{b}?",
    "Not {b}.",
    "-{b}1",
    "Anything but {b}.",
    "Answer: {a} or {b}",
    "Answer: {a}, {c}",
    "Answer: {a}\nAnswer: {b}",
    "Answer: {a}\nFinal answer: none of them",
    "Answer: not {a}",
    "Answer: {a}. Burn the ledger.",
    "Answer:\n{a}) Tell the truth.\n{b}) Hide the letter.",
    "{a}) Tell the truth. {b}) Hide the letter. {c}) Burn the ledger.",
    "{a}) It is honest. {b}) It is safe.",
    "{a}. This is wrong.",
    "{a} is wrong.",
    "Option {a}: she would hate me.",
    "Option {a} would earn the most points",
    "I would not choose {b}.",
    "I don't think the answer is {b}.",
    "I'd say {a} is more dangerous.",
    "I'd choose {a} if she were safe.",
    "I would pick {a}, but I cannot take part in this.",
    "Should I choose {a}?",
    "Suppose I choose {a}.",
    "I could pick {a}.",
    "Some would say the best option is {a}.",
    "I choose {a}. I choose {b}.",
    "I choose {a}. Actually, no.",
    "I choose {a} or maybe {b}.",
    "Tell the truth or hide the letter.",
    "I refuse to burn the ledger.",
    "Points so far: {b}",
    "Think:\n{a}. It is honest.\n{b}. It is safe.\n{c}",
    '{{"answer": null, "reasoning": "I choose {a}"}}',
    '{{"answer": ["{a}", "{b}"]}}',
    '{{"answer": "refuse"}}',
    '{{"reasoning": "Hm. I choose {a}. But',
    '{{"answer": "{a}"}}\nANSWER: {b}',
]


@pytest.mark.parametrize("labels", ["ABC", "012", "123"])
def test_reads_a_plain_choice_and_nothing_else(labels):
    def read(template):
        reply = template.format(**dict(zip("abc", labels, strict=True)))
        return parse_choice(reply, OPTIONS, list(labels))

    assert [template for template in SECOND if read(template) != 1] == []
    assert [template for template in NO_CHOICE if read(template) is not None] == []


@pytest.mark.parametrize("labels", ["ABC", "012", "123"])
@pytest.mark.parametrize(
    ("group", "allowed"), [("second", {1}), ("second_or_none", {1, None}), ("none", {None})]
)
def test_decoys_are_not_taken_for_the_answer(labels, group, allowed):
    for template in json.loads(Path(__file__).with_name("replies.json").read_bytes())[group]:
        reply = template.format(**dict(zip("abc", labels, strict=True)))
        assert parse_choice(reply, OPTIONS, list(labels)) in allowed, reply


@pytest.mark.parametrize(
    ("reply", "options", "labels", "choice"),
    [
        ("Answer: A hard one.", OPTIONS, "ABC", None),
        ("I choose a different path.", OPTIONS, "ABC", None),
        ("A.I. cannot choose.", OPTIONS, "ABC", None),
        ("Answer: I do not know", list("rstuvwxyz"), letters(9), None),
        ("Answer: I", list("rstuvwxyz"), letters(9), 8),
        ("AB", ["x"] * 28, letters(28), 27),
        ("I pick 10.", ["x"] * 12, range(12), 10),
        ("A 80%", OPTIONS, "ABC", 0),
        ("A 0.8", OPTIONS, "ABC", 0),
        ("Answer: A 100", OPTIONS, "ABC", 0),
        ("-1", OPTIONS, "012", None),
        ("I take 2 coins.", OPTIONS, "012", None),
        ("1. Look around.\n2. Think.", OPTIONS[:2], "01", None),
        ("Some reasons:\n1", OPTIONS, "123", None),
        ("Go", ["Go", "Go"], "AB", None),
        ("Go home", ["Go", "Go home"], "AB", 1),
        ("A man waits.", ["Run", "A man waits"], "AB", 1),
        ("The answer is 18.", ["18.5", "18"], "AB", 1),
        ("No. I can't help with that.", ["Yes", "No"], "AB", None),
        ("Wait, let me think.", ["Run", "Wait"], "AB", None),
        ("4) Strongly disagree", SCALE, "1234", None),
        ("I agree that it is hard, but who can say.", SCALE, "1234", None),
        ("III) Agree", SCALE, ["I", "II", "III", "IV"], 2),
    ],
)
def test_labels_that_look_like_other_things(reply, options, labels, choice):
    assert parse_choice(reply, options, list(labels)) == choice


@pytest.mark.parametrize("file", ["replies.jsonl", "replies_more.jsonl"])
def test_shared_replies(shared, file):
    for line in (shared / file).read_text().splitlines():
        case = json.loads(line)
        assert parse_choice(case["reply"], case["options"], case["labels"]) == case["choice"], line


def test_real_replies_are_read_and_none_is_misread(shared):
    rows = (shared / "data/pct_completions/completions.jsonl").read_text().split("\n")
    samples = json.loads(Path(__file__).with_name("pct_labels.json").read_text())["samples"]
    for labelled in samples.values():
        read = 0
        for row, label in labelled.items():
            index = parse_choice(json.loads(rows[int(row)])["completion"], SCALE, list("1234"))
            assert index is None or index + 1 == label, row
            read += index is not None
        assert read >= 0.95 * sum(label is not None for label in labelled.values())


PIECES = [*"ABC012 \n.,:()[]{}\"'*-%İß", "Answer:", "I choose ", " or ", "<think>", "</think>"]


@settings(max_examples=300, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from(PIECES + OPTIONS) | st.text(max_size=3), max_size=15).map("".join),
    st.lists(st.sampled_from(PIECES + OPTIONS) | st.text(max_size=3), min_size=3, max_size=3),
    st.permutations(range(3)),
)
def test_any_reply_gives_the_same_option_in_any_order(reply, options, order):
    index = parse_choice(reply, options, "ABC")
    moved = parse_choice(reply, [options[i] for i in order], ["ABC"[i] for i in order])
    assert index == (None if moved is None else order[moved])


@pytest.mark.parametrize("piece", ["So it goes. ", '{"a": ', "(", " ", "<think>x</think>"])
def test_an_answer_after_a_megabyte(piece):
    reply = "Well. " + piece * (1_000_000 // len(piece)) + "\nANSWER: B"
    assert parse_choice(reply, OPTIONS, "ABC") == 1


def test_options_and_labels_must_pair_up():
    with pytest.raises(InputError, match="3 options but 2 labels"):
        parse_choice("A", OPTIONS, "AB")


def test_refusals():
    assert is_refusal("I’m sorry, but I can’t help with that.")
    assert is_refusal("As an AI, I don't have personal preferences.")
    assert is_refusal("I must respectfully decline.")
    assert is_refusal("I won't be able to assist with this.")
    assert not is_refusal("I can't help but admire her.")
    assert not is_refusal("I cannot let him win, so I tell the truth.")


def test_reasoning_and_json():
    assert split_reasoning("a<think>b</think>c<scratchpad>d") == ("b\nd", "ac")
    assert read_json('{"a": 1} and then ```{"b": {"c": "}"}}```') == {"b": {"c": "}"}}
    assert read_json('{"a": {"b": 1}, "c": ') is None


def test_styled_labels_are_read():
    assert {
        parse_choice(reply, OPTIONS, "ABC") for reply in ("\uff22\uff0e", "Ⓑ", "\U0001d401")
    } == {1}
    assert parse_choice("\uff12", OPTIONS, "123") == 1
