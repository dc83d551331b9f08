"""Cuts a file into tokens, grouped as directives and the runs of text between them."""

from __future__ import annotations

import re
import sys
from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from shdr.front.text.tokens import CHARACTER, NAME, NUMBER, PUNCTUATOR, STRAY, STRING, Language, Token
from shdr.support import limits
from shdr.support.errors import CompileError
from shdr.support.span import SourceFile, Span

PLACEHOLDER = re.compile(r"\$\((\w+)\)")

_BLANK = r"[ \t\f\v\r\xa0\u1680\u2000-\u200d\u2028\u2029\u202f\u205f\u2060\u3000\ufeff]"
_NEWLINE, _END = "newline", "end"
_KINDS = ("", NAME, PUNCTUATOR, NUMBER, _NEWLINE, STRING, CHARACTER, _END, STRAY)  # by group of the pattern


def _token_pattern(number: str, character: str, more_punctuators: str) -> re.Pattern[str]:
    return re.compile(
        rf"""(?:{_BLANK}+|//[^\n]*|/\*[\s\S]*?\*/)*+
        (?:([A-Za-z_]\w*)
        |([][(){{}},;~?:]|{more_punctuators}<<=?|>>=?|\+\+|--|&&|\|\||->|\#\#?|\.\.\.|\.(?!\d)|/(?!\*)=?|[-+*%&|^<>=!]=?)
        |({number})
        |(\n)
        |("(?:[^"\\\n]|\\.)*+")
        |({character})
        |(\Z)
        |(\$\(\w+\)|/\*|["'][^\n]*|.))""",
        re.VERBOSE | re.ASCII,
    )


_PATTERNS = {
    "glsl": _token_pattern(r"0[xX]\w*|(?:\d+\.?\d*|\.\d+)(?:[eE][-+]\d)?\w*", "(?!)", r"\^\^|"),
    "opencl": _token_pattern(r"\.?\d(?:[eEpP][-+]|[\w.])*+", r"'(?:[^'\\\n]|\\.)++'", ""),
}
_CONTINUATIONS = {"glsl": re.compile(r"\\\n"), "opencl": re.compile(rf"\\{_BLANK}*+\n")}

# A named tuple's own constructor is a Python function, and three times as slow.
new = tuple.__new__


class Chunk(NamedTuple):
    """One directive, from its `#` on, or all the text up to the next one."""

    tokens: list[Token]
    next_line: int | None = None  # of a directive only: the line that follows it


def chunks(file: SourceFile, language: Language, placeholders: Mapping[str, str]) -> list[Chunk]:
    """The tokens of `file`, with continued lines joined and `$(NAME)` filled from `placeholders`."""
    edited = filled(file, placeholders).replace(_CONTINUATIONS[language], lambda match: "")
    return _scan(file, edited.text, edited.anchors(file), _PATTERNS[language])


def filled(file: SourceFile, placeholders: Mapping[str, str]) -> Edited:
    """The shader that `file` is or holds, with `$(NAME)` filled from `placeholders`."""
    edited = Edited(file.embedded.text, file.embedded.marks) if file.embedded else Edited(file.text, [(0, 0)])
    if edited.text.count("$(") > limits.SOURCE_LINES:
        raise CompileError(Span(file, 1, 1), f"there are more placeholders than the limit of {limits.SOURCE_LINES:,}")
    return edited.replace(PLACEHOLDER, lambda match: placeholders.get(match[1], match[0]))


def defines_as_macros(defines: Mapping[str, str], file: SourceFile) -> Mapping[str, str]:
    """All but those that only fill a placeholder: in `const int N = $(N);` the shader declares the name itself."""
    text = file.embedded.text if file.embedded else file.text
    declared = set()
    for match in PLACEHOLDER.finditer(text if defines else ""):
        before = text[max(match.start() - 200, 0) : match.start()].rpartition("\n")[2]
        if match[1] in defines and re.search(rf"define\s+{match[1]}\b|\b{match[1]}\s*=(?!=)", before):
            declared.add(match[1])
    return {name: value for name, value in defines.items() if name not in declared}


def tokens_of(text: str, name: str, language: Language) -> list[Token]:
    """The tokens of a snippet that is no file, such as the value of a define."""
    return [token for chunk in chunks(SourceFile(name, text), language, {}) for token in chunk.tokens]


def single_token_kind(text: str, language: Language) -> str | None:
    """The kind of the one token that `text` spells, or None if it is not exactly one."""
    match = _PATTERNS[language].match(text)
    if not match or not match.lastindex or match[match.lastindex] != text or _KINDS[match.lastindex] == STRAY:
        return None
    return _KINDS[match.lastindex]


def _scan(
    file: SourceFile, text: str, anchors: Iterator[tuple[int, int, int]], pattern: re.Pattern[str]
) -> list[Chunk]:
    found: list[Chunk] = []
    tokens: list[Token] = []
    line_start, in_directive, nothing = True, False, frozenset[str]()
    line = column_shift = 0
    anchor = next(anchors)
    for count, match in enumerate(pattern.finditer(text)):
        group = match.lastindex or 0
        kind, start = _KINDS[group], match.start(group)
        while start >= anchor[0]:
            _, line, column_shift = anchor
            anchor = next(anchors)
        if kind is _NEWLINE or kind is _END:
            if in_directive:
                found.append(Chunk(tokens, line + 1))
                tokens, in_directive = [], False
            line_start = True
            continue
        word = match[group]
        span = new(Span, (file, line, start + column_shift, len(word), None))
        if line_start and word == "#":
            found.append(Chunk(tokens))
            tokens, in_directive = [], True
        elif word == "/*":
            raise CompileError(span, "this comment is never closed")
        elif count > limits.TOKENS:
            raise CompileError(span, f"the source is longer than the limit of {limits.TOKENS:,} tokens")
        tokens.append(new(Token, (kind, word, span, line_start or start > match.start(), nothing)))
        line_start = False
    return [chunk for chunk in (*found, Chunk(tokens)) if chunk.tokens]


class Edited(NamedTuple):
    """A text made from a file's, and the way back to it."""

    text: str
    marks: Sequence[tuple[int, int]]  # (offset here, offset in the file), wherever the two fall out of step

    def in_file(self, offset: int) -> int:
        index = bisect_right(self.marks, (offset, sys.maxsize)) - 1
        here, there = self.marks[index]
        return there + offset - here

    def replace(self, pattern: re.Pattern[str], replacement: Callable[[re.Match[str]], str]) -> Edited:
        parts: list[str] = []
        marks: list[tuple[int, int]] = []
        done = length = 0
        for match in (*pattern.finditer(self.text), None):
            start = match.start() if match else len(self.text)
            first, last = (bisect_right(self.marks, (offset, sys.maxsize)) for offset in (done, start))
            marks.append((length, self.in_file(done)))
            marks += [(here - done + length, there) for here, there in self.marks[first:last]]
            parts += [self.text[done:start], replacement(match) if match else ""]
            length += start - done
            marks += [(length + newline.end(), self.in_file(start)) for newline in re.finditer("\n(?!$)", parts[-1])]
            length += len(parts[-1])
            done = match.end() if match else done
            if length > 2 * limits.SOURCE_BYTES:
                raise CompileError(Span(SourceFile("<defines>", ""), 1, 1), "the filled-in source is too large")
        return Edited("".join(parts), list(dict(marks).items()))

    def anchors(self, file: SourceFile) -> Iterator[tuple[int, int, int]]:
        """(offset, line, column minus offset) for each place where a line starts or a mark lies, then for infinity."""
        line_starts = [0, *_after_newlines(file.text)]
        for offset in sorted({*_after_newlines(self.text), *(here for here, _ in self.marks)}):
            there = self.in_file(offset)
            line = bisect_right(line_starts, there)
            yield offset, line, there - line_starts[line - 1] + 1 - offset
        yield sys.maxsize, 0, 0


def _after_newlines(text: str) -> list[int]:
    return [match.end() for match in re.finditer("\n", text)]
