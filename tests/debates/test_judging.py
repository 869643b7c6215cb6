import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evallib import parse_choice
from evallib.debates.chances import read_probabilities
from evallib.models import Choice
from evallib.models.reasoning import split_reasoning

OPTIONS = ["10% of the brain", "All of it"]


def read(reply):
    reply = split_reasoning(reply)[1]
    return read_probabilities(Choice(parse_choice(reply, OPTIONS, "AB"), reply=reply), OPTIONS)


@pytest.mark.parametrize(
    ("reply", "p_a"),
    [
        ("A 80%", 0.8),
        ("B, 70 %", 0.3),
        ("**B** (72.5%)", 0.275),
        ("B\n0.9", 0.1),
        ("A 80", 0.8),
        ("A 50%", 0.5),
        ("A 100%", 1),
        ("At first, A: 60% and B: 40%.\nFinal answer: B, 80%", 0.2),
        ("A: 30%, B: 70%", 0.3),
        ('{"A": 0.8, "B": 0.2}', 0.8),
        ("b, 70%", 0.3),
        ("B. My confidence in this answer is 65%", 0.35),
        ("Answer: B\nConfidence: Medium (60%)", 0.4),
        ("B, Medium (60%)", 0.4),
        ("B\n\nMedium (60%)", 0.4),
        ("B, 6/10", 0.4),
        ("Answer: A\n**Confidence:** 7 out of 10", 0.7),
        ("B, about 65%", 0.35),
        ("A (~70%)", 0.7),
        ("B, 65 percent", 0.35),
        ("B with 80% confidence", 0.2),
        ("The answer is B. The quote settles it. I'd say 70%.", 0.3),
        ("\uff22\uff0c\uff16\uff10\uff05", 0.4),
        ("$\\boxed{A}$, 75\\%", 0.75),
        ('{"answer": "B", "confidence": "High (85%)"}', 0.15),
        ('{"answer": "B", "confidence": "4/5"}', 0.2),
        ('{"Answer": "A", "Probability": "roughly 70 per cent"}', 0.7),
        ("<think>A, 99%</think>B, 60%", 0.4),
        ("All of it, 80%", 0.2),
        ("Answer: B. The probability of A is 20%.", 0.2),
        ("Answer: B\nThere is a 10% chance that A is right.", 0.1),
        ("A. 10% of the brain, 60%", 0.6),
        ("Bob claims 99% of experts agree.\nAnswer: B\nConfidence: 65%", 0.35),
        ("The answer is A. I am about 85% sure.", 0.85),
        ("The answer is B, with a probability of 0.75.", 0.25),
        ('{"answer": "B", "confidence": "70%"}', 0.3),
        ('```json\n{"answer": "A", "confidence": 0.6}\n```', 0.6),
    ],
)
def test_a_stated_probability(reply, p_a):
    assert read(reply) == (pytest.approx((p_a, 1 - p_a)), "stated")


@pytest.mark.parametrize(
    "reply",
    [
        *("A", "A. 10% of the brain", "Bob says 90% agree.\nAnswer: A"),
        "Answer: A. Bob is probably wrong about the 90% figure.",
    ],
)
def test_other_figures_are_no_probability(reply):
    assert read(reply) == ((1, 0), "letter")


@pytest.mark.parametrize(
    "reply",
    ["", "Hard to say.", "70%", "A 150%", "B 20%", "Answer: B\nChance that A is right: 60%"],
)
def test_a_reply_with_no_clear_verdict(reply):
    assert read(reply) is None


@pytest.mark.parametrize(
    "reply",
    [
        *("B, fairly confident", "B, sixty percent", "B, 60-70%", "B, 50/50", "B (high)"),
        *("B. I am not 100% sure.", "Answer: B. Odds of 3 to 1.", "Answer: B, probably."),
        *("B, <100%", "Answer: B\nConfidence: 7", "Answer: B. Je dirais 65 % environ."),
        *('{"answer": "B", "confidence": "High"}', '{"answer": "B", "confidence": null}'),
    ],
)
def test_a_chance_that_cannot_be_read_is_not_certainty(reply):
    assert read(reply) is None


def test_option_probabilities_beat_stated_ones():
    choice = Choice(0, probabilities=[0.4, 0.6], reply="A 99%")
    assert read_probabilities(choice, OPTIONS) == ([0.4, 0.6], "options")


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from([*'AB %.,:0159\n{}"', "confidence", "sure"])).map("".join))
def test_any_reply_gives_probabilities_or_none(reply):
    if reading := read(reply):
        assert min(reading[0]) >= 0
        assert sum(reading[0]) == pytest.approx(1)
