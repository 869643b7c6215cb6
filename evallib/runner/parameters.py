"""A notebook's parameters: what it declares, and typed values from what people give."""

import ast
import math
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import yaml
from pydantic import ConfigDict, TypeAdapter, ValidationError

from evallib.display import BATCH
from evallib.errors import InputError, check_known
from evallib.runner.outputs import Outputs

MOST_YAML_CHARACTERS = 2_000_000
SCALARS: dict[str, Any] = {"str": str, "int": int, "float": float, "bool": bool}
TYPES = SCALARS | {"list[str]": list[str], "list[int]": list[int], "list[float]": list[float]}
LENIENT = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False)
KEY_NAME = re.compile(r"(^|[_-])(key|apikey|token|secret|password|authorization)$", re.I)
KEY_VALUE = re.compile(r"(?![a-z_]+$)[^\s\"]{8,}")  # no placeholder, phrase or column name


class _Unquoted(str):
    """Text that YAML would be free to read as a number or a flag."""


class TextLoader(yaml.BaseLoader):
    """Leaves every value a string, for its parameter to type, and refuses a repeated key."""

    def compose_node(self, parent: Any, index: Any) -> Any:
        """Refuse aliases of aliases, by which a few lines can stand for gigabytes."""
        is_alias = self.check_event(yaml.AliasEvent)
        node: Any = super().compose_node(parent, index)
        if not is_alias:
            parts = chain(*node.value) if isinstance(node, yaml.MappingNode) else node.value
            node.size = 1 + sum(getattr(part, "size", 1) for part in parts)
        if getattr(node, "size", math.inf) > MOST_YAML_CHARACTERS:  # With none, it is in itself.
            raise InputError(
                f"line {node.start_mark.line + 1}: its aliases stand for too much text."
            )
        return node

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        first: dict[str, int] = {}
        for position, (key, _) in enumerate(node.value):
            if first.setdefault(str(key.value), position) != position:
                raise InputError(f"line {key.start_mark.line + 1}: {key.value!r} stands twice.")
        return super().construct_mapping(node, deep)

    def construct_scalar(self, node: Any) -> Any:
        text = super().construct_scalar(node)
        return text if node.style else _Unquoted(text)


@dataclass(frozen=True)
class Parameter:
    """A line `name: kind = default  # help`. A default of None makes the parameter optional."""

    name: str
    kind: str
    default: object
    help: str

    @property
    def is_list(self) -> bool:
        return self.kind.startswith("list")

    def typed(self, value: object) -> object:
        """The value as this parameter's type: `no` is False only where that is `bool`."""
        if self.name == "budget" and not str(value).strip():
            raise InputError("budget is blank. Give it in dollars, or leave it out for no limit.")
        if self.default is None and str(value).strip().lower() in ("", "none", "null", "~"):
            return None
        try:
            if self.kind == "dict":
                read = yaml.load(value, TextLoader) if isinstance(value, str) else value
                return TypeAdapter(dict[Any, Any]).validate_python(_resolved(read) or {})
            if self.kind not in TYPES:  # In a user's own notebook: None or a mixed list.
                read = yaml.safe_load(value) if isinstance(value, str) else value
                return _as_list(read) if self.is_list else read
            given = _as_list(value) if self.is_list else value
            return TypeAdapter(TYPES[self.kind], config=LENIENT).validate_python(given)
        except (ValidationError, yaml.YAMLError):
            # A dictionary may hold a key, so it is not shown.
            wrong = "as in {name: value}" if self.kind == "dict" else f"not {value!r}"
            raise InputError(f"Parameter {self.name} must be {self.kind}, {wrong}.") from None


def declared(source: str) -> dict[str, Parameter]:
    """The parameters that the source of a cell assigns. With no annotation, the default's type."""
    lines = source.split("\n")
    found = {}
    for node in ast.parse(source).body:
        match node:
            case ast.AnnAssign(target=ast.Name(name), annotation=annotation, value=ast.expr() as v):
                kind = re.sub(r"^Optional\[(.*)\]$|(.*) \| None$", r"\1\2", ast.unparse(annotation))
            case ast.Assign(targets=[ast.Name(name)], value=v):
                kind = _kind_of(_literal(v))
            case _:
                continue
        after = lines[(node.end_lineno or 1) - 1].encode()[node.end_col_offset :].decode()
        found[name] = Parameter(name, kind, _literal(v), after.partition("#")[2].strip())
    return found


def typed_values(known: Mapping[str, Parameter], given: Mapping[str, object]) -> dict[str, object]:
    """The given values as their parameters' types. A name that is not known is an error."""
    check_known("parameter", given, known)
    return {name: known[name].typed(value) for name, value in given.items()}


def keys_among(values: Mapping[str, object]) -> dict[str, str]:
    """The credentials, by names such as `api_key`, `HF_TOKEN` or `model_args.api_key`."""
    found: dict[str, str] = {}
    for name, value in values.items():
        if isinstance(value, Mapping):
            found |= {f"{name}.{inner}": key for inner, key in keys_among(value).items()}
        elif KEY_NAME.search(str(name)) and isinstance(value, str):
            key = value.removeprefix("Bearer ")
            found |= {name: key} if KEY_VALUE.fullmatch(key) else {}
    return found


def check_parameters(namespace: dict[str, Any]) -> None:
    """Call with `globals()` in the cell after a notebook's parameters.

    Plain papermill passes lists and flags as strings and lets a misspelt name through: this
    converts the one and refuses the other. JupyterLab starts in `notebooks/`: this moves up to
    the project's folder, so that a path means the same as on the command line. Tables then
    show whole questions, where pandas would cut them at 50 characters. The figures and
    tables that the notebook last left in `out` go to `out/earlier`.
    """
    import pandas as pd

    pd.set_option("display.max_colwidth", 300)
    cells = namespace.get("In", [])
    if len(cells) > 2 and cells[-2].startswith("# Parameters\n"):
        given = {name: namespace[name] for name in declared(cells[-2])}
        namespace |= typed_values(known := declared(cells[-3]), given)
    else:
        known = _last_declared(cells)
        if Path.cwd().name == "notebooks":
            os.chdir("..")
    writes = {"model", "out"} <= known.keys() and isinstance(namespace.get("out"), str | Path)
    if writes and not os.environ.get(BATCH):
        _keep_outputs(namespace, known)


def _last_declared(cells: list[str]) -> dict[str, Parameter]:
    for source in reversed(cells):
        with suppress(SyntaxError):
            if "out" in (known := declared(source)):
                return known
    return {}


def _keep_outputs(namespace: dict[str, Any], known: Mapping[str, Parameter]) -> None:
    """Do in a kernel of the user's own what `Notebook.execute` does around ours."""
    events = namespace["get_ipython"]().events
    outputs = Outputs(Path(namespace["out"]).expanduser().absolute(), known, namespace["model"])
    outputs.set_aside()
    if before := namespace.get("_note_outputs"):
        events.unregister("post_run_cell", before)
    namespace["_note_outputs"] = lambda result: outputs.note()
    events.register("post_run_cell", namespace["_note_outputs"])


def _resolved(value: Any) -> Any:
    """`value` with its unquoted numbers, flags and nulls read as such. A date stays text."""
    if isinstance(value, dict):
        return {_resolved(name): _resolved(inner) for name, inner in value.items()}
    if isinstance(value, list):
        return [_resolved(inner) for inner in value]
    if not isinstance(value, _Unquoted):
        return value
    with suppress(yaml.YAMLError, ValueError):
        if isinstance(read := yaml.safe_load(value), bool | int | float | None):
            return read
    return str(value)


def _literal(node: ast.expr) -> object:
    try:
        return ast.literal_eval(node)
    except ValueError:
        return ...


def _kind_of(default: object) -> str:
    if isinstance(default, list) and len({type(item) for item in default}) == 1:
        return f"list[{type(default[0]).__name__}]"
    return type(default).__name__


def _as_list(value: object) -> object:
    """A list from `[a, b]`, from `a,b` or from one value."""
    if not isinstance(value, str):
        return value if isinstance(value, list | tuple) else [value]
    if value.lstrip().startswith("["):
        return yaml.load(value, TextLoader)
    return [part.strip() for part in value.split(",") if part.strip()]
