"""Translates a `*choice` to code that lists the options on offer.

An offer is `(text, block)`. Options that cannot be selected are left out. A choice of several
groups offers every combination. Conditions are kept in flags, so deep guards need no deep code.
"""

from itertools import count
from typing import NamedTuple

from evallib.choicescript.errors import Flaw
from evallib.choicescript.expressions import (
    Code,
    Parser,
    condition,
    constant,
    failure,
    join,
    template,
)
from evallib.choicescript.scope import Scope
from evallib.choicescript.statements import REUSES, Statement, chain, is_silent, split_prefixes
from evallib.choicescript.writer import Output

GROUP_SEPARATOR = " / "


class _Step(NamedTuple):
    """A line of the code that lists options."""

    number: int
    code: str
    fixed_offer: str = ""


class Choices:
    """The choices of one scene."""

    def __init__(self, scope: Scope, out: Output) -> None:
        self.scene, self.statements = scope.scene, scope.statements
        self.scope = scope
        self.out = out
        self.reuse_varies = any(
            line.command in REUSES or line.argument.lower().startswith("choice_reuse")
            for line in self.statements
        )
        self.paths: dict[int, list[Statement]] = {}
        """For each option that can be chosen: the option of each group that leads to it."""
        self._flags = count()

    def write_offer(self, index: int) -> None:
        steps = self._list(index, [], [])
        if steps and all(step.fixed_offer for step in steps):
            self.out.line(f"p.offers = ({''.join(step.fixed_offer + ', ' for step in steps)})")
        else:
            self.out.line("offers = []")
            for step in steps:
                self.out.place = (self.scene, step.number)
                self.out.line(step.code)
            self.out.place = (self.scene, self.statements[index].number)
            self.out.line(f"p.offers = offers or {failure('no option can be selected')}")
        self.out.line("return")

    def write_chosen(self, index: int) -> None:
        """What happens before the body of the option at `index`."""
        option = self.statements[index]
        self.out.run.shown += [line.number for line in self.paths[index]]
        single_use = self._single_use(option)
        if single_use != "False":
            self.out.line(f"if {single_use}: t['#{option.number}'] = True")

    def _single_use(self, option: Statement) -> str:
        """The test of whether an option may be chosen only once."""
        for command, _ in split_prefixes(option.argument)[0]:
            if command in REUSES:
                return str(command != "allow_reuse")
        return "t.get('choice_reuse', 'allow') != 'allow'" if self.reuse_varies else "False"

    def _list(self, parent: int, tests: list[str], path: list[Statement]) -> list[_Step]:
        """The code for the options under a choice, a guard, or an option of an earlier group."""
        steps: list[_Step] = []
        index = parent + 1
        while index < self.statements[parent].end:
            line = self.statements[index]
            if line.fault or not (is_silent(line) or line.kind in ("option", "guard")):
                reason = line.fault or "expected an #option here"
                steps.append(_Step(line.number, _only_if(tests, failure(reason))))
            elif line.kind == "option":
                steps += self._option(index, tests, path)
            elif line.command == "if":
                steps += self._guards(index, tests, path)
            index = line.end
        return steps

    def _guards(self, index: int, tests: list[str], path: list[Statement]) -> list[_Step]:
        steps = []
        branches = chain(self.statements, index)
        for branch in branches:
            guard = self.statements[branch]
            test = "True" if guard.command == "else" else condition(guard.argument, self.scope)
            taken, untaken = f"taken{next(self._flags)}", f"untaken{next(self._flags)}"
            steps.append(_Step(guard.number, f"{taken} = {' and '.join([*tests, test])}"))
            steps += self._list(branch, [taken], path)
            if branch != branches[-1]:
                code = f"{untaken} = {' and '.join([*tests, 'not ' + taken])}"
                steps.append(_Step(guard.number, code))
                tests = [untaken]
        return steps

    def _option(self, index: int, tests: list[str], path: list[Statement]) -> list[_Step]:
        option = self.statements[index]
        prefixes, rest = split_prefixes(option.argument)
        if rest[1:].strip() in self.scope.dialect.hidden_options:
            return []
        if (single_use := self._single_use(option)) != "False":
            tests = [*tests, f"not ('#{option.number}' in t and {single_use})"]
        tests = [*tests, *(condition(test, self.scope) for _, test in prefixes if test)]
        path = [*path, option]
        if option.option_levels:
            flag = f"taken{next(self._flags)}"
            step = _Step(option.number, f"{flag} = {' and '.join(tests) or True}")
            return [step, *self._list(index, [flag], path)]
        self.paths[index] = path
        text = self._text(path)
        offer = f"({text.python}, {self.out.block(self.scene, ~index)})"
        fixed_offer = offer if text.constant is not None and not tests else ""
        return [_Step(option.number, _only_if(tests, f"offers.append({offer})"), fixed_offer)]

    def _text(self, path: list[Statement]) -> Code:
        parts = []
        try:
            for option in path:
                rest = split_prefixes(option.argument)[1]
                if rest.startswith("#"):
                    part = template(rest[1:].strip(), self.scope)
                else:
                    printed = Parser(rest[len("*print") :], self.scope).rest()
                    part = Code(f"{printed.text()}.removeprefix('#').strip()", "text")
                parts += [constant(GROUP_SEPARATOR), part]
            return join(parts[1:])
        except Flaw as fault:
            return Code(failure(fault))


def _only_if(tests: list[str], code: str) -> str:
    return f"if {' and '.join(tests)}: {code}" if tests else code
