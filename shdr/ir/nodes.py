"""Expressions and statements.

Values are scalars. Expressions are pure trees that read their variables when their statement runs, and only
statements have effects. Control flow is structured, and functions do not recurse. Nodes compare by identity.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum
from typing import Literal

from shdr.ir.matrices import Product
from shdr.ir.ops import Id, Op, SubgroupOp, Update
from shdr.ir.types import U32, U64, Number, Scalar
from shdr.support.span import Span


class Space(Enum):
    BUFFER = "buffer"  # the host's array, used in place; its size is known at launch; two may overlap
    UNIFORM = "uniform"  # bytes that the host copies into the launch; never written
    CONSTANT = "constant"  # `Memory.data`; never written
    SHARED = "shared"  # one copy a workgroup, zero at its start
    PRIVATE = "private"  # one copy an invocation, zero at its start


@dataclass(eq=False, slots=True)
class Memory:
    """A run of bytes. Arrays, and whatever has its address taken, live in one."""

    name: str
    space: Space
    size: int | None = None  # None for a buffer, and for shared memory that the launch sizes
    data: bytes = b""
    static: bool = False  # a uniform that code is compiled for, once for each content: an image's format, say
    span: Span | None = field(default=None, repr=False)
    zeroed: bool = False  # shared memory that the language promises to start at zero, so it is never unset
    scratch: bool = False  # shared memory behind a built-in, such as a workgroup reduction; it cannot race


@dataclass(eq=False, slots=True)
class Const:
    type: Scalar
    value: Number  # a Python bool, int or float that the type holds exactly


@dataclass(eq=False, slots=True)
class Var:
    """A scalar variable, zero until assigned. It belongs to one function, or to `Program.globals`."""

    type: Scalar
    name: str = ""  # as the shader spells it ("i", "p.x", "ray.origin.y", "m[1].x"); empty for a temporary
    fixed: bool = False  # assigned by one statement, which comes before every use and in a block around them
    part: bool = False  # one scalar of a vector, matrix or struct, which may be copied while it is unset
    region: bool = False  # the part of a pointer that holds a `Region`


@dataclass(eq=False, slots=True)
class Apply:
    type: Scalar
    op: Op
    args: tuple[Expr, ...]
    span: Span | None = field(default=None, repr=False)
    depth: int = 1  # of the tree


@dataclass(eq=False, slots=True)
class LaunchId:
    id: Id
    axis: int = 0
    type: Scalar = U32
    for_quad: bool = False  # asked only for the place in a quad, so it says nothing of the shape of the launch


@dataclass(eq=False, slots=True)
class Region:
    """The number that stands for a memory in pointers and handles: from 1 to 0xFFFF. 0 stands for none."""

    memory: Memory
    type: Scalar = U32


@dataclass(eq=False, slots=True)
class SizeOf:
    """A memory's size in bytes; 0 for a number that stands for none."""

    memory: Memory | Expr
    type: Scalar = U64


Expr = Const | Var | Apply | LaunchId | Region | SizeOf

REGION_SHIFT = 48  # a pointer kept in 64 bits is `(region << REGION_SHIFT) + offset`, the offset being signed


@dataclass(eq=False, slots=True)
class Subscript:
    index: Expr  # of any integer type, extended to 64 bits by its own sign and only then scaled
    stride: int  # in bytes
    length: int | None = None  # if given, the access is out of bounds unless 0 <= index < length


@dataclass(eq=False, slots=True)
class Address:
    """The byte at `offset` plus each subscript's index times its stride. It need not be aligned.

    A scalar that lies even partly outside the memory is out of bounds: it reads as zero, and is not written.
    """

    memory: Memory | Expr  # a memory, or a uint32 that holds a `Region`
    offset: int = 0
    subscripts: tuple[Subscript, ...] = ()
    name: str = ""  # the array or pointer as the shader spells it, where that is not the memory's name
    # Only the checker heeds these two.
    alignment: int = 1  # the shader promises that this access's byte offset is a multiple of it
    volatile: bool = False  # a load counts as atomic, so it does not race with atomic updates


@dataclass(eq=False, slots=True)
class Label:
    name: str = ""


@dataclass(eq=False, slots=True)
class Statement:
    span: Span | None = field(default=None, kw_only=True, repr=False)  # None in the library


Body = list[Statement]


@dataclass(eq=False, slots=True)
class Assign(Statement):
    target: Var
    value: Expr


@dataclass(eq=False, slots=True)
class Declare(Statement):
    """A declaration with no initialiser: sets a variable or a private memory to zero. To the checker it is unset."""

    target: Var | Memory


@dataclass(eq=False, slots=True)
class Load(Statement):
    """Reads consecutive scalars of one type, never bool: one, or a vector's. Each is bounds-tested by itself."""

    targets: tuple[Var, ...]
    address: Address


@dataclass(eq=False, slots=True)
class Store(Statement):
    """Writes consecutive scalars, as `Load` reads them."""

    address: Address
    values: tuple[Expr, ...]
    part: bool = False  # copies part of a struct, array or matrix, which may be partly unset


@dataclass(eq=False, slots=True)
class Atomic(Statement):
    """Updates one scalar and gives its old value. A misaligned address counts as out of bounds."""

    target: Var
    update: Update
    address: Address
    value: Expr
    expected: Expr | None = None


@dataclass(eq=False, slots=True)
class Collective(Statement):
    target: Var
    share: SubgroupOp
    args: tuple[Expr, ...]
    combine: Op | None = None  # ADD, MUL, MIN, MAX, AND, OR or XOR, in a reduction or scan
    cluster: int | None = None  # a power of two; None reduces the whole subgroup
    for_mipmaps: bool = False  # a neighbour's value that matters only if some texture has levels to choose between


@dataclass(eq=False, slots=True)
class Barrier(Statement):
    """Waits for the workgroup, or the subgroup. An invocation that has finished counts as arrived.

    On the engines it orders all memory. To the checker it orders what it `omits` only behind a `Fence`.
    """

    scope: Literal["workgroup", "subgroup"] = "workgroup"
    fences: bool = False  # the checker counts it as a `Fence` for the whole device too
    omits: tuple[Space, ...] = ()  # SHARED or BUFFER (images too), if the shader did not ask it to order them


@dataclass(eq=False, slots=True)
class Fence(Statement):
    """Orders this invocation's accesses, as the others in `scope` see them.

    An atomic with release semantics has one ahead of it, and an atomic with acquire semantics one behind it.
    """

    scope: Literal["subgroup", "workgroup", "device"] = "device"
    omits: tuple[Space, ...] = ()  # as in `Barrier`
    releases: bool = True  # False if it only acquires: it then hands none of the earlier accesses on

    @property
    def crosses_threads(self) -> bool:
        """One thread runs a whole workgroup, so engines skip any other fence."""
        return self.scope == "device" and Space.BUFFER not in self.omits


@dataclass(eq=False, slots=True)
class If(Statement):
    condition: Expr
    then: Body
    otherwise: Body = field(default_factory=list)


@dataclass(eq=False, slots=True)
class Loop(Statement):
    """Runs `body`, then `step`, until something leaves. A `for` has `If(not condition, [Break])` early in its body."""

    label: Label
    body: Body
    step: Body = field(default_factory=list)


@dataclass(eq=False, slots=True)
class Block(Statement):
    """Runs once. It exists to be left: `switch` and forward `goto` are made of these."""

    label: Label
    body: Body


@dataclass(eq=False, slots=True)
class Break(Statement):
    """Leaves an enclosing loop or block, however deep."""

    label: Label


@dataclass(eq=False, slots=True)
class Continue(Statement):
    """Goes from anywhere in an enclosing loop's body to its step."""

    label: Label


@dataclass(eq=False, slots=True)
class Call(Statement):
    targets: tuple[Var, ...]
    function: Function
    args: tuple[Expr, ...]


@dataclass(eq=False, slots=True)
class Return(Statement):
    values: tuple[Expr, ...] = ()


@dataclass(eq=False, slots=True)
class Stop(Statement):
    """Ends the invocation, from any function. In a fragment shader it is `discard`, so a helper may run past it."""

    demotes: bool = False  # such a helper runs to its end, and does not stop when it next repeats a loop


@dataclass(eq=False, slots=True)
class Serial(Statement):
    """Invocations that share a gang run `body` one after another. Nothing in it leaves it, waits or exchanges."""

    body: Body


@dataclass(eq=False, slots=True)
class Annotation(Statement):
    """A statement for instrumentation alone. Engines skip it."""


@dataclass(eq=False, slots=True)
class Require(Annotation):
    """A condition to test, such as that a texel lies in its image."""

    kind: Literal["bounds", "assert"]
    condition: Expr
    resource: str | Memory | Expr = ""  # a name, or a memory as in `Address`
    index: tuple[Expr, ...] = ()


@dataclass(eq=False, slots=True)
class Print(Annotation):
    """A printf, which instrumentation turns into stores."""

    format: str
    args: tuple[tuple[Expr, ...] | str, ...]  # the components of each value, or the text for a %s
    whole_line: bool = True  # as debugPrintfEXT, whose messages stand alone; C's printf prints just what it is told


@dataclass(eq=False, slots=True)
class BeginCopy(Annotation):
    """The accesses from here to `EndCopy` are this invocation's share of an asynchronous copy by its workgroup.

    Engines make them at once. To the checker they may happen at any time until an `AwaitCopy` names the event.
    """

    event: Expr  # a uint32 above zero; copies may share one
    arguments: tuple[Expr, ...]  # the integers that the whole workgroup must agree on


@dataclass(eq=False, slots=True)
class EndCopy(Annotation):
    """See `BeginCopy`."""


@dataclass(eq=False, slots=True)
class AwaitCopy(Annotation):
    """The copies with this event are complete at the next `Barrier`."""

    event: Expr


class Domain(Enum):
    """The arguments for which a built-in is defined, where others give no NaN but differ from GPU to GPU."""

    POWER = "power"  # (x, y): x > 0, or x == 0 and y > 0
    ANGLE = "angle"  # (y, x): not both zero
    CLAMP = "clamp"  # (x, low, high): low <= high
    EDGES = "edges"  # (low, high, x): low < high
    DISTINCT_EDGES = "distinct edges"  # (first, second, x): first != second
    BIT_FIELD = "bit field"  # (value, ..., offset, count): the field lies within the value


@dataclass(eq=False, slots=True)
class Function:
    """Scalars in, scalars out: `out` parameters are further results. Running off the end returns zeros."""

    name: str
    parameters: tuple[Var, ...]
    results: tuple[Scalar, ...]
    body: Body = field(default_factory=list, repr=False)
    span: Span | None = field(default=None, repr=False)  # None in the library
    cold: bool = False  # rarely called, so best kept out of line; callers see its stores only behind a `Fence`
    product: Product | None = None  # what it computes from the slots of A, B and C; an engine may skip the body
    domain: Domain | None = None  # of a built-in; the checker tests the shader's own calls
    memories: tuple[Memory, ...] = ()  # its private ones that a pointer could outlive; they end when it returns
