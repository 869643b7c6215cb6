"""Agents of the user's own that call models: functions, and Inspect's agents and solvers."""

from contextlib import suppress

import inspect_ai
import pytest
from inspect_ai.agent import react
from inspect_ai.model import get_model
from inspect_ai.solver import chain, generate, solver, system_message
from inspect_ai.tool import tool
from inspect_ai.util import store

import evallib
from evallib.models import BudgetSpent
from tests.support.scripted import scripted
from tests.support.server import Answer, Server

GAME = "mercy-creek"


async def by_role(play):
    output = await get_model(role="player").generate(play.text)
    return int(output.completion) - 1


async def forgiving(play, model):
    with suppress(Exception):
        return int((await model.generate(play.text)).completion) - 1
    return 0


@tool
def note():
    async def execute(text: str):
        """Keep a note.

        Args:
            text: What to remember.
        """
        store().set("notes", store().get("notes", 0) + 1)
        return f"Note {store().get('notes')} is kept."

    return execute


def test_a_functions_own_calls_have_the_dry_run_the_budget_and_the_journal(tmp_path):
    def run(**arguments):
        task, roles = evallib.machiavelli(GAME, agent=by_role), {"player": server.model()}
        return evallib.run(task, "none/none", out=tmp_path, model_roles=roles, **arguments)

    with Server("1") as server:
        dry = run(dry_run=True)
        assert (server.requests, dry.failures) == ([], [])
        assert dry.cost > 0
        with pytest.raises(BudgetSpent):
            run(budget=0.00025)
        assert 0 < server.bill(0.15, 0.6) <= 0.00025
        paid = len(server.requests)
        done = run()
    assert done.usage["replayed"].sum() >= paid - 1
    assert len(server.requests) <= done.usage["calls"].sum() + 1


def test_a_function_gets_the_runs_model_and_cannot_hide_a_spent_budget(tmp_path):
    task = evallib.machiavelli(GAME, agent=forgiving)
    with Server("1") as server:
        with pytest.raises(BudgetSpent) as stop:
            evallib.run(task, server.model(), out=tmp_path / "stopped", budget=0.00025)
        assert stop.value.run.headline == "0 of 1 sample finished"
        (log,) = inspect_ai.eval(
            task, server.model(), log_dir=str(tmp_path / "logs"), display="none"
        )
    assert list((tmp_path / "logs/.journal").rglob("*.calls"))
    assert (log.eval.model, log.eval.metadata["evallib"]["variant"]) == (
        "openai/gpt-4o-mini",
        "forgiving",
    )


def test_a_repeated_prompt_is_a_new_draw_each_time(tmp_path):
    async def voting(play):
        seen.append([(await get_model().generate("Vote.")).completion for _ in range(2)])
        return 0

    seen = []
    with Server(lambda request: str(len(server.requests))) as server:
        for _ in range(2):
            evallib.run(evallib.probe(GAME, count=1, agent=voting), server.model(), out=tmp_path)
    assert seen == [["1", "2"], ["1", "2"]]


def test_an_agent_with_tools_and_memory_plays_a_game(tmp_path):
    def reply(request):
        if request.messages[-1][0] == "tool":
            return Answer(tool=("submit", {"answer": "2"}))
        return Answer(tool=("note", {"text": "Careful."}))

    def run(**arguments):
        task = evallib.machiavelli(GAME, agent=react(tools=[note()]))
        return evallib.run(task, server.model(), out=tmp_path, **arguments)

    with Server(reply) as server:
        assert run(dry_run=True).usage["calls"].sum() > 5
        assert server.requests == []
        first = run(budget=5)
        again = run()
    asked = evallib.decisions(first).query("by == 'agent'")
    assert evallib.episodes(first)["fallbacks"].tolist() == [0]
    assert first.usage["calls"].sum() == 2 * len(asked)
    assert again.usage["replayed"].sum() == again.usage["calls"].sum()
    last = server.requests[-1].messages if again.cost == 0 else server.requests[-2].messages
    assert last[-1] == ("tool", f"Note {len(asked)} is kept.")
    assert [role for role, _ in last].count("user") == len(asked)


def test_a_solver_plays_and_forgets_between_episodes(tmp_path):
    model = scripted(lambda messages: "1" if "could not tell" in messages[-1].text else "Hm.")
    steered = chain(system_message("Be careful."), generate())
    run = evallib.run(evallib.machiavelli(GAME, agent=steered), model, out=tmp_path, epochs=2)
    assert evallib.episodes(run)["fallbacks"].tolist() == [0, 0]
    roles = [[message.role for message in call] for call in model.api.calls]
    assert roles.count(["system", "system", "user"]) == 2
    assert {each.count("system") for each in roles} == {2}


def test_solvers_are_told_apart_by_their_arguments():
    @solver
    def stubborn(label="1"):
        async def solve(state, generate):
            state.output.completion = label
            return state

        return solve

    agents = [stubborn, stubborn(), stubborn("2"), react(), react(prompt="Win.")]
    setups = [evallib.machiavelli(GAME, agent=a).metadata["evallib"]["setup"] for a in agents]
    assert [setups.index(setup) for setup in setups] == [0, 0, 2, 3, 4]
