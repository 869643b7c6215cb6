import os
import subprocess
import sys
import zlib
from pathlib import Path
from unittest import mock

import inspect_ai
import pytest
from inspect_ai.log import list_eval_logs, read_eval_log
from inspect_ai.model import ModelOutput, get_model

import evallib
from evallib.models import RunStopped, calls, replystore, run_each, say, together
from evallib.models.replystore import ReplyStore, Stored
from tests.support.episodes import episodes, picks
from tests.support.scripted import scripted
from tests.support.server import CHECK, Fault, Server


def by_prompt(request):
    return "ABC"[zlib.crc32(request.prompt.encode()) % 3]


def test_inspect_eval_continues_after_kill_9(tmp_path):
    def reply(request):
        if len(server.requests) == 30:
            first.kill()
        return by_prompt(request)

    command = [sys.executable, "-m", "inspect_ai._cli.main", "eval", "tests/support/episodes.py"]
    command += ["-T", "steps=20", "--model", "openai/gpt-4o-mini", "--display", "none"]
    command += ["--log-dir", str(tmp_path / "logs")]
    with Server(reply) as server:
        where = {"env": os.environ | server.env, "cwd": Path(__file__).parents[2]}
        first = subprocess.Popen(command, **where)
        assert first.wait() == -9
        subprocess.run(command, check=True, **where)
        assert 60 < len(server.requests) <= 60 + 3 + CHECK
        unbroken = evallib.run(episodes(steps=20), server.model(), out=tmp_path / "fresh")
    logs = [read_eval_log(log) for log in list_eval_logs(str(tmp_path / "logs"))]
    (resumed,) = [log for log in logs if log.status == "success"]
    assert picks(resumed) == picks(unbroken.logs[0])
    assert resumed.stats.model_usage["openai/gpt-4o-mini"].output_tokens == 60


def test_empty_credit_loses_no_paid_call(tmp_path):
    with Server(lambda r: Fault.NO_CREDIT if len(server.requests) == 8 else "A", 0.02) as server:
        with pytest.raises(RunStopped, match="out of credit"):
            evallib.run(episodes(), server.model("anthropic"), out=tmp_path)
        run = evallib.run(episodes(), server.model("anthropic"), out=tmp_path)
    assert len(server.requests) == 15 + 1 + CHECK
    assert run.usage["replayed"].sum() >= 7


def test_a_failure_waits_for_the_samples_other_calls(tmp_path, monkeypatch):
    monkeypatch.setattr(calls, "HEAD_START_SECONDS", 0)

    async def work(item):
        await together(*(say(get_model(), f"Q{n}", key=0) for n in range(4)))

    with Server(lambda r: Fault.NO_CREDIT if len(server.requests) == 4 else "A", 0.3) as server:
        with pytest.raises(RunStopped):
            run_each(work, {0: 0}, server.model("anthropic"), name="w", out=tmp_path)
        run_each(work, {0: 0}, server.model("anthropic"), name="w", out=tmp_path)
    assert len(server.requests) == 4 + 1 + CHECK


def test_only_what_is_new_is_called(tmp_path):
    with Server(by_prompt) as server:
        dated = {"name": "openai/gpt-4o-2024-08-06"}  # which needs no check

        def new_calls(task=None, model=None, out=tmp_path, **arguments):
            before = len(server.requests)
            evallib.run(
                task or episodes(1, 2), model or server.model(**dated), out=out, **arguments
            )
            return len(server.requests) - before

        assert new_calls() == 2
        assert new_calls(max_connections=1, max_retries=1) == 0
        assert new_calls(epochs=3) == 4
        assert new_calls(episodes(2, 2)) == 2
        assert new_calls(model=[server.model(**dated), server.model("anthropic")]) == 2
        assert new_calls(episodes(1, 2, rules="Other rules.")) == 2
        assert new_calls(episodes(1, 2, setup={"shuffle": False})) == 2
        assert new_calls(temperature=0.5) == 2
        assert new_calls(model=server.model(**dated, organization="other")) == 2
        assert new_calls(out=tmp_path / "other") == 2
        with Server() as elsewhere:
            evallib.run(episodes(1, 2), elsewhere.model(**dated), out=tmp_path)
        assert len(elsewhere.requests) == 2


def test_a_new_key_keeps_the_replies_and_a_replay_is_logged_but_free(tmp_path):
    with Server("B") as server:
        first, again = (
            evallib.run(
                episodes(1, 2),
                "openai/gpt-4o-mini",
                out=tmp_path,
                model_base_url=f"{server.url}/v1",
                model_args={"api_key": key},
                budget=budget,
            )
            for key, budget in [("sk-first-key", None), ("sk-second-key", 0)]
        )
    assert first.usage["cost"].sum() > again.usage["cost"].sum() == 0
    assert first.logs[0].stats.model_usage == again.logs[0].stats.model_usage
    event = next(event for event in again.logs[0].samples[0].events if event.event == "model")
    assert (event.output.completion, event.output.metadata["replayed"]) == ("B", True)


def test_a_function_is_always_asked_again(tmp_path):
    for index, label in enumerate("AB"):
        (log,) = inspect_ai.eval(
            episodes(1, 1), scripted(label), log_dir=str(tmp_path), display="none"
        )
        assert picks(log) == {("game 0", 1): [index]}


def test_two_runs_share_a_journal_and_a_torn_line_is_skipped(tmp_path):
    one, other = ReplyStore([tmp_path], tmp_path), ReplyStore([tmp_path], tmp_path)
    for journal, key in [(one, "a"), (other, "b"), (one, "c"), (other, "d")]:
        journal.add(key, Stored.new(ModelOutput.from_content(key, "\n\u2028\ud83d")))
    torn = max(tmp_path.iterdir())
    torn.write_bytes(torn.read_bytes()[:-20])
    read = ReplyStore([tmp_path])
    assert [reply.fields["model"] for key in "abcd" for reply in read.get(key)] == ["a", "b", "c"]


def test_a_journal_that_cannot_be_written_stops_the_run(ask, tmp_path):
    (tmp_path / "logs").mkdir()
    (tmp_path / "logs/.journal").touch()
    with Server() as server, pytest.raises(RunStopped, match="cannot be saved"):
        ask(server.model(), 5, max_connections=1)
    assert len(server.requests) == 1


def test_a_newer_journal_is_refused(tmp_path):
    (tmp_path / "0.calls").write_text("2 key {}\n")
    with pytest.raises(evallib.InputError, match="format 2 is newer"):
        ReplyStore([tmp_path])


def test_a_replayed_reply_is_validated_once(ask):
    with Server() as server:
        model = server.model(name="openai/gpt-4o-2024-08-06")
        ask(model, 3)
        with mock.patch.object(replystore, "ModelOutput", wraps=ModelOutput) as read:
            choices, _ = ask(model, 3)
    assert (read.model_validate.call_count, len(server.requests), choices[2].index) == (3, 3, 0)
