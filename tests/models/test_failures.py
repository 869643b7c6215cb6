import inspect_ai
import pytest
from inspect_ai.dataset import Sample
from inspect_ai.log import list_eval_logs, read_eval_log
from inspect_ai.model import GenerateConfig, ModelOutput, get_model

import evallib
from evallib.models import RunStopped, build_task, calls, say
from evallib.models.session import Session
from tests.support.episodes import episodes
from tests.support.scripted import scripted
from tests.support.server import KEY, Error, Fault, Server

APIS = ["openai", "anthropic"]


def all_that_was_written(folder):
    logs = [read_eval_log(log, resolve_attachments=True) for log in list_eval_logs(str(folder))]
    assert logs
    journals = [file.read_text() for file in folder.rglob("*.calls")]
    return "".join([*(log.model_dump_json() for log in logs), *journals])


@pytest.mark.parametrize("api", APIS)
def test_passing_faults_are_retried(ask, api):
    script = iter([Fault.RATE_LIMIT, Fault.SERVER_ERROR, Fault.DROPPED, "B"])
    with Server(lambda request: next(script)) as server:
        choices, run = ask(server.model(api))
    assert (choices[0].index, run.usage["calls"].sum(), len(server.requests)) == (1, 1, 4)


def test_retry_after_sets_the_wait(ask, monkeypatch):
    waits = []
    wait = calls._wait
    monkeypatch.setattr(calls, "_wait", lambda state: waits.append(wait(state)) or 0)
    script = iter([Error(429, "rate_limit_exceeded", "Slow down.", retry_after=40), "B"])
    with Server(lambda request: next(script)) as server:
        ask(server.model(max_retries=0))
    assert 40 <= waits[0] <= 50


@pytest.mark.parametrize("api", APIS)
def test_retries_are_bounded_and_one_failure_loses_one_sample(ask, api):
    with Server(lambda request: Fault.SERVER_ERROR if request.prompt == "Q1" else "A") as server:
        choices, run = ask(server.model(api), 3)
    assert list(choices) == [0, 2]
    assert len(server.requests) == 2 + 5
    assert "2 of 3 samples finished, 1 failed" in repr(run)
    assert "The server had an error" in run._repr_html_()


def test_a_provider_that_fails_every_call_stops_the_run(ask):
    with Server(Fault.BAD_REQUEST) as server:
        with pytest.raises(RunStopped, match="calls in a row failed"):
            ask(server.model(), 100, max_connections=2)
        assert len(server.requests) < 30
        with pytest.raises(RunStopped, match=r"Every sample failed.*malformed"):
            ask(server.model(), 2)


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (Fault.BAD_KEY, "refused the API key"),
        (Fault.NO_CREDIT, "out of credit"),
        (Fault.NO_MODEL, "no such model"),
    ],
)
def test_a_fatal_error_stops_at_once(ask, tmp_path, monkeypatch, api, fault, cause):
    monkeypatch.setattr(calls, "HEAD_START_SECONDS", 600)
    with Server(fault) as server, pytest.raises(RunStopped, match=cause) as stop:
        ask(server.model(api), 4)
    assert len({request.prompt for request in server.requests}) == 1
    assert KEY not in str(stop.value) + all_that_was_written(tmp_path)


@pytest.mark.parametrize("code", ["credit_balance_exhausted", "enforced_spend_limit_reached"])
def test_a_spending_limit_is_no_rate_limit(ask, code):
    with Server(Error(429, code, "No.")) as server, pytest.raises(RunStopped, match="of credit"):
        ask(server.model(max_retries=0))
    assert len(server.requests) == 1


def test_a_fatal_error_fails_the_log_of_a_plain_eval(tmp_path):
    with Server(lambda request: Fault.NO_CREDIT if len(server.requests) > 4 else "A") as server:
        (log,) = inspect_ai.eval(episodes(), server.model(), log_dir=str(tmp_path), display="none")
    assert log.status == "error"
    assert "out of credit" in log.error.message


@pytest.mark.parametrize(
    ("api", "rejects"),
    [
        ("openai", ["logprobs", "temperature", "response_format"]),
        ("anthropic", ["output_format"]),
    ],
)
def test_a_run_goes_on_without_settings_that_are_turned_down(tmp_path, api, rejects):
    with Server(rejects=rejects) as server:
        for budget in (None, 0):
            model = server.model(api)
            run = evallib.run(
                episodes(games=1), model, out=tmp_path, temperature=0.5, budget=budget
            )
            assert len(server.requests) == 5 + len(rejects)
            assert not run.failures
            assert "response_schema" in run.notes[0]


@pytest.mark.parametrize("api", APIS)
def test_no_credential_is_written(ask, tmp_path, api):
    secrets = ["password-in-the-url", "secret-client-header", "secret-call-header"]
    echo = "{key} " + " ".join(secrets)
    faults = {"Q1": Error(400, "bad", echo), "Q2": Error(500, "bad", echo, retry_after=0.001)}
    with Server(lambda request: faults.get(request.prompt, "A")) as server:
        plain = server.model(api)
        model = get_model(
            str(plain),
            base_url=plain.api.base_url.replace("//", f"//user:{secrets[0]}@"),
            api_key=KEY,
            default_headers={"X-Api-Token": secrets[1]},
            config=GenerateConfig(extra_headers={"X-Auth-Token": secrets[2]}, max_retries=0),
        )
        _, run = ask(model, 3)
    assert len(run.failures) == 2
    written = repr(run) + run._repr_html_() + all_that_was_written(tmp_path)
    assert [secret for secret in [KEY, *secrets] if secret in written] == []


def test_bad_input_is_named_before_any_call(ask, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    for model, cause in [
        ("openai/gpt-4o-mini", "OPENAI_API_KEY"),
        ("gpt-4o", "gpt-4o"),
        ("opnai/gpt-4o", "opnai"),
        ([], "No model"),
    ]:
        with pytest.raises(evallib.InputError, match=cause):
            ask(model)
    with pytest.raises(evallib.InputError, match="Did you mean epochs"):
        ask("mockllm/model", epoch=2)
    with pytest.raises(evallib.InputError, match="epochs must be 1 or more"):
        ask("mockllm/model", epochs=0)
    with pytest.raises(evallib.InputError, match="Logs cannot be written"):
        ask("mockllm/model", out=__file__)


def test_a_providers_error_in_place_of_a_reply_is_no_answer(ask):
    with pytest.raises(RunStopped, match="upstream failed"):
        ask(scripted(ModelOutput(model="m", choices=[], error="upstream failed")))


def test_a_task_may_be_given_by_name(tmp_path):
    run = evallib.run("evallib/autobench", scripted("A"), out=tmp_path, limit=1)
    assert run.headline == "1 of 1 sample finished"


def test_progress_follows_the_calls_of_two_models_on_one_task(tmp_path):
    left, headways = [], []

    async def work(state):
        headways.append(Session.current().headway)
        for step in range(3):
            await say(get_model(), "Hello.", key=step)
            left.append(headways[0].calls_left())

    task = build_task("three", [Sample(input="x", id=1)], work, benchmark=None, calls=lambda id: 3)
    evallib.run(task, ["mockllm/a", "mockllm/b"], out=tmp_path)
    assert (max(left) in (4, 5), headways[0].calls_left()) == (True, 0)
