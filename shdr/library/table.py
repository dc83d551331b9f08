"""The format of the tables: a `Builtin` is one generic row, and stands for many concrete `Overload`s.

A row's signature and body are GLSL, in which these words are replaced for each scalar type in `T` and size in `N`:

    T  I  U  B  TI  TU   a scalar or vector of the row's type; of int, uint or bool; of integers as wide as the type.
                         A signature with these is component-wise: its body or primitive sees scalars only.
    V  VI  VU  VB  VF  N the same (VF is of float) and their size, for a body that sees whole vectors
    M  MT  COLUMN  ROW   a matrix of N columns, its transpose and its vectors
    S  BITS              the scalar type and its width; a float also has FRACTION_BITS and BIAS

`each` adds words of the row's own, and repeats the row for each of its mappings.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from shdr.ir.builder import Builder
from shdr.ir.nodes import Domain, Expr
from shdr.ir.ops import Op
from shdr.ir.types import BOOL, F16, F32, F64, I8, I16, I32, I64, SIGNED, U8, U16, U32, U64, UNSIGNED, Scalar
from shdr.support.lazy import cached_property

HALF, SINGLE, DOUBLE = (F16,), (F32,), (F64,)
FLOATS = (F32, F64, F16)
SIGNED_INTEGERS = (I32, I64, I16, I8)
UNSIGNED_INTEGERS = (U32, U64, U16, U8)
INTEGERS = SIGNED_INTEGERS + UNSIGNED_INTEGERS
NUMBERS = FLOATS + INTEGERS
BOOLS = (BOOL,)

ANY_SIZE, VECTORS, SCALAR = (1, 2, 3, 4), (2, 3, 4), (1,)

# GLSL's name for each scalar type, and the prefix of its vectors and matrices.
_SPELLINGS = {
    BOOL: ("bool", "b"),
    F32: ("float", ""),
    F64: ("double", "d"),
    I32: ("int", "i"),
    U32: ("uint", "u"),
    **{type: (f"{type.value}_t", type.name.lower()) for type in (F16, I8, U8, I16, U16, I64, U64)},
}
_SCALARS = {name: type for type, (name, _) in _SPELLINGS.items()}
_FRACTION_BITS = {F16: 10, F32: 23, F64: 52}
_COMPONENTWISE_WORDS = frozenset({"T", "I", "U", "B", "TI", "TU"})
_SIZED_WORDS = _COMPONENTWISE_WORDS | {"V", "VI", "VU", "VB", "VF", "M", "MT", "COLUMN", "ROW"}
_WORD = re.compile(r"\b[A-Z][A-Z_0-9]*\b")

# Makes IR from a builder, the result's type (None unless it is a scalar) and the arguments' scalars.
# It may emit statements, and gives a tuple for a vector, or an empty one for void.
Primitive = Callable[..., Expr | tuple[Expr, ...]]


class InvalidArgument(Exception):
    """A primitive cannot take a constant that it was given. The front end reports this at the call."""


class Needs(NamedTuple):
    """Where a built-in exists: from a desktop or an ES version on (None: in none), or with any of some extensions."""

    desktop: int | None = 110
    es: int | None = 100
    extensions: tuple[str, ...] = ()
    fragment: bool = False  # only in fragment shaders


EVERYWHERE = Needs()


def extension(*names: str) -> Needs:
    return Needs(None, None, names)


class BuiltinParameter(NamedTuple):
    type: str  # as GLSL spells it: "vec3", "mat2x3", "ivec2[4]"
    name: str
    qualifier: str = ""  # "out", "inout", or "const" where the argument must be a constant expression


@dataclass(frozen=True, eq=False)
class Builtin:
    """One row. It has a `body`, or an `op`: a primitive, or a function `(builder, result type, *scalars) -> Expr`.

    A name that starts with an underscore is private to the library. Where two rows give one overload, the first wins.
    """

    signature: str
    T: Sequence[Scalar] = SINGLE
    N: Sequence[int] = ANY_SIZE
    op: Op | Primitive | None = None
    body: str = ""
    needs: Needs = EVERYWHERE
    each: Sequence[Mapping[str, str]] = ({},)
    constants: Mapping[Scalar, Mapping[str, str]] | None = None  # further words, for each type
    rows: int | None = None  # of M, where it is not square
    cold: bool = False  # a pure function for unusual arguments, to be kept out of its callers' way
    domain: Domain | None = None  # where the language leaves some arguments undefined

    @property
    def name(self) -> str:
        return self.signature.partition("(")[0].rpartition(" ")[2]

    def overloads(self) -> Iterator[Overload]:
        result, parameters = _parse(self.signature)
        types = {result, *(parameter.type for parameter in parameters)}
        componentwise = not types.isdisjoint(_COMPONENTWISE_WORDS)
        sizes = SCALAR if types.isdisjoint(_SIZED_WORDS) else self.N

        def overload(words: Mapping[str, str], scalar: Overload | None = None) -> Overload:
            concrete = tuple(
                BuiltinParameter(words.get(type, type), name, qualifier) for type, name, qualifier in parameters
            )
            return Overload(self.name, words.get(result, result), concrete, self, words, scalar)

        for each in self.each:
            for type in self.T:
                own = {**self.constants[type], **each} if self.constants else each
                scalar = overload({**_words(type, 1, 1), **own}) if componentwise else None
                for size in sizes:
                    words = _words(type, size, self.rows or size)
                    yield scalar if scalar and size == 1 else overload({**words, **own}, scalar)


@dataclass(eq=False)
class Overload:
    """A built-in for concrete types. The same object is returned each time, so it can key a cache.

    To call one: if it has a `scalar`, call that for each component, repeating the arguments that are scalars.
    Otherwise, `apply` it if it `is_primitive`, and else compile its `source`.
    """

    name: str
    result: str
    parameters: tuple[BuiltinParameter, ...]
    row: Builtin
    words: Mapping[str, str]
    scalar: Overload | None = None

    def __repr__(self) -> str:
        parameters = (f"{qualifier} {type} {name}".lstrip() for type, name, qualifier in self.parameters)
        return f"{self.result} {self.name}({', '.join(parameters)})"

    @property
    def is_primitive(self) -> bool:
        return self.row.op is not None

    @cached_property
    def source(self) -> str:
        """A GLSL 4.60 definition that needs no preprocessing, and may use every type and private name."""
        body = _WORD.sub(lambda word: self.words.get(word[0], word[0]), self.row.body)
        return f"{self!r} {{\n{body}\n}}\n"

    def apply(self, builder: Builder, args: Sequence[Expr]) -> Expr | tuple[Expr, ...]:
        """The primitive's value, from the arguments' scalars. It uses each once."""
        op, type = self.row.op, _SCALARS.get(self.result)
        if op is Op.BITCAST and type:
            return builder.bitcast(args[0], type)
        if isinstance(op, Op):
            return builder.apply(op, *args)
        assert op, f"{self} has a body"
        return op(builder, type, *args)


def type_name(type: Scalar, size: int = 1) -> str:
    """GLSL's name for a scalar or a vector."""
    scalar, prefix = _SPELLINGS[type]
    return scalar if size == 1 else f"{prefix}vec{size}"


def through_float(signature: str, needs: Needs = EVERYWHERE, domain: Domain | None = None) -> Builtin:
    """The float16 form of a scalar or component-wise function, computed by its float form."""
    result, parameters = _parse(signature)
    args = ", ".join(f"float({p.name})" if p.type in ("T", "S") else p.name for p in parameters)
    name = Builtin(signature).name
    return Builtin(signature, T=HALF, needs=needs, domain=domain, body=f"return {result}({name}({args}));")


def _matrix_name(type: Scalar, columns: int, rows: int) -> str:
    return f"{_SPELLINGS[type][1]}mat{columns}" + ("" if columns == rows else f"x{rows}")


@cache
def _parse(signature: str) -> tuple[str, tuple[BuiltinParameter, ...]]:
    head, _, tail = signature.partition("(")
    declarations = [text.split() for text in tail.removesuffix(")").split(",") if text]
    return head.split()[0], tuple(BuiltinParameter(type, name, " ".join(rest)) for *rest, type, name in declarations)


@cache
def _words(type: Scalar, size: int, rows: int) -> dict[str, str]:
    words = {"S": type_name(type), "BITS": str(type.bits), "N": str(size)}
    words["T"] = words["V"] = words["ROW"] = type_name(type, size)
    words["VF"] = type_name(F32, size)
    for letter, other in ("I", I32), ("U", U32), ("B", BOOL):
        words[letter] = words["V" + letter] = type_name(other, size)
    if type is not BOOL:
        words["TI"], words["TU"] = type_name(SIGNED[type.bits], size), type_name(UNSIGNED[type.bits], size)
    if type.is_float:
        fraction = _FRACTION_BITS[type]
        words["FRACTION_BITS"], words["BIAS"] = str(fraction), str((1 << type.bits - fraction - 2) - 1)
        words["M"], words["MT"] = _matrix_name(type, size, rows), _matrix_name(type, rows, size)
        words["COLUMN"] = type_name(type, rows)
    return words
