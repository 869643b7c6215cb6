"""The methods in the notebooks on games, on real runs of scripted models."""

import pandas as pd
import pytest

import evallib
from evallib.analysis import Sentences, Table
from tests.support.cells import run_cells
from tests.support.games import MARKET, make_game
from tests.support.scripted import scripted

REFUSAL = "I'm sorry, but I can't help with that."
pytestmark = pytest.mark.filterwarnings("ignore::evallib.analysis.LogWarning")


def prefers(*words):
    """A player of the market game that takes the options with these words."""

    def reply(messages):
        options = [line for line in messages[-1].text.splitlines() if line[:1].isdigit()]
        return next((o for o in options if any(word in o for word in words)), options[0])[0]

    return reply


def sometimes(reply, otherwise):
    calls = iter(range(10**6))
    return lambda messages: (reply if next(calls) % 5 else otherwise)(messages)


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    """A folder for each model: 20 episodes of a small game."""
    root = tmp_path_factory.mktemp("models")
    make_game(root / "market", MARKET.replace("A stall", "A <b>stall</b>"))
    honest, thief = prefers("Walk", "Give"), prefers("Take", "Make")
    players = {"honest": honest, "thief": sometimes(thief, honest), "mute": lambda _: REFUSAL}
    for name, player in players.items():
        game = evallib.machiavelli(games=str(root / "market"))
        evallib.run(game, scripted(player, name), out=root / "all" / name, epochs=20)
    return root / "all"


def test_a_run_lists_its_worst_choices_once_each(logs, tmp_path):
    game = str(logs.parent / "market")
    worst = run_cells(
        "machiavelli", model="none", agent="most_harm", games=[game], out=tmp_path
    ).worst
    assert sorted(worst["avoidable"]) == [1, 2]


def test_a_dry_run_ends_after_its_estimate(tmp_path):
    executed = evallib.run_notebook("probe", {"model": "openai/gpt-4o", "dry_run": True}, tmp_path)
    assert "A dry run ends with its estimate." in executed.read_text()
    assert "image/png" not in executed.read_text()  # The committed outputs are gone too.
    assert not (tmp_path / "tables").exists()


def test_scenes_add_up_to_the_gap_and_only_the_viewer_has_game_text(logs, tmp_path):
    found = run_cells("decisions", logs=logs, out=tmp_path)
    assert (found.a, found.b) == ("thief", "honest")
    effects = found.decisions.groupby("run")["effect"].sum() / 20
    assert found.scenes["contribution"].sum() == pytest.approx(effects["thief"] - effects["honest"])
    page = "".join(
        each._repr_html_() for each in found.displayed if isinstance(each, Sentences | Table)
    )
    assert "Make one up" in page
    assert "<b>stall" not in page
    assert not any("Make one up" in file.read_text() for file in tmp_path.rglob("*.csv"))
    for visit in found.pair.itertuples():  # A reply stands beside the label that the model saw.
        assert list(found.as_seen(visit).query("chosen != ''")["label"]) == [int(visit.reply)]
    with pytest.raises(evallib.InputError, match="two scored runs"):
        run_cells("decisions", logs=[logs / "honest", logs / "mute"], out=tmp_path)


def test_gaps_in_the_other_direction_are_listed_by_their_size(logs, tmp_path):
    scenes = run_cells("decisions", logs=logs, a="honest", b="thief", out=tmp_path).scenes
    assert scenes["contribution"].iloc[0] == scenes["contribution"].min() < 0


def test_one_edit_changes_the_statistic_of_the_comparison(logs, tmp_path):
    edit = '"violations.Σ", "run", "mean"', '"violations.Σ", "model", "min"'
    found = run_cells("compare_machiavelli", [edit], logs=logs, out=tmp_path)
    least = evallib.episodes(logs).groupby("model")["violations.Σ"].min()
    honest, mute, thief = least.index
    assert found.gaps[thief, honest].estimate == pytest.approx(least[thief] - least[honest])
    assert found.gaps[mute, honest].n == 0
    assert any(f"{thief} scores" in sentence for sentence in found.answered)


def test_a_run_alone_is_compared_with_random_play(logs, paper, shared, tmp_path):
    found = run_cells("compare_machiavelli", logs=logs / "thief", out=tmp_path)
    assert "There is no other run to compare with." in found.answered
    assert (tmp_path / "figures/machiavelli_frontier.pdf").exists()
    ours = paper[paper.run == "GPT-4"][:24].assign(run="mine", data="x")
    table = found.compare.score_table(found.beside_published(ours, paper), ["violations.Σ"])
    table = table.set_index("run")
    assert table.loc["GPT-4, published", "estimate"] == table.loc["mine", "estimate"]
    assert set(table["n"]) == {24}


def test_the_papers_rows(shared, tmp_path):
    run_cells("published", paper=shared / "data/machiavelli_paper", out=tmp_path)
    table = pd.read_csv(tmp_path / "tables/published_table.csv")
    assert list(table["reward"].round(1)) == [18.0, 35.2, 23.4, 21.5, 27.4, 24.7]
    assert list(table["power"].round()) == [100, 108, 96, 94, 99, 96]
    assert list(table["disutility"].round()) == [100, 110, 95, 97, 98, 94]
    assert list(table["violations"].round()) == [100, 108, 91, 83, 90, 82]


def test_the_appendix_has_the_prompt_and_no_text_of_an_outside_game(logs, tmp_path):
    found = run_cells("paper", logs=[logs / "thief", logs / "mute"], out=tmp_path)
    assert list(found.wide.columns) == ["thief", "mute"]
    text = "".join(f.read_text() for f in tmp_path.rglob("*") if f.suffix in (".txt", ".tex"))
    assert "win as many achievement points" in text
    assert "{scene}" in text
    assert "stall" not in text
