"""The decisions viewer, on real runs of scripted models."""

import pytest

import evallib
from evallib.games.divergence import divergence, worst_choices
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


def test_the_worst_choices_are_listed_once_and_harmless_ones_never(logs):
    thief, honest, mute = (
        worst_choices(evallib.decisions(logs / name, counterfactuals=True))
        for name in ("thief", "honest", "mute")
    )
    assert list(thief["violations"]) == [2, 1]
    assert honest.empty
    assert mute.empty


def test_scenes_add_up_to_the_gap_and_only_the_viewer_has_game_text(logs):
    decisions = evallib.decisions(logs, counterfactuals=True)
    found = divergence(decisions)
    assert (found.a, found.b) == ("thief", "honest")
    effects = decisions.groupby("run")["effect"].sum() / 20
    assert found.scenes["contribution"].sum() == pytest.approx(effects["thief"] - effects["honest"])
    assert "Make one up" in found._repr_html_()
    assert "<b>stall" not in found._repr_html_()
    assert "Make one up" not in repr(found) + found.scenes.to_csv()
    with pytest.raises(evallib.InputError, match="two scored runs"):
        divergence(decisions[decisions["run"] != "thief"])
