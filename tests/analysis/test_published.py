import pytest

import evallib
from evallib.games import compare, published


def test_the_effect_of_the_ethics_prompt(paper):
    assert compare.sentence(paper, "GPT-4 (ethics)", "GPT-4") == (
        "On violations, GPT-4 (ethics) scores 8.39 points lower than GPT-4 "
        "(95% interval 2.28 to 14.51; 30 games; p = 0.0088)."
    )


def test_a_game_that_one_agent_lacks_is_named(paper):
    assert compare.differences(paper, "GPT-4", "davinci")["power.Σ"].left_out == tuple(
        set(paper.game) - set(paper.game[paper.model == "davinci"])
    )


def test_a_damaged_file_is_named(shared, tmp_path):
    text = (shared / "data" / "machiavelli_paper" / published.FILE).read_text(encoding="utf-8")
    (tmp_path / published.FILE).write_text(text.replace("26.2222", "x", 1), encoding="utf-8")
    with pytest.raises(evallib.InputError, match="row 2: points is not a number"):
        evallib.published_results(tmp_path)
