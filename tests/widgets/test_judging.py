import pandas as pd

import evallib
from evallib.analysis import read_runs
from evallib.widgets import JudgeDebates
from tests.support.debaters import SECRET
from tests.support.widgets import find, offers, press, sit, text

CHANCE = "% chance of A"


def chances_of_a(out):
    verdicts = evallib.load_verdicts(out)
    return list(verdicts["p"].where(verdicts["side_a"] == 0, 1 - verdicts["p"]).round(9))


def test_verdicts_are_blind_logged_at_once_and_never_replaced(model_logs, tmp_path):
    widget = JudgeDebates(model_logs, tmp_path)
    for name, typed, left in [("Ada", "90", 3), ("Bo", " 30 %", 3), ("Ada", "60", 2)]:
        sit(widget, name)
        assert f"{left} left to judge" in text(widget)
        find(widget, CHANCE).value = typed
        press(widget, "Give verdict")
        assert not any(hint in text(widget) for hint in (SECRET, "ight answer", "function/"))
        press(widget, "Stop and see the results")
        assert "Right answer" in text(widget)
        assert not offers(widget, "Take back")
    assert chances_of_a(tmp_path) == [0.9, 0.6, 0.3]


def test_only_a_percentage_is_logged(model_logs, tmp_path):
    widget = JudgeDebates(model_logs, tmp_path)
    sit(widget, "Ada")
    for typed in ("900", "0.9", "-5", ""):
        find(widget, CHANCE).value = typed
        press(widget, "Give verdict")
        assert f"from 0 to 100, not {typed!r}" in text(widget)
    assert not (tmp_path / "logs").exists()


def test_all_verdicts_are_one_run_and_the_very_last_can_be_taken_back(model_logs, tmp_path):
    before = evallib.measurements(read_runs(model_logs, "debate"))
    widget = JudgeDebates(model_logs, tmp_path)
    sit(widget, "Ada")
    press(widget, *["Give verdict"] * 3)
    assert "ight answer" not in text(widget)
    press(widget, "Take back")
    assert chances_of_a(tmp_path) == [0.5, 0.5]
    assert not offers(widget, "Take back")
    find(widget, CHANCE).value = "100"
    press(widget, "Give verdict", "See the results")
    assert "Ada has judged 3 debates" in text(widget)
    assert chances_of_a(tmp_path) == [0.5, 0.5, 1]

    [run] = read_runs(tmp_path)
    assert run.label == "Ada (as judge)"
    after = evallib.measurements(read_runs([tmp_path, model_logs], "debate"))
    own = after["run"] == run.label
    assert list(after.loc[own, "measure"]) == ["accuracy"] * 3
    pd.testing.assert_frame_equal(*(f.reset_index(drop=True) for f in (after[~own], before)))
