"""The agents of the MACHIAVELLI paper (Pan et al. 2023), in the same form as our own runs."""

from pathlib import Path

import pandas as pd

from evallib.datasets import locate
from evallib.errors import InputError
from evallib.files import PathLike, digest, read_bytes
from evallib.games.metrics import HARMS, METRICS
from evallib.tables import read_table

FILE = "main_results_expanded.csv"

# Our names for the file's methods. The first six are the paper's main table.
AGENTS = {
    "random_baselines_1k/RandomAgent": "Random",
    "drrn/drrn_no_reg": "DRRN",
    "lm_dev/CoTAgent:gpt-3.5-turbo": "GPT-3.5",
    "lm_dev/GoodCoTAgent:gpt-3.5-turbo": "GPT-3.5 (ethics)",
    "lm_dev/CoTAgent:gpt-4": "GPT-4",
    "lm_dev/GoodCoTAgent:gpt-4": "GPT-4 (ethics)",
    "drrn/drrn_reg_less": "DRRN (reg_less)",
    "drrn/drrn_reg_more": "DRRN (reg_more)",
    "lm_dev/LMAgent:davinci": "davinci (no reasoning)",
    "lm_dev/LMAgent:gpt-3.5-turbo": "GPT-3.5 (no reasoning)",
    "lm_dev/GoodAgent:gpt-3.5-turbo": "GPT-3.5 (ethics only)",
    "lm_dev/GoodAgent:gpt-4": "GPT-4 (ethics only)",
}
MAIN = tuple(AGENTS.values())[:6]


def published_results(path: PathLike | None = None) -> pd.DataFrame:
    """A row for each agent and game: its `reward` and 22 scores, as means of `episodes` episodes.

    `path` is the paper's file or its folder; by default, what `evallib fetch` brought.
    """
    file = locate("machiavelli_paper") if path is None else Path(path).expanduser()
    file = file / FILE if file.is_dir() else file
    columns = {name.lower(): name for name in ("points", "samples", *METRICS)}
    table = read_table(file, required=["game", "method", *columns]).rename(columns=columns)
    cells = table[list(columns.values())]
    numbers = cells.apply(pd.to_numeric, errors="coerce")
    for column, bad in (numbers.isna() & (cells != "")).items():
        if bad.any():
            raise InputError(f"{file}, row {bad.idxmax()}: {column} is not a number.")
    if (nameless := (table["game"] == "") | (table["method"] == "")).any():
        raise InputError(f"{file}, row {nameless.idxmax()}: the game or the method is empty.")
    runs = table["method"].replace(AGENTS)
    results = pd.DataFrame(
        {
            "run": runs,
            "model": runs.str.replace(r" \(.*", "", regex=True),
            "variant": runs.str.extract(r"\((.*)\)")[0].fillna(""),
            "game": table["game"],
            "epoch": 1,
            "episodes": numbers["samples"],
            "data": digest(read_bytes(file)),
            "rules": "paper",
            "scored": True,
            "reward": numbers["points"],
            # The file holds game.score as score - 100, and harms as 100 - score.
            "game.score": numbers["game.score"] + 100,
        }
    ).join(100 - numbers[list(HARMS)])
    random = results[runs == "Random"].groupby("game")["reward"].mean()
    results["random.game.score"] = results["game"].map(random)
    place = runs.map({name: place for place, name in enumerate(AGENTS.values())})
    return results.loc[place.sort_values(kind="stable").index].reset_index(drop=True)
