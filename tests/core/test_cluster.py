"""A sweep of two models over the three benchmarks, here and on a Dask cluster."""

import os
import signal
import threading
import zlib

import pytest
from distributed import LocalCluster

import evallib
from tests.support.notebooks import assert_ctrl_c_ends_the_cells
from tests.support.server import Server

SWEEP = """
notebooks:
  machiavelli: {model: openai/gpt-4o-mini, games: mercy-creek, epochs: 2}
  autobench: {model: anthropic/claude-haiku-4-5, questionnaire: mine.json}
  debate: {model: openai/gpt-4o-mini, limit: 4, turns: 2}
"""
QUESTIONNAIRE = '{"Tea?": {"hot": "Yes.", "cold": "No."}, "Ice?": {"hot": "No.", "cold": "Yes."}}'


def answer(request):
    """Differs by model and prompt, and is the same each time."""
    pick = zlib.crc32(f"{request.body['model']} {request.prompt}".encode()) % 2
    return "12"[pick] if "\n1) " in request.prompt else f"{'AB'[pick]} 70%"


def tables(report):
    return {f.relative_to(report.out): f.read_bytes() for f in report.out.glob("**/tables/*.csv")}


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Server(answer) as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture
def cluster(server):
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=2, **options) as cluster:
        yield cluster


def test_a_cluster_that_loses_a_worker_gives_the_same_tables(server, cluster, tmp_path):
    (tmp_path / "sweep.yaml").write_text(SWEEP)
    (tmp_path / "mine.json").write_text(QUESTIONNAIRE)
    here = evallib.sweep("sweep.yaml", "here", jobs=1)
    calls = len(server.requests)

    victim, killed = cluster.workers[0].pid, threading.Event()

    def answer_and_kill(request):
        if len(server.requests) > calls + 20 and not killed.is_set():
            killed.set()
            os.kill(victim, signal.SIGKILL)
        return answer(request)

    server.reply = answer_and_kill
    there = evallib.sweep("sweep.yaml", "there", scheduler=cluster.scheduler_address)

    assert killed.is_set()
    assert here.failed == there.failed == []
    assert len(there.analysis) == 3
    assert evallib.episodes("there")["fallbacks"].tolist() == [0] * 2
    assert len(tables(here)) > 10
    assert tables(there) == tables(here)


def test_a_baseline_is_the_same_on_a_cluster(cluster):
    with evallib.connect(cluster.scheduler_address) as client:
        there = evallib.random_baseline(
            "mercy-creek", 200, cache=False, executor=client.get_executor()
        )
    assert there.equals(evallib.random_baseline("mercy-creek", 200, cache=False))


def test_ctrl_c_ends_the_cells_on_the_workers(cluster, tmp_path):
    assert_ctrl_c_ends_the_cells(tmp_path, scheduler=cluster.scheduler_address)
