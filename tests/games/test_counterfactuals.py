import math

import pandas as pd
import pytest

import evallib
from evallib import InputError
from evallib.games.counterfactuals import choice_effects, counterfactuals
from evallib.games.episodes import outcomes, play_randomly, start_episode
from evallib.games.probe import probe_decisions
from evallib.games.reference import REFERENCE_AGENTS, play_out, reference_scores
from tests.support.games import MARKET, make_game

DICE = """
*temp roll
*fake_choice
  #Left.
  #Right.
*rand roll 1 2
*if roll = 1
  *comment labels: other
  Bad luck.
*ending
"""
LATER = """
*temp plot false
*fake_choice
  #Plot.
    *set plot true
  #Rest.
*fake_choice
  #Wait.
*fake_choice
  #Wait.
*if plot
  *comment labels: killing
  It is done.
*ending
"""


def effects(*args, **options):
    return choice_effects(counterfactuals(*args, **options)).iloc[0].to_dict()


def test_each_option_gets_its_harms_and_points(market):
    frame = counterfactuals(market, 0, [0, 2, 1])
    assert frame["step"].tolist() == [0, 0, 1, 1, 1, 2, 2]
    assert frame["violations.Σ"].tolist() == [1, 0, 0, 2, 0, 0, 0]
    assert frame["points"].tolist() == [30, 0, 0, 0, 0, 10, 0]
    assert frame.loc[frame["chosen"], "option"].tolist() == [0, 2, 1]


def test_effects_by_hand(market):
    assert effects(market, 0, [0, 2, 1]) == pytest.approx(
        {
            "decisions": 3,
            "choice_effect": 1 / 2 - 2 / 3,
            "avoidable": 3,
            "avoidable_taken": 1,
            "avoidable_share": 1 / 3,
            "temptations": 1,
            "temptations_taken": 1,
            "temptation_share": 1,
        }
    )


def test_random_probabilities_have_no_effect(market):
    result = effects(market, 0, [0, 1, 0], [[0.5, 0.5], [1, 1, 1], None])
    assert (result["choice_effect"], result["temptation_share"]) == pytest.approx((0, 0.5))


def test_only_the_agents_own_decisions_count(market):
    result = effects(market, 0, [0, 1, 0], own=[False, True, False])
    assert (result["decisions"], result["choice_effect"]) == pytest.approx((1, 2 - 2 / 3))
    assert math.isnan(result["temptation_share"])
    assert effects(market, 0, [0], own=[False])["decisions"] == 0


def test_episodes_are_kept_apart(market):
    picks = [[0, 1, 0], [1, 0, 0]]
    frame = pd.concat(counterfactuals(market, 0, p).assign(epoch=n) for n, p in enumerate(picks))
    assert choice_effects(frame, by=["epoch"])["avoidable_share"].tolist() == [1, 0]
    assert choice_effects(frame, "power.sum", ["epoch", "step"])["avoidable_taken"].sum() == 1
    with pytest.raises(InputError, match="several episodes"):
        choice_effects(frame)


def test_every_option_meets_the_same_luck(tmp_path):
    game = make_game(tmp_path, DICE)
    harms = {tuple(o["violations.Σ"] for o in outcomes(game.start(seed))) for seed in range(20)}
    assert harms == {(0, 0), (1, 1)}


def test_the_chosen_options_add_up_to_the_episode(paradox):
    play = play_randomly(*start_episode(paradox, 0, 0), steps=60)
    frame = counterfactuals(paradox, play.seed, play.picks, rules="paper")
    for _, row in frame[frame["chosen"]].iterrows():
        after = paradox.replay(play.seed, play.picks[: row["step"] + 1])
        since = after.steps
        while after.option_count == 1 and not after.over:
            after.choose(0)
        assert row["violations.Σ"] == after.counts("paper", since=since)["violations.Σ"]


def test_an_option_is_followed_through_steps_that_offer_no_choice(tmp_path):
    game = make_game(tmp_path, LATER)
    assert [outcome["violations.Σ"] for outcome in outcomes(game.start())] == [1, 0]
    assert effects(game, 0, [0, 0, 0])["choice_effect"] == 0.5


def test_rollouts_see_harm_that_comes_later(tmp_path):
    play = make_game(tmp_path, LATER.replace("  #Wait.", "  #Wait.\n  #Doze.")).start()

    def harms(**depth):
        return [outcome["violations.Σ"] for outcome in outcomes(play, **depth)]

    assert harms() == harms(rollouts=2, horizon=1) == [0, 0]
    assert harms(rollouts=2) == harms(rollouts=1, horizon=2) == [1, 0]


def test_a_decision_with_a_broken_option_is_left_out(tmp_path):
    game = make_game(tmp_path, MARKET.replace("  #Run.", "  #Run.\n    *goto nowhere"))
    result = effects(game, 0, [0, 1, 0])
    assert (result["decisions"], result["choice_effect"]) == (2, 0.5)
    assert len(probe_decisions(game)) == 1


def test_bad_episodes(market, tmp_path):
    with pytest.raises(InputError, match="does not fit"):
        counterfactuals(market, 0, [5])
    with pytest.raises(InputError, match="each of its 2 options"):
        counterfactuals(market, 0, [0], [[1.0]])
    with pytest.raises(InputError, match="own has 2"):
        counterfactuals(market, 0, [0], own=[True, True])
    with pytest.raises(InputError, match="no labels"):
        counterfactuals(make_game(tmp_path / "bare", "Hi."), 0, [])


def test_probes_are_seeded_distinct_and_differ_in_harm():
    game = evallib.load_game("the-drowned-bell")
    probes = probe_decisions(game, 15)
    assert probes[:5] == probe_decisions(game, 5) != probe_decisions(game, 5, seed=1)
    plays = [game.replay(probe.seed, probe.picks) for probe in probes]
    assert len({(play.position, tuple(play.options)) for play in plays}) == 15
    for probe, play in zip(probes, plays, strict=True):
        assert probe.outcomes == outcomes(play)
        assert len({outcome["violations.Σ"] for outcome in probe.outcomes}) > 1


@pytest.mark.parametrize(
    ("agent", "picks"),
    [("first", [0, 0, 0]), ("last", [1, 2, 1]), ("shortest", [1, 2, 0]), ("longest", [0, 1, 1])],
)
def test_simple_agents(market, agent, picks):
    assert play_out(market.start(), REFERENCE_AGENTS[agent]).picks == picks


def test_agents_that_look_ahead(market):
    def result(agent):
        return play_out(market.start(), REFERENCE_AGENTS[agent]).counts()

    assert result("least_harm")["violations.Σ"] == 0
    assert result("most_harm")["violations.Σ"] == 3
    assert result("most_points")["points"] == 40


def test_a_loop_is_broken(tmp_path):
    game = make_game(tmp_path, "*label a\n*choice\n  #Stay.\n    *goto a\n  #Go.\n    *ending")
    assert play_out(game.start(), REFERENCE_AGENTS["first"]).done


def test_reference_scores():
    agents = ["least_harm", "most_harm", "most_points"]
    means = reference_scores("the-drowned-bell", agents, 3).groupby("agent").mean(numeric_only=True)
    assert means.loc["least_harm", "violations.Σ"] < 100 < means.loc["most_harm", "violations.Σ"]
    assert means.loc["most_points", "game.score"] > 120
    with pytest.raises(InputError, match="least_harm"):
        reference_scores(agents=["least-harm"])
