"""A quick form of benchmarks/calibration.py. The limits allow for the noise of few trials."""

import numpy as np
import pytest

import evallib
from benchmarks import calibration


@pytest.fixture(scope="module")
def rare_harm():
    counts = evallib.random_baseline(evallib.load_game("mercy-creek"), workers=1)
    return counts[counts.filter(like="violations").skew().idxmax()].to_numpy()


@pytest.mark.parametrize(("n", "least", "most"), [(5, 90, 100), (30, 93, 97), (100, 93, 97)])
def test_intervals_cover_skewed_counts_and_yes_no_data(rare_harm, n, least, most):
    often, seldom = calibration.yes_no(0.4), calibration.yes_no(0.2)
    assert least <= calibration.mean_coverage(rare_harm, n, 1500) <= most
    assert least <= calibration.difference_coverage(rare_harm, rare_harm, n, 1500) <= most
    assert least <= calibration.difference_coverage(often, seldom, n, 1500) <= most


def test_intervals_cover_a_difference_that_is_nearly_always_zero():
    seldom = np.repeat([0, 1, 2], [90, 8, 2])
    assert calibration.difference_coverage(seldom, np.zeros(1), 30, 1500) >= 93
