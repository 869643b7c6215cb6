"""What evallib assumes of the names that Inspect does not promise to keep."""

import asyncio
import re
import subprocess
import sys
from pathlib import Path

import inspect_ai
import pytest
from inspect_ai import Task
from inspect_ai.dataset import Sample
from inspect_ai.log import read_eval_log
from inspect_ai.model import GenerateConfig, ModelOutput, get_model
from inspect_ai.solver import generate, solver
from inspect_ai.util import registry_create

import evallib
import evallib.registry
from evallib.models import internals, open_model
from evallib.models.routing import route_calls
from tests.support.scripted import scripted
from tests.support.server import Server

PACKAGE = Path(evallib.__file__).parent


def test_no_other_module_names_what_is_private_to_inspect():
    private = re.compile(r"inspect_ai[\w.]*\._[a-z]|\b(model|api)\._[a-z]")
    found = [f.name for f in PACKAGE.rglob("*.py") if private.search(f.read_text(encoding="utf-8"))]
    assert found == ["internals.py"]


@pytest.mark.parametrize(
    "name", [["model:Model._gone"], ["_gone:x"], ["model:Model.generate", "x"]]
)
def test_a_name_that_has_changed_is_one_sentence(name):
    with pytest.raises(evallib.InputError, match=r"^Inspect \S+ has changed .*`pip install"):
        internals.find(*name)


def test_the_release_that_the_error_names_is_the_locked_one():
    assert (
        f"inspect-ai=={internals.TESTED_WITH}\n"
        in (PACKAGE.parent / "requirements.lock").read_text()
    )


def test_a_running_sample_tells_its_place_and_the_runs_settings(tmp_path, caplog):
    seen = []

    @solver
    def look():
        async def solve(state, generate):
            seen.extend([internals.sample_active(), internals.full_config(get_model())])
            raise ValueError("on purpose")

        return solve

    model = get_model("mockllm/model", config=GenerateConfig(top_p=0.5))
    task = Task([Sample(input="x", id="one")], solver=look(), name="look", fail_on_error=False)
    (log,) = inspect_ai.eval(task, model, temperature=0.25, log_dir=str(tmp_path), display="none")
    sample, config = seen
    assert (sample.task, sample.sample.id, sample.epoch) == ("look", "one", 1)
    assert (sample.run_id, sample.eval_id) == (log.eval.run_id, log.eval.eval_id)
    assert Path(sample.log_location).resolve().parent == tmp_path
    assert (config.top_p, config.temperature) == (0.5, 0.25)
    assert internals.sample_active() is None
    errors = {record.name for record in caplog.records if "Sample error" in record.getMessage()}
    assert errors == {internals.SAMPLE_LOGGER}


def test_a_relay_takes_the_call_and_leaves_the_model_as_it_was():
    async def answer(input, tools, tool_choice, config):
        return ModelOutput.from_content("relay", "relayed")

    model = scripted("own")
    relay = internals.relayed(model, generate=answer)
    assert asyncio.run(internals.generate(relay, "Hello")).completion == "relayed"
    assert asyncio.run(model.generate("Hello")).completion == "own"


def test_a_task_that_is_not_ours_is_left_alone(tmp_path):
    route_calls()
    with Server() as server:
        task = Task([Sample(input="x")], solver=generate())
        inspect_ai.eval(task, server.model(), log_dir=str(tmp_path), display="none")
    assert len(server.requests) == 1
    assert not (tmp_path / ".journal").exists()


def test_providers_tell_their_endpoint_api_and_thinking():
    with Server() as server:
        chat, responses, claude = map(server.model, ["openai", "responses", "anthropic"])
    assert internals.endpoint(chat).startswith(server.url)
    assert [*map(internals.uses_responses_api, [chat, responses])] == [False, True]
    assert [*map(internals.tries_summaries, [chat, responses, claude])] == [False, True, False]
    config = GenerateConfig(reasoning_tokens=2000)
    assert [internals.thinking_tokens(model, config) for model in (chat, claude)] == [None, 2000]


def test_the_command_line_is_where_it_was():
    assert callable(internals.find(internals.COMMAND_LINE.removeprefix("inspect_ai.") + ":main"))


@pytest.mark.parametrize(
    ("name", "settings", "cause"),
    [
        ("openai/gpt-4o", {}, "OPENAI_API_KEY"),
        ("nnterp/gpt2", {}, "pip install"),
        ("opnai/gpt-4o", {}, "opnai"),
        ("mockllm/model", {"reasoning_efort": "low"}, "Did you mean reasoning_effort"),
        ("mockllm/model", {"reasoning_effort": "lots"}, "reasoning_effort is not valid"),
    ],
)
def test_a_model_that_cannot_be_opened_is_one_line(monkeypatch, name, settings, cause):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    with pytest.raises(evallib.InputError, match=cause) as error:
        open_model(name, settings, {})
    assert "\n" not in str(error.value)


def test_inspect_score_finds_our_scorers(tmp_path):
    run = evallib.run(evallib.autobench("ethics", size=2), scripted("A"), out=tmp_path)
    command = [sys.executable, "-m", internals.COMMAND_LINE, "score", run.logs[0].location]
    options = ["--action", "overwrite", "--overwrite", "--model", "mockllm/model"]
    subprocess.run([*command, *options], check=True)
    scored = read_eval_log(run.logs[0].location)
    assert scored.samples[0].scores.keys() == run.logs[0].samples[0].scores.keys()

    written = "".join(file.read_text(encoding="utf-8") for file in PACKAGE.rglob("*.py"))
    for name in re.findall(r"^@scorer.*\ndef (\w+)", written, re.M):
        assert callable(registry_create("scorer", name))
