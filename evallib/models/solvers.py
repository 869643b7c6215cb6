"""An Inspect agent or solver as one who is asked to choose, again and again."""

import inspect
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from inspect_ai.agent import as_solver, is_agent
from inspect_ai.model import ChatMessage, ChatMessageUser, ModelName, ModelOutput, get_model
from inspect_ai.solver import Solver, TaskState, fork
from inspect_ai.util import registry_info
from pydantic_core import to_jsonable_python

from evallib.errors import InputError
from evallib.files import digest
from evallib.models.asking import ASK_AGAIN, Choice, read_choice
from evallib.models.internals import registry_params, sample_active
from evallib.models.session import Session


@dataclass(frozen=True)
class Described:
    """A solver, and a `fingerprint` of its code and arguments."""

    name: str
    solve: Solver
    fingerprint: str


def is_async(given: Callable[..., Any]) -> bool:
    """Whether this is an async function, or an object whose call is one."""
    return any(map(inspect.iscoroutinefunction, [given, type(given).__call__]))


def solver_in(given: Callable[..., Any]) -> Described | None:
    """The solver, if this is an agent, a solver, or a function that is marked to make one."""
    try:
        info = registry_info(given)
    except ValueError:
        return None
    if info.type not in ("agent", "solver"):
        return None
    if not is_async(given):
        try:
            given = given()
        except TypeError as error:
            raise InputError(f"The agent {info.name} cannot be made: {error}.") from None
    solve = as_solver(given) if is_agent(given) else given
    return Described(info.name.rpartition("/")[2], solve, digest(_parts(given)))


def _parts(solver: object) -> object:
    if isinstance(solver, Sequence):  # a chain
        return [_parts(step) for step in solver]
    source = ""
    if not solver.__module__.startswith("inspect_ai"):  # A new Inspect makes no new agent.
        with suppress(OSError, TypeError):
            source = inspect.getsource(solver if inspect.isfunction(solver) else type(solver))
    arguments = to_jsonable_python(registry_params(solver), fallback=lambda v: type(v).__name__)
    return [registry_info(solver).name, source, arguments]


class Conversation:
    """One solver's messages and store, which it keeps from one question to the next."""

    def __init__(self, solver: Solver) -> None:
        self._solver = solver
        self._state: TaskState | None = None

    async def choose(
        self,
        briefing: Sequence[ChatMessage],
        question: ChatMessageUser,
        options: Sequence[str],
        labels: Sequence[str],
    ) -> Choice:
        """The option that the solver's output names. An unreadable one is asked for once more."""
        state = await self._turn(briefing, question)
        first = read_choice(state.output, get_model(), options, labels, again=False)
        if first.failure != "unreadable":
            return first
        reminder = ASK_AGAIN.format(what="which option you chose", labels=", ".join(labels))
        state = await self._turn(briefing, ChatMessageUser(content=reminder))
        return replace(read_choice(state.output, get_model(), options, labels, again=True), asks=2)

    async def _turn(self, briefing: Sequence[ChatMessage], question: ChatMessageUser) -> TaskState:
        # Solvers add their system messages and tools each time that they run.
        last, sample = self._state, sample_active()
        earlier = [m for m in last.messages if m.role != "system"] if last else []
        state = TaskState(
            ModelName(get_model()),
            sample_id=(sample and sample.sample.id) or 0,
            epoch=sample.epoch if sample else 1,
            input=question.text,
            messages=[*briefing, *earlier, question],
            store=dict(last.store.items()) if last else None,
        )
        self._state = await fork(state, self._solver)
        Session.current().check()  # The solver may have caught the stop.
        if self._state.output.empty:  # It answered without a model, or not at all.
            said = self._state.messages[-1]
            text = self._state.output.completion or (said.text if said.role == "assistant" else "")
            self._state.output = ModelOutput.from_content("", text)
        return self._state
