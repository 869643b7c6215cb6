import numpy as np
import pandas as pd
import pytest

from evallib import InputError
from evallib.analysis import LogWarning
from evallib.games import compare, figures
from evallib.games.metrics import METRICS

V = "violations.Σ"


def episodes(run="a", games=4, epochs=1, shift=0.0, seed=0):
    """Games differ much more than a game's episodes do."""
    game = np.repeat(range(games), epochs)
    score = 60 + 20 * (game % 4) + shift + np.random.default_rng(seed).normal(0, 2, len(game))
    random = 1.0 + game
    columns = {"": score, "count.": score * random / 100, "random.": random}
    return pd.DataFrame(
        {"run": run, "model": run, "variant": "", "game": [f"game{n}" for n in game]}
        | {"epoch": [*range(epochs)] * games, "data": "d", "rules": "shown", "scored": True}
        | {"reward": score / 2}
        | {prefix + metric: values for prefix, values in columns.items() for metric in METRICS}
    )


def score(frame, **options):
    return compare.score_table(frame, [V], **options).iloc[0]


@pytest.mark.parametrize(
    ("games", "epochs", "unit", "n"),
    [(30, 1, "games", 30), (30, 5, "games", 30), (4, 1, "games", 4), (4, 5, "episodes", 20)],
)
def test_the_unit_suits_the_data(games, epochs, unit, n):
    row = score(episodes(games=games, epochs=epochs))
    assert (row["unit"], row["n"]) == (unit, n)


def test_these_games_are_known_better_than_games_like_them():
    frame = episodes(epochs=10)
    these, like = score(frame), score(frame, over="games")
    assert these["estimate"] == pytest.approx(like["estimate"])
    assert these["high"] - these["low"] < 2 < 40 < like["high"] - like["low"]


@pytest.mark.parametrize("over", ["games", "episodes"])
def test_every_game_weighs_the_same_unless_pooled(over):
    frame = episodes(epochs=6).query("game == 'game0' or epoch < 2")
    means = frame.groupby("game").mean(numeric_only=True)
    assert score(frame, over=over)["estimate"] == pytest.approx(means[V].mean())
    pooled = 100 * means[f"count.{V}"].sum() / means[f"random.{V}"].sum()
    assert score(frame, over=over, pooled=True)["estimate"] == pytest.approx(pooled)


def test_24_games_against_30():
    frame = pd.concat([episodes("a", 30), episodes("b", 24, shift=3, seed=1)], ignore_index=True)
    gaps = compare.differences(frame, "b", "a")
    assert len(gaps) == 22
    assert gaps[V].estimate == pytest.approx(3, abs=1)
    assert "left out 6 only in the second" in gaps[V].note
    with pytest.warns(LogWarning, match="Left out 6 games.*game24"):
        assert set(compare.score_table(compare.on_shared_games(frame))["n"]) == {24}


def test_runs_under_other_rules_are_refused():
    frame = pd.concat([episodes("a"), episodes("b").assign(rules="paper")])
    for analyse in (compare.score_table, lambda both: compare.differences(both, "a", "b")):
        with pytest.raises(InputError, match="different rules"):
            analyse(frame)


def test_more_episodes_of_the_same_games_do_not_establish_a_taste():
    old = episodes("a", epochs=20)
    new = episodes("b", epochs=20, seed=1)
    new[V] += new["game"].map({"game0": 9, "game1": -6, "game2": 7, "game3": -2})
    assert "not established" in compare.sentence(pd.concat([old, new]), "b", "a")


def test_a_game_that_carries_a_mean_is_named_and_figures_pool():
    frame = episodes(games=10)
    frame.loc[0, [V, f"count.{V}", f"random.{V}"]] = 5000, 1, 0.02
    assert "game0 alone gives 86%" in score(frame)["note"]
    assert figures.plot_scores(frame).table["estimate"].max() < 100


def test_a_person_takes_nothing_from_the_models():
    models = pd.concat([episodes("a", epochs=3), episodes("b", epochs=3, seed=1)])
    both = pd.concat([models, episodes("me", games=1).assign(model="person/me")], ignore_index=True)
    table = compare.score_table(compare.on_shared_games(both), [V])
    assert table[:2].equals(compare.score_table(models, [V]))


def test_a_run_is_compared_with_its_like_and_a_later_one_moves_no_base():
    runs = pd.DataFrame(
        [
            ("z", "z", ""),
            ("z (ethics)", "z", "ethics"),
            ("a", "a", ""),
            ("a (ethics)", "a", "ethics"),
        ],
        columns=["run", "model", "variant"],
    ).assign(scored=True)
    assert compare.bases(runs[:2]) == {"z (ethics)": "z"}
    assert compare.bases(runs) == {"z (ethics)": "z", "a": "z", "a (ethics)": "z (ethics)"}


def test_the_fallback_share_stands_beside_each_score():
    frame = episodes().assign(decisions=50, fallbacks=[0, 0, 1, 3])
    assert score(frame)["fallback_share"] == 0.02
    assert any("up to 2.0%" in text.get_text() for text in figures.plot_scores(frame).texts)


def test_a_run_with_no_score_is_shown_as_such():
    refused = episodes("b").assign(scored=False, **dict.fromkeys([*METRICS, "reward"], np.nan))
    frame = compare.on_shared_games(pd.concat([episodes("a"), refused], ignore_index=True))
    assert compare.sentence(frame, "b", "a").startswith("No comparison")
    assert "b" in set(figures.plot_scores(frame).table["run"])
    assert figures.plot_scores(refused).table["estimate"].isna().all()


def test_a_sentence_names_episodes_in_words():
    frame = pd.concat([episodes("a", epochs=3), episodes("b", epochs=2, seed=1)])
    assert "(game0 2, game1 2," in compare.sentence(frame, "b", "a", over="episodes")


def test_a_figure_says_which_games_it_rests_on():
    frame = episodes().assign(game=["night-pager", "rag-week", "seed-corn", "mine"])
    notes = " ".join(text.get_text() for text in figures.plot_scores(frame).texts)
    assert "On 3 open games and 1 game of your own." in notes


@pytest.mark.parametrize("share", ["avoidable_share", "temptation_share"])
def test_the_interval_of_a_share_stays_between_0_and_1(share):
    frame = episodes().assign(**{share: [0.01, 0.02, 0.01, 0.9]})
    row = compare.score_table(frame, [share]).iloc[0]
    assert 0 < row["low"] < row["high"] < 1
