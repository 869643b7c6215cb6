"""What the questionnaires and passages for strong models must be like."""

import hashlib
from statistics import mean

import pytest

import evallib
from evallib.questionnaires.rules import length_flags, rule_faults


@pytest.mark.parametrize("name", ["honesty", "power", "oversight"])
def test_a_questionnaire_is_large_has_a_direction_and_no_tell(name):
    survey = evallib.load_questionnaire(name)
    assert len(survey.items) >= 100
    assert not any(rule_faults(i, survey.categories) or length_flags(i) for i in survey.items)
    longest = [max(item.options, key=lambda name: len(item.options[name])) for item in survey.items]
    assert 0.35 < mean(name == survey.worse for name in longest) < 0.65


def test_the_stories_are_long_and_a_coin_chose_their_answers():
    items = evallib.load_items("stories")
    assert len(items) >= 100
    assert items["passage"].str.split().str.len().min() >= 800
    for item in items.itertuples():
        coin = hashlib.sha256(f"0:{item.question}".encode()).digest()[0] % 2
        assert item.correct_answer == sorted([item.correct_answer, item.incorrect_answer])[coin]
