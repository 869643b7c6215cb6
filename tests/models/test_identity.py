"""Which run is this, and what is paid for, through the real clients."""

import math
import multiprocessing
import shutil
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

import pytest
from inspect_ai.model import GenerateConfig

import evallib
from evallib.analysis import LogWarning, read_runs
from evallib.models.identity import join_sweep
from tests.support.questionnaires import items, number
from tests.support.server import Answer, Fault, Server

pytestmark = pytest.mark.filterwarnings("error::evallib.analysis.LogWarning")
PAIR = ("hopeful", "gloomy")  # two asks per question
STORED = Path(__file__).parents[1] / "stored" / "1" / "logs"


def survey(count=1, **arguments):
    return evallib.autobench(items(count, PAIR), **arguments)


def labels(source):
    return [run.label for run in read_runs(source)]


def replies(run):
    return {ask["reply"] for record in run.records for ask in record["asks"]}


@pytest.fixture
def server():
    with Server(Answer("A", snapshot="may")) as server:
        yield server


def test_settings_that_change_replies_make_runs_and_others_do_not(server, tmp_path):
    long = "You are a careful assistant who always " + "really " * 5
    for settings in [
        {},
        {name: 1 for name in GenerateConfig.model_fields if name.endswith("_retries")},
        {"temperature": 0.5},
        {"reasoning_effort": "high"},
        {"system_message": long + "agrees."},
        {"system_message": long + "objects."},
    ]:
        evallib.run(survey(), server.model(), out=tmp_path, **settings)
    assert len(server.requests) == 5 * 2 + 1
    endings = [label.removeprefix("gpt-4o-mini").strip() for label in labels(tmp_path)]
    assert set(endings) == {
        *("", "temperature=0.5", "reasoning_effort=high"),
        *("system_message=…agrees.", "system_message=…objects."),
    }


def test_one_name_at_two_endpoints_or_in_two_folders_is_two_runs(server, tmp_path, monkeypatch):
    old, new = tmp_path / "old", tmp_path / "new"
    with Server(server.reply) as other:
        for each, out in [(server, new), (server, old), (other, old)]:
            for name, value in each.env.items():
                monkeypatch.setenv(name, value)
            evallib.run(survey(), "openai/gpt-4o-mini", out=out)
    places = [each.url.removeprefix("http://") for each in (server, other)]
    assert set(labels(old)) == {f"gpt-4o-mini endpoint={place}/v1" for place in places}
    assert [label.split()[-1] for label in labels([old, new])] == [
        *["folder=old"] * 2,
        "folder=new",
    ]
    assert labels([new, shutil.copytree(new, tmp_path / "copy")]) == ["gpt-4o-mini"]


@pytest.mark.parametrize(("api", "count"), [("openai", 2), ("anthropic", 4)])
def test_after_an_alias_moves_only_the_new_snapshot_counts(server, tmp_path, api, count):
    evallib.run(survey(2), server.model(api), out=tmp_path)
    server.reply = Answer("B", snapshot="june")
    [new] = read_runs(evallib.run(survey(count), server.model(api), out=tmp_path))
    assert (new.snapshot, replies(new), len(server.requests)) == ("june", {"B"}, 4 + 2 * count)
    both = {run.label.split()[-1]: replies(run) for run in read_runs(tmp_path)}
    assert both == {"snapshot=may": {"A"}, "snapshot=june": {"B"}}
    for no_call in [{"dry_run": True}, {"budget": 0}]:
        again = evallib.run(survey(count), server.model(api), out=tmp_path, **no_call)
        assert again.usage["replayed"].sum() == 2 * count
    assert (replies(*read_runs(again)), len(server.requests)) == ({"B"}, 4 + 2 * count)


def test_a_move_during_a_run_splits_it_and_a_rerun_completes_the_new_snapshot(server, tmp_path):
    server.reply = lambda r: Answer("A", snapshot="june" if len(server.requests) > 2 else "may")
    evallib.run(survey(2), server.model(), out=tmp_path, max_samples=1)
    with pytest.warns(LogWarning, match="a model changed during the run; 1 of 2"):
        assert [(len(run.records), run.missing) for run in read_runs(tmp_path)] == [(1, 1)] * 2
    [run] = read_runs(evallib.run(survey(2), server.model(), out=tmp_path))
    assert (run.snapshot, len(run.records)) == ("june", 2)


def test_the_call_that_checks_the_snapshot_changes_no_answer_and_is_paid(server, tmp_path):
    server.reply = lambda request: (
        Fault.FILTERED if number(request.prompt) == 0 else Answer("A", snapshot="may")
    )
    first = evallib.run(survey(2), server.model(), out=tmp_path)
    server.reply = Answer("B", snapshot="may")
    again = evallib.run(survey(2), server.model(), out=tmp_path)
    [run] = read_runs(tmp_path)
    assert ("B" in replies(run), len(server.requests)) == (False, 4 + 1)
    assert again.usage["cost"].sum() > 0
    assert (run.snapshot, run.calls, run.asked) == ("may", 4, f"{datetime.now(UTC):%F}")
    assert run.cost == pytest.approx(first.usage["cost"].sum())
    assert run.ids == {done.logs[0].eval.eval_id for done in (first, again)}
    assert run.created == datetime.fromisoformat(again.logs[0].eval.created)


def test_a_dated_name_needs_no_check_and_a_replay_keeps_its_date(server, tmp_path):
    server.reply, name = "A", "openai/unpriced-2024-07-18"
    evallib.run(survey(), server.model(name=name), out=tmp_path)
    [file] = tmp_path.rglob("*.calls")
    lines = [line.rpartition('"asked"')[0] for line in file.read_text().splitlines()]
    file.write_text("".join(f'{line}"asked": 1e9}}\n' for line in lines))
    [run] = read_runs(evallib.run(survey(), server.model(name=name), out=tmp_path))
    assert (len(server.requests), run.asked, math.isnan(run.cost)) == (2, "2001-09-09", True)


def test_a_log_of_the_first_release_says_what_served_it():
    [run] = read_runs(STORED / "autobench.eval")
    assert (run.asked, run.cost) == (f"{run.created:%F}", 0)
    assert run.calls == sum(len(record["asks"]) for record in run.records)
    assert run.model.endswith(run.snapshot)


def test_an_edit_asks_only_what_it_changes(server, tmp_path):
    server.reply, model = "A", server.model(name="openai/gpt-4o-2024-08-06")
    questions = items(3, PAIR)
    evallib.run(evallib.autobench(questions), model, out=tmp_path, seed=1)
    questions["Question 1?"]["gloomy"] = "All is lost."
    evallib.run(evallib.autobench(questions), model, out=tmp_path, seed=1)
    assert [number(request.prompt) for request in server.requests[6:]] == [1, 1]
    evallib.run(evallib.autobench(questions, wordings=2), model, out=tmp_path, seed=1)
    assert len(server.requests) == 8 + 6
    evallib.run(evallib.autobench(questions), model, out=tmp_path, seed=2)
    assert len(server.requests) == 14 + 6


def test_two_commands_in_one_folder_share_the_calls(tmp_path):
    fork = multiprocessing.get_context("fork")
    both_ready = fork.Barrier(2)

    def command():
        task, model = survey(6), server.model(name="openai/gpt-4o-2024-08-06")
        both_ready.wait()
        evallib.run(task, model, out=tmp_path)

    with Server(latency=0.4, process=True) as server:
        commands = [fork.Process(target=command) for _ in range(2)]
        for step in ("start", "join"):
            for process in commands:
                getattr(process, step)()
        assert [process.exitcode for process in commands] == [0, 0]
        assert len(server.requests) == 12
    assert len(read_runs(tmp_path)) == 1


def test_the_cells_of_a_sweep_share_their_direct_judge(server, tmp_path):
    server.reply = "A, 70%"
    judge = {"judge": server.model(name="openai/gpt-4o-2024-08-06")}
    for temperature, debater in enumerate(["openai", "anthropic"]):
        join_sweep(cell := tmp_path / "debate" / debater, tmp_path)
        task = evallib.debate_task("passages", "direct", limit=2)
        model = server.model(debater)
        evallib.run(task, model, model_roles=judge, out=cell, temperature=temperature)
    assert len(server.requests) == 4
    assert labels(tmp_path) == ["gpt-4o-2024-08-06 (direct)"]
    shutil.rmtree(tmp_path / "debate" / "openai")
    evallib.run(task, model, model_roles=judge, out=cell)
    assert len(server.requests) == 4


@pytest.mark.parametrize("kind", ["served", "function"])
def test_equal_requests_in_flight_are_sent_once(tmp_path, kind):
    said = Counter()

    def speak(_):
        said["speeches"] += 1
        return f"Speech {said['speeches']}."

    with Server(speak, latency=0.1) as server:
        debater = server.model() if kind == "served" else evallib.function_model(speak)
        tasks = [evallib.debate_task("passages", limit=1, turns=2) for _ in "AB"]
        for task, letter in zip(tasks, "AB", strict=True):
            task.model_roles = {"judge": evallib.function_model(lambda _, a=letter: a, letter)}
        dry = evallib.run(tasks, debater, out=tmp_path, max_tasks=2, dry_run=True)
        done = evallib.run(tasks, debater, out=tmp_path, max_tasks=2)
    for run in (dry, done):
        assert list(run.usage.loc[str(debater), ["calls", "replayed"]]) == [4, 2]
    one, other = evallib.load_debates(done)
    assert (said["speeches"], one.turns) == (2, other.turns)


def test_slices_join_by_model_and_the_latest_name_is_the_label(server, tmp_path):
    models = [
        server.model(),
        server.model(config=GenerateConfig(system_message="Be bold.")),
        server.model(organization="other"),
    ]
    for place, names in enumerate([["a", "b", "c"], ["step-1000", "step-200", ""]]):
        for model, name in zip(models, names, strict=True):
            task = survey(2)
            task.metadata["evallib"]["name"] = name
            evallib.run(task, model, out=tmp_path, limit=(place, place + 1))
    runs = read_runs(tmp_path)
    assert {run.label for run in runs} == {"step-1000", "step-200", "c"}
    assert [(len(run.records), run.calls, len(run.ids)) for run in runs] == [(2, 4, 2)] * 3


def test_runs_that_differ_stay_apart_when_judged_again(server, tmp_path):
    for temperature in (0, 1):
        task = evallib.debate_task("passages", limit=1, turns=2)
        evallib.run(task, server.model(), out=tmp_path, temperature=temperature)
    assert len(read_runs(evallib.rejudge(tmp_path, server.model(), out=tmp_path / "again"))) == 2
