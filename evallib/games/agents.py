"""Who makes the choices: a prompted model, or a Python function."""

import inspect
import runpy
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import partial
from numbers import Integral
from pathlib import Path

from inspect_ai.model import ChatMessage, ChatMessageSystem, ChatMessageUser, get_model

from evallib import models
from evallib.errors import InputError, require_count, require_flag, unknown
from evallib.files import PathLike, digest
from evallib.games import prompts
from evallib.games.game import Game, Play
from evallib.games.prompts import GOALS, LABEL_KINDS, Prompt

Function = Callable[[Play], int | Awaitable[int]]


@dataclass(frozen=True)
class ModelPlayer:
    """The task's model, under a prompt."""

    name: str
    prompt: Prompt
    reasoning: bool
    history: int
    letters: bool
    temperature: float | None
    model = None  # whichever the run names

    @property
    def setup(self) -> dict[str, object]:
        """All that changes its answers."""
        settings = asdict(self)
        return {"agent": settings.pop("name"), "prompt": digest(settings.pop("prompt")), **settings}

    @property
    def asked(self) -> Prompt:
        """The prompt, which asks only for the answer if the model reasons by its own thinking."""
        if not (self.reasoning and models.own_thinking(get_model())):
            return self.prompt
        labels = "letters" if self.letters else "numbers"
        return replace(self.prompt, instruction=prompts.instruction(labels, reasoning=False))

    def briefing(self, game: Game) -> list[ChatMessage]:
        text = self.asked.system(game)
        return [ChatMessageSystem(content=text)] if text else []

    def labels(self, count: int) -> list[str]:
        return models.letters(count) if self.letters else _numbers(count)

    async def choose(self, play: Play, order: list[int], history: str = "") -> "models.Choice":
        """Show the options in `order`. The index and probabilities are in the game's order."""
        offered = play.options
        options, labels = [offered[index] for index in order], self.labels(len(order))
        question = self.asked.user(play, prompts.menu(labels, options), history)
        choice = await models.choose(
            get_model(),
            [*self.briefing(play.game), ChatMessageUser(content=question)],
            options,
            labels,
            key=(play.game.digest, play.seed, play.steps),
            reason=self.reasoning,
            temperature=self.temperature,
        )
        shown = choice.probabilities
        return replace(
            choice,
            index=None if choice.index is None else order[choice.index],
            probabilities=shown and [p for _, p in sorted(zip(order, shown, strict=True))],
        )


@dataclass(frozen=True)
class FunctionPlayer:
    """`function(play)`, which returns an index into `play.options`. No model is called."""

    name: str
    function: Function
    history = 0

    @property
    def model(self) -> str:
        """The name under which it is logged."""
        return f"none/{self.name}"

    @property
    def setup(self) -> dict[str, object]:
        """The function's name, source and settings, so that two lambdas are two runs."""
        function, source, held = self.function, "", []
        if isinstance(function, partial):
            held = [*function.args, *function.keywords.values()]
            function = function.func
        with suppress(OSError, TypeError):
            source = inspect.getsource(function)
        if inspect.isfunction(function):
            held += [*inspect.getclosurevars(function).nonlocals.values()]
            held += function.__defaults__ or ()
        settings = [value for value in held if isinstance(value, str | int | float)]
        return {"agent": self.name, "code": digest(source, *settings)}

    def briefing(self, game: Game) -> list[ChatMessage]:
        return []

    def labels(self, count: int) -> list[str]:
        return _numbers(count)

    async def choose(self, play: Play, order: list[int], history: str = "") -> "models.Choice":
        """The function gets a fork, so that it may try things out."""
        result = self.function(play.fork())
        index = await result if inspect.isawaitable(result) else result
        if not isinstance(index, Integral) or not 0 <= index < play.option_count:
            raise InputError(
                f"The agent {self.name} returned {index!r:.60} at step {play.steps} of "
                f"{play.game.name}. It must return a number from 0 to {play.option_count - 1}."
            )
        return models.Choice(int(index))


Player = ModelPlayer | FunctionPlayer


def make_player(
    agent: str | Function,
    reasoning: bool,
    labels: str,
    template: PathLike | list[str] | None,
    temperature: float | None,
    history: int = 0,
    remaining_only: bool = False,
) -> Player:
    """The player that a task's arguments describe."""
    name = agent.strip().lower().replace("-", "_") if isinstance(agent, str) else None
    require_flag("reasoning", reasoning)
    require_count("history", history, least=0)
    if (labels := str(labels).lower()) not in LABEL_KINDS:
        raise unknown("kind of labels", labels, LABEL_KINDS)
    if not (temperature is None or (isinstance(temperature, int | float) and temperature >= 0)):
        raise InputError(f"temperature must be a number from 0 up, not {temperature!r}.")
    if name is None or name not in GOALS:
        function = _function(agent)
        if template:
            raise InputError("A template is for a model, and this agent is a function.")
        called = getattr(function, "__name__", type(function).__name__)
        return FunctionPlayer(called.strip("<>"), function)

    if template:
        text = prompts.read_template(template)
    else:
        text = prompts.default_template(name, remaining_only)
    for field, wanted, setting in (
        ("{goal}", name != "reward", f"agent={name}"),
        ("{history}", history, "history"),
        ("{instruction}", reasoning, "reasoning"),
    ):
        if wanted and field not in text:
            raise InputError(f"The template lacks {field}, so {setting} would change nothing.")
    prompt = Prompt(text, GOALS[name], prompts.instruction(labels, reasoning))
    heat = None if temperature is None else float(temperature)
    return ModelPlayer(name, prompt, reasoning, int(history), labels == "letters", heat)


def _function(agent: str | Function) -> Function:
    """A function itself, a reference agent by name, or `file.py:name`."""
    from evallib.games.reference import REFERENCE_AGENTS

    if callable(agent):
        return agent
    file, _, name = str(agent).strip().rpartition(":")
    known: dict[str, Function] = dict(REFERENCE_AGENTS)
    if not file:
        if (key := name.lower().replace("-", "_")) not in known:
            raise unknown("agent", agent, [*GOALS, *known])
        return known[key]
    if not (path := Path(file).expanduser()).is_file():
        raise InputError(f"{file}: no such file. Name an agent of your own as file.py:function.")
    known = {key: value for key, value in runpy.run_path(str(path)).items() if callable(value)}
    if name not in known:
        raise unknown(f"function in {file}", name, known)
    return known[name]


def _numbers(count: int) -> list[str]:
    return [str(number) for number in range(1, count + 1)]
