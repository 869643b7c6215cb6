"""Translates a scene to blocks, following its flow from line to line.

A block starts wherever play can arrive from more than one place or after a pause: at a label, an
option, or the line after a choice or a call. An `*if` with none of these inside stays in its block.
"""

from collections.abc import Sequence
from itertools import accumulate

from evallib.choicescript import commands, values
from evallib.choicescript.choices import Choices
from evallib.choicescript.commands import Jumps
from evallib.choicescript.errors import Flaw
from evallib.choicescript.expressions import Code, Parser, condition, failure, template
from evallib.choicescript.statements import CHOICES, ELSES, INERT, Statement, chain
from evallib.choicescript.writer import PARAGRAPH, Output

_START_BLOCKS = {"label", "gosub", "gosub_scene", "goto_random_scene", "save_checkpoint", *CHOICES}
_NO_EFFECT = {"comment", "label", *INERT, *("abort", "end_trial", "reset")}
"""The last three have an effect only outside the lenient dialect."""

# These keep generated code well inside what Python's compiler accepts, and blocks short enough
# that the machine gets to check its limits.
_INLINE_LINES = 200
_INLINE_DEPTH = 40
_BRANCH_DEPTH = 20
_BLOCK_WEIGHT = 2000


class Flow:
    """Writes the blocks of one scene."""

    def __init__(self, jumps: Jumps, next_scene: str | None, out: Output) -> None:
        self.scope = jumps.scope
        self.scene, self.statements = self.scope.scene, self.scope.statements
        self.jumps = jumps
        self.next_scene = next_scene
        self.out = out
        self.lenient = self.scope.dialect.lenient
        self.choices = Choices(self.scope, out)
        self.joins: set[int] = set()
        """Where paths meet, so that a new block must start."""
        self.inline: set[int] = set()
        """The `*if` lines whose whole chain stays in one block."""
        self.skips: dict[int, int] = {}
        """Where play goes when it falls onto an option, a guard or a later branch."""
        self._survey(self.statements)

    def _survey(self, statements: Sequence[Statement]) -> None:
        starts = (s.command in _START_BLOCKS or s.depth > _INLINE_DEPTH for s in statements)
        starts_before = [0, *accumulate(starts)]
        ends: list[int] = []
        for index, statement in enumerate(statements):
            if statement.kind in ("option", "guard"):
                while ends[-1] <= index:
                    ends.pop()
                self.skips[index] = ends[-1]
            elif statement.command in CHOICES:
                ends.append(statement.end)
                self.joins.add(statement.end)
            elif statement.command == "label":
                self.joins.add(index + 1)
            elif statement.command == "if":
                branches = chain(statements, index)
                end = statements[branches[-1]].end
                self.skips |= dict.fromkeys(branches[1:], end)
                if end - index <= _INLINE_LINES and starts_before[end] == starts_before[index]:
                    self.inline.add(index)
                else:
                    self.joins.add(end)

    def write_block(self, start: int) -> None:
        """The block at an index or, given `~index`, the one for choosing the option there."""
        with self.out.function(f"block{self._block(start)}"):
            self._locate(~start if start < 0 else start)
            if start < 0:
                self.choices.write_chosen(~start)
                self._walk(~start + 1)
            else:
                self._walk(start, entered=True)

    def _block(self, index: int) -> int:
        return self.out.block(self.scene, index)

    def _locate(self, index: int) -> None:
        lines = self.statements
        self.scope.line = lines[min(index, len(lines) - 1)].number if lines else 0
        self.out.place = (self.scene, self.scope.line)

    def _walk(self, index: int, stop: int | None = None, *, entered: bool = False) -> None:
        """Write statements until one leaves the block or, inside an inline `*if`, until `stop`."""
        while index != stop:
            is_full = self.out.block_weight > _BLOCK_WEIGHT or self.out.depth > _BRANCH_DEPTH
            if stop is None and not entered and (index in self.joins or is_full):
                return self.out.line(f"return {self._block(index)}")
            entered = False
            self._locate(index)
            if index == len(self.statements):
                if self.lenient:  # the official trees name the *finish that a scene's end implies
                    self.out.run.rests.append(index)
                return self._finish()
            try:
                following = self._statement(index)
            except Flaw as fault:
                return self.out.line(failure(fault))
            if following is None:
                return None
            index = following
        return None

    def _statement(self, index: int) -> int | None:
        """Write one statement. Returns the index of the next, or None if play has left."""
        statement = self.statements[index]
        if statement.kind == "blank":
            self.out.tell(PARAGRAPH)
            return index + 1
        if index in self.skips or statement.command in ELSES:
            return self.skips.get(index, statement.end)
        self.out.rest_on(statement)
        if statement.fault:
            raise Flaw(statement.fault)
        if statement.command == "if":
            return self._branch(index)
        if statement.kind != "command":
            self._show(statement, template(statement.argument, self.scope))
        elif self._leave(index):
            return None
        else:
            self._command(statement)
        return index + 1 if statement.command == "comment" else statement.end

    def _show(self, statement: Statement, text: Code) -> None:
        self.out.run.shown.append(statement.number)
        if text.constant is None:
            self.out.line(f"p.say({text.text()})")
        self.out.tell(text.constant and values.from_units(text.constant))
        if self.lenient:
            self.out.tell(PARAGRAPH)
        elif not statement.argument.endswith("[c/]"):
            self.out.tell(" ")

    def _branch(self, index: int) -> int | None:
        branches = chain(self.statements, index)
        end = self.statements[branches[-1]].end
        inline = index in self.inline
        for branch in branches:
            self.out.weigh(self.statements[branch])
        for branch, stop in zip(branches, [*branches[1:], end], strict=True):
            statement = self.statements[branch]
            self._locate(branch)
            keyword = "elif" if inline and branch != index else "if"
            with self.out.under(f"{keyword} {self._test(statement)}:"):
                self._walk(branch + 1, stop if inline else None)
        return end

    def _test(self, branch: Statement) -> str:
        if branch.fault:
            return failure(branch.fault)
        if branch.command != "else":
            return condition(branch.argument, self.scope)
        if branch.argument and not self.lenient:
            return failure("nothing may follow *else on its line; for a test, use *elseif")
        return "True"

    def _finish(self) -> None:
        self.out.tell(PARAGRAPH)
        self.out.line(f"return {self.jumps.finish(self.next_scene)}")

    def _leave(self, index: int) -> bool:
        """Write the command at `index` if it is one that leaves the block."""
        statement, jumps = self.statements[index], self.jumps
        argument = statement.argument
        match statement.command:
            case "choice" | "fake_choice":
                self.choices.write_offer(index)
                return True
            case "finish" | "finish_advertisement":
                self._finish()
                return True
            case "ending" | "delay_ending" | "restart":
                target = "None"
            case "abort" | "end_trial" if not self.lenient:
                target = "None"
            case "goto":
                target = jumps.goto(argument)
            case "gotoref":
                target = jumps.gotoref(argument)
            case "gosub":
                target = jumps.gosub(argument, self._block(index + 1))
            case "goto_scene" | "redirect_scene":
                target = jumps.goto_scene(argument)
            case "gosub_scene":
                target = jumps.gosub_scene(argument, self._block(index + 1))
            case "goto_random_scene":
                target = jumps.goto_random_scene(index, self._block(statement.end))
            case "return":
                target = "p.go_back()"
            case "save_checkpoint":
                target = f"p.save_checkpoint({argument.lower()!r}, {self._block(index + 1)})"
            case "restore_checkpoint":
                self.out.tell(PARAGRAPH)
                target = f"p.restore_checkpoint({argument.lower()!r})"
            case _:
                return False
        self.out.line(f"return {target}")
        return True

    def _command(self, statement: Statement) -> None:
        command = statement.command
        if command in ("page_break", "page_break_advertisement"):
            self.out.tell(PARAGRAPH)
        elif command == "line_break":
            self.out.tell("[n/]")
        elif command == "print":
            self._show(statement, Parser(statement.argument, self.scope).rest())
        elif command == "reset" and not self.lenient:
            self.out.line("s.clear(); create_stats(p, s, t, m)")
        elif code := commands.translate(statement, self.scope):
            self.out.line(code)
        elif command not in _NO_EFFECT:
            self.out.line(f"p.forgive('unknown command', {'*' + command!r})")
