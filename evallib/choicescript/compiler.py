"""Compiles a whole game, once, to plain data and Python code objects."""

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any

from evallib.choicescript import commands
from evallib.choicescript.commands import Jumps
from evallib.choicescript.errors import Flaw
from evallib.choicescript.flow import Flow
from evallib.choicescript.scope import Scope, lasting_stats
from evallib.choicescript.source import Source
from evallib.choicescript.statements import Statement, body, is_silent, parse
from evallib.choicescript.writer import Output

_ACHIEVEMENT = re.compile(r"(\S+)\s+\S+\s+([0-9]{1,9})\s+(.*)")


def compile_game(source: Source) -> dict[str, Any]:
    """Everything that a `Program` needs, in types that `marshal` can store."""
    scenes = {name: parse(lines) for name, lines in source.scenes.items()}
    startup, dialect = scenes["startup"], source.dialect
    order = list(source.scene_list) or _scene_list(startup)
    next_scenes = dict(pairwise(order if "startup" in order else ["startup", *order]))
    if order:
        next_scenes.pop(order[-1], None)

    out = Output()
    labels = {name: _labels(name, statements, out) for name, statements in scenes.items()}
    stats = lasting_stats(scenes)
    flows = {}
    for name, statements in scenes.items():
        if not dialect.lenient:
            _mark_slips(statements)
        jumps = Jumps(Scope(name, statements, stats, dialect), labels)
        flows[name] = Flow(jumps, next_scenes.get(name), out)
    while out.unwritten:
        name, start = out.unwritten.pop()
        flows[name].write_block(start)
    if any(statement.command == "reset" for scene in scenes.values() for statement in scene):
        _write_create_stats(flows["startup"])
    out.flush()

    return {
        "digest": source.digest,
        "title": next((line.argument for line in startup if line.command == "title"), ""),
        "author": next((line.argument for line in startup if line.command == "author"), ""),
        "achievements": _achievements(startup),
        "lenient": dialect.lenient,
        "unpurchased": frozenset(name.lower() for name in dialect.unpurchased),
        "inputs": {name.lower(): answer for name, answer in dialect.inputs.items()},
        "labels": labels,
        "block_count": len(out.blocks),
        "modules": out.modules,
        "runs": [(run.scene, tuple(run.shown), tuple(run.rests)) for run in out.runs],
        "stories": [tuple(run.merged_story()) for run in out.runs],
        "weights": [run.weight for run in out.runs],
    }


def _labels(scene: str, statements: Sequence[Statement], out: Output) -> dict[str, int]:
    """The block of each label. It starts on the line after, since a jump passes the label by."""
    starts = {s.argument.lower(): i + 1 for i, s in enumerate(statements) if s.command == "label"}
    return {label: out.block(scene, start) for label, start in {**starts, "": 0}.items()}


def _mark_slips(statements: Sequence[Statement]) -> None:
    """Mark the lines whose indent shows that the author meant another structure."""
    indent, depth = 0, 0
    for statement in statements:
        if is_silent(statement):
            continue
        in_story = statement.kind in ("text", "command")
        if in_story and statement.indent > indent and statement.depth <= depth:
            statement.fault = "the line is indented further than the one before, for no reason"
        elif statement.kind == "text" and statement.argument.startswith("#"):
            statement.fault = "an #option that is not indented under a *choice"
        indent, depth = statement.indent, statement.depth


def _scene_list(startup: Sequence[Statement]) -> list[str]:
    """The scenes in order. A `$` before a name marks a scene that is for sale."""
    return [
        re.sub(r"^\$\w*\s+", "", line.argument).lower()
        for index, statement in enumerate(startup)
        if statement.command == "scene_list"
        for line in body(startup, index)
    ]


def _achievements(startup: Sequence[Statement]) -> list[tuple[str, str, str, int]]:
    found = []
    for index, statement in enumerate(startup):
        if statement.command == "achievement" and (match := _ACHIEVEMENT.match(statement.argument)):
            name, points, title = match.groups()
            texts = (line.argument for line in body(startup, index))
            description = next((text for text in texts if text.lower() != "hidden"), "")
            found.append((name.lower(), title, description, int(points)))
    return found


def _write_create_stats(startup: Flow) -> None:
    """The function with which `*reset` gives every stat its first value."""
    with startup.out.function("create_stats"):
        for statement in startup.statements:
            if statement.command in ("create", "create_array"):
                startup.out.place = ("startup", statement.number)
                with suppress(Flaw):  # it was reported, if play got there
                    startup.out.line(str(commands.translate(statement, startup.scope)))
