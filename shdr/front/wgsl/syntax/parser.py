"""Parses WGSL with the Lark grammar, and says what is wrong where the parser stops."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from shdr.front.text.parsing import CLOSERS, END, Grammar, Word, last_declaration, missing_closer, missing_semicolon
from shdr.front.wgsl.syntax.nodes import Node
from shdr.front.wgsl.syntax.tree import TreeBuilder
from shdr.front.wgsl.syntax.words import KEYWORDS, PUNCTUATION, words
from shdr.support.errors import CompileError
from shdr.support.span import SourceFile

_GRAMMAR = Grammar("wgsl.lark", TreeBuilder)


def parse(file: SourceFile, placeholders: Mapping[str, str]) -> list[Node]:
    return _GRAMMAR.parse(words(file, placeholders), _explain)


def _explain(read: Sequence[Word], word: Word) -> CompileError:
    """The error for a `word` that cannot follow those `read`."""
    start, unclosed = last_declaration(read, lambda before: True)
    read = read[start:]
    if word.type == "RESERVED":
        return CompileError(word.span, f"'{word.text}' is a reserved word")
    if word.type in ("PRINTF", "ASSERT"):
        return CompileError(word.span, f"this {word.text} must stand where a statement can")
    if not read:
        return CompileError(word.span, f"expected a declaration, but found {word.described}")
    error = _usual_slip(read, word, unclosed) or _missing_word(read, word, unclosed)
    return error or CompileError(
        word.span, "unexpected end of file" if word.type == END else f"unexpected '{word.text}'"
    )


def _usual_slip(read: Sequence[Word], word: Word, unclosed: Word | None) -> CompileError | None:
    """Habits from C, and from WGSL's drafts."""
    last = read[-1]
    if word.type == "STEP":
        return CompileError(word.span, f"'{word.text}' is a statement of its own, and follows its variable")
    if word.type == "ELSE":
        return CompileError(word.span, "this 'else' follows no 'if'")
    if word.type == "STRING":
        return CompileError(word.span, "WGSL has no strings", 'printf goes in a comment: // shdr: printf("%d", x);')
    if read[0].type == "STRUCT" and unclosed and word.text == ";":
        return CompileError(word.span, "the members of a struct are separated by ',', not ';'")
    if word.type == last.type == "NAME" and len(read) > 1 and read[-2].text in ("{", "}", ";", "("):
        return CompileError(
            word.span, f"unexpected '{word.text}'", f"a type follows its name: {word.text}: {last.text}"
        )
    return None


def _missing_word(read: Sequence[Word], word: Word, unclosed: Word | None) -> CompileError | None:
    def fits(terminal: str) -> bool:
        return _GRAMMAR.is_viable([*read, Word(terminal, "+", word.span)])

    def expected(what: str) -> CompileError:
        return CompileError(word.span, f"expected {what}, but found {word.described}")

    last = read[-1]
    is_between_statements = last.text in ("{", "}", ";") and fits("RETURN")
    if not is_between_statements and last.text != "(" and fits("LITERAL"):
        return expected("an expression")
    if not is_between_statements and fits("NAME") and not fits("LITERAL"):
        if word.text in KEYWORDS:
            return CompileError(word.span, f"'{word.text}' is a keyword, and cannot be a name")
        return expected("a type" if last.text in (":", "->") else "a name")
    if not is_between_statements and fits("SEMICOLON"):
        return missing_semicolon(last, word)
    if not is_between_statements and fits("OPEN_BRACE"):
        return expected("'{'")
    if word.type in ("NAME", "AT") and fits("COMMA"):
        return expected("','")
    if unclosed and fits(PUNCTUATION[CLOSERS[unclosed.text]]):
        return missing_closer(unclosed, word)
    if fits("UPDATE"):
        return expected("an assignment")
    return next((expected(f"'{sign}'") for sign in (":", "(", "=") if fits(PUNCTUATION[sign])), None)
