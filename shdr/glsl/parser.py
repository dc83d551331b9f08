"""Parses tokens with the Lark grammar, and words its syntax errors."""

from __future__ import annotations

import hashlib
import io
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import lark

from shdr.errors import CompileError
from shdr.files import cache_folder, write_atomically
from shdr.glsl import syntax, unsupported
from shdr.glsl.dialect import ALWAYS_RESERVED
from shdr.glsl.tree import TreeBuilder
from shdr.glsl.words import END, PUNCTUATION, Word, words
from shdr.source.span import Span
from shdr.source.tokens import Preprocessed

_PACKAGE = Path(__file__).resolve().parent.parent
_GRAMMAR_FOLDERS = (_PACKAGE / "grammar", _PACKAGE.parent / "grammar")  # in a wheel, and in a checkout
_CLOSERS = {"(": ")", "[": "]", "{": "}"}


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
        raise _syntax_error(read, word) from None
    return tree


@cache
def _lark() -> lark.Lark:
    """Building the tables takes far longer than loading them, so they are cached, behind a checksum."""
    grammar = next(path for folder in _GRAMMAR_FOLDERS if (path := folder / "glsl.lark").exists()).read_text("utf-8")
    key = hashlib.sha256(f"{grammar}{lark.__version__}{sys.version}".encode()).hexdigest()[:24]
    folder = cache_folder("grammar")
    if folder:
        with suppress(OSError):
            stored = (folder / key).read_bytes()
            checksum, tables = stored[:32], stored[32:]
            if checksum == hashlib.sha256(tables).digest():
                return lark.Lark.load(io.BytesIO(tables))
    parser = lark.Lark(grammar, parser="lalr", lexer=_Given, transformer=TreeBuilder())
    if folder:
        parser.save(stream := io.BytesIO())
        with suppress(OSError):
            write_atomically(folder / key, hashlib.sha256(stream.getvalue()).digest() + stream.getvalue())
    return parser


def _accepts(read: Sequence[Word], terminal: str, span: Span) -> bool:
    """Whether a terminal could come next. An LALR parser's own list is only approximate."""
    feed: Any = _lark().parse_interactive("").parser_state.feed_token
    try:
        for word in (*read, Word(terminal, "+", span)):
            feed(word)
    except (lark.UnexpectedToken, CompileError):
        return False
    return True


def _syntax_error(read: list[Word], word: Word) -> CompileError:
    start, unclosed = _last_declaration(read)
    read = read[start:]
    found = "the end of the file" if word.type == END else f"'{word.text}'"
    if reserved := next((each for each in (word, *read[:-3:-1]) if each.text in ALWAYS_RESERVED), None):
        return CompileError(reserved.span, f"'{reserved.text}' is a reserved word")
    if read and read[0].text == "subroutine":
        return unsupported.Unsupported(read[0].span, "subroutine", "subroutines")
    if len(read) > 1 and read[0].type == "NAME" and read[1].text == "(":
        unsupported.refuse_if_known(read[0].text, read[0].span)
        hint = "if it is a macro that the host defines, give it with defines= or -D"
        return CompileError(read[0].span, f"'{read[0].text}' is not a defined macro, and starts no declaration", hint)
    if not read:
        return CompileError(word.span, f"expected a declaration, but found {found}")
    if _accepts(read, "LITERAL", word.span) and read[-1].text not in ("{", "}", ";", "("):
        return CompileError(word.span, f"expected an expression, but found {found}")
    last = read[-1].span
    closers = [_CLOSERS[unclosed.text]] if unclosed else []
    for text in (";", *closers, ":", "("):
        if text == ";" and word.span.line == last.line and word.type == "NAME" == read[-1].type:
            hint = "a word before it may be misspelt, or a macro that is not defined"
            return CompileError(word.span, f"unexpected {found}", hint)
        if not _accepts(read, PUNCTUATION[text], word.span):
            continue
        if text == ";" and read[-1].text not in ("{", ";") and (word.type != END or read[-1].text != "}"):
            return CompileError(
                last._replace(column=last.column + last.length, length=1), f"expected ';' before {found}"
            )
        if text in closers and unclosed:
            return CompileError(
                word.span, f"expected '{text}' before {found}", notes=[(unclosed.span, "to match this")]
            )
        if text == ":" or (text == "(" and read[-1].type != "NAME"):
            return CompileError(word.span, f"expected '{text}' before {found}")
    return CompileError(word.span, "unexpected end of file" if word.type == END else f"unexpected {found}")


def _last_declaration(read: Sequence[Word]) -> tuple[int, Word | None]:
    """Where the unfinished global declaration starts, and the innermost bracket that is still open."""
    start = 0
    opened: list[int] = []
    for position, word in enumerate(read):
        if word.text in _CLOSERS:
            opened.append(position)
        elif word.text in _CLOSERS.values():
            opening = opened.pop()
            if word.text == "}" and not opened and read[opening - 1].text == ")":
                start = position + 1
        elif word.text == ";" and not opened:
            start = position + 1
    return start, read[opened[-1]] if opened else None
