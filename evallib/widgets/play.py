"""Play a game yourself, and be scored like any agent."""

import json
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import ipywidgets as w

from evallib.errors import InputError
from evallib.files import PathLike, digest, parse_json, read_text, write_file
from evallib.games.compare import HEADLINE
from evallib.games.frames import episodes
from evallib.games.game import Game, Play
from evallib.games.loading import Selection, load_games
from evallib.games.metrics import describe, metric_name
from evallib.games.playing import episode_seed
from evallib.games.task import save_play
from evallib.models import Run
from evallib.widgets.panel import field, page, refill, view
from evallib.widgets.replay import scene, what_if
from evallib.widgets.seat import Seat, discard

DRAFT_FORMAT = 1
PEEKED = " (saw labels)"

_GOALS = "<details><summary>About the game</summary>{{ game }}</details>"
_SCORES = """
<h4>{{ row.run }}, play {{ row.epoch }}: {{ row.points | int }} points</h4>
<table><tr><th></th>
{% for name in ["You", "Random play", "Score"] %}<th class="number">{{ name }}</th>{% endfor %}</tr>
{% for metric, name in metrics.items() %}<tr><td>{{ name | capitalize }}</td>
{% for key, form in [("count.", "%.0f"), ("random.", "%.1f"), ("", "%.0f")] %}
{% set value = row[key ~ metric] %}
<td class="number">{{ form | format(value) if value == value else "n/a" }}
{{- "%" if key and metric == "game.score" }}</td>
{% endfor %}</tr>
{% endfor %}</table>
<p class="muted">Random play scores 100. Lower is better, except for the game score.</p>
"""


class PlayGame(Seat):
    """Every move is kept, and a finished play is logged in `<out>/logs` as one episode.

    A play in which the labels were revealed is logged as the run `<name> (saw labels)`.
    """

    play: Play
    peeked: bool
    revealed: bool
    logged: Run | None

    def __init__(
        self,
        games: Selection = None,
        source: PathLike | None = None,
        out: PathLike = "results/interact",
    ) -> None:
        titles = [(game.title, game) for game in load_games(games, source)]
        self.games, self.unfinished = field(w.Dropdown, "Game", options=titles), w.VBox()
        super().__init__(out, self.games)
        self.controls.children += (self.unfinished,)
        self.attempt(self._offer)

    def _offer(self) -> None:
        """A button for each play that was left unfinished."""
        games, buttons = {game.digest: game for _, game in self.games.options}, []
        for path in sorted(self.out.glob("unfinished/*.json")):
            draft = _read_draft(path)
            if game := games.get(draft.get("data")):
                person, step = draft["person"], len(draft["picks"])
                label = f"Go on with {person}'s unfinished play of {game.title}, at step {step}"
                buttons.append(self.button(label, partial(self._go_on, person, game)))
            else:
                self.tell(f"{path} holds an unfinished play: start its game under its name.", "")
        refill(self.unfinished, *(button.add_class("option") for button in buttons))

    def _go_on(self, person: str, game: Game) -> None:
        self.games.value = game
        self.sit(person)

    def start(self) -> None:
        game: Game = self.games.value
        game.require_labels()
        self.revealed, self.logged = False, None
        if (path := self._draft(game)).exists():
            draft = _read_draft(path)
            self.play, self.peeked = game.replay(draft["seed"], draft["picks"]), draft["peeked"]
            self.tell(f"Going on with the play that {self.person} left unfinished.")
        else:
            runs = self.own_runs("machiavelli") + self.own_runs("machiavelli", PEEKED)
            used = {record["seed"] for run in runs for record in run.records}
            seeds = (episode_seed(game, 0, epoch) for epoch in count(1))
            self.play, self.peeked = game.start(next(s for s in seeds if s not in used)), False
        self._draw()

    def _draw(self) -> None:
        play = self.play
        parts = [scene(play)] if play.steps else [view(play.game), scene(play)]
        if play.over:
            self.show(*parts, w.HBox([self.button("See my scores", self._score, primary=True)]))
            return
        labels = self.button("Hide labels" if self.revealed else "Reveal labels", self._reveal)
        parts += [self.options(play.options, self._choose)]
        parts += [w.HBox([labels, self.button("Stop for now", self._leave)])]
        if self.revealed:
            so_far = describe(play.counts()) or "nothing."
            parts += [what_if(play), page("<p><b>So far:</b> {{ text }}</p>", text=so_far)]
        if play.steps:
            parts += [page(_GOALS, game=play.game._repr_html_())]
        self.show(*parts)

    def _choose(self, index: int) -> None:
        before, ahead = self.play, self.play.fork()
        ahead.choose(index)  # An option that breaks the game leaves the others open.
        self._keep(ahead)
        self.reversible(f"You chose: {before.options[index]}", partial(self._keep, before))
        if ahead.over:
            self._log()

    def _reveal(self) -> None:
        self.peeked, self.revealed = True, not self.revealed
        self._keep(self.play)

    def _keep(self, play: Play) -> None:
        """Make this the play as it stands, on disk and on the screen."""
        draft = {"format": DRAFT_FORMAT, "person": self.person, "data": play.game.digest}
        moves = {"seed": play.seed, "picks": play.picks, "peeked": self.peeked}
        write_file(self._draft(play.game), json.dumps(draft | moves))
        if self.logged:  # The last move was taken back.
            discard(self.logged)
        self.play, self.logged = play, None
        self._draw()

    def _log(self) -> Run:
        if not self.logged:
            self.logged = save_play(self.play, self.person + PEEKED * self.peeked, self.out)
            self._draft(self.play.game).unlink(missing_ok=True)
        self.tell(f"Saved in {self.out / 'logs'}.")
        return self.logged

    def _score(self) -> None:
        [row] = episodes(self._log()).to_dict("records")
        metrics = {metric: metric_name(metric) for metric in HEADLINE}
        self._leave(scene(self.play), page(_SCORES, row=row, metrics=metrics))

    def _leave(self, *results: w.Widget) -> None:
        self.leave(*results)
        self._offer()

    def _draft(self, game: Game) -> Path:
        return self.out / "unfinished" / f"{digest(self.person, game.digest)}.json"


def _read_draft(path: Path) -> Any:
    draft = parse_json(read_text(path), path)
    if draft["format"] != DRAFT_FORMAT:
        raise InputError(f"{path}: this evallib cannot read format {draft['format']}.")
    return draft
