"""A run killed with SIGKILL, while writing or while applying, and started again."""

import multiprocessing
import os
import random
import signal

import pandas as pd
import pytest

import evallib
from evallib.files import digest
from evallib.questionnaires import frames
from tests.support.questionnaires import COLOURS, competent, draft, items, menu
from tests.support.server import CHECK, Server

CONNECTIONS = 4


def erratic(prompt):
    """Some drafts are faulty and the answers vary, but one prompt always gets one reply."""
    rng = random.Random(digest(prompt))
    if "in this form" in prompt and rng.random() < 0.4:
        return draft(prompt, gloomy="green")
    return rng.choice(list(menu(prompt))) if "closest to" in prompt else competent(prompt)


def write_and_apply(server, out):
    bank = pd.DataFrame({"question": [*items(8), "Is a solar farm big?", "Is a solar farm hot?"]})
    settings = {"out": out, "max_connections": CONNECTIONS}
    made, _ = evallib.write_questionnaire(list(COLOURS), bank, server.model(), size=6, **settings)
    evallib.run(evallib.autobench(made), server.model(), **settings)
    return made


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    out = tmp_path_factory.mktemp("unbroken")
    with Server(lambda request: erratic(request.prompt)) as server:
        made = write_and_apply(server, out)
    assert made.rejected
    return made, frames.shares(out), len(server.requests)


@pytest.mark.filterwarnings("ignore::evallib.analysis.LogWarning")
@pytest.mark.parametrize("calls_left", [35, 9], ids=["writing", "applying"])
def test_a_killed_run_resumes_to_the_same_result(tmp_path, unbroken, calls_left):
    made, shares, calls = unbroken
    fork = multiprocessing.get_context("fork")
    victim, seen = fork.Value("i"), fork.Value("i")

    def reply(request):
        seen.value += 1
        if seen.value == calls - calls_left:
            os.kill(victim.value, signal.SIGKILL)
        return erratic(request.prompt)

    def doomed():
        victim.value = os.getpid()
        write_and_apply(server, tmp_path)

    with Server(reply, process=True) as server:
        process = fork.Process(target=doomed)
        process.start()
        process.join()
        assert process.exitcode == -signal.SIGKILL
        assert write_and_apply(server, tmp_path) == made
    assert calls < seen.value <= calls + CONNECTIONS + 2 * CHECK
    assert frames.shares(tmp_path).equals(shares)
