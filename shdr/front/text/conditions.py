"""The integer arithmetic of `#if` and `#line`: 64 bits, signed unless an operand is unsigned."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Container, Sequence
from typing import NamedTuple

from shdr.front.text.errors import stray_error
from shdr.front.text.tokens import CHARACTER, NAME, NUMBER, STRAY, Token
from shdr.support import limits
from shdr.support.errors import CompileError

_INTEGER = re.compile(
    r"(?:0x([0-9a-f]{1,16})|0b([01]{1,64})|(0[0-7]{0,22})|([1-9][0-9]{0,19}))(u?l{0,2}|l{1,2}u)", re.I
)
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "0": "\0", "a": "\a", "b": "\b", "f": "\f", "v": "\v"}


class _Value(NamedTuple):
    number: int
    unsigned: bool = False


def _wrapped(number: int, unsigned: bool) -> _Value:
    number &= (1 << 64) - 1
    return _Value(number if unsigned or number < 1 << 63 else number - (1 << 64), unsigned)


def _quotient(left: int, right: int) -> int:
    return abs(left) // abs(right) * (-1 if (left < 0) != (right < 0) else 1)


_Operation = Callable[[int, int], int]
_LEVELS: list[dict[str, _Operation]] = [
    {"||": lambda left, right: bool(left or right)},
    {"&&": lambda left, right: bool(left and right)},
    {"|": operator.or_},
    {"^": operator.xor},
    {"&": operator.and_},
    {"==": operator.eq, "!=": operator.ne},
    {"<": operator.lt, ">": operator.gt, "<=": operator.le, ">=": operator.ge},
    {"<<": lambda left, right: left << (right & 63), ">>": lambda left, right: left >> (right & 63)},
    {"+": operator.add, "-": operator.sub},
    {"*": operator.mul, "/": _quotient, "%": lambda left, right: left - _quotient(left, right) * right},
]
_BINARY = {text: (level, operation) for level, row in enumerate(_LEVELS) for text, operation in row.items()}
_UNARY: dict[str, Callable[[int], int]] = {"+": operator.pos, "-": operator.neg, "~": operator.invert}


class Evaluator:
    """Reads expressions from the expanded tokens of one directive. An operand that is not `live` is only parsed."""

    def __init__(self, directive: Token, tokens: Sequence[Token], macros: Container[str], strict: bool) -> None:
        self.rest = list(reversed(tokens))
        self._last = directive
        self._macros = macros
        self._strict = strict  # an unknown name is an error, not zero
        self._depth = 0

    def integer(self) -> int:
        return self._conditional(live=True).number

    def finish(self) -> None:
        if self.rest:
            token = self._next()
            raise CompileError(token.span, f"unexpected '{token.text}' in the directive's expression")

    def _conditional(self, live: bool) -> _Value:
        condition = self._binary(0, live)
        if not self._accept("?"):
            return condition
        chosen = self._nested(self._conditional, live and bool(condition.number))
        self._expect(":")
        other = self._nested(self._conditional, live and not condition.number)
        return _wrapped((chosen if condition.number else other).number, chosen.unsigned or other.unsigned)

    def _binary(self, lowest: int, live: bool) -> _Value:
        left = self._unary(live)
        while self.rest and _BINARY.get(self.rest[-1].text, (-1,))[0] >= lowest:
            token = self._next()
            level, operation = _BINARY[token.text]
            decided = token.text == ("||" if left.number else "&&")
            right = self._binary(level + 1, live and not decided)
            if token.text in ("/", "%") and not right.number:
                if live:
                    raise CompileError(token.span, "division by zero in the directive's expression")
                continue
            unsigned = left.unsigned or (right.unsigned and token.text not in ("<<", ">>"))
            result = operation(_wrapped(left.number, unsigned).number, _wrapped(right.number, unsigned).number)
            left = _Value(int(result)) if isinstance(result, bool) else _wrapped(result, unsigned)
        return left

    def _unary(self, live: bool) -> _Value:
        token = self._next()
        if token.text == "(":
            value = self._nested(self._conditional, live)
            self._expect(")")
            return value
        if token.text == "!":
            return _Value(int(not self._nested(self._unary, live).number))
        if token.text in _UNARY:
            value = self._nested(self._unary, live)
            return _wrapped(_UNARY[token.text](value.number), value.unsigned)
        if token.text == "defined":
            return self._defined()
        return self._name(token, live) if token.kind == NAME else _literal(token)

    def _defined(self) -> _Value:
        bracketed = self._accept("(")
        name = self._next()
        if name.kind != NAME:
            raise CompileError(name.span, "'defined' needs the name of a macro")
        if bracketed:
            self._expect(")")
        return _Value(int(name.text in self._macros))

    def _name(self, token: Token, live: bool) -> _Value:
        hint = f"give it as a define: -D {token.text}=..."
        if self.rest and self.rest[-1].text == "(":
            raise CompileError(token.span, f"function-like macro '{token.text}' is not defined", hint)
        if live and self._strict:
            raise CompileError(token.span, f"macro '{token.text}' is not defined, which GLSL ES forbids here", hint)
        return _Value(0)

    def _nested(self, parse: Callable[[bool], _Value], live: bool) -> _Value:
        self._depth += 1
        if self._depth > limits.NESTING:
            raise CompileError(self._last.span, f"the expression is nested deeper than the limit of {limits.NESTING}")
        value = parse(live)
        self._depth -= 1
        return value

    def _next(self) -> Token:
        if not self.rest:
            raise CompileError(self._last.span, f"expected an expression after '{self._last.text}'")
        self._last = self.rest.pop()
        if self._last.kind == STRAY:
            raise stray_error(self._last)
        return self._last

    def _accept(self, text: str) -> bool:
        return bool(self.rest and self.rest[-1].text == text and self._next())

    def _expect(self, text: str) -> None:
        if not self._accept(text):
            raise CompileError(self._last.span, f"expected '{text}' after '{self._last.text}'")


def _literal(token: Token) -> _Value:
    if token.kind == CHARACTER and (match := re.fullmatch(r"'(?:([^\\])|\\(.))'", token.text)):
        return _Value(ord(match[1] or _ESCAPES.get(match[2], match[2])))
    if token.kind == NUMBER and (match := _INTEGER.fullmatch(token.text)):
        number = next(int(digits, base) for digits, base in zip(match.groups(), (16, 2, 8, 10), strict=False) if digits)
        return _wrapped(number, "u" in match[5].lower() or number >= 1 << 63)
    raise CompileError(token.span, f"expected an integer, not '{token.text}'")
