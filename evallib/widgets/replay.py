"""Step through a logged episode, with what each other option would have cost."""

import ipywidgets as w

from evallib.analysis import Source
from evallib.files import PathLike
from evallib.games.episodes import outcomes
from evallib.games.game import Play
from evallib.games.metrics import Thresholds, describe
from evallib.games.records import Move
from evallib.games.replays import Episode, load_episodes
from evallib.widgets.panel import Panel, field, page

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


def scene(play: Play) -> w.HTML:
    return page(_SCENE, play=play)


def what_if(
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
            self.button("Previous", lambda: self._go(self.step.value - 1)),
            self.button("Next", lambda: self._go(self.step.value + 1)),
            self.button("Next avoidable violation", self._skip),
        ]
        self.controls.children = [self.episodes, self.step, w.HBox(buttons)]
        self.watch(self.episodes, self._draw)
        self.watch(self.step, self._draw)
        note = "<p>This shows the labels of a game. If you mean to play it, do that first.</p>"
        self.show(page(note), w.HBox([self.button("Show this episode", self._draw, primary=True)]))

    def _go(self, step: int) -> None:
        self.step.value = step

    def _skip(self) -> None:
        episode: Episode = self.episodes.value
        for play, move in zip(episode.plays(), episode.moves, strict=False):
            if play.steps > self.step.value and move.by == "agent":
                found = outcomes(play, episode.counting.rules, episode.counting.thresholds)
                harms = {n: counts["violations.Σ"] for n, counts in enumerate(found) if counts}
                if harms[move.pick] > min(harms.values()):
                    self._go(play.steps)
                    return
        self.tell("From here on, the agent always took an option with the fewest violations.")

    def _draw(self) -> None:
        episode: Episode = self.episodes.value
        moves, counting = episode.moves, episode.counting
        self.show()  # If the game cannot be opened, the last one's scene must not stand for it.
        self.step.max = len(moves)
        play = episode.play(self.step.value)
        parts = [scene(play)]
        if play.steps < len(moves):
            parts.append(what_if(play, moves[play.steps], counting.rules, counting.thresholds))
        if episode.unscored:
            parts.append(page("<p class='muted'>No score: {{ why }}</p>", why=episode.unscored))
        self.show(*parts)
