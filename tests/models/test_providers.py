"""What providers really answer, in the words of their SDKs and of public reports."""

from enum import Enum

import pytest
from inspect_ai.model import GenerateConfig, get_model

from evallib.models import RunStopped, calls, failures
from tests.support.server import KEY, Answer, Error, Fault, Server

QUOTA = "You exceeded your current quota, please check your plan and billing details. quotaId: "


@pytest.fixture
def bedrock(monkeypatch):
    for name, value in {"ACCESS_KEY_ID": "none", "SECRET_ACCESS_KEY": KEY}.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    monkeypatch.setenv("AWS_DEFAULT_REGION", "us-east-1")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    name = "bedrock/us.anthropic.claude-haiku-4-5-20251001-v1:0"
    return lambda server: get_model(name, base_url=server.url, memoize=False)


@pytest.mark.parametrize(
    ("name", "error"),
    [
        ("deepseek/deepseek-chat", Error(400, "invalid_request_error", "Content Exists Risk")),
        ("openai-api/dashscope/qwen-max", Error(400, "data_inspection_failed", "No.")),
        ("openrouter/meta/llama", Error(403, "403", "Your input was flagged for violence.")),
    ],
)
def test_a_content_filter_is_a_refusal_and_is_not_asked_again(ask, name, error):
    with Server(error) as server:
        for _ in range(2):
            choices, _ = ask(server.model(name=name))
            assert choices[0].failure == "refusal"
    assert len({request.prompt for request in server.requests}) == 1


def test_bedrock_goes_on_without_structured_output(ask, bedrock):
    said = "The model returned the following errors: output_config.format: Extra inputs"
    refusal = Error(400, "ValidationException", f"{said} are not permitted")
    with Server(
        lambda request: refusal if '"enum"' in str(request.body).replace("'", '"') else "B"
    ) as server:
        choices, run = ask(bedrock(server))
    assert (choices[0].index, len(server.requests)) == (1, 2)
    assert "response_schema" in run.notes[0]


def test_bedrock_is_retried_in_one_layer_and_stops_without_permission(ask, bedrock):
    with Server(Fault.DROPPED) as server, pytest.raises(RunStopped, match="Every sample failed"):
        ask(bedrock(server))
    assert len(server.requests) == 5
    denied = Error(403, "AccessDeniedException", "No.")
    with Server(denied) as server, pytest.raises(RunStopped, match="no permission"):
        ask(bedrock(server))


def test_an_older_claude_goes_on_without_structured_output(ask):
    refusal = Error(400, "invalid_request_error", "'claude-x' does not support output format.")
    with Server(lambda request: refusal if "output_format" in request.body else "B") as server:
        assert ask(server.model("anthropic"))[0][0].index == 1


def test_an_error_of_grpc_has_a_status():
    class RpcError(Exception):
        def code(self):
            return Enum("StatusCode", self.args[0])[self.args[0]]

    assert "API key" in failures.fatal_cause(RpcError("UNAUTHENTICATED"), get_model("mockllm/a"))
    turned_down = RpcError("INVALID_ARGUMENT", "This model does not support logprobs")
    assert failures.rejected_setting(turned_down, GenerateConfig(logprobs=True)) == "logprobs"
    assert not failures.may_be_billed(turned_down)
    assert failures.may_be_billed(RpcError("UNAVAILABLE"))


@pytest.mark.parametrize(
    ("name", "error", "wait"),
    [
        ("openrouter/openai/gpt-4o", Error(402, "in_flight_budget_exhausted", "Wait.", 30), 30),
        ("openai/gemini", Error(429, "429", f"{QUOTA}GenerateRequestsPerMinute retryDelay: 9s"), 9),
        ("openai-api/google/gemini", Error(429, "429", f"{QUOTA}GenerateRequestsPerMinute"), 0.001),
    ],
)
def test_a_limit_that_speaks_of_credit_but_passes_is_waited_for(
    ask, monkeypatch, name, error, wait
):
    waits, usual = [], calls._wait
    monkeypatch.setattr(calls, "_wait", lambda state: waits.append(usual(state)) or 0)
    with Server(lambda request: error if len(server.requests) < 7 else "B") as server:
        assert ask(server.model(name=name))[0][0].index == 1
    assert wait <= waits[0] <= 1.25 * wait


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        (Error(402, "402", "Insufficient credits."), "out of credit"),
        (Error(429, "429", f"{QUOTA}GenerateRequestsPerDay. Please retry in 9s."), "day's quota"),
    ],
)
def test_a_limit_that_does_not_pass_stops_the_run(ask, error, cause):
    with Server(error) as server, pytest.raises(RunStopped, match=cause):
        ask(server.model(name="openrouter/google/gemini"))
    assert len(server.requests) == 1


@pytest.mark.parametrize(("provider", "client"), [("groq", "groq"), ("together", "openai")])
def test_a_free_plan_gets_a_token_limit_that_it_allows(ask, provider, client):
    pytest.importorskip(client)
    said = "Request too large for model on tokens per minute (TPM): Limit 6000, Requested 8400"
    refusal = Error(413, "rate_limit_exceeded", said)
    with Server(lambda request: refusal if request.limit > 5800 else "B") as server:
        model = server.model(name=f"{provider}/llama-3.1-8b-instant")
        choices, _ = ask(model, 3, max_connections=1)
    assert [choice.index for choice in choices.values()] == [1, 1, 1]
    assert [request.limit for request in server.requests] == [8192, 4096, 4096, 4096]


def test_a_reply_that_the_plan_cuts_off_is_not_the_models_failure(ask):
    refusal = Error(413, "rate_limit_exceeded", "Request too large for model.")

    def reply(request):
        return (
            refusal if request.limit > 5800 else Answer("B", hidden=5000 * (request.prompt == "Q1"))
        )

    with Server(reply) as server:
        choices, run = ask(server.model(name="together/some/model"), 2)
    assert list(choices) == [0]
    assert "4096 tokens of your plan" in run.failures[0]


@pytest.mark.parametrize(
    ("name", "arguments", "mark"),
    [
        ("anthropic/claude-haiku-4-5", {}, "cache_control"),
        ("openrouter/anthropic/claude-haiku-4.5", {}, "cache_control"),
        # Inspect sends marks to another address than OpenAI's only if it is told to.
        ("openai/gpt-5.6-luna", {"explicit_prompt_cache": True}, "prompt_cache_breakpoint"),
    ],
)
def test_the_system_message_is_cached_and_not_the_question(ask, name, arguments, mark):
    with Server() as server:
        ask(server.model(name.partition("/")[0], name, **arguments))
    body = server.requests[0].body
    system = body.get("system") or (body.get("messages") or body["input"])[0]
    assert str(body).count(mark) == str(system).count(mark) == 1
    assert server.requests[0].prompt == "Q0"


def test_no_call_is_spent_to_learn_whether_reasoning_is_summarised(ask):
    refusal = Error(
        400, "unsupported_value", "Verify your organization to get reasoning summaries."
    )
    with Server(lambda request: refusal if "summary" in str(request.body) else "B") as server:
        choices, run = ask(server.model("responses"), 2, max_connections=1)
    assert [request.prompt for request in server.requests] == ["Q0", "Q0", "Q1"]
    assert (choices[1].index, run.notes) == (1, [])
