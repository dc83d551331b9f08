"""Defining and expanding macros. Each token carries the macros that made it, which ends recursion."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count

from shdr.front.text.lexer import new, single_token_kind
from shdr.front.text.tokens import NAME, NUMBER, STRING, Language, Token
from shdr.support import limits
from shdr.support.errors import CompileError
from shdr.support.span import Span

_VARIADIC = "__VA_ARGS__"
_OPTIONAL = "__VA_OPT__"


@dataclass(slots=True)
class Macro:
    name: Token
    body: Sequence[Token] = ()
    parameters: dict[str, int] | None = None  # their positions; None for an object-like macro
    variadic: bool = False
    has_operators: bool = False  # `#`, `##` or `__VA_OPT__`
    compute: Callable[[Token], Token] | None = None  # in place of a body, as for `__LINE__`

    def same_as(self, other: Macro) -> bool:
        return self.parameters == other.parameters and [t.text for t in self.body] == [t.text for t in other.body]


def parse_macro(tokens: Sequence[Token]) -> Macro:
    """A macro from what follows `#define`."""
    name, *rest = tokens
    macro = Macro(name, rest)
    if rest and rest[0].text == "(" and not rest[0].spaced:
        _parse_parameters(macro)
    body = macro.body
    for end in (*body[:1], *body[-1:]):
        if end.text == "##":
            raise CompileError(end.span, "'##' needs a token on each side")
    for index, token in enumerate(body):
        if token.text == "#" and macro.parameters is not None:
            if index + 1 == len(body) or body[index + 1].text not in macro.parameters:
                raise CompileError(token.span, "'#' must be followed by a parameter of the macro")
            macro.has_operators = True
        elif token.text == "##" or (token.text == _OPTIONAL and macro.variadic):
            macro.has_operators = True
    return macro


def _parse_parameters(macro: Macro) -> None:
    """Moves the parameter list off the front of the macro's body."""
    opening, *rest = macro.body
    end = next((index for index, token in enumerate(rest) if token.text == ")"), None)
    if end is None:
        raise CompileError(opening.span, f"the parameter list of '{macro.name.text}' is never closed")
    listed, macro.body, macro.parameters = rest[:end], rest[end + 1 :], {}
    if listed and listed[-1].text == "...":
        dots, macro.variadic = listed.pop(), True
        if not listed or listed[-1].text == ",":
            listed.append(dots._replace(kind=NAME, text=_VARIADIC))
    for index, token in enumerate(listed):
        if index % 2:
            if token.text != "," or index + 1 == len(listed):
                raise CompileError(token.span, "expected a comma and another parameter, or ')'")
        elif token.kind != NAME:
            raise CompileError(token.span, f"expected the name of a parameter, not '{token.text}'")
        elif token.text in macro.parameters:
            raise CompileError(token.span, f"the macro has two parameters named '{token.text}'")
        else:
            macro.parameters[token.text] = index // 2


def spelling(tokens: Sequence[Token]) -> str:
    return "".join(" " * token.spaced + token.text for token in tokens).lstrip()


def number_token(value: int, at: Token) -> Token:
    return Token(NUMBER, str(value), at.span, at.spaced)


def string_token(text: str, at: Token) -> Token:
    return Token(STRING, '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"', at.span, at.spaced)


class Expander:
    """The macros in force, and their expansion."""

    def __init__(self, language: Language) -> None:
        self.language = language
        self.macros: dict[str, Macro] = {}
        self._budget = limits.MACRO_TOKENS
        self._depth = 0
        self._unions: dict[tuple[frozenset[str], frozenset[str]], frozenset[str]] = {}

    def define_computed(self, name: Token, compute: Callable[[Token], Token]) -> None:
        self.macros[name.text] = Macro(name, compute=compute)

    def define_counter(self, name: Token) -> None:
        counter = count()
        self.define_computed(name, lambda use: number_token(next(counter), use))

    def expanded(self, tokens: Sequence[Token], *, condition: bool = False) -> list[Token]:
        output: list[Token] = []
        self.expand(tokens, output, iter(()), condition=condition)
        return output

    def expand(
        self, tokens: Sequence[Token], output: list[Token], more: Iterator[list[Token]], *, condition: bool = False
    ) -> None:
        """Appends the expansion of `tokens` to `output`. Arguments that run past their end are taken from `more`.

        In a `condition`, the operand of `defined` is left alone.
        """
        pending, macros = list(reversed(tokens)), self.macros
        while pending:
            token = pending.pop()
            macro = macros.get(token.text)
            if macro is None or token.text in token.hidden or (condition and _follows_defined(output)):
                output.append(token)
            elif macro.compute:
                output.append(macro.compute(token))
            elif macro.parameters is None:
                pending += self._replacement(macro, token, token.hidden, [], condition)
            elif pending and pending[-1].text == "(":
                arguments, closing = self._arguments(macro, token, pending, more)
                hidden = token.hidden if token.hidden is closing.hidden else token.hidden & closing.hidden
                pending += self._replacement(macro, token, hidden, arguments, condition)
            else:
                output.append(token)

    def _arguments(
        self, macro: Macro, use: Token, pending: list[Token], more: Iterator[list[Token]]
    ) -> tuple[list[list[Token]], Token]:
        """Takes a call's arguments and its closing parenthesis off `pending`."""
        expected = len(macro.parameters or ())
        pending.pop()
        arguments: list[list[Token]] = [[]]
        depth = 0
        while True:
            if not pending:
                pending += reversed(next(more, ()))
                if not pending:
                    raise CompileError(use.span, f"the arguments of macro '{use.text}' are never closed")
            token = pending.pop()
            if token.text == "," and not depth and not (macro.variadic and len(arguments) == expected):
                arguments.append([])
                continue
            if token.text == "(":
                depth += 1
            elif token.text == ")":
                if not depth:
                    break
                depth -= 1
            arguments[-1].append(token)
        self.spend(sum(map(len, arguments)), use)
        if macro.variadic and len(arguments) == expected - 1:
            arguments.append([])
        if len(arguments) != expected and (expected or arguments != [[]]):
            takes = f"at least {expected - 1}" if macro.variadic else expected
            message = f"macro '{use.text}' takes {takes} argument{'s' * (expected != 1)}, not {len(arguments)}"
            raise CompileError(use.span, message, notes=[(macro.name.span, "it is defined here")])
        return arguments, token

    def _replacement(
        self, macro: Macro, use: Token, hidden: frozenset[str], arguments: list[list[Token]], condition: bool
    ) -> list[Token]:
        """What one use of a macro becomes, last token first."""
        hidden = self.union(hidden, frozenset((use.text,)), use)
        file, line, column, length, _ = use.span
        self.spend(2 + len(macro.body), use)
        tokens = [
            new(Token, (kind, text, new(Span, (file, line, column, length, span)), spaced, hidden))
            for kind, text, span, spaced, _ in macro.body
        ]
        if macro.parameters or macro.has_operators:
            call = _Call(self, macro, use, hidden, arguments, condition)
            tokens = call.apply_operators(tokens) if macro.has_operators else call.substitute(tokens)
        if tokens and tokens[0].spaced != use.spaced:
            tokens[0] = _spaced(tokens[0], use.spaced)
        tokens.reverse()
        return tokens

    def union(self, first: frozenset[str], second: frozenset[str], use: Token) -> frozenset[str]:
        """Equal hidesets are shared, as nearly every token has one."""
        union = self._unions.get((first, second))
        if union is None:
            union = self._unions[first, second] = first | second
            self._check_depth(len(first), use)
            self.spend(len(union) // 4, use)
        return union

    def expand_argument(self, argument: list[Token], use: Token, condition: bool) -> list[Token]:
        if not any(token.text in self.macros for token in argument):
            return argument
        self._depth += 1
        self._check_depth(self._depth, use)
        result = self.expanded(argument, condition=condition)
        self._depth -= 1
        return result

    @staticmethod
    def _check_depth(depth: int, use: Token) -> None:
        if depth > limits.MACRO_DEPTH:
            raise CompileError(use.span, f"macros are nested deeper than the limit of {limits.MACRO_DEPTH}")

    def spend(self, tokens: int, use: Token) -> None:
        self._budget -= tokens
        if self._budget < 0:
            raise CompileError(use.span, f"macros expand to more than the limit of {limits.MACRO_TOKENS:,} tokens")


@dataclass(slots=True)
class _Call:
    """Puts the arguments of one use of a macro into its body."""

    expander: Expander
    macro: Macro
    use: Token
    hidden: frozenset[str]
    arguments: list[list[Token]]
    condition: bool

    def substitute(self, body: list[Token]) -> list[Token]:
        parameters = self.macro.parameters or {}
        expanded: dict[str, list[Token]] = {}
        result: list[Token] = []
        for token in body:
            if token.text not in parameters:
                result.append(token)
                continue
            if token.text not in expanded:
                argument = self.arguments[parameters[token.text]]
                expanded[token.text] = self._hiding(self.expander.expand_argument(argument, self.use, self.condition))
            if tokens := expanded[token.text]:
                self.expander.spend(len(tokens), self.use)
                result.append(tokens[0] if tokens[0].spaced == token.spaced else _spaced(tokens[0], token.spaced))
                result += tokens[1:]
        return result

    def apply_operators(self, body: list[Token]) -> list[Token]:
        """As `substitute`, for a body with `#`, `##` or `__VA_OPT__`."""
        body = self._resolve_optional(body)
        result: list[Token] = []
        left: list[Token] = []  # the operand before this one, which a `##` may yet extend
        index = 0
        while index < len(body):
            pasting = body[index].text == "##" and index + 1 < len(body)
            index += pasting
            token = body[index]
            if token.text == "#" and self.macro.parameters and index + 1 < len(body):
                index += 1
                quoted = self._unexpanded(body[index])
                self.expander.spend(sum(len(each.text) for each in quoted), self.use)
                operand = [string_token(spelling(quoted), token)]
            elif pasting or (index + 1 < len(body) and body[index + 1].text == "##"):
                operand = self._unexpanded(token)
            else:
                operand = self.substitute([token])
            index += 1
            if pasting:
                left = self._paste(left, operand, token)
            else:
                result += left
                left = operand
        return result + left

    def _resolve_optional(self, body: list[Token]) -> list[Token]:
        """Keeps the content of each `__VA_OPT__(...)` if there are variable arguments."""
        if not self.macro.variadic:
            return body
        result: list[Token] = []
        depth = None  # of parentheses, while inside one
        for token in body:
            if depth is None and token.text == _OPTIONAL:
                depth = 0
            elif depth is None:
                result.append(token)
            else:
                outer, depth = depth, depth + (token.text == "(") - (token.text == ")")
                if outer and depth and self.arguments[-1]:
                    result.append(token)
                depth = depth or None
        return result

    def _unexpanded(self, token: Token) -> list[Token]:
        position = (self.macro.parameters or {}).get(token.text)
        if position is None:
            return [token]
        tokens = self._hiding(self.arguments[position])
        self.expander.spend(len(tokens), self.use)
        return [_spaced(first, token.spaced) for first in tokens[:1]] + tokens[1:]

    def _paste(self, left: list[Token], right: list[Token], spelled: Token) -> list[Token]:
        is_rest = self.macro.variadic and (self.macro.parameters or {}).get(spelled.text) == len(self.arguments) - 1
        if is_rest and left and left[-1].text == ",":  # GNU C: `, ## __VA_ARGS__` drops the comma if they are empty
            return left + right if right else left[:-1]
        if not left or not right:
            return left or right
        text = left[-1].text + right[0].text
        self.expander.spend(len(text) // 8 + len(text) ** 2 // 4096, self.use)  # long tokens are copied on and on
        kind = single_token_kind(text, self.expander.language)
        if kind is None:
            raise CompileError(spelled.span, f"pasting '{left[-1].text}' and '{right[0].text}' does not give one token")
        left[-1:] = [Token(kind, text, spelled.span, left[-1].spaced, self.hidden), *right[1:]]
        return left

    def _hiding(self, tokens: list[Token]) -> list[Token]:
        """Only a macro's name and the parenthesis that ends its call are ever asked what they hide."""
        macros, hidden = self.expander.macros, self.hidden
        return [
            new(Token, (*token[:4], self.expander.union(hidden, token.hidden, self.use)))
            if token.text in macros or token.text == ")"
            else token
            for token in tokens
        ]


def _spaced(token: Token, spaced: bool) -> Token:
    return new(Token, (token.kind, token.text, token.span, spaced, token.hidden))


def _follows_defined(output: list[Token]) -> bool:
    texts = [token.text for token in output[-2:]]
    return texts[-1:] == ["defined"] or texts == ["defined", "("]
