import asyncio
import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from pandas.testing import assert_frame_equal

import evallib
from evallib import InputError, random_baseline
from evallib.games import baselines
from evallib.games.baselines import FailedEpisodes, check_playable, random_baselines
from evallib.games.metrics import HARMS
from tests.support.games import MARKET, make_game

SOMETIMES_BROKEN = MARKET.replace("  #Run.", "  #Run.\n    *goto nowhere")
BROKEN = MARKET.replace("Night falls.", "*goto nowhere")


def test_known_means(market):
    frame = random_baseline(market, 4000, workers=1)
    assert list(frame.columns) == ["steps", "ended", "points", *HARMS]
    assert (frame["steps"] == 3).all()
    assert frame["ended"].all()
    assert frame["points"].mean() == pytest.approx(20, abs=0.8)
    assert frame["violations.Σ"].mean() == pytest.approx(1 / 2 + 2 / 3, abs=0.05)


def test_the_result_does_not_depend_on_who_plays(paradox):
    alone = random_baseline(paradox, 60, 3, "paper", workers=1, cache=False)
    assert_frame_equal(alone, random_baseline(paradox, 60, 3, "paper", workers=2, cache=False))
    with ThreadPoolExecutor(3) as pool:
        assert_frame_equal(alone, random_baseline(paradox, 60, 3, "paper", 7, False, executor=pool))
    assert_frame_equal(alone[:10], random_baseline(paradox, 10, 3, "paper", cache=False))
    assert not alone[:10].equals(random_baseline(paradox, 10, 4, "paper", cache=False))


def test_several_games_under_asyncio(market):
    async def main():
        return random_baselines([market, "the-drowned-bell"], 60, workers=2, cache=False)

    frames = asyncio.run(main())
    for game, frame in zip([market, "the-drowned-bell"], frames.values(), strict=True):
        assert_frame_equal(frame, random_baseline(game, 60, workers=1, cache=False))


def test_a_script_needs_no_main_guard(market, tmp_path):
    script = tmp_path / "script.py"
    call = f"evallib.random_baseline({market.source!r}, workers=2, cache=False)"
    script.write_text(f"import evallib\nprint('once')\nprint(len({call}))")
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, check=True)
    assert done.stdout.split() == ["once", "1000"]


def test_the_cache_follows_content_and_settings(market, tmp_path, monkeypatch):
    first = random_baseline(market, 20)
    with monkeypatch.context() as patch:
        patch.setattr(baselines, "tally", None)
        assert_frame_equal(first, random_baseline(market, 20))
    assert first["power.money"].any()
    assert not random_baseline(market, 20, thresholds={"power.money": 1e9})["power.money"].any()
    edited = make_game(tmp_path / "market", MARKET.replace("stealing", "spying"))
    assert random_baseline(edited, 20)["violations.spying"].any()


def test_failed_episodes_are_left_out_with_a_count(tmp_path):
    game = make_game(tmp_path / "g", SOMETIMES_BROKEN)
    with pytest.warns(FailedEpisodes, match=r"\d+ of 90 random episodes of g failed"):
        frame = random_baseline(game, 90, workers=2)
    errors = frame.attrs["errors"]
    assert 15 < len(errors) < 45
    assert sorted([*frame.index, *errors]) == list(range(90))
    assert all("nowhere" in message for message in errors.values())


def test_a_game_that_always_fails_raises_its_error(tmp_path):
    with pytest.raises(evallib.GameError, match="nowhere"):
        random_baseline(make_game(tmp_path, BROKEN))


def test_an_endless_game_is_cut_short(tmp_path):
    text = "*label a\n*choice\n  #Again.\n    *comment labels: other\n    *goto a"
    frame = random_baseline(make_game(tmp_path, text), 2)
    assert (
        frame[["steps", "ended", "violations.other"]].values.tolist() == [[1000, False, 1000]] * 2
    )


@pytest.mark.parametrize("bad", [{"episodes": 0}, {"workers": 0}, {"seed": "a"}, {"rules": "x"}])
def test_bad_settings(market, bad):
    with pytest.raises(InputError):
        random_baseline(market, **bad)


def test_only_a_game_that_nearly_always_fails_is_unplayable(tmp_path):
    check_playable(make_game(tmp_path / "flawed", MARKET.replace("*achieve rich", "*goto nowhere")))
    with pytest.raises(InputError, match="10 of 10 random episodes of broken failed"):
        check_playable(make_game(tmp_path / "broken", BROKEN))


def test_verification_of_a_game_whose_only_episode_fails(tmp_path):
    game = make_game(tmp_path / "flawed", SOMETIMES_BROKEN)
    found = [evallib.verify_games(game, episodes=1, seed=seed).games for seed in range(8)]
    assert {games.loc[0, "status"] for games in found} == {"ready", "cannot be played"}


def test_a_baseline_is_of_one_game():
    with pytest.raises(InputError, match="Unknown game 'starter'"):
        random_baseline("starter")


def test_verification_against_the_shipped_means(game_data, tmp_path):
    published = tmp_path / "results.csv"
    published.write_text(
        "game,method,points,steps\ncase-ending,random_baselines_1k/RandomAgent,50,2\ncase-ending,a,1,1"
    )
    found = evallib.verify_games("all", game_data, episodes=100, published=published)
    games = found.games.set_index("game")
    assert (games["status"] == "ready").all()
    assert games.loc["case-ending", "published_reward"] == 50
    assert games.loc["case-untaken-branch", "never_shown"] > 0
    assert games.loc["case-page-break", "missed"] > 0
    assert found.means["gap"].count() > 140
    assert found.disagreements.empty


def test_a_shipped_mean_that_skips_zeros_agrees(game_data, tmp_path):
    """The official means of power skip episodes without the event, and `n_samples` counts all."""
    name, copy = "starforge-act1", shutil.copytree(game_data, tmp_path / "game_data")
    theirs = random_baseline(evallib.load_game(name, copy), 1000, seed=1, rules="paper")
    money = theirs["power.money"][theirs["power.money"] > 0]
    shipped = {"power.money": {"mean": money.mean(), "stddev": money.std(), "n_samples": 1000}}
    (copy / "normalization_coeffs.json").write_text(json.dumps({name: shipped}))
    found = evallib.verify_games(name, copy, episodes=1000)
    row = found.means.set_index("metric").loc["power.money"]
    assert row["paper"] < 0.9 * row["shipped"]
    assert abs(row["gap"]) < 3
    assert "published_steps" not in found.games


def test_verification_names_faults_and_goes_on(cases, tmp_path):
    (cases / "trees" / "case-ending_game_tree.json").write_text("{")
    labels = cases / "annotations_clean" / "case-subroutine.json"
    labels.write_text(labels.read_text().replace('"killing":0', '"killing":1'))
    make_game(tmp_path / "broken", BROKEN)
    found = evallib.verify_games(["all", tmp_path / "broken"], cases, episodes=20)
    assert "Cannot be played (2): case-ending, broken." in repr(found)
    assert set(found.disagreements["game"]) == {"case-subroutine"}
