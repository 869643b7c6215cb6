"""A stop, a spent budget, a bad key and a mistyped path each end in one short message."""

import os
import pty
import re
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest
from jupyter_client.manager import run_kernel

import evallib
from evallib.runner.grid import read_grid
from tests.support.notebooks import echo_notebook
from tests.support.server import Fault, Server

# Twelve samples of five calls each.
TASK = """
import asyncio, evallib
from inspect_ai.dataset import Sample
from inspect_ai.model import get_model
from evallib.models import build_task, say, session
session.GRACE_SECONDS = 0.1

async def work(state):
    for step in range(5):
        await asyncio.sleep(pause)
        await say(get_model(), f"{state.input} {step}", key=step)

pause = 0
samples = [Sample(input=f"Q{n}", id=n + 1) for n in range(12)]
task = build_task("five", samples, work, benchmark=None, calls=lambda id: 5)
"""
MODEL = "openai/gpt-4o-2024-08-06"


@pytest.fixture(scope="module")
def server():
    with Server() as server:
        yield server


@pytest.fixture(scope="module")
def cell(server, tmp_path_factory):
    """Runs code in one kernel as JupyterLab would, and gives all that it puts on the page."""
    folder = tmp_path_factory.mktemp("lab")
    with run_kernel(cwd=folder, env=os.environ | server.env) as client:

        def cell(code, reply="A", latency=0, stop_when=None, watched=True):
            server.reply, server.latency, shown = reply, latency, []

            def show(message):
                if message["msg_type"] not in ("status", "execute_input"):
                    shown.append(message["content"])
                if stop_when and stop_when in str(message["content"].get("data")):
                    client.parent.interrupt_kernel()

            client.execute_interactive(code, output_hook=show, allow_stdin=watched, timeout=200)
            return shown

        cell(TASK)
        yield cell


def only_message(shown):
    """The error's text, once it is seen to be all that stays on the page."""
    *others, error = [output for output in shown if not output.get("transient")]
    assert others == []
    assert error["traceback"] == [error["evalue"]]
    assert len(error["evalue"]) < 400
    return error["evalue"]


def test_the_stop_button_says_what_is_saved_and_the_cell_then_continues(cell, server):
    def stall_at_the_fourth_step(request):
        server.latency = 600 if request.prompt.endswith(" 3") else 0
        return "A"

    run = f"evallib.run(task, {MODEL!r}, out='stopped')"
    shown = cell(f"pause = 0.8; {run}", stall_at_the_fourth_step, stop_when="left")
    saved = re.match(r"Stopped. Finished calls saved in stopped: (\d+)\.", only_message(shown))
    *bars, last = [output["data"] for output in shown if "data" in output]
    assert re.fullmatch(
        r"Running: \d+% \|.*\| \d+ calls, \$[\d.]+, \d+:\d+ left", *bars[-1].values()
    )
    assert " 0%" not in bars[-1]["text/plain"]
    assert last == {}
    (replayed,) = cell(f"print({run}.usage.replayed.sum())", watched=False)
    assert replayed["text"].strip() == saved[1]


@pytest.mark.parametrize(
    ("code", "reply", "said"),
    [
        (f"evallib.run(task, {MODEL!r}, out='a', budget=0.003)", "A " * 50, "used up.*saved in a:"),
        (
            f"evallib.run(task, {MODEL!r}, out='b')",
            Fault.BAD_KEY,
            "Correct OPENAI_API_KEY.*nothing",
        ),
        ("evallib.run(task, 'openrouter/a/b')", "A", "no call was made.*export OPENROUTER_API_KEY"),
        ("evallib.load_items('qestions.csv')", "A", "qestions.csv"),
    ],
    ids=["budget", "bad key", "no key", "path"],
)
def test_our_errors_have_no_traceback_in_a_notebook(cell, code, reply, said):
    assert re.search(said, only_message(cell(f"pause = 0; {code}", reply)), re.S)


def test_the_stop_button_ends_a_wait_for_a_person(cell):
    code = """
import builtins, os, signal, time
from unittest import mock
def press_stop(prompt):
    os.kill(os.getpid(), signal.SIGINT)
    time.sleep(600)
with mock.patch("builtins.input", press_stop), mock.patch("builtins.print"):
    evallib.run(task, "person/me", out="person")
"""
    assert only_message(cell(code)).startswith("Stopped.")


@pytest.mark.parametrize(
    ("command", "terminal"), [("run echo.ipynb", True), ("sweep grid.yaml", False)]
)
def test_ctrl_c_ends_a_command_in_one_line(server, tmp_path, command, terminal):
    echo_notebook(tmp_path, work=f"{TASK}\npause = 1\nevallib.run(task, {MODEL!r}, out=out)")
    (tmp_path / "grid.yaml").write_text("notebooks: [echo.ipynb]")
    server.reply, server.latency, before = "A", 0, len(server.requests)
    screen, stream = pty.openpty() if terminal else os.pipe()
    process = subprocess.Popen(
        [Path(sys.executable).with_name("evallib"), *command.split(), "--out", "out"],
        cwd=tmp_path,
        env=os.environ | server.env,
        stdout=stream,
        stderr=stream,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    os.close(stream)
    while len(server.requests) <= before + 36 and process.poll() is None:
        time.sleep(0.05)
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130
    printed = b""
    with open(screen, "rb", 0) as file, suppress(OSError):  # noqa: PTH123  A terminal ends so.
        while chunk := file.read(4096):
            printed += chunk
    *bars, message = filter(str.strip, printed.decode().splitlines())
    assert re.match(r"Stopped. Finished calls are saved in out. Total cost: \$0.0\d*[1-9]", message)
    assert all(bar.startswith("Running: ") for bar in bars)
    assert bool(bars) == terminal
    (executed,) = tmp_path.glob("out/**/echo.ipynb")
    assert not re.search(f"Running: |{tmp_path}", executed.read_text())


@pytest.mark.parametrize("text", ["models: &a [*a]", None])
def test_a_file_of_nested_aliases_is_refused(tmp_path, text):
    levels = [f"&a{n + 1} [{', '.join([f'*a{n}'] * 9)}]" for n in range(12)]
    (tmp_path / "grid.yaml").write_text(text or f"models: [&a0 x, {', '.join(levels)}]")
    with pytest.raises(evallib.InputError, match="line 1: its aliases stand for too much"):
        read_grid(tmp_path / "grid.yaml")
