"""Nothing is billed past a budget, and a budget changes no result."""

import multiprocessing
import os
import random
from contextlib import suppress
from pathlib import Path

import inspect_ai
import pytest
from inspect_ai.log import read_eval_log
from inspect_ai.model import GenerateConfig

import evallib
from evallib.models import BudgetSpent, ledger
from tests.support.episodes import episodes, picks
from tests.support.server import Answer, Error, Fault, Server

RATES = (1, 10)  # dollars per million tokens, in and out


def price(model):
    Path("prices.yaml").write_text(f"{model}: {{input: {RATES[0]}, output: {RATES[1]}}}")
    return model


def test_replies_that_grow_stay_within_the_budget(ask):
    def reply(request):
        return Answer("A", hidden=30_000 if server.requests[1:] else 100)

    with Server(reply) as server, pytest.raises(BudgetSpent, match="Total cost") as stop:
        ask(server.model(name="openai/gpt-5-pro"), 40, budget=50)
    run = stop.value.run
    assert 40 < server.bill(15, 120) <= run.cost + 1e-9 <= 50
    finished = [sample for sample in run.logs[0].samples if not sample.error]
    assert len(finished) >= 8
    assert (run.headline, run.failures) == (f"{len(finished)} of 40 samples finished", [])


@pytest.mark.parametrize("api", ["openai", "responses", "anthropic"])
def test_a_lost_reply_counts_as_billed_and_is_retried_in_one_layer(ask, api):
    with Server(lambda r: Answer("A", hidden=900, lost=r.prompt == "Q3")) as server:
        choices, run = ask(price(server.model(api)), 5, budget=2)
    assert list(choices) == [0, 1, 2, 4]
    assert len(server.requests) == 4 + 5
    assert server.bill(*RATES) <= run.cost <= 2
    assert "No usage came back for 5" in repr(run)


def test_a_request_that_was_turned_away_or_never_left_is_free(ask):
    script = iter([Fault.RATE_LIMIT, Fault.SERVER_ERROR, "A"])
    with Server(lambda request: next(script)) as server:
        model = price(server.model())
        assert ask(model, budget=1)[1].cost == pytest.approx(server.bill(*RATES))
    with pytest.raises(evallib.RunStopped, match="Connection error") as stop:
        ask(model, system="The server has closed.", budget=1)
    assert stop.value.run.cost == 0


def test_a_call_that_times_out_counts_as_billed(ask):
    with (
        Server(Answer("A", hidden=900), latency=5) as server,
        pytest.raises(evallib.RunStopped) as stop,
    ):
        ask(price(server.model()), budget=1, attempt_timeout=1, max_retries=0)
    assert 0 < server.bill(*RATES) <= stop.value.run.cost


@pytest.mark.parametrize("api", ["openai", "responses", "anthropic"])
def test_a_reply_that_runs_into_the_budgets_limit_is_asked_for_again(ask, api):
    with Server(lambda r: Answer("B", hidden=6000 if r.prompt == "Q5" else 9)) as server:
        choices, run = ask(price(server.model(api)), 6, budget=0.2, max_connections=1)
    assert {(choice.index, choice.asks) for choice in choices.values()} == {(1, 1)}
    assert len(server.requests) > len(choices) == 6
    assert run.cost == pytest.approx(server.bill(*RATES))


def test_the_users_own_limit_still_cuts_a_reply_off(ask):
    with Server(Answer("B", hidden=100)) as server:
        choices, _ = ask(server.model(), budget=1, max_tokens=50)
    assert choices[0].failure == "cut_off"
    assert [request.limit for request in server.requests] == [50, 50]


@pytest.mark.parametrize(
    "refusal",
    [
        Error(400, "invalid_value", "max_tokens is too large. This model supports at most 4096."),
        Error(400, "context_length_exceeded", "This model's maximum context length is 4096."),
        Error(400, "bad_request", "This model's maximum context length is 4096 tokens."),
    ],
)
def test_a_limit_that_the_model_cannot_take_is_not_its_failure(ask, refusal):
    with Server(lambda request: refusal if (request.limit or 0) > 4096 else "B") as server:
        choices, _ = ask(price(server.model(name="openai-api/nobody/small")), 3, budget=5)
    assert [(choice.index, choice.asks) for choice in choices.values()] == [(1, 1)] * 3


def test_claude_thinks_as_long_under_a_budget(ask):
    with Server() as server:
        model = server.model("anthropic", config=GenerateConfig(reasoning_effort="high"))
        ask(price(model), budget=0.25)
    (request,) = server.requests
    assert 16_000 == request.body["thinking"]["budget_tokens"] < request.limit < 25_000


def test_what_has_no_worst_case_is_refused(ask):
    with Server() as server, pytest.raises(evallib.RunStopped, match="fallback models"):
        ask(server.model("anthropic"), budget=5, fallback_models=["claude-opus-4-5"])
    assert server.requests == []


def test_one_variable_holds_every_run_of_a_process_and_a_plain_eval(ask, tmp_path, monkeypatch):
    monkeypatch.setenv(ledger.LIMIT, "0.0501")
    with Server(Answer("A", hidden=500)) as server:
        model = price(server.model())
        ask(model, 4, budget=1)
        (log,) = inspect_ai.eval(episodes(), model, log_dir=str(tmp_path), display="none")
    assert "is used up" in log.error.message
    assert 0.04 < server.bill(*RATES) <= 0.0501
    monkeypatch.setenv(ledger.LIMIT, "")
    with pytest.raises(evallib.InputError, match="EVALLIB_BUDGET must be a number"):
        ask(model)


@pytest.mark.parametrize("seed", range(int(os.environ.get("BUDGET_SEEDS", 2))))
def test_no_faults_bill_past_the_budget_or_change_the_results(tmp_path, seed):
    """One command after another meets a kill or the end of its budget, until one finishes."""
    chance, api = random.Random(seed), ["openai", "responses", "anthropic"][seed % 3]
    command, kill_at = None, None

    def reply(request):
        own = random.Random(f"{seed} {request.prompt}")
        length = min(int(own.lognormvariate(5, 1.5)), 15_000)
        if len(server.requests) == kill_at:
            command.kill()
        if command and chance.random() < 0.15:
            return Error(429, "rate_limit_exceeded", "Slow down.")
        return Answer(own.choice("ABC"), hidden=length, lost=command and chance.random() < 0.1)

    def run(out, budget=None):
        return evallib.run(episodes(4, 5), price(server.model(api)), out=out, budget=budget)

    def run_apart(budget, file):
        os.environ[ledger.FILE] = str(file)
        with suppress(BudgetSpent):
            run("faulty", budget).raise_for_failed_calls()

    with Server(reply) as server:
        plain = run("plain")
        for number in range(20):
            since, file = len(server.requests), tmp_path / f"{number}.ledger"
            budget = plain.cost * chance.uniform(0.2, 0.8) * 2**number
            kill_at = since + chance.randint(2, 8) if number == 1 else None
            command = multiprocessing.get_context("fork").Process(
                target=run_apart, args=(budget, file)
            )
            command.start()
            command.join()
            spending = ledger.Spending.read(file)
            assert server.bill(*RATES, since) - 1e-9 <= spending.billed <= budget + 1e-9
            if command.exitcode == 0 and not spending.short:
                break
    last = read_eval_log(max(Path("faulty/logs").glob("*.eval"), key=os.path.getmtime))
    assert number > 0
    assert picks(last) == picks(plain.logs[0])
