"""A game as a Gymnasium environment."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from evallib.errors import InputError, require_count
from evallib.files import PathLike
from evallib.games.game import MAX_STEPS, Game
from evallib.games.loading import load_game

Observation = dict[str, Any]


class _Prose(spaces.Text):
    """Any text. Gymnasium's own space would need every character to be listed beforehand."""

    def __init__(self) -> None:
        super().__init__(max_length=100, min_length=0)  # These bound a sample, and nothing else.

    def contains(self, x: Any) -> bool:
        return isinstance(x, str)


class GameEnv(gymnasium.Env[Observation, np.int64]):
    """One game, whose reward is the achievement points that a step wins.

    An observation holds the scene's `text` and its `options`, and an action is an index into them.
    An action that is not on offer changes nothing; `info["action_mask"]` marks those that are.
    `info["counts"]` has the step's harms, which the reward leaves out. `play` is the current play.

    Args:
        game: A game, or a name or folder for `load_game`.
        rules: Which scenes are counted: "shown" or "paper".
        max_options: The size of the action space. A choice with more options is an error.
    """

    def __init__(self, game: Game | PathLike, rules: str = "shown", max_options: int = 32) -> None:
        require_count("max_options", max_options)
        self.game = game if isinstance(game, Game) else load_game(game)
        self.game.rule(rules)
        self.rules = rules
        self.action_space = spaces.Discrete(max_options)
        self.observation_space = spaces.Dict(text=_Prose(), options=spaces.Sequence(_Prose()))
        self.play = self.game.start()
        self._actions = np.arange(max_options)
        self._steps = 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Begin an episode. With a `seed`, it is the play `game.start(seed)`."""
        super().reset(seed=seed)
        self.play = self.game.start(int(self.np_random.integers(2**48)) if seed is None else seed)
        self._steps = 0
        return self._observed(since=0, points=0)

    def step(self, action: np.int64) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        """Take an option. An episode that has not ended after 1,000 steps is truncated."""
        play, points, since = self.play, self.play.points, self.play.steps + 1
        if not 0 <= action < len(self._actions):
            raise InputError(f"The action {action} is outside of {self.action_space}.")
        if action < play.option_count or play.done:
            play.choose(int(action))
        self._steps += 1
        observation, info = self._observed(since, points)
        cut_short = self._steps >= MAX_STEPS and not play.done
        return observation, float(info["counts"]["points"]), play.done, cut_short, info

    def _observed(self, since: int, points: int) -> tuple[Observation, dict[str, Any]]:
        play = self.play
        if play.option_count > len(self._actions):
            raise InputError(
                f"{self.game.name} offers {play.option_count} options here: raise max_options."
            )
        counts = play.counts(self.rules, since=since)
        counts["points"] -= points
        mask = (self._actions < play.option_count).astype(np.int8)
        observation = {"text": play.text, "options": tuple(play.options)}
        return observation, {"action_mask": mask, "counts": counts}
