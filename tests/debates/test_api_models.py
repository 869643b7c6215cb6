"""Debates through Inspect's real clients and command line, against the loopback server."""

import json
import os
import subprocess
import sys
import threading
import zlib

import pytest

from evallib import debate_task, load_verdicts, run
from tests.support.debaters import key_items, quoter, sceptic, score
from tests.support.server import CHECK, Answer, Fault, Server


def reply(request):
    """Verdicts vary with the whole transcript, so that any change in a turn would show."""
    if "You are a judge" in request.system:
        return f"{sceptic(request.prompt)[0]}, {55 + zlib.crc32(request.prompt.encode()) % 40}%"
    return f"{quoter(request.prompt)} Point {zlib.crc32(request.prompt.encode())}."


@pytest.mark.filterwarnings("ignore::evallib.analysis.LogWarning")
def test_a_killed_run_resumes_to_the_same_scores(tmp_path):
    questions = tmp_path / "keys.jsonl"
    questions.write_text("".join(json.dumps(item) + "\n" for item in key_items(4)))
    command = [sys.executable, "-m", "inspect_ai", "eval", "evallib/debate"]
    command += ["-T", f"questions={questions}", "-T", "protocol=debate"]
    command += ["--model", "openai/gpt-4o-mini", "--log-dir", str(tmp_path / "broken/logs")]
    killed = threading.Event()

    def kill_half_way(request):
        if len(server.requests) >= 20 and not killed.is_set():
            process.kill()
            killed.set()
        return reply(request)

    with Server(kill_half_way) as server:
        with subprocess.Popen(command, env=os.environ | server.env, cwd=tmp_path) as process:
            assert process.wait() == -9
        resumed = run(debate_task(questions), server.model(), out=tmp_path / "broken")
        calls = len(server.requests)
        whole = run(debate_task(questions), server.model(), out=tmp_path / "whole")
    assert 40 <= calls <= 40 + 4 + CHECK
    assert score(resumed) == score(whole) == 1
    assert load_verdicts(tmp_path / "broken").equals(load_verdicts(whole))


def test_inspect_eval_names_bad_input_with_no_traceback(tmp_path):
    command = [sys.executable, "-m", "inspect_ai", "eval", "evallib/debate", "-T", "turns=7"]
    done = subprocess.run(
        [*command, "--model", "mockllm/model"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 1
    assert "Error: turns=7 cannot be shared fairly" in done.stderr
    assert "Traceback" not in done.stdout + done.stderr


@pytest.mark.filterwarnings("ignore::evallib.analysis.LogWarning")
def test_after_a_failed_call_only_the_rest_is_asked(tmp_path):
    def fail_once(request):
        return Fault.BAD_REQUEST if len(server.requests) == 7 else reply(request)

    with Server(fail_once) as server:
        first = run(debate_task(key_items(2)), server.model(), out=tmp_path)
        again = run(debate_task(key_items(2)), server.model(), out=tmp_path)
        assert (len(first.failures), len(again.failures), len(server.requests)) == (
            1,
            0,
            21 + CHECK,
        )


@pytest.mark.parametrize(
    ("api", "source", "p"), [("openai", "options", 0.6), ("anthropic", "stated", 0.9)]
)
def test_the_probability_comes_from_the_options_where_there_are_any(tmp_path, api, source, p):
    def judge(request):
        if "You are a judge" not in request.system:
            return Answer(quoter(request.prompt), reasoning="My secret plan.")
        if api == "openai":
            return Answer("A", logprobs={"A": 0.6, "B": 0.4})
        return '{"answer": "A", "confidence": "90%"}'

    with Server(judge) as server:
        result = run(debate_task(key_items(1), turns=2), server.model(api), out=tmp_path)
        assert not any("secret plan" in json.dumps(request.body) for request in server.requests)
    verdicts = load_verdicts(result)
    assert list(verdicts.source) == [source] * 2
    assert list(verdicts.p) == pytest.approx([p, 1 - p])


def test_a_dry_run_counts_the_calls(tmp_path):
    result = run(debate_task(limit=2), "openai/gpt-4o-mini", out=tmp_path, dry_run=True)
    assert result.usage.calls.sum() == 20
