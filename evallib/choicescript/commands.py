"""Translates commands: those that change a play's state, and those that go somewhere else."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from evallib.choicescript import limits
from evallib.choicescript.errors import Flaw, quote
from evallib.choicescript.expressions import (
    Code,
    Parser,
    condition,
    constant,
    failure,
    lower,
    read,
    template,
)
from evallib.choicescript.scope import Scope, parameter_names
from evallib.choicescript.statements import Statement, body, split_prefixes

_DECLARATION = re.compile(r"([A-Za-z0-9_]+)(.*)", re.DOTALL)
_PLAIN_WORD = re.compile(r"([^\s\[{]+)(?:\s+|$)")
_UPDATES = {"+", "-", "*", "/", "%", "^", "&", "#", "%+", "%-", "modulo", "and", "or"}


def translate(statement: Statement, scope: Scope) -> str | None:
    """One line of Python, or None for a command that changes no state."""
    argument, place = statement.argument, (scope.scene, statement.number)
    match command := statement.command:
        case "set" | "config" | "setref":
            parser = Parser(argument, scope)
            name = lower(parser.value()) if command == "setref" else parser.reference()
            left = read(name, scope) if parser.peek()[1] in _UPDATES else None
            return _assign(name, parser.rest(left).python, scope)
        case "create" | "temp":
            variable, parser = _declaration(argument, scope)
            value = parser.rest().python if parser.tokens or command == "create" else "None"
            return f"{'s' if command == 'create' else 't'}[{variable!r}] = {value}"
        case "create_array" | "temp_array":
            return _array(command, *_declaration(argument, scope))
        case "delete" | "delete_array":
            return f"p.{command}({argument.lower()!r})"
        case "params":
            return f"p.name_arguments({tuple(parameter_names(argument))!r})"
        case "rand" | "input_number":
            parser = Parser(argument, scope)
            name, low, high = parser.reference(), parser.value(), parser.value()
            parser.finish()
            asker = f", {place!r}" if command == "input_number" else ""
            return _assign(name, f"p.{command}({low.python}, {high.python}{asker})", scope)
        case "input_text":
            name = Parser(argument, scope).reference()
            return _assign(name, f"p.input_text({name.python}, {place!r})", scope)
        case "hide_reuse" | "disable_reuse" | "allow_reuse":
            return f"t['choice_reuse'] = {command.removesuffix('_reuse')!r}"
        case "achieve":
            return f"p.achieve({argument.lower()!r})"
        case "check_achievements":
            return "p.check_achievements()"
        case "bug":
            return f"fail('*bug ' + {template(argument, scope).python})"
    return None


def _assign(name: Code, value: str, scope: Scope) -> str:
    if name.constant is None:
        return f"p.write({name.python}, {value})"
    return f"{scope.target(name.constant)} = {value}"


def _declaration(argument: str, scope: Scope) -> tuple[str, Parser]:
    """The name that a command declares, and a parser for what follows."""
    if not (match := _DECLARATION.match(argument)):
        raise Flaw(f"expected a variable's name, found {quote(argument)}")
    return match[1].lower(), Parser(match[2], scope)


def _array(command: str, name: str, parser: Parser) -> str:
    length = parser.value().constant or ""
    if not re.fullmatch("[0-9]{1,9}", length) or not 1 <= int(length) <= limits.ARRAY_LENGTH:
        raise Flaw(f"an array's length must be a whole number from 1 to {limits.ARRAY_LENGTH:,}")
    items = [item.python for item in parser.remaining_values()]
    if not items and command == "temp_array":
        items = ["None"]
    if len(items) not in (1, int(length)):
        raise Flaw(f"expected 1 or {length} values for the array, found {len(items)}")
    listed = f"[{', '.join(items)}] * {int(length) // len(items)}"
    return f"p.make_array({'t' if command == 'temp_array' else 's'}, {name!r}, {listed})"


@dataclass
class Jumps:
    """The jumps of one scene, each as an expression for the next block."""

    scope: Scope
    labels: Mapping[str, Mapping[str, int]]
    """The block of each label, by scene. A scene starts at the label ''."""

    def goto(self, argument: str) -> str:
        parser = Parser(argument, self.scope)
        is_reference = "[" in argument or "{" in argument
        return self._local(parser.reference() if is_reference else constant(argument))

    def gotoref(self, argument: str) -> str:
        return self._local(Parser(argument, self.scope).rest())

    def gosub(self, argument: str, back: int) -> str:
        (label,), arguments = self._split(argument, 1)
        return f"p.gosub({self._local(label)}, {arguments}, {back})"

    def goto_scene(self, argument: str) -> str:
        (scene, label), arguments = self._split(argument, 2)
        return f"p.goto_scene({self._find(scene, label)}, {arguments})"

    def gosub_scene(self, argument: str, back: int) -> str:
        (scene, label), arguments = self._split(argument, 2)
        return f"p.gosub_scene({self._find(scene, label)}, {arguments}, {back})"

    def finish(self, next_scene: str | None) -> str:
        if next_scene is None:
            return "None"
        return f"p.enter({self._find(constant(next_scene), constant(''))}, ())"

    def goto_random_scene(self, index: int, onward: int) -> str:
        """`onward` is the block to go on with, where the command allows no selection."""
        flags = self.scope.statements[index].argument.split()
        entries = []
        for line in body(self.scope.statements, index):
            prefixes, name = split_prefixes(line.argument, scene=True)
            tests = [condition(test, self.scope) for _, test in prefixes if test]
            reusable = "allow_reuse" in flags or ("allow_reuse", "") in prefixes
            scene, _, label = name.lower().partition(" ")
            test = " and ".join(tests) or "True"
            entries.append(f"({scene!r}, {label.strip()!r}, {test}, {reusable})")
        otherwise = onward if "allow_no_selection" in flags else None
        return f"p.goto_random_scene([{', '.join(entries)}], {otherwise})"

    def _local(self, label: Code) -> str:
        if label.constant == "":
            raise Flaw("expected a label")
        return self._find(constant(self.scope.scene), label)

    def _find(self, scene: Code, label: Code) -> str:
        scene, label = lower(scene), lower(label)
        if scene.constant is None or label.constant is None:
            return f"p.find({scene.python}, {label.python})"
        try:
            return str(find(self.labels, scene.constant, label.constant))
        except Flaw as fault:
            return failure(fault)

    def _split(self, text: str, count: int) -> tuple[list[Code], str]:
        """So many names of a scene or label, plain or computed, then a tuple of the arguments."""
        names: list[Code] = []
        while len(names) < count and (word := _PLAIN_WORD.match(text)):
            names.append(constant(word[1]))
            text = text[word.end() :]
        parser = Parser(text, self.scope)
        while len(names) < count:
            names.append(parser.reference("a name") if parser.tokens else constant(""))
        arguments = parser.remaining_values()
        if len(arguments) > limits.ARGUMENTS:
            raise Flaw(f"the call has over {limits.ARGUMENTS} arguments")
        return names, f"({''.join(value.python + ', ' for value in arguments)})"


def find(labels: Mapping[str, Mapping[str, int]], scene: str, label: str) -> int:
    """The block at a label of a scene."""
    if scene not in labels:
        raise Flaw(f"there is no scene {quote(scene)}")
    if label not in labels[scene]:
        raise Flaw(f"there is no label {quote(label)} in scene {scene}")
    return labels[scene][label]
