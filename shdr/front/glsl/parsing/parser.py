"""Parses tokens with the Lark grammar."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from shdr.front.glsl import unsupported
from shdr.front.glsl.parsing import syntax, syntax_errors
from shdr.front.glsl.parsing.tree import TreeBuilder
from shdr.front.glsl.parsing.words import words
from shdr.front.text.parsing import Grammar, Word
from shdr.front.text.tokens import Preprocessed
from shdr.support.errors import CompileError

_GRAMMAR = Grammar("glsl.lark", TreeBuilder)


def parse(source: Preprocessed) -> list[syntax.Node]:
    def explain(read: Sequence[Word], word: Word) -> CompileError:
        error = syntax_errors.explain(read, word, _GRAMMAR.is_viable)
        (first,) = error.diagnostics
        error.diagnostics = [replace(first, notes=(*first.notes, *unsupported.extension_notes(source)))]
        return error

    return _GRAMMAR.parse(words(source), explain)
