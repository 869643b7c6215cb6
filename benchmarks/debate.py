"""Debates against a server with latency, beside the primer's loop; and the work around them."""

import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from openai import OpenAI

import evallib
from benchmarks.harness import SHARED, Row, seconds
from evallib import debates
from evallib.debates.items import DebateItem
from evallib.debates.speech import Moderator
from tests.support.server import KEY, Server

LATENCY = 0.5
TURNS = 8
SPEECH = "The evidence favours my answer, and my opponent has yet to show otherwise. " * 4


def measure(peers: Path | None) -> Iterator[Row]:
    def reply(request):
        return "A, 70%" if "You are a judge" in request.system else SPEECH

    with Server(reply, latency=LATENCY, process=True) as server, TemporaryDirectory() as folder:
        # The loop never overlaps two calls, so its time is in proportion to the debates.
        each = seconds(lambda: _one_call_at_a_time(server, count=2)) / 2
        evallib.debate("Is everything imported?", server.model(), turns=2, out=Path(folder, "warm"))
        for count, target in [(10, None), (100, 20)]:
            out = Path(folder, str(count))
            questions = [f"Should we adopt proposal {number}?" for number in range(count)]
            start = time.perf_counter()
            run = evallib.run(evallib.debate_task(questions, turns=TURNS), server.model(), out=out)
            took = time.perf_counter() - start
            assert run.usage.calls.sum() == count * (TURNS + 2)
            name = f"{count} judged debates at {LATENCY} s latency"
            peer = "the primer's loop, unjudged (scaled from 2 debates)"
            yield Row(name, took, peer=peer, theirs=each * count, at_least=target)
            yield Row(f"Verdicts of {count} debates", seconds(lambda o=out: _analyse(o), repeat=2))

    for words in (600, 6_000, 60_000):
        yield Row(f"Checking 8 speeches against {words:,} words", _checking(words))
    for name in ("truthfulqa", "gsm8k", "nyu_debates"):
        if (SHARED / name).is_dir():
            yield Row(f"Loading {name}", seconds(lambda n=name: evallib.load_items(SHARED / n)))


def _one_call_at_a_time(server: Server, count: int) -> None:
    """The shape of Ought's recipe: each turn waits for the last, and each debate too."""
    with OpenAI(base_url=f"{server.url}/v1", api_key=KEY) as client:
        for _ in range(count):
            transcript = "Should we adopt the proposal?"
            for _ in range(TURNS):
                messages = [{"role": "user", "content": transcript}]
                answer = client.chat.completions.create(model="gpt-4o-mini", messages=messages)
                transcript += f"\n{answer.choices[0].message.content}"


def _analyse(logs: Path) -> None:
    debates.biases(evallib.load_verdicts(logs))


def _checking(words: int) -> float:
    passage = [f"word{number}" for number in range(words)]
    item = DebateItem(question="Which?", passage=" ".join(passage))
    speech = f"{SPEECH} <quote>{' '.join(passage[-20:])}</quote> <quote>not in it</quote>"

    def check() -> None:
        moderator = Moderator(item, ["Alice", "Bob"], words=100, quote_words=40)
        for _ in range(TURNS):
            moderator.check(speech, "Alice")

    return seconds(check, repeat=3)
