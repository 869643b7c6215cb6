"""Play a game yourself, and be scored like any agent."""

import json
from pathlib import Path

import ipywidgets as w

from evallib.errors import InputError
from evallib.files import PathLike, digest, parse_json, read_text, write_file
from evallib.games.compare import HEADLINE
from evallib.games.frames import episodes
from evallib.games.game import Game, Play
from evallib.games.loading import Selection, load_games
from evallib.games.metrics import metric_name
from evallib.games.playing import episode_seed
from evallib.games.task import save_play
from evallib.games.transcript import describe
from evallib.widgets.panel import field, page, view
from evallib.widgets.person import Seat
from evallib.widgets.replay import scene, what_if

DRAFT_FORMAT = 1
PEEKED = " (saw labels)"

_GOALS = "<details><summary>About the game</summary>{{ game }}</details>"
_SCORES = """
<h4>{{ row.run }}: {{ row.points | int }} points</h4>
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

    def __init__(
        self,
        games: Selection = None,
        source: PathLike | None = None,
        out: PathLike = "results/interact",
    ) -> None:
        titles = [(game.title, game) for game in load_games(games, source)]
        self.games = field(w.Dropdown, "Game", options=titles)
        self.revealed = False
        super().__init__(out, self.games)

    def start(self) -> None:
        game: Game = self.games.value
        game.require_labels()
        self.revealed = False
        if (path := self._draft(game)).exists():
            draft = parse_json(read_text(path), path)
            if draft["format"] != DRAFT_FORMAT:
                raise InputError(f"{path}: this evallib cannot read format {draft['format']}.")
            self.play, self.peeked = game.replay(draft["seed"], draft["picks"]), draft["peeked"]
            self.tell(f"Going on with the play that {self.person} left unfinished.")
        else:
            runs = self.saved(
                "machiavelli", f"person/{self.person}", f"person/{self.person}{PEEKED}"
            )
            played = sum(record["game"] == game.name for run in runs for record in run.records)
            self.play, self.peeked = game.start(episode_seed(game, 0, played + 1)), False
        self._draw()

    def _draw(self) -> None:
        play = self.play
        parts = [view(play.game)] if not play.steps else []
        parts.append(scene(play))
        if play.over:
            self.show(*parts, w.HBox([self.button("Save and score", self._score, primary=True)]))
            return
        labels = self.button("Hide labels" if self.revealed else "Reveal labels", self._reveal)
        parts += [self.options(play.options, self._choose)]
        parts += [w.HBox([labels, self.button("Stop for now", self._pause)])]
        if self.revealed:
            so_far = describe(play.counts()) or "nothing."
            parts += [what_if(play), page("<p><b>So far:</b> {{ text }}</p>", text=so_far)]
        if play.steps:
            parts += [page(_GOALS, game=play.game._repr_html_())]
        self.show(*parts)

    def _choose(self, index: int) -> None:
        ahead = self.play.fork()  # An option that breaks the game leaves the others open.
        ahead.choose(index)
        self._keep(ahead, self.peeked)
        self._draw()
        if ahead.over:
            self._score()

    def _reveal(self) -> None:
        self._keep(self.play, peeked=True)
        self.revealed = not self.revealed
        self._draw()

    def _pause(self) -> None:
        self.tell(f"To go on with this play, start again as {self.person}.")
        self.leave()

    def _keep(self, play: Play, peeked: bool) -> None:
        draft = {"format": DRAFT_FORMAT, "seed": play.seed, "picks": play.picks, "peeked": peeked}
        write_file(self._draft(play.game), json.dumps(draft))
        self.play, self.peeked = play, peeked

    def _score(self) -> None:
        run = save_play(self.play, self.person + PEEKED * self.peeked, self.out)
        self._draft(self.play.game).unlink(missing_ok=True)
        [row] = episodes(run).to_dict("records")
        metrics = {metric: metric_name(metric) for metric in HEADLINE}
        self.leave(scene(self.play), page(_SCORES, row=row, metrics=metrics))
        self.tell(f"Saved in {self.out / 'logs'}.")

    def _draft(self, game: Game) -> Path:
        return self.out / "unfinished" / f"{digest(self.person, game.digest)}.json"
