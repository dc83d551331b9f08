"""Parses tokens with the Lark grammar."""

from __future__ import annotations

import io
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import lark

from shdr.front.glsl import syntax, syntax_errors, unsupported
from shdr.front.glsl.tree import TreeBuilder
from shdr.front.glsl.words import END, Word, words
from shdr.front.text.tokens import Preprocessed
from shdr.support.cache import cached
from shdr.support.errors import CompileError

_PACKAGE = Path(__file__).resolve().parents[2]
_GRAMMAR_FOLDERS = (_PACKAGE / "grammar", _PACKAGE.parent / "grammar")  # in a wheel, and in a checkout


class _Given(lark.lexer.Lexer):
    """Stands in for Lark's lexers: `parse` feeds the words in."""

    def __init__(self, configuration: Any) -> None:
        pass

    def lex(self, *state: Any) -> Iterator[lark.Token]:
        return iter(())


def parse(source: Preprocessed) -> list[syntax.Node]:
    parser = _lark().parse_interactive("")
    feed: Any = parser.parser_state.feed_token
    read: list[Word] = []
    try:
        for word in words(source):
            tree = feed(word, word.type == END)
            read.append(word)
    except lark.UnexpectedToken:
        error = syntax_errors.explain(read, word, _is_viable)
        (fault,) = error.diagnostics
        error.diagnostics = [replace(fault, notes=(*fault.notes, *unsupported.extension_notes(source)))]
        raise error from None
    return tree


@cache
def _lark() -> lark.Lark:
    """Building the tables takes far longer than loading them, so they are cached."""
    grammar = next(path for folder in _GRAMMAR_FOLDERS if (path := folder / "glsl.lark").exists()).read_text("utf-8")

    def tables() -> bytes:
        lark.Lark(grammar, parser="lalr", lexer=_Given, transformer=TreeBuilder()).save(stream := io.BytesIO())
        return stream.getvalue()

    return lark.Lark.load(io.BytesIO(cached((grammar, __name__, lark.__version__, sys.version), tables)))


def _is_viable(start: Sequence[Word]) -> bool:
    """Parses again, as an LALR parser's own list of what may come next is only approximate."""
    feed: Any = _lark().parse_interactive("").parser_state.feed_token
    try:
        for word in start:
            feed(word)
    except (lark.UnexpectedToken, CompileError):
        return False
    return True
