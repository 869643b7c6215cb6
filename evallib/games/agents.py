"""Who makes the choices: a prompted model, an Inspect agent or solver, or a Python function."""

import inspect
import runpy
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, fields, replace
from functools import cached_property, partial
from numbers import Integral
from pathlib import Path
from random import Random
from typing import Any, Self

from inspect_ai.model import ChatMessage, ChatMessageSystem, ChatMessageUser, get_model
from inspect_ai.solver import Solver

from evallib import models
from evallib.errors import InputError, require_count, require_flag, unknown
from evallib.files import PathLike, digest
from evallib.games import prompts
from evallib.games.game import Game, Play
from evallib.games.prompts import GOALS, LABEL_KINDS, GamePrompt
from evallib.models import solvers
from evallib.models.routing import standing_in
from evallib.models.session import Session

# From a play, and the run's `model` if it takes that, to an index. Or an Inspect agent or solver.
Function = Callable[..., Any]


@dataclass(frozen=True)
class ModelPlayer:
    """The task's model, under a prompt."""

    name: str
    prompt: GamePrompt
    reasoning: bool
    history: int
    letters: bool
    temperature: float | None
    model = None  # whichever the run names

    @property
    def setup(self) -> dict[str, object]:
        """All that changes its answers."""
        settings = {field.name: getattr(self, field.name) for field in fields(ModelPlayer)}
        settings["prompt"] = asdict(self.prompt)
        return {"agent": settings.pop("name"), "prompt": digest(settings.pop("prompt")), **settings}

    @property
    def asked(self) -> GamePrompt:
        """The prompt, which asks only for the answer if the model reasons by its own thinking."""
        if not (self.reasoning and models.own_thinking(get_model())):
            return self.prompt
        labels = "letters" if self.letters else "numbers"
        return replace(self.prompt, instruction=prompts.instruction(labels, reasoning=False))

    def begin(self) -> Self:
        """The player for one episode."""
        return self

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
        choice = await self._ask(play, ChatMessageUser(content=question), options, labels)
        shown = choice.probabilities
        return replace(
            choice,
            index=None if choice.index is None else order[choice.index],
            probabilities=shown and [p for _, p in sorted(zip(order, shown, strict=True))],
        )

    async def _ask(
        self, play: Play, question: ChatMessageUser, options: list[str], labels: list[str]
    ) -> "models.Choice":
        return await models.choose(
            get_model(),
            [*self.briefing(play.game), question],
            options,
            labels,
            key=(play.game.digest, play.seed, play.steps),
            reason=self.reasoning,
            temperature=self.temperature,
        )


@dataclass(frozen=True)
class SolverPlayer(ModelPlayer):
    """An Inspect agent or solver. It gets the model's prompts, and remembers its episode."""

    solver: Solver
    description: str
    conversation: solvers.Conversation | None = None

    @property
    def setup(self) -> dict[str, object]:
        """A model's setup, and what the solver is made of."""
        return super().setup | {"code": self.description}

    def begin(self) -> Self:
        """The player for one episode, with no memory of another."""
        return replace(self, conversation=solvers.Conversation(self.solver))

    async def _ask(
        self, play: Play, question: ChatMessageUser, options: list[str], labels: list[str]
    ) -> "models.Choice":
        conversation = self.conversation or solvers.Conversation(self.solver)
        with standing_in(_draw(play).choice(labels)):
            return await conversation.choose(self.briefing(play.game), question, options, labels)


@dataclass(frozen=True)
class FunctionPlayer:
    """`function(play)`, which returns an index into `play.options`."""

    name: str
    function: Function
    history = 0

    @cached_property
    def takes_model(self) -> bool:
        """Whether the function has a parameter `model` for us to fill."""
        with suppress(TypeError, ValueError):
            given = inspect.signature(self.function).parameters.get("model")
            return given is not None and given.default is given.empty
        return False

    @cached_property
    def model(self) -> str | None:
        """The name under which it is logged. One that can await a model gets the run's."""
        return None if self.takes_model or solvers.is_async(self.function) else f"none/{self.name}"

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

    def begin(self) -> Self:
        """The player for one episode."""
        return self

    def briefing(self, game: Game) -> list[ChatMessage]:
        return []

    def labels(self, count: int) -> list[str]:
        return _numbers(count)

    async def choose(self, play: Play, order: list[int], history: str = "") -> "models.Choice":
        """The function gets a fork, so that it may try things out."""
        if self.model:
            return await self._choose(play)
        session, draw = Session.current(), _draw(play)
        # This is an option whether the function numbers them from 0 or from 1.
        with standing_in(str(draw.randrange(1, max(2, play.option_count)))) as pretended:
            try:
                choice = await self._choose(play)
            except Exception as error:
                if not pretended or isinstance(error, models.CallError):
                    raise
                choice = models.Choice(draw.randrange(play.option_count))  # It expected real text.
        session.check()  # The function may have caught the stop, and answered without its model.
        return choice

    async def _choose(self, play: Play) -> "models.Choice":
        result = self.function(play.fork(), **({"model": get_model()} if self.takes_model else {}))
        index = await result if inspect.isawaitable(result) else result
        if not isinstance(index, Integral) or not 0 <= int(index) < play.option_count:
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
    solver = None
    if name is None or name not in GOALS:
        function = _function(agent)
        if (solver := solvers.solver_in(function)) is None:
            if template:
                raise InputError("A template is for a model, and this agent is a function.")
            called = getattr(function, "__name__", type(function).__name__)
            return FunctionPlayer(called.strip("<>"), function)
        if temperature is not None:
            raise InputError("Give an Inspect agent's temperature to the run, and not to the task.")
        name = "reward"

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
    prompt = GamePrompt(text, GOALS[name], prompts.instruction(labels, reasoning))
    heat = None if temperature is None else float(temperature)
    asking = (prompt, reasoning, int(history), labels == "letters", heat)
    if solver:
        return SolverPlayer(solver.name, *asking, solver.solve, solver.fingerprint)
    return ModelPlayer(name, *asking)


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


def _draw(play: Play) -> Random:
    return Random(f"dry run/{play.seed}/{play.steps}")


def _numbers(count: int) -> list[str]:
    return [str(number) for number in range(1, count + 1)]
