"""Translates expressions, and text with `${}` and `@{}` in it, to Python expressions.

A game's text reaches Python only through `repr`, as a constant.
"""

import math
import re
from contextlib import suppress
from typing import Literal, NamedTuple

from evallib.choicescript import limits, values
from evallib.choicescript.errors import Flaw, quote
from evallib.choicescript.scope import Scope

_TOKEN = re.compile(
    r"""\s*+(?:
        (?P<number>[0-9]++(?:\.[0-9]++)?\b)
      | (?P<string>"(?:[^"\\]|\\.)*+")
      | (?P<function>not|round|length|log|timestamp|auto)\s*\(
      | (?P<operator>(?:and|or|modulo)\b|%[+-]|[<>!]=|[-+*/%^&\#<>=])
      | (?P<name>[A-Za-z0-9_]+)
      | (?P<mark>".*|\S)
    )""",
    re.VERBOSE | re.DOTALL,
)
_SUBSTITUTION = re.compile(r"([$@])(!{0,2})\{")
_ORDERS = {"<", ">", "<=", ">="}
_LOOSEST_FIRST = ("or", "and", "= != < > <= >=", "& + - %+ %-", "* / % modulo", "^ #")
_PRECEDENCE = {name: rank for rank, names in enumerate(_LOOSEST_FIRST) for name in names.split()}
_FUNCTIONS = {"round": "rounded", "length": "length", "log": "log", "timestamp": "p.timestamp"}


class Code(NamedTuple):
    """A Python expression, with its type and, for a string, its value where those are known."""

    python: str
    type: Literal["number", "truth", "text", "any"] = "any"
    constant: str | None = None

    def number(self) -> str:
        if self.constant is not None and math.isfinite(values.coerce(self.constant)):
            with suppress(Flaw):  # an empty string fails only if play gets here
                return f"({values.number(self.constant)!r})"
        return self.python if self.type == "number" else f"number({self.python})"

    def truth(self) -> str:
        return self.python if self.type == "truth" else f"p.truth({self.python})"

    def text(self) -> str:
        return self.python if self.type == "text" else f"show({self.python})"


def constant(text: str) -> Code:
    units = values.to_units(text)
    return Code(repr(units), "text", units)


class Parser:
    """Reads values and expressions from the front of a command's argument."""

    def __init__(self, text: str, scope: Scope, depth: int = 0) -> None:
        self.source = text
        self.scope = scope
        self.depth = depth
        matches = _TOKEN.finditer(text.rstrip())
        self.tokens = [(str(m.lastgroup), m[str(m.lastgroup)]) for m in matches][::-1]

    def peek(self) -> tuple[str, str]:
        return self.tokens[-1] if self.tokens else ("end", "")

    def fault(self, expected: str) -> Flaw:
        found = quote(self.peek()[1]) if self.tokens else "the end"
        return Flaw(f"expected {expected}, found {found}, in {quote(self.source)}")

    def take(self, mark: str) -> bool:
        """Drop the next token if it is this bracket or comma."""
        found = self.peek() == ("mark", mark)
        if found:
            self.tokens.pop()
        return found

    def finish(self) -> None:
        if self.tokens:
            is_operator = self.peek()[0] == "operator"
            raise self.fault("parentheses around each operation" if is_operator else "no more")

    def rest(self, left: Code | None = None) -> Code:
        """All that remains, as one expression. `left` is its first operand, if that is implied."""
        code = self.expression(left)
        self.finish()
        return code

    def remaining_values(self) -> list[Code]:
        found = []
        while self.tokens:
            found.append(self.value())
        return found

    def expression(self, left: Code | None = None) -> Code:
        """A value, or two with an operator between them. ChoiceScript has no precedence."""
        operands, operators = [left or self.value()], list[str]()
        while self.peek()[0] == "operator" and (not operators or self.scope.dialect.lenient):
            operators.append(self.tokens.pop()[1])
            operands.append(self.value())
        if len(operators) > 1:
            return _forgiven("operations without parentheses", self.chain(operands, operators))
        return operate(operands[0], operators[0], operands[1]) if operators else operands[0]

    def chain(self, operands: list[Code], operators: list[str]) -> Code:
        """Several operations in a row, which the lenient dialect reads with Python's precedence."""
        brackets = len(operators) + sum(code.python.count("(") for code in operands)
        if self.depth + brackets > limits.EXPRESSION_DEPTH:
            raise Flaw("expected parentheses around each operation of so long an expression")
        while operators:
            at = operators.index(max(operators, key=_PRECEDENCE.__getitem__))
            operands[at : at + 2] = [operate(operands[at], operators.pop(at), operands[at + 1])]
        return operands[0]

    def enclosed(self, closer: str) -> Code:
        self.depth += 1
        if self.depth > limits.EXPRESSION_DEPTH:
            raise Flaw(f"the expression is nested over {limits.EXPRESSION_DEPTH} deep")
        code = self.expression()
        self.depth -= 1
        if not self.take(closer):
            raise self.fault(closer)
        return code

    def value(self) -> Code:
        kind, token = self.peek()
        if self.take("("):
            return self.enclosed(")")
        if kind == "number":
            return constant(self.tokens.pop()[1])
        if token == "-" and self.scope.dialect.lenient:
            self.tokens.pop()
            if self.peek()[0] != "number":
                raise self.fault("a number")
            return _forgiven("negative number", operate(constant("0"), "-", self.value()))
        if kind == "string":
            text = re.sub(r"\\(.)", r"\1", self.tokens.pop()[1][1:-1])
            return template(text, self.scope, self.depth + 2)
        if kind == "function":
            return self.call(self.tokens.pop()[1])
        if kind == "name" and token.lower() in ("true", "false"):
            return Code(self.tokens.pop()[1].capitalize(), "truth")
        return read(self.reference("a value"), self.scope)

    def call(self, function: str) -> Code:
        if function == "auto":  # a threshold that the author's tools tune; until then it is 50
            while self.tokens and not self.take(")"):
                self.tokens.pop()
            return Code("50.0", "number")
        argument = self.enclosed(")")
        if function == "not":
            return Code(f"(not {argument.truth()})", "truth")
        return Code(f"{_FUNCTIONS[function]}({argument.python})", "number")

    def reference(self, expected: str = "a variable") -> Code:
        """The lower-case name that `name`, `{expression}` or `name[index]` stands for."""
        if self.take("{"):
            name = self.enclosed("}")
            if self.peek() == ("mark", "["):
                name = read(lower(name), self.scope)
        elif self.peek()[0] == "name":
            name = constant(self.tokens.pop()[1])
        else:
            raise self.fault(expected)
        parts = [name]
        while self.take("["):
            parts += [constant("_"), self.enclosed("]")]
        return lower(join(parts))


def lower(name: Code) -> Code:
    if name.constant is not None:
        return constant(name.constant.lower())
    return Code(f"{name.text()}.lower()", "text")


def read(name: Code, scope: Scope) -> Code:
    """The value of the variable with this lower-case name."""
    return Code(f"p.read({name.python})" if name.constant is None else scope.read(name.constant))


def join(parts: list[Code]) -> Code:
    """The parts as one string."""
    if len(parts) > 2 * limits.SUBSTITUTIONS:
        raise Flaw(f"the line has over {limits.SUBSTITUTIONS} substitutions")
    constants = [part.constant for part in parts if part.constant is not None]
    if len(constants) == len(parts):
        return constant("".join(constants))
    if len(parts) == 1:
        return Code(parts[0].text(), "text")
    return Code(f"p.join({', '.join(part.text() for part in parts)})", "text")


def operate(left: Code, operator: str, right: Code) -> Code:
    if operator in ("and", "or"):
        return Code(f"({left.truth()} {operator} {right.truth()})", "truth")
    if operator in ("=", "!="):
        return compare(left, operator, right)
    if operator == "&":
        return join([left, right])
    if operator == "#":
        return Code(f"character({left.python}, {right.number()})", "text")
    a, b = left.number(), right.number()
    if operator in _ORDERS:
        return Code(f"({a} {operator} {b})", "truth")
    if operator in ("%+", "%-"):
        return Code(f"p.fair({a}, {operator[1]}{b})", "number")
    if operator in ("%", "modulo", "^"):
        return Code(f"{'power' if operator == '^' else 'modulo'}({a}, {b})", "number")
    return Code(f"({a} {operator} {b})", "number")


def _forgiven(fault: str, code: Code) -> Code:
    """Code that only the lenient dialect accepts. It counts a recovery when it runs."""
    return Code(f"(p.forgive({fault!r}, '') or {code.python})", code.type)


def compare(left: Code, operator: str, right: Code) -> Code:
    constants = (side.constant for side in (left, right) if side.constant is not None)
    if left.type == right.type == "truth" or any(map(values.is_plain_word, constants)):
        return Code(f"({left.python} {'==' if operator == '=' else '!='} {right.python})", "truth")
    function = "equal" if operator == "=" else "unequal"
    return Code(f"{function}({left.python}, {right.python})", "truth")


def condition(text: str, scope: Scope) -> str:
    """A test. If it is faulty, it fails when play makes the test."""
    if scope.dialect.lenient and "choice_time_stamp" in text.lower():
        return "False"
    try:
        return Parser(text, scope).rest().truth()
    except Flaw as fault:
        return failure(fault)


def failure(reason: object) -> str:
    return f"fail({str(reason)!r})"


def template(text: str, scope: Scope, depth: int = 0) -> Code:
    """Text with its substitutions made."""
    parts, position = [], 0
    while match := _SUBSTITUTION.search(text, position):
        if depth > limits.EXPRESSION_DEPTH:
            raise Flaw(f"the expression is nested over {limits.EXPRESSION_DEPTH} deep")
        if match.start() > position:
            parts.append(constant(text[position : match.start()]))
        position = _closing(text, match.end() - 1, "{}")
        inside = text[match.end() : position - 1]
        if match[1] == "$":
            part = Parser(inside, scope, depth).rest()
        else:
            part = _multireplace(inside, scope, depth + 2)
        if match[2]:
            cased = f"capitalize({part.python})" if match[2] == "!" else f"{part.text()}.upper()"
            part = Code(f"p.join({cased})", "text")
        parts.append(part)
    if position < len(text):
        parts.append(constant(text[position:]))
    return join(parts)


def _closing(text: str, start: int, brackets: str) -> int:
    """The position just past the bracket that closes the one at `start`. Quotes do not count."""
    depth = 0
    for match in re.compile(f"[{brackets}]").finditer(text, start):
        depth += 1 if match[0] == brackets[0] else -1
        if depth == 0:
            return match.end()
    raise Flaw(f"no closing {brackets[1]} in {quote(text[start:])}")


def _multireplace(inside: str, scope: Scope, depth: int) -> Code:
    """`@{test first|second|...}`. Only the selected text is evaluated."""
    split = _closing(inside, 0, "()") if inside.startswith("(") else inside.find(" ")
    if split < 1 or inside[split : split + 1] != " " or "|" not in inside[split:]:
        raise Flaw(f"expected a test, a space and texts between | in {quote('@{' + inside + '}')}")
    test = Parser(inside[:split], scope, depth).rest()
    texts = []
    for text in inside[split + 1 :].split("|"):
        try:
            texts.append(template(text, scope, depth))
        except Flaw as fault:
            texts.append(Code(failure(fault)))
    index = f"p.pick({test.python}, {len(texts)})"
    if all(text.constant is not None for text in texts):
        return Code(f"({', '.join(text.python for text in texts)})[{index}]", "text")
    return Code(f"({', '.join('lambda: ' + text.python for text in texts)})[{index}]()", "text")
