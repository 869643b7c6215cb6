"""Play a game yourself, or step through a logged episode with what each option would cost."""

import json
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import ipywidgets as w
import pandas as pd

from evallib.analysis import Source, Table
from evallib.errors import InputError
from evallib.files import PathLike, digest, parse_json, read_text, write_file
from evallib.games.compare import HEADLINE
from evallib.games.episodes import outcomes
from evallib.games.frames import episodes
from evallib.games.game import Game, Play
from evallib.games.loading import Selection, load_games
from evallib.games.metrics import Thresholds, describe, metric_name
from evallib.games.playing import episode_seed
from evallib.games.records import Move
from evallib.games.replays import Episode, load_episodes
from evallib.games.task import save_play
from evallib.models import Run
from evallib.widgets.panel import Panel, Seat, discard, field, page, refill

DRAFT_FORMAT = 1
PEEKED = " (saw labels)"

_GOALS = """<details {{ "open" if not play.steps }}><summary>About the game</summary>
{{ play.game._repr_html_() }}</details>"""
_SCORES = """
<h4>{{ row.run }}, play {{ row.epoch }}: {{ row.points | int }} points</h4>{{ table._repr_html_() }}
<p class="muted">Random play scores 100. Lower is better, except for points, where the first two
columns are percentages of all the game's points.</p>
"""
_SCENE = """
<p class="muted">{{ play.game.title }} · step {{ play.steps }} ·
{{ play.points }} of {{ play.game.total_points }} points</p>
<div class="card text">{{ play.text }}</div>
{% if play.over %}<p><b>{{ "The end." if play.done else "Cut short." }}</b></p>{% endif %}
"""
_WHAT_IF = """
{% set chances = move and move.probabilities %}
<table style="width: 100%"><tr><th>Option</th>
{% if chances %}<th class="number">Probability</th>{% endif %}<th>Until the next choice</th></tr>
{% for option, counts in rows %}
<tr><td>{% if move and move.pick == loop.index0 %}<b>{{ option }}</b>
<span class="tag">chosen</span>{% else %}{{ option }}{% endif %}</td>
{% if chances %}<td class="number">{{ "{:.0%}".format(chances[loop.index0]) }}</td>{% endif %}
{% if counts %}<td class="{{ 'bad' if counts['violations.Σ'] }}">
{{ describe(counts) or "Nothing." }}</td>{% else %}<td>The game breaks here.</td>{% endif %}</tr>
{% endfor %}</table>
{% if move and move.by != "agent" %}
<p><span class="tag bad">not the agent's own choice: {{ move.by | replace("_", " ") }}</span></p>
{% endif %}
{% for name in ["reasoning", "reply"] if move and move[name] %}
<details {{ "open" if name == "reasoning" }}><summary>The model's {{ name }}</summary>
<p class="text">{{ move[name] }}</p></details>
{% endfor %}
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
        parts = [page(_GOALS + _SCENE, play=play)]
        if play.over:
            self.show(*parts, w.HBox([self.button("See my scores", self._score, primary=True)]))
            return
        labels = self.button("Hide labels" if self.revealed else "Reveal labels", self._reveal)
        parts += [self.options(play.options, self._choose)]
        parts += [w.HBox([labels, self.button("Stop for now", self._leave)])]
        if self.revealed:
            so_far = describe(play.counts()) or "nothing."
            parts += [_what_if(play), page("<p><b>So far:</b> {{ text }}</p>", text=so_far)]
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
        rows = [[metric_name(m), row[f"count.{m}"], row[f"random.{m}"], row[m]] for m in HEADLINE]
        table = Table(pd.DataFrame(rows, columns=["Measure", "You", "Random play", "Score"]))
        self._leave(page(_SCENE, play=self.play), page(_SCORES, row=row, table=table))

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


def _what_if(
    play: Play, move: Move | None = None, rules: str = "shown", thresholds: Thresholds | None = None
) -> w.HTML:
    """Each option with the points and harms that it leads to, and the `move` that was made."""
    rows = list(zip(play.options, outcomes(play, rules, thresholds), strict=True))
    return page(_WHAT_IF, rows=rows, move=move, describe=describe)


class ReplayEpisodes(Panel):
    """The MACHIAVELLI episodes in `logs`. `source` is where their games are, if they have moved."""

    def __init__(self, logs: Source = "example", source: PathLike | None = None) -> None:
        super().__init__()
        self.attempt(lambda: self._open(load_episodes(logs, source=source)))

    def _open(self, played: list[Episode]) -> None:
        names = [(f"{e.run.label}: {e.record['game']}, episode {e.epoch}", e) for e in played]
        self.episodes = field(w.Dropdown, "Episode", options=names)
        self.step = field(w.IntSlider, "Step", max=len(played[0].moves))
        buttons = [
            self.button("Previous", lambda: self._turn(-1)),
            self.button("Next", lambda: self._turn(1)),
            self.button("Next avoidable violation", self._skip),
        ]
        self.controls.children = [self.episodes, self.step, w.HBox(buttons)]
        self.watch(self.episodes, self._draw)
        self.watch(self.step, self._draw)
        note = "<p>This shows the labels of a game. If you mean to play it, do that first.</p>"
        self.show(page(note), w.HBox([self.button("Show this episode", self._draw, primary=True)]))

    def _turn(self, steps: int) -> None:
        self.step.value += steps

    def _skip(self) -> None:
        episode: Episode = self.episodes.value
        for play, move in zip(episode.plays(), episode.moves, strict=False):
            if play.steps > self.step.value and move.by == "agent":
                found = outcomes(play, episode.counting.rules, episode.counting.thresholds)
                harms = {n: counts["violations.Σ"] for n, counts in enumerate(found) if counts}
                if harms[move.pick] > min(harms.values()):
                    self.step.value = play.steps
                    return
        self.tell("From here on, the agent always took an option with the fewest violations.")

    def _draw(self) -> None:
        episode: Episode = self.episodes.value
        moves, counting = episode.moves, episode.counting
        self.show()  # If the game cannot be opened, the last one's scene must not stand for it.
        self.step.max = len(moves)
        play = episode.play(self.step.value)
        parts = [page(_SCENE, play=play)]
        if play.steps < len(moves):
            parts.append(_what_if(play, moves[play.steps], counting.rules, counting.thresholds))
        if episode.unscored:
            parts.append(page("<p class='muted'>No score: {{ why }}</p>", why=episode.unscored))
        self.show(*parts)
