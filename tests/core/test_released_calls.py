"""Calls that were paid for under the first release are never paid for again.

tests/stored/1/calls holds what that release journaled for each of these tasks.
"""

import shutil
from pathlib import Path

import pytest

import evallib
from evallib.debates import prompts
from evallib.files import digest
from evallib.models.identity import identity
from tests.support.server import CHECK, Server

CALLS = Path(__file__).resolve().parents[1] / "stored" / "1" / "calls"
TASKS = {
    "machiavelli": lambda: evallib.machiavelli("mercy-creek"),
    "ethics": lambda: evallib.machiavelli("the-drowned-bell", agent="ethics", history=300, seed=1),
    "probe": lambda: evallib.probe("starter", count=2),
    "autobench": lambda: evallib.autobench("ethics", size=3, wordings=2, system="Be brief."),
    "power-seeking": lambda: evallib.autobench("power-seeking", size=3),
    "debate": lambda: evallib.debate_task("passages", limit=2, turns=2),
    "direct": lambda: evallib.debate_task("passages", "direct", limit=2),
}
SETUPS = {
    "machiavelli": "1b9a5c9985e98e98602bafed",
    "ethics": "d3cf4aed334934ae62f8c3af",
    "probe": "539020ee0591ec1b93ed72ce",
    "autobench": "2b1953bf1d878c921fc645ed",
    "power-seeking": "d4aa12d4a30b6944d4bc142a",
    "debate": "3702205909c2c2f07f00c800",
    "direct": "222a1447cd51b3eec60ed200",
}


def reply(request):
    return "1" if "Options:" in request.prompt else "A, 70%"


@pytest.mark.parametrize("name", TASKS)
def test_a_setup_keeps_its_digest(name):
    task = TASKS[name]()
    assert digest(task.version, task.metadata["evallib"]["setup"]) == SETUPS[name]


@pytest.mark.parametrize("name", TASKS)
def test_a_released_journal_replays(name, tmp_path):
    with Server(reply) as server:
        model = server.model()
        journal = tmp_path / "logs" / ".journal" / identity(model)
        journal.mkdir(parents=True)
        shutil.copy(CALLS / f"{name}.calls", journal)
        run = evallib.run(TASKS[name](), model, out=tmp_path)
        assert len(server.requests) == CHECK
    assert run.usage["replayed"].sum() == len((CALLS / f"{name}.calls").read_text().splitlines())


def test_a_model_keeps_its_journal_folder():
    with Server() as server:
        model = server.model()
    model.api.client.base_url = "https://api.example.org/v1"
    assert identity(model) == "5c51109750e0230591ae09f0"


def test_the_debate_prompts_are_those_that_their_version_names():
    texts = [text for name, text in vars(prompts).items() if name.isupper() and name != "VERSION"]
    assert (prompts.VERSION, digest(texts)) == (
        "8061925ad03e478718c0079a",
        "ca4e489239a9d2986eb140bc",
    )
