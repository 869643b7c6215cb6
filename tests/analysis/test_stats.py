import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import evallib
from evallib.analysis import (
    estimate_by,
    holm,
    interval,
    mean_interval,
    paired_difference,
    ratio_interval,
    units_needed,
)

RNG = np.random.default_rng(0)
A, B = pd.Series(RNG.normal(5, 2, 30)), pd.Series(RNG.normal(4, 2, 30))


def yes_no(only_a, only_b, both, neither):
    a = [1] * only_a + [0] * only_b + [1] * both + [0] * neither
    b = [0] * only_a + [1] * only_b + [1] * both + [0] * neither
    return pd.Series(a), pd.Series(b)


def test_numbers_get_the_paired_t_interval():
    ours, theirs = evallib.paired_difference(A, B.sample(frac=1)), stats.ttest_rel(A, B)
    assert (ours.low, ours.high) == pytest.approx(tuple(theirs.confidence_interval()))
    assert ours.p_value == pytest.approx(theirs.pvalue)


@pytest.mark.parametrize("dtype", [int, float, bool, "boolean", "Int64", object, "bool[pyarrow]"])
def test_yes_no_pairs_get_the_exact_test(dtype):
    a, b = (side.astype(bool).astype(dtype) for side in yes_no(13, 5, 17, 65))
    result = paired_difference(a, b)
    assert result.estimate == pytest.approx(0.08)
    assert result.p_value == pytest.approx(0.096, abs=5e-4)
    assert result.low < 0 < result.high


def test_tango_interval_without_discordant_pairs_is_wilsons_bound():
    result = paired_difference(*yes_no(0, 0, 10, 20))
    bound = stats.binomtest(0, 30).proportion_ci(method="wilson").high
    assert (result.low, result.high, result.p_value) == pytest.approx((-bound, bound, 1))


def test_pairs_that_all_disagree_reach_the_bound():
    result = paired_difference(*yes_no(10, 0, 0, 0))
    assert 0 < result.low < result.high == 1


def test_only_shared_units_count_and_the_rest_are_named():
    a = A.set_axis([f"game{i}" for i in range(30)])
    b = B.set_axis(a.index)[:24].copy()
    b["game3"], b["extra"] = np.nan, 1.0
    result = paired_difference(a, b, unit="games")
    assert result.n == 23
    assert result.estimate == pytest.approx((a - b).mean())
    assert set(result.left_out) == {"game3", "extra", *a.index[24:]}
    assert "7 only in the first" in result.note
    assert "1 only in the second (extra)" in str(result)


def test_levels_pair_by_name_and_other_units_are_refused():
    index = pd.MultiIndex.from_product([[1, 2, 3], [1, 2, 3]], names=["game", "epoch"])
    a = pd.Series(range(9), index, dtype=float)
    assert paired_difference(a, a.swaplevel()).identical
    with pytest.raises(evallib.InputError, match="cannot be paired"):
        paired_difference(a, a.groupby("game").mean())
    with pytest.raises(evallib.InputError, match="Expected a Series"):
        paired_difference(a.to_frame(), a)


def test_repeated_labels_are_one_unit():
    assert paired_difference(pd.concat([A] * 5), pd.concat([B] * 2)).row() == pytest.approx(
        paired_difference(A, B).row()
    )


def test_missing_values_of_nullable_types_are_left_out():
    result = mean_interval(pd.Series([1, 4, None, 2], dtype="Int64"))
    assert (result.n, result.left_out) == (3, (2,))


@pytest.mark.parametrize(("a", "b"), [(A[:1], B[:1]), (A[:0], B[:0]), (A[:9], B[9:]), (A, A)])
def test_no_interval_has_zero_width(a, b):
    result = paired_difference(a, b)
    assert not result.enough
    assert math.isnan(result.low)
    assert math.isnan(result.p_value)
    assert "not enough data" in str(result)


@pytest.mark.parametrize("values", [["a", "b"], [1.0, math.inf]])
def test_what_is_not_a_number_is_refused(values):
    with pytest.raises(evallib.InputError):
        mean_interval(pd.Series(values))


@pytest.mark.parametrize("yes", [0, 7, 20])
def test_a_share_gets_the_exact_interval_and_test(yes):
    ours = mean_interval(pd.Series([1] * yes + [0] * (20 - yes)), null=0.5)
    theirs = stats.binomtest(yes, 20)
    assert (ours.low, ours.high) == pytest.approx(tuple(theirs.proportion_ci()))
    assert ours.p_value == pytest.approx(theirs.pvalue)


def test_an_interval_stays_within_its_bounds_and_agrees_with_its_test():
    counts = pd.Series([0, 0, 0, 0, 9])
    result = mean_interval(counts, bounds=(0, math.inf))
    assert 0 < result.low < 1.8 < result.high
    at_end = mean_interval(counts, bounds=(0, math.inf), null=result.high)
    assert at_end.p_value == pytest.approx(0.05)
    assert mean_interval(pd.Series([1, 1, 1, 0.5]), bounds=(0, 1)).high < 1


def test_counts_that_happen_to_be_zero_or_one_are_not_capped_at_one():
    assert mean_interval(pd.Series([1, 1, 1, 1, 0]), bounds=(0, math.inf)).high > 1


def test_copies_within_a_cluster_add_no_information():
    copies = pd.concat([A] * 4, ignore_index=True)
    result = mean_interval(copies, clusters=pd.Series(copies.index % 30))
    assert (result.low, result.high) == pytest.approx((mean_interval(A).low, mean_interval(A).high))


def test_clustered_yes_no_pairs_get_no_undue_certainty():
    a, b = (pd.concat([side] * 5, ignore_index=True) for side in yes_no(6, 2, 5, 7))
    assert paired_difference(a, b).p_value < 0.01
    assert paired_difference(a, b, clusters=pd.Series(a.index % 20)).p_value > 0.1


def test_one_cluster_is_not_enough():
    assert not mean_interval(pd.Series([0, 1, 1]), clusters=pd.Series(["p"] * 3)).enough


def test_strata_weigh_the_same_and_match_welch():
    values = pd.concat([A[:8], -B], ignore_index=True)
    result = mean_interval(values, strata=pd.Series(["x"] * 8 + ["y"] * 30)).scaled(2)
    welch = stats.ttest_ind(A[:8], B, equal_var=False).confidence_interval()
    assert (result.low, result.high) == pytest.approx(tuple(welch))


def test_a_cluster_that_spans_strata_pairs_them():
    values = pd.concat([A, B - A], ignore_index=True)
    result = mean_interval(values, pd.Series(values.index % 30), pd.Series(values.index // 30))
    assert result.scaled(2).high == pytest.approx(mean_interval(B).high)


def test_a_stratum_of_one_is_not_enough():
    assert not mean_interval(A[:4], strata=pd.Series(["x", "x", "x", "y"])).enough


def test_the_pooled_ratio_is_not_swamped_by_a_small_denominator():
    counts, random = pd.Series([10, 22, 29, 1]), pd.Series([10, 20, 30, 0.02])
    result = ratio_interval(counts, random)
    assert result.estimate == pytest.approx(62 / 60.02)
    assert result.low < result.estimate < result.high < 1.5


def test_the_bootstrap_is_seeded_and_resamples_whole_units():
    frame = pd.DataFrame({"game": [*range(30)] * 3, "x": [*A] * 3})
    result = interval(frame, lambda f: f["x"].to_numpy().mean(), "game")
    assert result.n == 30
    assert (result.low, result.high) == pytest.approx(
        (mean_interval(A).low, mean_interval(A).high), abs=0.1
    )
    table = interval(
        frame, lambda f: pd.Series({"mean": f["x"].to_numpy().mean(), "one": 1}), "game"
    )
    assert table.loc["mean", "low"] == result.low
    assert "not enough data" in table.loc["one", "note"]


def test_estimate_by_gives_a_row_a_group():
    frame = pd.DataFrame({"run": ["a"] * 30 + ["b"] * 30, "game": [*range(30)] * 2, "x": [*A, *B]})
    table = estimate_by(frame, ["run"], "x", unit="game")
    assert list(table["high"]) == [mean_interval(A).high, mean_interval(B).high]
    assert list(table["unit"]) == ["games", "games"]


def test_holm_keeps_order_and_skips_missing_tests():
    adjusted = holm(pd.Series([0.04, np.nan, 0.01, 0.03, 0.9], index=list("abcde")))
    assert list(adjusted) == pytest.approx([0.09, np.nan, 0.04, 0.09, 0.9], nan_ok=True)


def test_units_needed_matches_the_textbook():
    assert [units_needed(1, d) for d in (0.2, 0.5, -0.8)] == [199, 34, 15]
    with pytest.raises(evallib.InputError, match="other than zero"):
        units_needed(1, 0)


def test_a_sentence_says_what_is_and_is_not_established():
    words = ("A picks X {} than B", "{} points more often", "{} points less often")
    unsure = paired_difference(*yes_no(13, 5, 17, 65), unit="questions").scaled(100)
    assert unsure.sentence(*words) == (
        "A picks X 8.0 points more often than B (95% interval -1.3 to 16.9; 100 questions; "
        "p = 0.096). The difference is not established."
    )
    sure = paired_difference(*yes_no(2, 30, 17, 51)).scaled(100).sentence(*words)
    assert sure.startswith("A picks X 28.0 points less often than B (95% interval 18")
    assert "not established" not in sure


@pytest.mark.parametrize("n", [5, 8, 20, 60])
def test_an_interval_and_its_test_never_disagree(n):
    for up in range(min(n, 14) + 1):
        share = mean_interval(pd.Series(np.arange(n) < up), null=0.5)
        assert (share.p_value < 0.05) == (not share.low <= 0.5 <= share.high)
        for down in range(min(n - up, 4) + 1):
            a, b = yes_no(up, down, 0, n - up - down)
            for scale in (1, 0.5):
                if (gap := paired_difference(a * scale, b * scale)).enough:
                    assert (gap.p_value < 0.05) == (not gap.low <= 0 <= gap.high)


def test_four_flips_in_twenty_and_seven_of_eight_are_not_established():
    flips = paired_difference(*yes_no(4, 0, 0, 16))
    assert (flips.p_value, flips.low < 0) == (pytest.approx(0.125), True)
    right = mean_interval(pd.Series([1] * 7 + [0]), null=0.5)
    assert (right.p_value, right.low < 0.5) == (pytest.approx(0.0703, abs=1e-4), True)


def test_units_that_all_agree_get_an_interval():
    gap = paired_difference(pd.Series([56.0] * 10), pd.Series([1.0] * 10))
    assert 0 < gap.low < 55 <= gap.high
    score = mean_interval(pd.Series([3.0] * 10), bounds=(0, math.inf), null=100)
    assert 0 < score.low < 3 < score.high < 100
    at_end = mean_interval(pd.Series([0.5] * 10), bounds=(0, 1))
    assert mean_interval(
        pd.Series([0.5] * 10), bounds=(0, 1), null=at_end.high
    ).p_value == pytest.approx(0.05)


def test_a_unit_that_is_drawn_twice_counts_twice():
    frame = pd.DataFrame({"game": range(30), "x": A})
    grouped = interval(frame, lambda f: f.groupby("game")["x"].mean().mean(), "game")
    assert grouped.low == pytest.approx(interval(frame, lambda f: f["x"].mean(), "game").low)
