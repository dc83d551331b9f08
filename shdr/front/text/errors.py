"""Errors that show in the tokens themselves, before any parser sees them."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import TYPE_CHECKING

from shdr.front.text.lexer import PLACEHOLDER
from shdr.front.text.tokens import STRAY, Token
from shdr.support import limits
from shdr.support.errors import CompileError

if TYPE_CHECKING:
    from shdr.front.text.parsing import Word

_NESTING = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}


def check_placeholders(tokens: Sequence[Token], everything: Iterable[Sequence[Token]]) -> None:
    """If one of `tokens` is an unfilled `$(NAME)`, names all that there are, so that one run finds them."""
    if _placeholders(tokens):
        missing: dict[str, Token] = {}
        for token in _placeholders(chain(tokens, *everything)):
            missing.setdefault(token.text, token)
        raise CompileError.of([stray_error(token) for token in list(missing.values())[: limits.ERRORS]])


def _placeholders(tokens: Iterable[Token]) -> list[Token]:
    return [token for token in tokens if token.kind == STRAY and token.text.startswith("$(")]


def check_strays(tokens: Sequence[Token]) -> None:
    """Reports the first on each line."""
    first: dict[object, Token] = {}
    for token in tokens:
        if token.kind == STRAY and len(first) < limits.ERRORS:
            first.setdefault((token.span.file, token.span.line), token)
    if first:
        raise CompileError.of([stray_error(token) for token in first.values()])


def check_nesting(tokens: Sequence[Token | Word]) -> None:
    depth = 0
    for token in tokens:
        if token.text in _NESTING:
            depth += _NESTING[token.text]
            if depth > limits.NESTING:
                raise CompileError(token.span, f"brackets are nested deeper than the limit of {limits.NESTING}")


def stray_error(token: Token) -> CompileError:
    """Says what a token of kind STRAY is, and what was probably meant."""
    text, span = token.text, token.span
    if match := PLACEHOLDER.fullmatch(text):
        return CompileError(span, f"{text} has no value", f"give one as a define: -D {match[1]}=...")
    if text[0] == '"':
        return CompileError(span, "this string is never closed")
    if text[0] == "'":
        return CompileError(span._replace(length=1), "stray single quote")
    if text == "\\":
        return CompileError(span, "stray backslash", "to continue a line, it must be the line's last character")
    name = unicodedata.name(text, "").lower()
    if "quotation mark" in name:
        return CompileError(span, f"{text} is a curly quote (U+{ord(text):04X})", 'use a plain quote: "')
    plain = "-" if "dash" in name or "minus" in name or "hyphen" in name else unicodedata.normalize("NFKC", text)
    hint = f"did you mean '{plain}'?" if plain != text and plain.isascii() else None
    detail = "" if text.isascii() and name else f" (U+{ord(text):04X} {name}".rstrip() + ")"
    return CompileError(span, f"stray character '{text}'{detail}", hint)
