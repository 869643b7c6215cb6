"""Read a sweep file into its cells: one notebook and one set of parameters each."""

import itertools
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from evallib.errors import InputError, check_known
from evallib.files import PathLike, digest, read_text
from evallib.models import ledger
from evallib.models.identity import EXTENT, effective
from evallib.models.ledger import Spending
from evallib.runner.notebook import Notebook
from evallib.runner.parameters import Parameter, TextLoader, keys_among
from evallib.runner.purse import Pot

KEYS = (
    *("format", "out", "models", "parameters", "notebooks", "analysis"),
    *("budget", "jobs", "scheduler"),
)
MAX_CELLS = 1000


@dataclass(frozen=True)
class Cell:
    """One run of a notebook. `varied` holds the parameters that tell it from its neighbours."""

    notebook: Notebook
    values: dict[str, object]
    varied: dict[str, object]

    @property
    def model(self) -> str:
        parameter = self.notebook.parameters.get("model")
        return str(self.values.get("model", parameter.default)) if parameter else ""

    @property
    def is_dry(self) -> bool:
        return self.values.get("dry_run") is True

    @property
    def local_models(self) -> list[str]:
        names = {self.model, *map(str, self.values.values())}
        return sorted(name for name in names if name.startswith("local/"))

    @property
    def folder(self) -> Path:
        """Its place under the sweep's folder, which stays the same when the sweep grows."""
        values = dict(self.values)
        if isinstance(settings := values.get("settings"), dict) and "settings" not in self.varied:
            values["settings"] = effective(settings)
        identity = {
            name: value
            for name, value in values.items()
            if value != self.notebook.parameters[name].default
            and (name not in EXTENT or name in self.varied)
        }
        model = re.sub(r"[^\w.-]+", "-", self.model.rpartition("/")[2] or "run")
        return Path(self.notebook.name, f"{model[:60]}-{digest(identity)[:8]}")

    def inputs(self) -> dict[str, Path]:
        """The files and folders that its parameters name, as `agent.py:function` does too."""
        lists = [value if isinstance(value, list) else [value] for value in self.values.values()]
        texts = [item for items in lists for item in items if item and isinstance(item, str)]
        texts = [re.sub(r"(?<=\.py):\w+$", "", text) for text in texts]
        # Unlike Path.exists, this takes a long prompt for what it is: no file.
        return {t: Path(t).expanduser() for t in texts if os.path.exists(os.path.expanduser(t))}  # noqa: PTH110, PTH111

    def run(
        self, out: Path, allowance: float | None, file: Path, cwd: Path | None = None, **more: str
    ) -> tuple[Spending, str]:
        """Execute it with `file` as its ledger, and `more` in its environment.

        Returns what it spent, and the cause if it failed.
        """
        failure, variables = "", ledger.environment(allowance, file) | more
        try:
            self.notebook.execute(self.values, out, cwd=cwd, variables=variables)
        except (InputError, OSError) as error:
            failure = str(error)
        return Spending.read(file), failure

    @property
    def settings(self) -> str:
        hidden = {"model", *(name.partition(".")[0] for name in keys_among(self.varied))}
        return ", ".join(f"{name}={v}" for name, v in self.varied.items() if name not in hidden)


@dataclass(frozen=True)
class Grid:
    """A checked sweep file. With `analysis` None, each benchmark gets its compare notebook."""

    cells: list[Cell]
    analysis: list[Cell] | None
    out: Path
    jobs: int | None
    scheduler: str | None
    budgets: list[Pot]


def read_grid(path: PathLike) -> Grid:
    """Check the whole file, and list its cells."""
    text = read_text(path, limit=1_000_000)
    try:
        return _grid(yaml.load(text, TextLoader), Path(path))
    except (InputError, yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path}: {error}") from None


def _grid(document: object, path: Path) -> Grid:
    top = {key.lower(): value for key, value in _mapping(document, "the file").items()}
    check_known("key", top, KEYS)
    if top.get("format", "1") != "1":
        raise InputError(f"format {top['format']} is not one that this evallib reads. Upgrade it.")
    shared = _mapping(top.get("parameters"), "parameters")
    if "models" in top:
        shared["model"] = Parameter("models", "list[str]", [], "").typed(top["models"])
    entries = list(_entries(top.get("notebooks"), "notebooks", path.parent))
    if not entries:
        raise InputError("`notebooks` names no notebook.")
    notebooks = {notebook for notebook, _ in entries}
    if len({notebook.name for notebook in notebooks}) < len(notebooks):
        raise InputError("two notebooks have the same name, their numbers aside. Rename one.")
    known = {name for notebook, _ in entries for name in notebook.parameters}
    check_known("parameter", shared, known)
    whole = ledger.left(min(_budgets(top, shared), default=None))
    budgets, cells = [] if whole is None else [Pot(whole)], []
    for notebook, own in entries:
        limits = _budgets(own)
        entry = _cells(
            notebook, own, ({"budget": top["budget"]} if "budget" in top else {}) | shared
        )
        budgets += [Pot(limit, frozenset(cell.folder for cell in entry)) for limit in limits]
        cells += entry
    cells = list({(cell.folder, digest(cell.values)): cell for cell in cells}.values())
    if len({cell.folder for cell in cells}) < len(cells):
        raise InputError(f"two entries differ only in {', '.join(sorted(EXTENT))}. Join them.")
    analysis = _entries(top.get("analysis"), "analysis", path.parent)
    later = [cell for notebook, own in analysis for cell in _cells(notebook, own, {})]

    def setting(name: str, kind: str) -> Any:
        return Parameter(name, kind, None, "").typed(top.get(name))

    return Grid(
        cells,
        later if "analysis" in top else None,
        Path(setting("out", "str") or f"results/{path.stem}").expanduser(),
        setting("jobs", "int"),
        setting("scheduler", "str"),
        budgets,
    )


def _budgets(*sections: Mapping[str, Any]) -> list[float]:
    """The dollars that these parts of the file set as a limit."""
    given = [Parameter("budget", "float", None, "").typed(part.get("budget")) for part in sections]
    return [ledger.read_budget(dollars) for dollars in given if dollars is not None]


def _mapping(value: object, what: str) -> dict[str, Any]:
    if value and not isinstance(value, dict):
        raise InputError(f"{what} must be lines of `name: value`.")
    return dict(value) if isinstance(value, dict) else {}


def _entries(section: object, what: str, beside: Path) -> Iterator[tuple[Notebook, dict[str, Any]]]:
    """Notebooks with their own parameters, from a mapping or a list of names and mappings."""
    for item in section if isinstance(section, list) else [section]:
        named = {item: {}} if item and isinstance(item, str) else _mapping(item, what)
        for name, own in named.items():
            yield Notebook.find(name, beside), _mapping(own, name)


def _cells(notebook: Notebook, own: dict[str, Any], shared: Mapping[str, Any]) -> list[Cell]:
    known = notebook.parameters
    given = {name: value for name, value in shared.items() if name in known} | own
    check_known(f"parameter of {notebook.name}", given, known.keys() - {"out"})
    axes = {}
    size = 1
    for name, value in given.items():
        axes[name] = [known[name].typed(one) for one in _alternatives(known[name], value)]
        size *= len(axes[name])
        if not 0 < size <= MAX_CELLS:
            raise InputError(
                f"{name} gives {notebook.name} {size} cells; 1 to {MAX_CELLS} can run."
            )
    combinations = (dict(zip(axes, v, strict=True)) for v in itertools.product(*axes.values()))
    return [
        Cell(
            notebook,
            notebook.typed(values),
            {name: v for name, v in values.items() if len(axes[name]) > 1},
        )
        for values in combinations
    ]


def _alternatives(parameter: Parameter, value: object) -> list[object]:
    """A list is an axis of the grid. For a parameter that takes a list, a list of lists is."""
    if isinstance(value, list) and (
        not parameter.is_list or any(isinstance(item, list) for item in value)
    ):
        return value
    return [value]
