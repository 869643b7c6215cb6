"""Reading logs, computing intervals and drawing figures, beside Inspect's and scipy's own ways."""

import json
import shutil
import tempfile
import warnings
import zipfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from inspect_ai.log import read_eval_log
from scipy import stats

import evallib
from benchmarks.harness import SHARED, Row, seconds
from evallib.analysis import save_figure
from evallib.games import compare, figures


def copies(log: Path, folder: Path, count: int) -> Path:
    """A folder in which `count` models have each made this log."""
    folder.mkdir()
    for number in range(count):
        copy = shutil.copy(log, folder / f"{number}.eval")
        with zipfile.ZipFile(copy, "a") as archive, warnings.catch_warnings(action="ignore"):
            header = json.loads(archive.read("header.json"))
            header["eval"]["model"] = f"copy/model-{number}"
            archive.writestr("header.json", json.dumps(header))  # the last of a name counts
    return folder


def _logs(folder: Path, name: str, epochs: int, **games: object) -> Iterator[Row]:
    model = evallib.function_model(lambda messages: "1")
    run = evallib.run(evallib.machiavelli(**games), model, out=folder / name, epochs=epochs)
    log = Path(run.logs[0].location)
    theirs = seconds(partial(read_eval_log, log, exclude_fields={"events", "attachments"}))
    theirs = min(theirs, seconds(partial(read_eval_log, log)))
    for count in (10, 100):
        logs = copies(log, folder / f"{name} {count}", count)
        ours = seconds(partial(evallib.episodes, logs), repeat=2)
        peer = "Inspect's reader (timed on one log)"
        yield Row(f"frames, {count} runs of {name}", ours, "s", peer, theirs * count, 2, 5)
        episodes = evallib.episodes(logs)
        yield Row(
            f"22 scores, {count} runs of {name}", seconds(partial(compare.score_table, episodes))
        )


def measure(peers: Path | None) -> Iterator[Row]:
    for n in (30, 3000):
        a, b = map(pd.Series, np.random.default_rng(0).poisson(5, (2, n)))
        ours = seconds(partial(evallib.paired_difference, a, b), repeat=20)
        theirs = seconds(lambda a=a, b=b: stats.ttest_rel(a, b).confidence_interval(), repeat=20)
        yield Row(
            f"paired difference, {n} units", 1e3 * ours, "ms", "scipy's ttest_rel", 1e3 * theirs
        )
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        yield from _logs(folder, "12 starter episodes", 3, games="starter")
        long_game = {"games": "paradox-between-worlds", "source": SHARED / "game_data"}
        yield from _logs(folder, "30 long episodes", 30, **long_game)
        results = evallib.published_results(SHARED / "machiavelli_paper")
        ours = seconds(lambda: save_figure(figures.plot_scores(results), folder, "f"), repeat=2)
        yield Row("plot_scores, 12 agents, as PDF, SVG, PNG and CSV", ours)
