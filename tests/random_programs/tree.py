"""A shader as a tree of text. A node is the smallest piece that can go without making the shader racy or endless."""

import textwrap
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np


class Type(NamedTuple):
    scalar: str  # NumPy's name
    count: int = 1

    @property
    def kind(self):
        """'b', 'i', 'u' or 'f'."""
        return np.dtype(self.scalar).kind

    @property
    def bits(self):
        return np.dtype(self.scalar).itemsize * 8

    @property
    def component(self):
        return Type(self.scalar)


BOOL, INT, UINT, FLOAT = Type("bool"), Type("int32"), Type("uint32"), Type("float32")
RARER_TYPES = [Type(name) for name in "int8 uint8 int16 uint16 int64 uint64 float16 float64".split()]  # noqa: SIM905


@dataclass(eq=False)
class Node:
    """An expression if it has a type, else a statement. Each $ in its template stands for the next child."""

    template: str
    children: list = field(default_factory=list)
    type: Type | None = None

    def __str__(self):
        first, *rest = self.template.split("$")
        return first + "".join(f"{child}{text}" for child, text in zip(self.children, rest, strict=True))


@dataclass(eq=False)
class Body:
    children: list

    def __str__(self):
        return "\n" + textwrap.indent("".join(f"{child}\n" for child in self.children), "    ")


def statement(template, *children):
    return Node(template, list(children))


def expression(type, template, *children):
    return Node(template, list(children), type)
