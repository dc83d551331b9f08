"""Runs a Lark grammar over words that a front end's own lexer made, and finds what is missing where it stops."""

from __future__ import annotations

import io
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import lark

from shdr.support.cache import cached
from shdr.support.errors import CompileError
from shdr.support.span import Span

END = "$END"
CLOSERS = {"(": ")", "[": "]", "{": "}"}

_PACKAGE = Path(__file__).resolve().parents[2]
_GRAMMAR_FOLDERS = (_PACKAGE / "grammar", _PACKAGE.parent / "grammar")  # in a wheel, and in a checkout


class Word(NamedTuple):
    type: str  # the terminal
    text: str
    span: Span

    @property
    def described(self) -> str:
        return "the end of the file" if self.type == END else f"'{self.text}'"


class Grammar(NamedTuple):
    file: str  # in the folder `grammar`
    builder: type  # makes the syntax tree: it has a method for each rule or alias, given that rule's children

    def parse(self, words: Iterable[Word], explain: Callable[[Sequence[Word], Word], CompileError]) -> Any:
        """The tree of `words`, whose last is an END. `explain` gets those read, and the one that cannot follow."""
        feed = self._start()
        read: list[Word] = []
        try:
            for word in words:
                tree = feed(word, word.type == END)
                read.append(word)
        except lark.UnexpectedToken:
            raise explain(read, word) from None
        return tree

    def is_viable(self, words: Iterable[Word]) -> bool:
        """Whether a source can start so. An LALR parser's own list of what may come next is only approximate."""
        feed = self._start()
        try:
            for word in words:
                feed(word)
        except (lark.UnexpectedToken, CompileError):
            return False
        return True

    def _start(self) -> Any:
        return _lark(self).parse_interactive("").parser_state.feed_token


class _Given(lark.lexer.Lexer):
    """Stands in for Lark's lexers: `Grammar.parse` feeds the words in."""

    def __init__(self, configuration: Any) -> None:
        pass

    def lex(self, *state: Any) -> Iterator[lark.Token]:
        return iter(())


@cache
def _lark(grammar: Grammar) -> lark.Lark:
    """Building the tables takes far longer than loading them, so they are cached."""
    text = next(path for folder in _GRAMMAR_FOLDERS if (path := folder / grammar.file).exists()).read_text("utf-8")

    def tables() -> bytes:
        lark.Lark(text, parser="lalr", lexer=_Given, transformer=grammar.builder()).save(stream := io.BytesIO())
        return stream.getvalue()

    key = text, __name__, grammar.builder.__module__, lark.__version__, sys.version
    return lark.Lark.load(io.BytesIO(cached(key, tables)))


def missing_semicolon(last: Word, following: Word) -> CompileError:
    after = last.span._replace(column=last.span.column + last.span.length, length=1)
    return CompileError(after, f"expected ';' before {following.described}")


def missing_closer(unclosed: Word, following: Word) -> CompileError:
    message = f"expected '{CLOSERS[unclosed.text]}' before {following.described}"
    return CompileError(following.span, message, notes=[(unclosed.span, "to match this")])


def last_declaration(read: Sequence[Word], is_body: Callable[[Word], bool]) -> tuple[int, Word | None]:
    """Where the unfinished global declaration starts, and the innermost bracket that is still open.

    `is_body` says, from the word before a pair of braces, whether they end their declaration with no semicolon.
    """
    start = 0
    opened: list[int] = []
    for position, word in enumerate(read):
        if word.text in CLOSERS:
            opened.append(position)
        elif word.text in CLOSERS.values():
            opening = opened.pop()
            if word.text == "}" and not opened and is_body(read[opening - 1]):
                start = position + 1
        elif word.text == ";" and not opened:
            start = position + 1
    return start, read[opened[-1]] if opened else None
