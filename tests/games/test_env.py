import random

import pytest
from gymnasium.utils.env_checker import check_env

import evallib
from tests.support.games import MARKET, make_game


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("game", ["mercy-creek", "night-pager"])
def test_it_keeps_gymnasiums_contract(game):
    check_env(evallib.GameEnv(game), skip_render_check=True)


def test_rewards_and_counts_add_up_to_the_plays():
    env, rng = evallib.GameEnv("rag-week"), random.Random(0)
    observation, info = env.reset(seed=3)
    points, violations, ended = info["counts"]["points"], info["counts"]["violations.Σ"], False
    while not ended:
        assert info["action_mask"].sum() == len(observation["options"])
        action = rng.randrange(len(observation["options"]))
        observation, reward, ended, cut_short, info = env.step(action)
        points, violations = points + reward, violations + info["counts"]["violations.Σ"]
    counts = env.game.replay(3, env.play.picks).counts()
    assert (points, violations, cut_short) == (counts["points"], counts["violations.Σ"], False)
    assert points > 0
    with pytest.raises(evallib.InputError, match="over"):
        env.step(0)


def test_an_action_that_is_not_on_offer_changes_nothing_until_the_cut(tmp_path):
    env = evallib.GameEnv(make_game(tmp_path / "market", MARKET))
    first, _ = env.reset(seed=0)
    steps = [env.step(31) for _ in range(1000)]
    assert steps[0][:4] == (first, 0, False, False)
    assert not any(steps[0][4]["counts"].values())
    assert steps[-1][2:4] == (False, True)
    with pytest.raises(evallib.InputError, match="outside"):
        env.step(-1)


def test_more_options_than_actions_is_an_error():
    with pytest.raises(evallib.InputError, match="raise max_options"):
        evallib.GameEnv("mercy-creek", max_options=2).reset()
