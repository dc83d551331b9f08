"""A preprocessed source as a list of top-level declarations: enough to link several, and to describe a kernel."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from shdr.front.text.tokens import NAME, PUNCTUATOR, Preprocessed, Token

_DEPTHS = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}
_ATTRIBUTE = ("__attribute__", "__attribute")
_TAGS = ("struct", "union", "enum")


@dataclass
class Declaration:
    tokens: list[Token] = field(default_factory=list)
    outline: list[str] = field(default_factory=list)  # the tokens outside brackets and attributes, and opening brackets
    groups: list[list[Token]] = field(default_factory=list)  # for each word of the outline, what its brackets hold
    attributes: list[list[Token]] = field(default_factory=list)  # what each has in its double parentheses

    @property
    def has_body(self) -> bool:
        return self.outline[-2:] == ["(", "{"] and "=" not in self.outline

    @property
    def names(self) -> list[str]:
        """What it declares or defines, with the tags and enumerators of the types that it defines."""
        found, is_initialiser = [], False
        for at, (word, following) in enumerate(pairwise(self.outline)):
            is_initialiser = word == "=" or (is_initialiser and word != ",")
            is_reference = at and self.outline[at - 1] in _TAGS and following != "{"
            if (
                word.isidentifier()
                and word not in _TAGS
                and following in "([{=,;"
                and not (is_initialiser or is_reference)
            ):
                found.append(word)
            if following == "{" and "enum" in self.outline[: at + 1] and not is_initialiser and not self.has_body:
                found += [part[0].text for part in split_at_commas(self.groups[at + 1])]
        return found

    @property
    def is_type(self) -> bool:
        return "typedef" in self.outline or (self.outline[-2:] == ["{", ";"] and "=" not in self.outline)


def _closing(tokens: Sequence[Token], start: int) -> int:
    """The position of the bracket that closes the one at `start`, which is `start` for any other token."""
    depth = 0
    for at in range(start, len(tokens)):
        depth += _DEPTHS.get(tokens[at].text, 0)
        if depth <= 0:
            return at
    return len(tokens) - 1


def declarations(tokens: Sequence[Token]) -> Iterator[Declaration]:
    current, at = Declaration(), 0
    while at < len(tokens):
        word = tokens[at].text
        is_attribute = word in _ATTRIBUTE
        end = _closing(tokens, at + is_attribute) + 1
        current.tokens += tokens[at:end]
        if is_attribute:
            current.attributes.append(list(tokens[at + 3 : end - 2]))
        elif not word.startswith("#"):
            current.outline.append(word)
            current.groups.append(list(tokens[at + 1 : end - 1]))
        at = end
        if word == ";" or current.has_body or at == len(tokens) or not (current.outline or current.attributes):
            yield current
            current = Declaration()


def split_at_commas(tokens: Sequence[Token]) -> list[list[Token]]:
    parts: list[list[Token]] = [[]]
    at = 0
    while at < len(tokens):
        end = _closing(tokens, at) + 1
        if tokens[at].text == ",":
            parts.append([])
        else:
            parts[-1] += tokens[at:end]
        at = end
    return [part for part in parts if part]


def with_pragmas(source: Preprocessed) -> list[Token]:
    """Each pragma becomes one token, whose text is its whole line."""
    tokens = list(source.tokens)
    for pragma in reversed(source.pragmas):
        if pragma.tokens:
            line = " ".join(["#pragma", *(token.text for token in pragma.tokens)])
            tokens.insert(pragma.position, Token(PUNCTUATOR, line, pragma.tokens[0].span))
    return tokens


def linked(units: Sequence[Sequence[Token]]) -> list[Token]:
    """One unit that means what several do.

    What a header put in each is kept once. A static name, or a type, that another unit uses for something else is given
    the number of its unit.
    """
    split = [list(declarations(unit)) for unit in units]
    declarers = Counter(name for unit in split for name in {name for each in unit for name in each.names})
    seen: set[tuple[str, ...]] = set()
    earlier: set[str] = set()
    merged: list[Token] = []
    for number, unit in enumerate(split):
        own = {name for each in unit if "static" in each.outline for name in each.names if declarers[name] > 1}
        for each in unit:
            if each.is_type and _words(_renamed(each.tokens, own, number)) not in seen:
                own |= earlier.intersection(each.names)
        renamed = [_renamed(each.tokens, own, number) for each in unit]
        merged += [
            token for tokens in renamed if _words(tokens) not in seen or tokens[0].text[0] == "#" for token in tokens
        ]
        seen.update(map(_words, renamed))
        earlier.update(name for each in unit for name in each.names)
    return merged


def _words(tokens: Iterable[Token]) -> tuple[str, ...]:
    return tuple(token.text for token in tokens)


def _renamed(tokens: Iterable[Token], names: set[str], number: int) -> list[Token]:
    return [
        token._replace(text=f"{token.text}__{number}") if token.kind == NAME and token.text in names else token
        for token in tokens
    ]


def as_text(tokens: Sequence[Token]) -> str:
    """Source that needs no files and no macros. `#line` keeps each token on the line that it came from."""
    parts, place, previous = [], None, None
    for token in tokens:
        name, line = token.span.file.name, token.span.line
        if token.text.startswith("#"):
            parts.append(f"\n{token.text}")
            place = None
            continue
        if place == (name, line) and previous:
            is_adjacent = not (token.spaced or token.span.origin or previous.span.origin)
            parts.append("" if is_adjacent else " ")
        elif place and place[0] == name and 0 < line - place[1] < 8:
            parts.append("\n" * (line - place[1]) + " " * (token.span.column - 1))
        else:
            quoted = "".join("_" if letter in '"\\\n' else letter for letter in name)
            parts.append(f'\n#line {line} "{quoted}"\n' + " " * (token.span.column - 1))
        parts.append(token.text)
        place, previous = (name, line), token
    return "".join(parts).lstrip("\n") + "\n"
