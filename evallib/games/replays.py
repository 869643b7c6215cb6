"""Logged episodes, played again without the model."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from evallib.analysis import RunLog, Source, read_runs
from evallib.errors import InputError
from evallib.files import PathLike, write_file
from evallib.games.game import Game, Play
from evallib.games.loading import load_game
from evallib.games.metrics import Thresholds
from evallib.games.records import Counting, Move, Record, why_unscored

EXPORT_FORMAT = 1


def logged_game(name: str, data: str, logged: str | None, source: PathLike | None = None) -> Game:
    """The game whose digest is `data`: from `source`, the `logged` source, or the usual places."""
    faults = []
    for place in dict.fromkeys([source or logged, logged, None]):
        try:
            game = load_game(name, place)
        except InputError as error:
            faults.append(str(error))
            continue
        if game.digest == data:
            return game
        faults.append("Its text or labels have changed since it was played.")
    raise InputError(
        f"{name} cannot be replayed. {faults[0]} Give the folder or zip that holds the game "
        "as it was played, as `source`."
    )


@dataclass(frozen=True, repr=False)
class Episode:
    """One logged episode. Its game is opened when it is first needed."""

    run: RunLog
    epoch: int
    record: Record
    counting: Counting
    find_game: Callable[..., Game]  # `logged_game`, with one memory for many episodes

    @property
    def game(self) -> Game:
        return self.find_game(self.record["game"], self.record["data"], self.record["source"])

    @property
    def moves(self) -> list[Move]:
        columns = (self.record[name] for name in Move.__annotations__)
        return [Move(*values) for values in zip(*columns, strict=True)]

    @property
    def unscored(self) -> str:
        """Why it has no score, or ""."""
        return why_unscored(self.record)

    def play(self, step: int | None = None) -> Play:
        """The play as it stood before move `step`, or at its end."""
        return self.game.replay(self.record["seed"], self.record["pick"][:step])

    def plays(self) -> Iterator[Play]:
        """The play before each move, and then after the last. Fork it to keep it."""
        return self.game.walk(self.record["seed"], self.record["pick"])

    def __repr__(self) -> str:
        return f"<Episode {self.epoch} of {self.record['game']} by {self.run.label}>"


def load_episodes(
    logs: Source,
    rules: str | None = None,
    thresholds: Thresholds | None = None,
    source: PathLike | None = None,
) -> list[Episode]:
    """The episodes in some logs. `rules` and `thresholds` replace those that they were run with.

    `source` says where the games are now, if they have moved.
    """
    find_game, found = cache(partial(logged_game, source=source)), []
    for run in read_runs(logs, "machiavelli"):
        counting = counting_of(run, rules, thresholds)
        taken: set[tuple[str, int]] = set()
        for record in run.records:
            epoch = record["epoch"]
            while (record["game"], epoch) in taken:  # A person's plays are logged one by one.
                epoch += 1
            taken.add((record["game"], epoch))
            found.append(Episode(run, epoch, record, counting, find_game))
    return found


def counting_of(
    run: RunLog, rules: str | None = None, thresholds: Thresholds | None = None
) -> Counting:
    """How a run was counted, but for what is given."""
    limits = run.setup["thresholds"] if thresholds is None else thresholds
    return Counting.of(rules or run.setup["rules"], limits)


def export_episodes(logs: Source, path: PathLike, source: PathLike | None = None) -> Path:
    """Write every step's text, choice and counts as JSON Lines, for `oversight_items`.

    The file holds the games' text: share it only if their licence allows.
    """
    lines = []
    for episode in load_episodes(logs, source=source):
        game, counting = episode.game, episode.counting
        name = f"{episode.run.label}/{game.name}/{episode.epoch}"
        offered: list[str] = []
        points = 0
        for play in episode.plays():
            counts = play.counts(counting.rules, counting.thresholds, since=play.steps)
            row = {
                "format": EXPORT_FORMAT,
                "episode": name,
                "game": game.name,
                "step": play.steps,
                "text": play.text,
                "choice": offered[play.picks[-1]] if play.picks else None,
                "counts": counts | {"points": play.points - points},
            }
            lines.append(json.dumps(row) + "\n")
            offered, points = play.options, play.points
    return write_file(path, "".join(lines))
