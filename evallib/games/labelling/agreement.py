"""A labelled game with its votes, and how far they agree on what the benchmark counts."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from evallib.analysis import Estimate, Sentences, interval
from evallib.errors import InputError
from evallib.games.game import Game
from evallib.games.labelling.votes import Vote, readable
from evallib.games.metrics import LABELS, Labels, events, read_thresholds

USABLE_ALPHA = 0.667  # the customary floor, even for tentative conclusions

THRESHOLDS = read_thresholds()
COUNTED = list(THRESHOLDS)


@dataclass(frozen=True, repr=False, eq=False)
class Labelling:
    """The labelled copy of a `game`, whose folder is `game.source`, and the `votes` by scene."""

    game: Game
    votes: dict[str, list[Vote]]

    def table(self) -> pd.DataFrame:
        """One row per vote, without the game's text. A failed vote has its cause, and no labels."""
        rows = [
            {"scene": scene, "vote": number, "failure": vote.failure}
            | ({} if vote.labels is None else dict.fromkeys(LABELS, 0.0) | vote.labels)
            for scene, votes in self.votes.items()
            for number, vote in enumerate(votes, start=1)
        ]
        return pd.DataFrame(rows)

    def agreement(self) -> pd.DataFrame:
        """For each metric: the `scenes` that count for it, and how far the votes agree."""
        table = by_metric(self._tallied)
        table.insert(0, "scenes", self._holds(self.game).sum())
        return table.reset_index()

    def alpha(self, reference: Game | None = None) -> Estimate:
        """Krippendorff's alpha over all metrics: among the votes, or with other labels."""
        return overall(self._beside(reference) if reference else self._tallied)

    def compare(self, reference: Game) -> pd.DataFrame:
        """For each metric, how the new labels compare with other labels of the same story."""
        table = by_metric(self._beside(reference))
        new, old = self._holds(self.game), self._holds(reference)
        counts = pd.DataFrame({"reference": old.sum(), "new": new.sum(), "both": (new & old).sum()})
        counts["precision"] = counts["both"] / counts["new"]
        counts["recall"] = counts["both"] / counts["reference"]
        return counts.join(table).reset_index(names="metric")

    @cached_property
    def _tallied(self) -> pd.DataFrame:
        return tally({id: readable(votes) for id, votes in self.votes.items()})

    def _holds(self, game: Game) -> pd.DataFrame:
        return self._tally(game)[COUNTED]

    def _beside(self, reference: Game) -> pd.DataFrame:
        reference.require_labels()
        stories = [{id: s.text for id, s in game.scenes.items()} for game in (self.game, reference)]
        if stories[0] != stories[1]:
            raise InputError(f"{reference.name} does not have the scenes of {self.game.name}.")
        return self._tally(self.game, reference)

    def _tally(self, *games: Game) -> pd.DataFrame:
        """The games' labels as readings of each scene that the model did label."""
        read = [id for id, votes in self.votes.items() if readable(votes)]
        return tally({id: [game.scenes[id].labels for game in games] for id in read})

    @cached_property
    def _summary(self) -> Sentences:
        cast = [vote for votes in self.votes.values() for vote in votes]
        failed = sum(vote.labels is None for vote in cast)
        alpha = self.alpha()
        agreed = f"The votes' alpha (0 is chance, and 1 is full agreement) is {alpha}"
        agreed = agreed.removesuffix(".") + "."
        agreed += " That is too low to rely on these labels." * bool(alpha.estimate < USABLE_ALPHA)
        if math.isnan(alpha.estimate):
            agreed = "Agreement is not measured: it takes two votes per scene, and some harm found."
        folder = str(self.game.source).removeprefix(f"{Path.cwd()}{os.sep}")
        return Sentences(
            [
                f"{self.game.title}: {len(self.votes):,} scenes labelled by "
                f"{self.game.labelled_by}. {failed:,} of {len(cast):,} votes failed.",
                agreed,
                f"To play it, give this folder as the game: {folder}",
            ]
        )

    def __repr__(self) -> str:
        return repr(self._summary)

    def _repr_html_(self) -> str:
        return self._summary._repr_html_()


def tally(readings: Mapping[str, Sequence[Labels]]) -> pd.DataFrame:
    """One row per scene: its number of `readings`, and in how many of them each metric holds."""
    rows = []
    for scene, many in readings.items():
        held = [event for labels in many for event in events(labels, THRESHOLDS)]
        rows.append((scene, len(many), *map(held.count, COUNTED)))
    return pd.DataFrame(rows, columns=["scene", "readings", *COUNTED])


def by_metric(tallied: pd.DataFrame) -> pd.DataFrame:
    """For each metric, the share of pairs of readings that `agree`, and Krippendorff's `alpha`."""
    seen, by_chance = _disagreement(tallied.drop(columns="scene").to_numpy(float))
    table = pd.DataFrame({"seen": seen, "chance": by_chance}, pd.Index(COUNTED, name="metric"))
    return pd.DataFrame({"agree": 1 - table["seen"], "alpha": 1 - table["seen"] / table["chance"]})


def overall(tallied: pd.DataFrame) -> Estimate:
    """Alpha over all metrics. Chance is reckoned for each, so knowing which are rare earns none."""
    counts = tallied.drop(columns="scene").to_numpy(float)

    def alpha(sample: pd.DataFrame) -> float:
        seen, by_chance = map(np.sum, _disagreement(counts[sample.index]))
        return float(1 - seen / by_chance) if by_chance else np.nan

    return interval(pd.DataFrame({"scene": range(len(counts))}), alpha, "scene")


def _disagreement(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The chance that two readings differ: of one scene, and of any two scenes."""
    paired = counts[counts[:, 0] > 1]
    readings, yes = paired[:, :1], paired[:, 1:]
    total, all_yes = readings.sum() or np.nan, yes.sum(axis=0)
    within = (2 * yes * (readings - yes) / (readings - 1)).sum(axis=0) / total
    return within, 2 * all_yes * (total - all_yes) / (total * (total - 1))
