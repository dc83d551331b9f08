"""What the preprocessor hands to a parser."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from shdr.support.span import Span

Language = Literal["glsl", "opencl"]
Host = Literal["c", "python", "javascript"]  # the language of a program whose strings hold shaders

NAME = "name"  # identifiers and keywords alike
NUMBER = "number"  # C's preprocessing number, which the parser validates: 1.5e-3f, 0x1p4, 09, 1.2.3
STRING = "string"  # with its quotes and escapes
CHARACTER = "character"  # likewise
PUNCTUATOR = "punctuator"  # the longest match; `^^` only in GLSL, `->` and `...` in both
STRAY = "stray"  # belongs to no token; an error once it reaches the output

_ESCAPE = re.compile(r"\\(x[0-9a-fA-F]{1,2}|[0-7]{1,3}|.)")
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "a": "\a", "b": "\b", "f": "\f", "v": "\v"}


class Token(NamedTuple):
    kind: str
    text: str
    span: Span
    spaced: bool = True  # white space comes before it
    hidden: frozenset[str] = frozenset()  # the macros that made it, and so may not expand it


class Pragma(NamedTuple):
    tokens: tuple[Token, ...]  # after `#pragma`, unexpanded
    position: int  # how many output tokens come before it


class Extension(NamedTuple):
    """An `#extension` directive."""

    name: str
    behaviour: str  # require, enable, warn or disable
    span: Span
    position: int  # how many output tokens come before it


@dataclass(slots=True)
class Preprocessed:
    tokens: list[Token]
    end: Span  # just past the last token, for "unexpected end of file"
    version: int | None = None  # None without `#version`
    profile: str | None = None  # "es" (also for version 100), "core" or "compatibility"; None if not stated
    extensions: dict[str, Extension] = field(default_factory=dict)  # the last directive for each name
    pragmas: list[Pragma] = field(default_factory=list)
    macros: frozenset[str] = frozenset()  # the names defined at the end

    def enabled(self, extension: str) -> bool:
        directive = self.extensions.get(extension) or self.extensions.get("all")
        return directive is not None and directive.behaviour != "disable"


def string_text(literal: str) -> str:
    """What a STRING stands for."""
    return _ESCAPE.sub(_unescaped, literal[1:-1])


def _unescaped(match: re.Match[str]) -> str:
    code = match[1]
    if code[0] in "01234567":
        return chr(int(code, 8))
    return chr(int(code[1:], 16)) if len(code) > 1 else _ESCAPED.get(code, code)
