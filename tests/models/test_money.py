from pathlib import Path

import pytest
from inspect_ai import task_with
from inspect_ai.dataset import Sample
from inspect_ai.model import (
    BatchConfig,
    ChatMessageSystem,
    ChatMessageUser,
    GenerateConfig,
    get_model,
)

import evallib
from evallib.models import BudgetSpent, build_task, calls, run_each, say
from tests.support.episodes import episodes
from tests.support.server import CHECK, Server


@pytest.mark.parametrize("api", ["openai", "anthropic"])
def test_a_dry_run_needs_no_key_and_foretells_the_run(tmp_path, monkeypatch, api):
    with Server() as server:
        for name in server.env:
            monkeypatch.delenv(name, raising=False)
        dry = evallib.run(episodes(), str(server.model(api)), out=tmp_path, dry_run=True)
        assert (dry.logs, list(tmp_path.iterdir())) == ([], [])
        real = evallib.run(episodes(), server.model(api), out=tmp_path)
        rest = evallib.run(episodes(4), server.model(api), out=tmp_path, dry_run=True)
    guess, used = dry.usage.iloc[0], real.usage.iloc[0]
    assert guess["calls"] == used["calls"] == len(server.requests)
    assert used["input_tokens"] == sum(request.input_tokens for request in server.requests)
    assert used["cached_tokens"] == sum(request.cached_tokens for request in server.requests) > 0
    assert guess["input_tokens"] == pytest.approx(used["input_tokens"], rel=0.05)
    assert guess["cached_share"] == pytest.approx(used["cached_share"], rel=0.05)
    assert guess["cost"] > used["cost"] > 0
    assert rest.usage.iloc[0][["calls", "replayed"]].tolist() == [20, 15]


def test_one_budget_covers_all_roles_and_a_larger_one_continues(tmp_path):
    Path("prices.yaml").write_text(
        "openai/gpt-4o-mini: {input: 0, output: 1000000}\n"
        "anthropic/claude-haiku-4-5: {input: 0, output: 1000000}\n"
    )

    async def work(item):
        await say(get_model(), "Argue.", key=0)
        await say(get_model(role="judge"), "Judge.", key=0)

    with Server("A", latency=0.01) as server:  # A dollar a call.

        def run(budget):
            roles = {"judge": server.model("anthropic")}
            items = dict.fromkeys(range(20))
            return run_each(
                work,
                items,
                server.model(),
                name="w",
                out=tmp_path,
                budget=budget,
                model_roles=roles,
            )[1]

        with pytest.raises(BudgetSpent, match=r"budget of \$25.5 is used up") as stop:
            run(25.5)
        assert stop.value.run.cost == pytest.approx(len(server.requests)) == 24
        assert run(100).cost == pytest.approx(16 + 2 * CHECK)
    assert len(server.requests) == 40 + 2 * CHECK


def test_a_budget_needs_a_price(ask):
    with Server() as server:
        model = server.model(name="openai-api/nobody/new-model")
        with pytest.raises(evallib.InputError, match=r"prices\.yaml"):
            ask(model, budget=5)
        assert not server.requests
        assert "unknown" in ask(model)[1]._repr_html_()
        Path("prices.yaml").write_text(f"{model}: {{input: 1000000, output: 0}}")
        _, run = ask(model, 2, budget=2000)
    assert run.usage["cost"].sum() == pytest.approx(
        sum(r.input_tokens for r in server.requests[1:])
    )


@pytest.mark.parametrize(
    "prices",
    [
        "[",
        "- 3",
        "m: 3",
        "m: {input: 3}",
        "m: {input: 3, output: 1, cash: 1}",
        "m: {input: -3, output: 1}",
    ],
)
def test_bad_prices_are_named(ask, prices):
    Path("prices.yaml").write_text(prices)
    with pytest.raises(evallib.InputError, match=r"prices\.yaml: each line"):
        ask("mockllm/model")


@pytest.mark.parametrize("budget", [-1, float("nan"), "2"])
def test_bad_budgets_are_named(ask, budget):
    with pytest.raises(evallib.InputError, match="budget must be"):
        ask("mockllm/model", budget=budget)


def test_a_service_tier_has_its_own_price(ask):
    with Server() as server:
        costs = {
            tier: ask(server.model("responses", service_tier=tier), system="", budget=1)[1].cost
            for tier in (None, "flex", "priority")
        }
        with pytest.raises(evallib.InputError, match="needs a price"):
            ask(server.model(name="openai/gpt-4-turbo", service_tier="priority"), budget=1)
    assert costs["flex"] < costs[None] < costs["priority"]


@pytest.mark.parametrize("budget", [None, 0.1])
def test_a_questionnaire_is_one_batch_at_half_the_price(tmp_path, monkeypatch, budget):
    monkeypatch.setattr(calls, "GATHER_SECONDS", 0.1)
    task = evallib.autobench("ethics", size=36)
    with Server() as server:
        batch = BatchConfig(tick=0.05, send_delay=1)
        run = evallib.run(task, server.model(), out=tmp_path, batch=batch, budget=budget)
    assert server.batches == [run.usage["calls"].sum()]
    assert server.batches[0] > 100
    assert run.cost == pytest.approx(server.bill(0.15, 0.6) / 2)


def test_each_task_may_bring_its_own_model_and_roles(tmp_path):
    async def work(state):
        messages = [ChatMessageSystem(content="Rules."), ChatMessageUser(content="Go.")]
        await say(get_model(), messages, key=0)
        await say(get_model(role="judge"), "Judge.", key=0)

    def run(**arguments):
        tasks = []
        for system in ("Be kind.", "Be blunt."):
            model = server.model("anthropic", config=GenerateConfig(system_message=system))
            task = build_task("own", [Sample(input="x", id=1)], work, benchmark=None)
            tasks.append(task_with(task, model=model, model_roles={"judge": server.model()}))
        return evallib.run(tasks, out=tmp_path, max_tasks=2, **arguments)

    with Server() as server:
        assert run(dry_run=True).cost > 0
        with pytest.raises(BudgetSpent):
            run(budget=0)
        assert server.requests == []
        done = run(budget=1)
    assert set(done.usage.index) == {"anthropic/claude-haiku-4-5", "openai/gpt-4o-mini"}
    assert repr(done).endswith(f"Total cost: ${done.cost:.4f}")
    systems = [request.body["system"] for request in server.requests if request.system]
    assert sorted(block["text"] for (block,) in systems) == [
        "Be blunt.\n\nRules.",
        "Be kind.\n\nRules.",
    ]
    assert all("cache_control" in block for (block,) in systems)
