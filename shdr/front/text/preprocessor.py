"""The preprocessor of both languages: it carries out directives, and has macros expanded in the text between them."""

from __future__ import annotations

import itertools
import os
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from shdr.front.text import lexer, versions
from shdr.front.text.conditions import Evaluator
from shdr.front.text.errors import check_nesting, check_placeholders, check_strays, stray_error
from shdr.front.text.includes import CPP_HEADER, find_include, preludes
from shdr.front.text.macros import Expander, Macro, number_token, parse_macro, spelling, string_token
from shdr.front.text.settings import Settings
from shdr.front.text.tokens import NAME, NUMBER, STRAY, STRING, Language, Pragma, Preprocessed, Token
from shdr.support import limits
from shdr.support.errors import CompileError, did_you_mean
from shdr.support.span import Embedded, SourceFile, Span

_BUILT_IN = Span(SourceFile("<built-in>", ""), 1, 1)
_CONDITIONALS = ("if", "ifdef", "ifndef", "elif", "elifdef", "elifndef", "else", "endif")
_MAY_PRECEDE_VERSION = (*_CONDITIONALS, "include", "version")
_FIXED_IN_GLSL = ("__LINE__", "__FILE__", "__VERSION__")
_ONE = (Token(NUMBER, "1", _BUILT_IN),)
_EXTENSION_MACROS = {name: Macro(Token(NAME, name, _BUILT_IN), _ONE) for name in versions.EXTENSIONS}


def preprocess(
    file: SourceFile,
    settings: Settings,
    language: Language,
    predefined: Mapping[str, str] | None = None,
    epilogue: SourceFile | None = None,
) -> Preprocessed:
    """The tokens of `file` with its includes. `predefined` adds the front end's own macros to those of `settings`.

    In GLSL it may hold the `__VERSION__` of a source that states none. `epilogue` is read after the file.
    """
    with limits.deep_recursion(), limits.without_collection():
        return _Preprocessor(file, settings, language, predefined or {}).run(epilogue)


@dataclass(slots=True)
class _Conditional:
    opening: Token
    active: bool = False
    settled: bool = False  # a branch was taken, or all of them are skipped
    has_else: bool = False


@dataclass(slots=True)
class _OpenFile:
    file: SourceFile
    chunks: Iterator[lexer.Chunk]
    conditionals: list[_Conditional] = field(default_factory=list)
    renumbered: SourceFile | None = None  # as the last `#line` has it
    number: int = 0  # GLSL's `__FILE__`
    next_line: int = 1  # after the current directive

    @property
    def active(self) -> bool:
        return not self.conditionals or self.conditionals[-1].active

    def placed(self, tokens: list[Token]) -> list[Token]:
        if (file := self.renumbered) is None:
            return tokens
        shift = file.first_line - 1
        return [token._replace(span=Span(file, token.span.line + shift, *token.span[2:])) for token in tokens]


class _Preprocessor:
    """Reads a file and its includes, obeys their directives, and expands the macros in the text between those."""

    def __init__(self, file: SourceFile, settings: Settings, language: Language, predefined: Mapping[str, str]) -> None:
        self.settings, self.language = settings, language
        self.expander = Expander(language)
        self.macros = self.expander.macros
        self.result = Preprocessed([], Span(file, 1, 1))
        self.files: list[_OpenFile] = []
        self.lexed: dict[str, list[lexer.Chunk]] = {}
        self.included_once: set[str] = set()
        self.saved_macros: dict[str, list[Macro | None]] = {}
        self.includes = self.tokens_read = 0
        self.too_late_for_version = False
        self._define_built_ins()
        self._define_all(predefined, "<built-in>")
        self._define_all(lexer.defines_as_macros(settings.defines, file), "<defines>")
        self._open(file)
        self.preludes = preludes(settings)  # those not yet opened
        if self.preludes and not any(map(_is_version, self.lexed[file.name])):
            self._open_preludes()

    def run(self, epilogue: SourceFile | None) -> Preprocessed:
        result, runs = self.result, self._text_runs(epilogue)
        for tokens in runs:
            start = len(result.tokens)
            self.expander.expand(tokens, result.tokens, runs)
            self._take_pragma_operators(start)
        self._check_placeholders(result.tokens)
        check_strays(result.tokens)
        check_nesting(result.tokens)
        if self.language == "glsl":
            versions.check_pragmas(result)
        if result.tokens:
            last = result.tokens[-1].span
            result.end = Span(last.file, last.line, last.column + last.length)
        result.macros = frozenset(self.macros)
        return result

    def _define_built_ins(self) -> None:
        def name(text: str) -> Token:
            return Token(NAME, text, _BUILT_IN)

        define = self.expander.define_computed
        define(name("__LINE__"), lambda use: number_token(use.span.line, use))
        if self.language == "glsl":
            define(name("__FILE__"), lambda use: number_token(self.files[-1].number, use))
            self.macros.update(_EXTENSION_MACROS)
            self._define_all({"__VERSION__": "110"}, "<built-in>")
        else:
            define(name("__FILE__"), lambda use: string_token(use.span.file.name, use))
            self.expander.define_counter(name("__COUNTER__"))

    def _define_all(self, defines: Mapping[str, str], origin: str) -> None:
        for name, value in defines.items():
            tokens = lexer.tokens_of(f"{name} {value}", origin, self.language)
            if not re.fullmatch(r"[A-Za-z_]\w*(\(.*\))?", name, re.ASCII):
                raise CompileError(Span(SourceFile(origin, name), 1, 1, len(name)), f"'{name}' cannot name a macro")
            self.macros[tokens[0].text] = parse_macro(tokens)

    def _open(self, file: SourceFile) -> None:
        if (excerpt := self.settings.excerpts.get(file.name)) is not None:
            file = replace(file, embedded=Embedded("", excerpt, ((0, 0),)))
        if file.name not in self.lexed:
            self.lexed[file.name] = lexer.chunks(file, self.language, self.settings.defines)
        self.files.append(_OpenFile(file, iter(self.lexed[file.name])))

    def _open_preludes(self) -> None:
        while self.preludes:
            self._open(self.preludes.pop())

    def _text_runs(self, epilogue: SourceFile | None) -> Iterator[list[Token]]:
        """The text that is not skipped. Asking for a run carries out the directives before it."""
        while self.files:
            current = self.files[-1]
            chunk = next(current.chunks, None)
            if chunk is None:
                if current.conditionals:
                    opening = current.conditionals[-1].opening
                    raise CompileError(opening.span, f"this #{opening.text} has no #endif")
                self.files.pop()
                if not self.files and epilogue:
                    self._open(epilogue)
                    epilogue = None
                continue
            if self.preludes and chunk.next_line is None and current.active:  # a condition skipped the #version
                current.chunks = itertools.chain([chunk], current.chunks)
                self._open_preludes()
                continue
            self.tokens_read += len(chunk.tokens) if current.active else 1
            if self.tokens_read > limits.TOKENS:
                message = f"with its includes, the source is longer than the limit of {limits.TOKENS:,} tokens"
                raise CompileError(chunk.tokens[0].span, message)
            if chunk.next_line is not None:
                current.next_line = chunk.next_line
                self._directive(current.placed(chunk.tokens[1:]))
            elif current.active:
                self.too_late_for_version = True
                yield current.placed(chunk.tokens)

    def _directive(self, tokens: list[Token]) -> None:
        if not tokens or not (self.files[-1].active or tokens[0].text in _CONDITIONALS):
            return
        name, *rest = tokens
        directives = _DIRECTIVES[self.language]
        if name.text in directives:
            directives[name.text](self, name, rest)
            self.too_late_for_version |= name.text not in _MAY_PRECEDE_VERSION
        elif name.kind == NUMBER and self.language == "opencl":  # a line marker, as `cpp` writes them
            self._line(name, tokens[:2])
        elif spelling(tokens) not in ("[compute]", "[fragment]"):  # Godot's first line
            raise CompileError(name.span, f"there is no directive #{name.text}", did_you_mean(name.text, directives))

    # Conditionals

    def _if(self, directive: Token, tokens: list[Token]) -> None:
        current = self.files[-1]
        conditional = _Conditional(directive, settled=not current.active)
        current.conditionals.append(conditional)
        self._branch(conditional, directive, tokens)

    def _else(self, directive: Token, tokens: list[Token]) -> None:
        conditional = self._innermost(directive)
        if conditional.has_else:
            raise CompileError(directive.span, f"#{directive.text} cannot follow #else")
        conditional.has_else = directive.text == "else"
        self._branch(conditional, directive, tokens)

    def _endif(self, directive: Token, tokens: list[Token]) -> None:
        self._innermost(directive)
        self.files[-1].conditionals.pop()
        if self.files[-1].active:
            self._expect_nothing(directive, tokens)

    def _innermost(self, directive: Token) -> _Conditional:
        if not self.files[-1].conditionals:
            raise CompileError(directive.span, f"this #{directive.text} has no #if")
        return self.files[-1].conditionals[-1]

    def _branch(self, conditional: _Conditional, directive: Token, tokens: list[Token]) -> None:
        if directive.text == "else" and (conditional.active or not conditional.settled):
            self._expect_nothing(directive, tokens)
        conditional.active = not conditional.settled and self._holds(directive, tokens)
        conditional.settled |= conditional.active

    def _holds(self, directive: Token, tokens: list[Token]) -> bool:
        if directive.text == "else":
            return True
        if directive.text.endswith("def"):
            name = self._macro_name(directive, tokens)
            self._expect_nothing(directive, tokens[1:])
            return (name.text in self.macros) != directive.text.endswith("ndef")
        evaluator = self._evaluator(directive, tokens)
        value = evaluator.integer()
        evaluator.finish()
        return bool(value)

    def _evaluator(self, directive: Token, tokens: list[Token]) -> Evaluator:
        tokens = self.expander.expanded(tokens, condition=True)
        if self.language == "opencl":
            tokens = [number_token(1, token) if token.text == "true" else token for token in tokens]
        return Evaluator(directive, tokens, self.macros, strict=self.result.profile == "es")

    def _expect_nothing(self, directive: Token, tokens: list[Token]) -> None:
        if tokens and self.language == "glsl":  # C compilers only warn
            raise CompileError(tokens[0].span, f"unexpected '{tokens[0].text}' after #{directive.text}")

    # Macros

    def _define(self, directive: Token, tokens: list[Token]) -> None:
        name = self._changeable_name(directive, tokens)
        self._check_placeholders(tokens)
        macro, old = parse_macro(tokens), self.macros.get(name.text)
        if macro.has_operators:
            versions.check_stringification(macro.body, self.result.version)
        if old and self.language == "glsl" and not old.same_as(macro):  # C compilers only warn
            given = old.name.span.file.name == "<defines>"
            hint = f"to make this a default, put it under #ifndef {name.text}" if given else "#undef it first"
            message = f"macro '{name.text}' is already defined otherwise"
            raise CompileError(name.span, message, hint, [(old.name.span, "it is defined here")])
        self.macros[name.text] = macro

    def _undef(self, directive: Token, tokens: list[Token]) -> None:
        self.macros.pop(self._changeable_name(directive, tokens).text, None)
        self._expect_nothing(directive, tokens[1:])

    @staticmethod
    def _macro_name(directive: Token, tokens: list[Token]) -> Token:
        if tokens and tokens[0].kind == STRAY:
            raise stray_error(tokens[0])
        if not tokens or tokens[0].kind != NAME:
            raise CompileError((tokens or [directive])[0].span, f"#{directive.text} needs the name of a macro")
        return tokens[0]

    def _changeable_name(self, directive: Token, tokens: list[Token]) -> Token:
        name = self._macro_name(directive, tokens)
        reserved = self.language == "glsl" and (name.text.startswith("GL_") or name.text in _FIXED_IN_GLSL)
        if reserved or name.text == "defined":
            raise CompileError(name.span, f"the macro name '{name.text}' is reserved")
        return name

    def _check_placeholders(self, tokens: list[Token]) -> None:
        check_placeholders(tokens, (chunk.tokens for chunks in self.lexed.values() for chunk in chunks))

    # The other directives

    def _include(self, directive: Token, tokens: list[Token]) -> None:
        if tokens and tokens[0].kind == NAME:
            tokens = self.expander.expanded(tokens)
        match = re.match(r'"([^"]+)"|<([^>]+)>', spelling(tokens))
        if not match:
            if tokens and tokens[0].kind == STRAY:
                raise stray_error(tokens[0])
            raise CompileError(directive.span, 'expected #include "FILE" or #include <FILE>')
        name, span = (match[1] or match[2]).replace("\\", "/"), tokens[0].span
        if name.rpartition("/")[2] == CPP_HEADER:
            return
        chain = [each.file.name for each in self.files]
        file = find_include(name, span, chain, self.settings)
        if os.path.realpath(file.name) in self.included_once:
            return
        self.includes += 1
        if len(chain) > limits.INCLUDE_DEPTH:
            hint = f"'{name}' includes itself: add #pragma once" if file.name in chain else None
            raise CompileError(span, f"includes are nested deeper than the limit of {limits.INCLUDE_DEPTH}", hint)
        if self.includes > limits.INCLUDES:
            raise CompileError(span, f"there are more includes than the limit of {limits.INCLUDES:,}")
        self._open(file)

    def _line(self, directive: Token, tokens: list[Token]) -> None:
        current, evaluator = self.files[-1], self._evaluator(directive, tokens)
        line, name = evaluator.integer(), (current.renumbered or current.file).name
        if evaluator.rest and evaluator.rest[-1].kind == STRING:
            name = evaluator.rest.pop().text[1:-1].replace("\\\\", "\\")
        elif evaluator.rest:
            current.number = evaluator.integer()
        evaluator.finish()
        if not (0 <= line < 1 << 31 and 0 <= current.number < 1 << 31):
            raise CompileError(directive.span, "the number after #line is out of range")
        if self.result.version and self.result.version < 330 and self.result.profile != "es":
            line += 1  # these versions number the directive itself
        if not current.file.embedded:  # whose errors belong on the host's own lines
            current.renumbered = replace(current.file, name=name, first_line=line - current.next_line + 1)

    def _error(self, directive: Token, tokens: list[Token]) -> None:
        raise CompileError(directive.span, f"#error {spelling(tokens)}".rstrip())

    def _ignore(self, directive: Token, tokens: list[Token]) -> None:
        """A warning stops nothing."""

    def _pragma(self, directive: Token, tokens: list[Token]) -> None:
        text = spelling(tokens)
        if text == "once":
            self.included_once.add(os.path.realpath(self.files[-1].file.name))
        elif match := re.fullmatch(r'(push|pop)_macro ?\( ?"(\w+)" ?\)', text):
            self._push_or_pop_macro(match[2], push=match[1] == "push")
        else:
            self.result.pragmas.append(Pragma(tuple(tokens), len(self.result.tokens)))

    def _take_pragma_operators(self, start: int) -> None:
        """Turns each `_Pragma("...")` in the output from `start` on into a pragma."""
        output = self.result.tokens
        if not any(token.text == "_Pragma" for token in output[start:]):
            return
        pending = output[start:][::-1]
        del output[start:]
        while pending:
            token = pending.pop()
            if token.text != "_Pragma":
                output.append(token)
                continue
            if len(pending) < 3 or (pending[-1].text, pending[-2].kind, pending[-3].text) != ("(", STRING, ")"):
                raise CompileError(token.span, "_Pragma needs a string in parentheses")
            words = lexer.tokens_of(re.sub(r'\\(["\\])', r"\1", pending[-2].text[1:-1]), "<pragma>", self.language)
            del pending[-3:]
            self._pragma(token, [word._replace(span=token.span) for word in words])

    def _push_or_pop_macro(self, name: str, push: bool) -> None:
        saved = self.saved_macros.setdefault(name, [])
        if push:
            saved.append(self.macros.get(name))
        elif saved:
            self.macros.pop(name, None)
            if macro := saved.pop():
                self.macros[name] = macro

    def _version(self, directive: Token, tokens: list[Token]) -> None:
        self._check_placeholders(tokens)
        result, stated = self.result, versions.parse_version(directive, tokens)
        if result.version is not None and len(self.files) > 1:
            return  # a header states one so that editors can check it alone
        if result.version is not None or self.too_late_for_version:
            raise CompileError(directive.span, "#version must come once, before everything else")
        result.version, result.profile = stated
        self._define_all(versions.version_macros(*stated), "<built-in>")
        self._open_preludes()

    def _extension(self, directive: Token, tokens: list[Token]) -> None:
        extension = versions.parse_extension(directive, tokens, len(self.result.tokens))
        if extension.name == "all":
            self.result.extensions.clear()
        self.result.extensions[extension.name] = extension


def _is_version(chunk: lexer.Chunk) -> bool:
    return chunk.next_line is not None and [token.text for token in chunk.tokens[1:2]] == ["version"]


_Handler = Callable[[_Preprocessor, Token, list[Token]], None]
_COMMON: dict[str, _Handler] = {
    **dict.fromkeys(("if", "ifdef", "ifndef"), _Preprocessor._if),
    **dict.fromkeys(("elif", "elifdef", "elifndef", "else"), _Preprocessor._else),
    "endif": _Preprocessor._endif,
    "define": _Preprocessor._define,
    "undef": _Preprocessor._undef,
    "include": _Preprocessor._include,
    "line": _Preprocessor._line,
    "error": _Preprocessor._error,
    "warning": _Preprocessor._ignore,
    "pragma": _Preprocessor._pragma,
}
_DIRECTIVES: dict[Language, dict[str, _Handler]] = {
    "glsl": {**_COMMON, "version": _Preprocessor._version, "extension": _Preprocessor._extension},
    "opencl": _COMMON,
}
