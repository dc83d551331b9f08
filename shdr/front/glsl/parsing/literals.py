"""Numbers and strings, from their spelling."""

from __future__ import annotations

import re

from shdr.front.glsl.parsing import syntax
from shdr.front.text.tokens import string_text
from shdr.ir.builder import const
from shdr.ir.nodes import Const
from shdr.ir.types import BOOL, F16, F32, F64, I16, I32, I64, U16, U32, U64
from shdr.support.errors import CompileError

_INTEGER = re.compile(r"(0x[0-9a-f]+|0[0-7]*|[1-9][0-9]*)(u?[ls]?)")
_FLOAT = re.compile(r"((?:[0-9]+\.[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]+)?|[0-9]+e[-+]?[0-9]+)(f|lf|hf|)")
_INTEGER_SUFFIXES = {"": I32, "u": U32, "l": I64, "ul": U64, "s": I16, "us": U16}
_FLOAT_SUFFIXES = {"": F32, "f": F32, "lf": F64, "hf": F16}
_MOST_DIGITS = 100  # far past 64 bits, and short of where Python's `int` refuses


def constant(node: syntax.Literal) -> Const:
    text = node.text.lower()
    if text in ("true", "false"):
        return Const(BOOL, text == "true")
    if match := _FLOAT.fullmatch(text):
        return const(_FLOAT_SUFFIXES[match[2]], float(match[1]))
    if not (match := _INTEGER.fullmatch(text)):
        hint = f"write {text[:-1]}.0" if re.fullmatch(r"[0-9]+f", text) else None
        raise CompileError(node.span, f"'{node.text}' is not a valid number", hint)
    digits, type = match[1], _INTEGER_SUFFIXES[match[2]]
    base = 16 if digits.startswith("0x") else 8 if digits.startswith("0") else 10
    if len(digits) > _MOST_DIGITS or (value := int(digits, base)) >> type.bits:
        raise CompileError(node.span, f"'{node.text}' does not fit in {type.bits} bits")
    return const(type, value)


def string(node: syntax.String) -> str:
    return "".join(map(string_text, node.pieces))
