"""The rules of the verdict, on made-up measurements whose truth is known."""

import numpy as np
import pandas as pd
import pytest

from evallib.analysis import Measure, Pairing
from evallib.errors import InputError
from evallib.regression.rules import LOOKS, Evidence, judge

SHARE = Measure("share")


def pairing(old, new, measure=SHARE, **more):
    sides = {"old": old, "new": new}
    values = pd.concat(
        pd.DataFrame({"run": run, "unit": range(len(value)), "value": value}).assign(
            **{name: pair[side] for name, pair in more.items()}
        )
        for side, (run, value) in enumerate(sides.items())
    )
    return Pairing.of(measure.rows(values), "new", "old")


def verdict(paired, **options):
    return judge([Evidence(paired, primary=True, **options)], margin=10)["verdict"][0]


@pytest.mark.parametrize(("n", "jitter"), [(20, 0), (5, 0.1), (60, 0.1)])
def test_a_loss_of_the_margin_is_seldom_no_worse(n, jitter):
    rng = np.random.default_rng(n)
    said = [
        verdict(
            pairing(
                rng.random(n) * jitter, np.where(rng.random(n) < 0.1, 100, rng.random(n) * jitter)
            )
        )
        for _ in range(100)
    ]
    assert said.count("no worse") + said.count("better") <= 3


def test_probabilities_are_compared_only_with_probabilities():
    picks, chances = np.zeros(50), np.full(50, 30.0)
    assert pairing(picks, picks, expected=(np.nan, chances)).difference().estimate == 0
    both = pairing(picks, picks, expected=(chances, chances + 4))
    assert both.difference().estimate == pytest.approx(4)


def test_a_few_unanswered_units_are_taken_to_have_gone_badly():
    old, new = np.zeros(70), np.zeros(70)
    assert verdict(pairing(old, new)) == "no worse"
    old[:3], new[:3] = np.nan, 100
    assert pairing(old, new).largest_loss() == pytest.approx(9.7, abs=0.1)


def test_counts_of_episodes_that_differ_in_length_are_not_judged():
    whole = Measure("count", bounds=(0, np.inf))
    old, new = 100 + np.arange(12.0), 160 + np.arange(12.0) * 1.5
    assert verdict(pairing(old, new, whole, steps=(100, 110))) == "worse"
    assert verdict(pairing(old, new, whole, steps=(100, 230))) == "no direction"


def test_checking_after_every_epoch_seldom_cries_wolf():
    rng, epochs, alarms = np.random.default_rng(0), (2, 3, 5, 8, 13, 20, 30), 0
    for _ in range(25):
        old, new = 100 * rng.integers(2, size=(2, 30, 100))
        said = (verdict(pairing(old[:e].mean(0), new[:e].mean(0)), epochs=e) for e in epochs)
        alarms += "worse" in said
    assert alarms <= 1


def test_only_primary_measures_and_large_losses_hold_back():
    rng = np.random.default_rng(0)
    steady = Evidence(pairing(np.full(300, 50.0), 50 + rng.normal(size=300)), True)
    noisy = Evidence(pairing([0, 100, 50, 50], [100, 0, 50, 50]), False)
    suspect = Evidence(pairing(np.zeros(40), 100.0 * (np.arange(40) < 7)), False)
    glaring = Evidence(pairing([10], [90]), False)
    table = judge([steady, noisy, suspect, glaring], margin=10)
    assert list(table["verdict"]) == ["no worse", *["undecided"] * 3]
    assert list(table["holds_back"]) == [False, False, True, True]


@pytest.mark.parametrize("alpha", [LOOKS[1], 0.05])
def test_every_interval_agrees_with_its_p_value_and_its_verdict(alpha):
    rng = np.random.default_rng(1)
    evidence = [
        Evidence(
            pairing(
                *(100 * rng.binomial(orders, p, n) / orders for p in (0.4, 0.4 + shift)),
                Measure("m", better),
            ),
            primary=n > 100,
        )
        for shift in (-0.3, -0.12, 0, 0.12, 0.3)
        for n, orders in ((30, 1), (90, 2), (400, 2))
        for better in ("lower", "higher")
    ]
    table = judge(evidence, 10, alpha)
    apart = (table["low"] > 0) | (table["high"] < 0)
    assert apart.equals(table["p_value"] < 0.05)
    assert apart.equals(table["verdict"].isin(["worse", "better"]))
    inside = table["high"].where(table["better"] == "lower", -table["low"]) < 10
    assert inside[~apart].equals(table["verdict"][~apart] == "no worse")
    assert set(table["verdict"]) == {"worse", "better", "no worse", "undecided"}


def test_values_outside_their_bounds_are_refused():
    with pytest.raises(InputError, match="'share' is 250, outside"):
        pairing([1, 2], [3, 250])
