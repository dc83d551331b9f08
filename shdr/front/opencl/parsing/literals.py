"""The values of number, character and string tokens."""

from __future__ import annotations

import math
import re
from decimal import Decimal

from shdr.ir.builder import const
from shdr.ir.nodes import Const
from shdr.ir.types import F16, F32, F64, I8, I32, I64, U32, U64, Scalar
from shdr.support.errors import CompileError
from shdr.support.span import Span

_INTEGER = re.compile(r"(0x[0-9a-f]+|0b[01]+|0[0-7]*|[1-9][0-9]{0,30})(u?l{0,2}|l{1,2}u)")
_DECIMAL = re.compile(r"((?:[0-9]+\.[0-9]*|\.[0-9]+)(?:e[+-]?[0-9]+)?|[0-9]+e[+-]?[0-9]+)([fhl]?)")
_HEXADECIMAL = re.compile(r"(0x(?:[0-9a-f]+\.?[0-9a-f]*|\.[0-9a-f]+)p[+-]?[0-9]+)([fhl]?)")
_FLOAT_SUFFIXES = {"f": F32, "h": F16, "": F64, "l": F64}
_ESCAPE = re.compile(rb"\\(?:([0-7]{1,3})|x([0-9a-fA-F]+)|(.))", re.DOTALL)
_CONTROLS = dict(zip(b"abefnrtv", b"\a\b\x1b\f\n\r\t\v", strict=True))


def number(text: str, span: Span) -> Const:
    spelling = text.lower()
    if match := _INTEGER.fullmatch(spelling):
        return _integer(match[1], match[2], span)
    if match := _DECIMAL.fullmatch(spelling):
        return _decimal(match[1], _FLOAT_SUFFIXES[match[2]])
    if match := _HEXADECIMAL.fullmatch(spelling):
        try:
            value = float.fromhex(match[1])
        except OverflowError:
            value = math.inf
        return const(_FLOAT_SUFFIXES[match[2]], value)
    hint = f"write {text[:-1]}.0{text[-1]}" if re.fullmatch(r"[0-9]+[fh]", spelling) else None
    raise CompileError(span, f"'{text}' is not a valid number", hint)


def _decimal(digits: str, type: Scalar) -> Const:
    value = float(digits)
    # An inexact double with an odd last bit is never halfway between two narrower floats, so it rounds only once.
    if type is not F64 and 0 < value < math.inf and value / math.ulp(value) % 2 == 0:
        value += int(Decimal(digits).compare(Decimal(value))) * math.ulp(value)
    return const(type, value)


def _integer(digits: str, suffix: str, span: Span) -> Const:
    value = int(digits, 8 if digits.startswith("0") and digits.isdigit() else 0)
    may_be_unsigned = "u" in suffix or digits.startswith("0")
    for type in I32, U32, I64, U64:
        excluded = ("l" in suffix and type.bits < 64) or ("u" in suffix and type.is_signed)
        if not excluded and value <= type.highest and (may_be_unsigned or type is not U32):
            return Const(type, value)
    raise CompileError(span, "this number does not fit in 64 bits")


def string(text: str) -> bytes:
    """What lies between a token's quotes."""

    def unescape(match: re.Match[bytes]) -> bytes:
        octal, hexadecimal, other = match.groups()
        code = _CONTROLS.get(other[0], other[0]) if other else int(octal or hexadecimal, 8 if octal else 16)
        return bytes([code & 0xFF])

    return _ESCAPE.sub(unescape, text[1:-1].encode(errors="replace"))


def character(text: str, span: Span) -> Const:
    content = string(text)
    if not content:
        raise CompileError(span, "a character constant cannot be empty")
    return const(I32, I8.wrap(content[0]) if len(content) == 1 else int.from_bytes(content, "big"))
