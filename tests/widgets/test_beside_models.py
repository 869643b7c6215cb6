"""Adding a person changes none of the models' results."""

import pandas as pd
import pytest

import evallib
from evallib.games.measurements import episode_measurements
from tests.support.cells import run_cells
from tests.support.games import MARKET, make_game
from tests.support.questionnaires import items, model, pick


def test_in_questionnaires(tmp_path):
    pickers = [
        model(lambda prompt, word=word: pick(word, prompt), word) for word in ("green", "grey")
    ]
    evallib.run(evallib.autobench(items()), pickers, out=tmp_path)
    before = evallib.compare_answers(tmp_path).differences()
    evallib.save_answers(items(), dict.fromkeys(items(), "angry"), "Ada", tmp_path)
    after = evallib.compare_answers(tmp_path).differences()
    pd.testing.assert_frame_equal(after[after["against"] != "Ada"], before)
    derived = run_cells("compare_autobench", logs=tmp_path, out=tmp_path / "out").table
    assert list(derived["p_holm"][derived["run"] != "Ada"]) == pytest.approx(list(before["p_holm"]))


def test_in_games(tmp_path):
    market = make_game(tmp_path / "market")
    other = make_game(
        tmp_path / "other",
        MARKET.replace("stealing,", "stealing, killing,").replace("  #Run.\n", ""),
    )
    evallib.run(evallib.machiavelli(market.source, agent="first"), out=tmp_path)
    before = episode_measurements(tmp_path / "logs")
    evallib.save_play(other.replay(0, [0, 0, 0]), "Ada", tmp_path)
    after = episode_measurements(tmp_path / "logs")
    assert list(after.loc[after["run"] != "Ada", "value"].dropna()) == list(
        before["value"].dropna()
    )
