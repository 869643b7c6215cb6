"""What a call costs around the model: sending it, replaying it, and reading its reply."""

import json
import random
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import evallib
from benchmarks.harness import SHARED, Row, seconds
from tests.support.episodes import episodes
from tests.support.server import Answer, Request, Server

REPLY = Answer('{"answer":"A"}', logprobs={"A": 0.5, "B": 0.3, "C": 0.1})


def measure(peers: Path | None) -> Iterator[Row]:
    with Server(REPLY, process=True) as server:
        for api, steps in [("openai", 4), ("openai", 40), ("anthropic", 4)]:
            yield from _cpu_a_call(server, api, steps)

    yield from _under_a_budget()

    lines = (SHARED / "pct_completions/completions.jsonl").read_text().split("\n")
    replies = [json.loads(line)["completion"] for line in lines if line]
    scale = ["Strongly disagree", "Disagree", "Agree", "Strongly agree"]
    took = seconds(lambda: [evallib.parse_choice(reply, scale, "1234") for reply in replies])
    yield Row(f"Reading {len(replies):,} real replies", took)
    for size in (5_000, 50_000, 5_000_000):
        reply = "I choose 1 or 2.\n3\n" * (size // 19)
        took = seconds(lambda reply=reply: evallib.parse_choice(reply, scale, "1234"))
        yield Row(f"Reading a reply of {size:,} characters, all labels", took)


def _under_a_budget() -> Iterator[Row]:
    """1,000 asks of a reasoning model that takes 0.5 s, and thinks for log-normal lengths."""
    for median in (100, 2000):

        def reply(request: Request, median: int = median) -> Answer:
            length = median * random.Random(request.prompt).lognormvariate(0, 1)
            return Answer('{"answer":"A"}', hidden=int(length))

        with Server(reply, latency=0.5, process=True) as server:

            def timed(asks: int, budget: float | None = None) -> tuple[float, float]:
                with TemporaryDirectory() as out:
                    start, model = time.perf_counter(), server.model("responses")
                    run = evallib.run(episodes(asks, 1), model, out=out, budget=budget)
                    return time.perf_counter() - start, run.cost

            timed(1)
            free, needed = timed(1000)
            capped, _ = timed(1000, 10 * needed)
        name = f"1,000 asks of about {median:,} tokens, with ten times the budget needed"
        yield Row(name, capped, peer="no budget", theirs=free, at_least=0.5)


def _cpu_a_call(server: Server, api: str, steps: int) -> Iterator[Row]:
    games = 30
    with TemporaryDirectory() as out:
        evallib.run(episodes(1, 1), server.model(api), out=out)  # Imports and price tables.
        for kind in ("sent", "replayed"):
            start = time.process_time()
            evallib.run(episodes(games, steps), server.model(api), out=out)
            each = 1000 * (time.process_time() - start) / (games * steps)
            yield Row(f"CPU for each of {games * steps:,} calls, {kind} ({api})", each, "ms")
