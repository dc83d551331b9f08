"""A translated program: its functions, and the global names that an engine must fill in for them."""

from __future__ import annotations

import ast
import keyword
import re
from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field

from shdr.ir import nodes as n
from shdr.ir.ops import Id, Op, SubgroupOp
from shdr.ir.types import Scalar
from shdr.support.span import SourceFile


@dataclass(frozen=True, slots=True)
class Operation:
    """`semantics.operation` of these fields; with no `op`, `semantics.fitting`."""

    op: Op | None
    type: Scalar
    operand: Scalar


@dataclass(frozen=True, slots=True)
class Special:
    """A float that Python has no literal for."""

    type: Scalar
    bits: int


@dataclass(frozen=True, slots=True)
class LaunchValue:
    id: Id
    axis: int


@dataclass(frozen=True, slots=True)
class Elements:
    """A memory as an array of one type."""

    memory: n.Memory
    type: Scalar


@dataclass(frozen=True, slots=True)
class UniformValue:
    """A scalar that is read once for the whole launch."""

    memory: n.Memory
    offset: int
    type: Scalar


@dataclass(frozen=True, slots=True)
class Exchange:
    share: SubgroupOp
    type: Scalar
    combine: Op | None
    cluster: int | None


@dataclass(frozen=True, slots=True)
class Support:
    """One of the engine's own objects, or a Python built-in."""

    name: str


# What a global name stands for. A variable is one of the program's globals, and a memory is addressed by the byte.
Meaning = (
    Operation | Special | LaunchValue | Elements | UniformValue | Exchange | Support | n.Var | n.Memory | n.Function
)


@dataclass(slots=True)
class PythonModule:
    """A function that waits is a generator. It takes the caller's position first, and yields `(position, exchange,
    *arguments)`, with no exchange at a barrier. Positions are tuples that sort in the order of a lockstep run.
    """

    entry: str = ""
    waits: bool = False  # the entry is a generator
    functions: list[tuple[SourceFile | None, ast.FunctionDef]] = field(default_factory=list)
    meanings: dict[str, Meaning] = field(default_factory=dict)
    regions: dict[n.Memory, int] = field(default_factory=dict)  # numbers for memories that are not buffers


def identifier(spelling: str) -> str:
    """The Python name closest to a shader's: `ray.origin.x` becomes `ray_origin_x`, and `lambda` `lambda_`."""
    text = re.sub(r"\W+", "_", spelling.rstrip("]"), flags=re.ASCII)
    text = re.sub(r"^__+", "_", text)  # Python's own names start so
    if not text.isidentifier():
        return f"_{text}"
    return f"{text}_" if keyword.iskeyword(text) else text


class GlobalNames:
    """Hands out the module's global names. They keep clear of those that the shader gives its local variables."""

    def __init__(self, module: PythonModule, local_names: Iterable[str]) -> None:
        self._module = module
        self._taken = set(local_names)
        self._suffixes: Counter[str] = Counter()
        self._given: dict[Hashable, str] = {}

    def of(self, meaning: Meaning, wanted: str) -> str:
        if meaning not in self._given:
            self._given[meaning] = given = self._claim(identifier(wanted))
            self._module.meanings[given] = meaning
        return self._given[meaning]

    def support(self, name: str) -> str:
        return self.of(Support(name), name)

    def local(self, wanted: str) -> str:
        """A name that any function may use for a purpose of its own."""
        if wanted not in self._given:
            self._given[wanted] = self._claim(wanted)
        return self._given[wanted]

    def _claim(self, stem: str) -> str:
        name = stem
        while name in self._taken:
            self._suffixes[stem] += 1
            name = f"{stem}_{self._suffixes[stem] + 1}"
        self._taken.add(name)
        return name
