"""Says what is wrong where the parser stopped."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from shdr.front.glsl import unsupported
from shdr.front.glsl.dialect import ALWAYS_RESERVED
from shdr.front.glsl.parsing.words import PUNCTUATION
from shdr.front.text.parsing import CLOSERS, END, Word, last_declaration, missing_closer, missing_semicolon
from shdr.lower.types import NAMED
from shdr.support.errors import CompileError

HOST_MACRO_HINT = "if it is a macro that the host defines, give it with defines= or -D"

Recogniser = Callable[[Sequence[Word]], bool]  # whether some words can be the start of a source


def explain(read: Sequence[Word], word: Word, is_viable: Recogniser) -> CompileError:
    """The error for a `word` that cannot follow those `read`."""
    start, unclosed = last_declaration(read, lambda before: before.text == ")")
    read = read[start:]
    found = word.described
    if not read:
        return CompileError(word.span, f"expected a declaration, but found {found}")

    def fits(terminal: str) -> bool:
        return is_viable([*read, Word(terminal, "+", word.span)])

    error = (
        _misused_word(read, word) or _usual_slip(read, word) or _missing_token(read[-1], word, found, unclosed, fits)
    )
    return error or CompileError(word.span, "unexpected end of file" if word.type == END else f"unexpected {found}")


def _misused_word(read: Sequence[Word], word: Word) -> CompileError | None:
    first, last = read[0], read[-1]
    if reserved := next((each for each in (word, *read[:-3:-1]) if each.text in ALWAYS_RESERVED), None):
        return CompileError(reserved.span, f"'{reserved.text}' is a reserved word")
    if first.text == "subroutine":
        return unsupported.Unsupported(first.span, first.text, "subroutines")
    if first.type == "NAME" and len(read) > 1 and read[1].text == "(":
        unsupported.check_supported(first.text, first.span)
        message = f"'{first.text}' is not a defined macro, and starts no declaration"
        return CompileError(first.span, message, HOST_MACRO_HINT)
    if word.type == last.type == "NAME" and word.span.line == last.span.line:
        if len(read) > 1 and read[-2].text == "}":
            return missing_semicolon(read[-2], last)
        hint = "a word before it may be misspelt, or a macro that is not defined"
        return CompileError(word.span, f"unexpected '{word.text}'", hint)
    return None


def _usual_slip(read: Sequence[Word], word: Word) -> CompileError | None:
    texts = [each.text for each in read[-3:]]
    if word.type == "ELSE" and texts[-1] in (";", "}"):
        return CompileError(word.span, "this 'else' follows no 'if'")
    if texts[::2] == ["(", ")"] and texts[1] in NAMED and word.type in ("NAME", "LITERAL"):
        return CompileError(read[-2].span, "GLSL has no casts", f"write {texts[1]}(...)")
    return None


def _missing_token(
    last: Word, word: Word, found: str, unclosed: Word | None, fits: Callable[[str], bool]
) -> CompileError | None:
    is_between_statements = last.text in ("{", ";") or (last.text == "}" and fits("LITERAL"))
    if not is_between_statements and last.text != "(" and fits("LITERAL"):
        return CompileError(word.span, f"expected an expression, but found {found}")
    if not is_between_statements and fits("SEMICOLON"):
        if unclosed and (last.text, word.text) == (")", "{"):
            notes = [(unclosed.span, "this is still open")]
            return CompileError(word.span, "unexpected '{'", "is a '}' or a ';' missing before it?", notes)
        return missing_semicolon(last, word)
    if unclosed and fits(PUNCTUATION[CLOSERS[unclosed.text]]):
        return missing_closer(unclosed, word)
    if fits("COLON"):
        return CompileError(word.span, f"expected ':' before {found}")
    if last.type in ("IF", "FOR", "WHILE", "SWITCH"):
        return CompileError(word.span, f"expected '(' before {found}")
    return None
