"""Cuts WGSL into the grammar's terminals, and tells the brackets of template lists from comparisons and shifts."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

from shdr.front.text import lexer
from shdr.front.text.errors import check_nesting, stray_error
from shdr.front.text.parsing import END, Word
from shdr.front.text.tokens import STRAY, Token
from shdr.front.wgsl.syntax.tree import PRECEDENCE
from shdr.support import limits
from shdr.support.errors import CompileError
from shdr.support.span import SourceFile, Span

PUNCTUATION = {
    "(": "LPAR",
    ")": "RPAR",
    "[": "OPEN_BRACKET",
    "]": "RSQB",
    "{": "OPEN_BRACE",
    "}": "CLOSE_BRACE",
    ".": "DOT",
    ",": "COMMA",
    ":": "COLON",
    ";": "SEMICOLON",
    "=": "EQUALS",
    "@": "AT",
    "->": "_ARROW",
}
_PLAIN_KEYWORDS = (
    "alias break case const_assert continuing default diagnostic else fn for if loop return struct switch var while"
)
KEYWORDS = {
    **{word: word.upper() for word in _PLAIN_KEYWORDS.split()},
    **dict.fromkeys(("enable", "requires"), "DIRECTIVE"),
    **dict.fromkeys(("const", "let", "override"), "VALUE"),
    **dict.fromkeys(("continue", "discard"), "JUMP"),
    **dict.fromkeys(("true", "false"), "LITERAL"),
    "_": "UNDERSCORE",
}
_RESERVED_WORDS = """
    NULL Self abstract active alignas alignof as asm asm_fragment async attribute auto await become cast catch class
    co_await co_return co_yield coherent column_major common compile compile_fragment concept const_cast consteval
    constexpr constinit crate debugger decltype delete demote demote_to_helper do dynamic_cast enum explicit export
    extends extern external fallthrough filter final finally friend from fxgroup get goto groupshared highp impl
    implements import inline instanceof interface layout lowp macro macro_rules match mediump meta mod module move
    mut mutable namespace new nil noexcept noinline nointerpolation non_coherent noncoherent noperspective null
    nullptr of operator package packoffset partition pass patch pixelfragment precise precision premerge priv
    protected pub public readonly ref regardless register reinterpret_cast require resource restrict self set shared
    sizeof smooth snorm static static_assert static_cast std subroutine super target template this thread_local
    throw trait try type typedef typeid typename typeof union unless unorm unsafe unsized use using varying virtual
    volatile wgsl where with writeonly yield"""
RESERVED = frozenset(_RESERVED_WORDS.split())
_TERMINALS = {
    **PUNCTUATION,
    **KEYWORDS,
    **dict.fromkeys(RESERVED, "RESERVED"),  # no rule takes one
    **dict.fromkeys(PRECEDENCE, "INFIX"),
    **dict.fromkeys(("-", "*", "&"), "PREFIX_OR_INFIX"),
    **dict.fromkeys(("!", "~"), "PREFIX"),
    **dict.fromkeys(("++", "--"), "STEP"),
    **dict.fromkeys(("+=", "-=", "*=", "/=", "%=", "<<=", ">>=", "&=", "|=", "^="), "UPDATE"),
}

_BREAKS = r"\n\v\f\x85\u2028\u2029"
_BLANKS = rf" \t\r\u200e\u200f{_BREAKS}"
_FOREIGN = rf"[^\0-\x7f{_BLANKS}]"
_MARK = r"//[ \t]*shdr:[ \t]*(?=(?:printf|assert)\b)"
_TOKEN = re.compile(
    rf"""(?:[{_BLANKS}]+|(?!{_MARK})//[^{_BREAKS}]*)*+
    (?:(?P<NAME>(?:[A-Za-z_]|{_FOREIGN})(?:\w+|{_FOREIGN})*+)
    |(?P<LITERAL>0[xX][\da-fA-F]*\.?[\da-fA-F]*(?:[pP][-+]\d)?\w*|(?:\d+\.?\d*|\.\d+)(?:[eE][-+]\d)?\w*)
    |(?P<comment>/\*)
    |{_MARK}(?P<marked>\w+)
    |(?P<sign>[][(){{}},;:@.~]|<<=?|>>=?|\+\+|--|&&|\|\||->|[-+*/%&|^<>=!]=?)
    |(?P<STRING>"(?:[^"\\\n]|\\.)*+")
    |(?P<end>\Z)
    |(?P<stray>\$\(\w+\)|\$\{{[^}}\n]*\}}|.))""",
    re.VERBOSE | re.ASCII,
)
_LINE_END = re.compile(rf"[{_BREAKS}]|\Z")
_COMMENT_BRACKET = re.compile(r"/\*|\*/")
_HINTS = {"#": "WGSL has no preprocessor", "?": "WGSL has no '?:': write select(if_false, if_true, condition)"}

_new = tuple.__new__  # a named tuple's own constructor is three times as slow


def words(file: SourceFile, placeholders: Mapping[str, str]) -> list[Word]:
    """The words of a file. The last is an END."""
    found = list(_scan(file, lexer.filled(file, placeholders)))
    _check_characters(found)
    check_nesting(found)
    return _with_templates(found)


def _scan(file: SourceFile, source: lexer.Edited) -> Iterator[Word]:
    text, anchors = source.text, source.anchors(file)
    anchor, position, line, column_shift = next(anchors), 0, 1, 1
    mark_end, previous = None, ""  # where the `// shdr:` comment ends that is being read, and the last word
    for _ in range(limits.TOKENS):
        match = _TOKEN.match(text, position, mark_end or len(text))
        assert match and match.lastgroup
        kind = match.lastgroup
        start, position = match.span(kind)
        while start >= anchor[0]:
            _, line, column_shift = anchor
            anchor = next(anchors)
        word, span = match[kind], _new(Span, (file, line, start + column_shift, position - start, None))
        if kind == "comment":
            position = _past_comment(text, position, mark_end or len(text), span)
        elif kind == "end" and not mark_end:
            yield Word(END, "", span)
            return
        elif kind == "end":
            mark_end = None
            yield Word(PUNCTUATION[";"], ";", span._replace(length=1))  # so that no statement runs on into the code
        elif kind == "marked":
            mark_end = next(_LINE_END.finditer(text, position)).start()
            yield Word(previous := word.upper(), word, span)
        elif mark_end and previous == ";":
            raise CompileError(span, "a '// shdr:' comment holds one printf or assert", "a browser would not run this")
        else:
            yield _new(Word, (_TERMINALS.get(word, kind), previous := word, span))
    raise CompileError(span, f"the source is longer than the limit of {limits.TOKENS:,} tokens")


def _past_comment(text: str, position: int, limit: int, opening: Span) -> int:
    depth = 1
    for bracket in _COMMENT_BRACKET.finditer(text, position, limit):
        depth += 1 if bracket[0] == "/*" else -1
        if not depth:
            return bracket.end()
    raise CompileError(opening, "this comment is never closed", "block comments nest")


def _check_characters(found: list[Word]) -> None:
    """Reports the first that belongs to no token on each line."""
    errors: dict[int, CompileError] = {}
    for type, text, span in found:
        if len(errors) >= limits.ERRORS:
            break
        if type == "NAME" and not text.isidentifier():
            at = next(at for at, letter in enumerate(text) if not ("_" * bool(at) + letter).isidentifier())
            type, text, span = "stray", text[at], span._replace(column=span.column + at, length=1)
        if type == "stray" and text in _HINTS:
            errors.setdefault(span.line, CompileError(span, f"stray character '{text}'", _HINTS[text]))
        elif type == "stray" and text.startswith("${"):
            errors.setdefault(span.line, CompileError(span, f"{text} is a template's placeholder, not WGSL"))
        elif type == "stray":
            errors.setdefault(span.line, stray_error(Token(STRAY, text, span)))
    if errors:
        raise CompileError.of(list(errors.values()))


def _with_templates(found: list[Word]) -> list[Word]:
    """The specification's template list discovery: a '<' after a name opens a list if a '>' at its depth closes it."""
    result: list[Word] = []
    pending: list[tuple[int, int]] = []  # of each '<' that may open a list: its place in the result, and its depth
    depth = 0
    for position, word in enumerate(found):
        while word.text[:1] == ">" and pending and pending[-1][1] == depth:
            opening = pending.pop()[0]
            result[opening] = result[opening]._replace(type="_OPEN_TEMPLATE")
            closing, word = _split(word)
            result.append(closing._replace(type="_CLOSE_TEMPLATE"))
        type, text, _ = word
        if not text and type != END:
            continue
        previous = result[-1].type if result else ""
        if text == "<" and previous in ("NAME", "VAR"):
            pending.append((len(result), depth))
        elif text in ("(", "["):
            depth += 1
        elif text in (")", "]", "&&", "||"):
            while pending and pending[-1][1] >= depth:
                pending.pop()
            depth = max(depth - 1, 0) if text in (")", "]") else depth
        elif type == "UPDATE" or text in ("=", ";", "{", ":"):
            pending.clear()
            depth = 0
        elif text == "--" and found[position + 1].text not in (";", ")"):  # a--b is a - (-b)
            first, word = _split(word)
            result.append(first)
        elif previous == "AT" and text in KEYWORDS:
            word = word._replace(type="NAME")
        result.append(word)
    return result


def _split(word: Word) -> tuple[Word, Word]:
    """A sign's first character, and the rest."""
    span, first, rest = word.span, word.text[0], word.text[1:]
    return (
        Word(_TERMINALS[first], first, span._replace(length=1)),
        Word(_TERMINALS.get(rest, ""), rest, span._replace(column=span.column + 1, length=len(rest))),
    )
