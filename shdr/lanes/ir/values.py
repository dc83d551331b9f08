"""The values of the lane passes: single-assignment nodes that float free of control flow.

Every primitive is total, so a pure value may be computed anywhere after its operands. Only the results of steps
(see `flow`) are pinned to a place.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from enum import Enum, IntEnum, auto
from typing import Any

from shdr.ir.ops import Op
from shdr.ir.types import Scalar


class Uniformity(IntEnum):
    """How widely a value is the same."""

    LAUNCH = 0
    GROUP = 1
    GANG = 2
    VARYING = 3


class Node(Enum):
    """What a value is, where it is no IR primitive. Those that cross lanes read inactive ones too."""

    __hash__ = object.__hash__

    CONST = auto()  # `data` is the number
    PATTERN = auto()  # `data` has a number for each lane
    PINNED = auto()  # the result of a step
    FRAME = auto()  # the frame's content at a byte offset, which is in range
    FRAME_START = auto()  # the address of the frame
    TILE = auto()  # the item's position along the axis `data`
    GANG = auto()  # the gang's number in its workgroup
    SCRATCH = auto()  # the address of the thread's scratch memory
    TABLE = auto()  # the address of the bytes `data`

    TRUNCATE = auto()  # a float that is known to fit, as an integer
    PERMUTE = auto()  # lane n takes lane `data[n]`
    SHUFFLE = auto()  # (value, lane), the lane being taken modulo the gang's width
    BALLOT = auto()  # a bit for each lane
    ALL = auto()
    PIECES = auto()  # spreads each operand over an equal share of the lanes

    NARROWED = auto()  # its operand, for the code that is only reached while that lies in the range `data`
    PATCHED = auto()  # (condition, value, *arguments): where the condition holds, what the function `data` gives
    LOOKUP = auto()  # (address, index): for each lane, the word at that index of a table that no longer changes
    RECALL = auto()  # (address): a word for each lane, from such a table
    FIRST_ITEM = auto()  # whether this is the first of the items that the thread has claimed

    # Four values are `interleaved` when they hold the components of a vector in their order in memory. See `vectors`.
    INTERLEAVE = auto()  # (x, y, z, w): quarter `data` of the interleaved form
    COMPONENT = auto()  # (the four quarters): component `data`
    REPEATED = auto()  # (x, y, z, w), all uniform: lane n has operand n % 4


# Python 3.11 takes several times as long to look a member up in its enum, which shows in the hottest functions.
CONST, PATTERN, PINNED = Node.CONST, Node.PATTERN, Node.PINNED
LAUNCH, VARYING = Uniformity.LAUNCH, Uniformity.VARYING
FIXED = frozenset({CONST, PATTERN})


class Value:
    """`born` is the id of the latest step that the value depends on, or 0.

    An integer lies between `low` and `high`, and its lowest `zeros` bits are clear, in every active lane.
    """

    __slots__ = ("args", "born", "data", "high", "low", "number", "op", "type", "uniformity", "zeros")

    def __init__(self, op: Op | Node, type: Scalar, args: tuple[Value, ...], data: Any, number: int) -> None:
        self.op, self.type, self.args, self.data, self.number = op, type, args, data, number
        self.born = 0
        for arg in args:
            if arg.born > self.born:
                self.born = arg.born
        self.low, self.high, self.zeros = type.lowest, type.highest, 0
        self.uniformity: Uniformity = uniformity_of(self)

    def __repr__(self) -> str:
        return f"{self.type!r}({self.data})" if self.op is Node.CONST else f"{self.op.name.lower()}#{self.number}"

    @property
    def varies(self) -> bool:
        return self.uniformity is VARYING

    def fits(self, type: Scalar) -> bool:
        return type.lowest <= self.low and self.high <= type.highest

    def equals(self, number: float) -> bool:
        return self.op is CONST and self.data == number

    def become(self, other: Value) -> None:
        """Makes every user of this value use `other`."""
        self.op, self.args, self.data = Op.CONVERT, (other,), None


_LEAF_UNIFORMITY: dict[Op | Node, Uniformity] = {
    Node.PATTERN: Uniformity.VARYING,
    Node.PIECES: Uniformity.VARYING,
    Node.RECALL: Uniformity.VARYING,
    Node.INTERLEAVE: Uniformity.VARYING,
    Node.COMPONENT: Uniformity.VARYING,
    Node.REPEATED: Uniformity.VARYING,
    Node.FIRST_ITEM: Uniformity.GROUP,
    Node.TILE: Uniformity.GROUP,
    Node.GANG: Uniformity.GANG,
    Node.PINNED: Uniformity.GROUP,
}


def uniformity_of(value: Value) -> Uniformity:
    """A pure value's uniformity, given its operands'; the least that a pinned one can have."""
    if value.op in _LEAF_UNIFORMITY:
        return _LEAF_UNIFORMITY[value.op]
    uniformity = LAUNCH
    for arg in value.args:
        if arg.uniformity > uniformity:
            uniformity = arg.uniformity
    if type(value.op) is Op:
        return uniformity
    if value.op is Node.BALLOT or value.op is Node.ALL:
        return min(uniformity, Uniformity.GANG)
    if value.op is Node.SHUFFLE:
        source, lane = value.args
        return max(lane.uniformity, Uniformity.GANG) if source.varies else source.uniformity
    return uniformity


def operands_first(roots: Iterable[Value], known: Callable[[Value], bool] = lambda _: False) -> Iterator[Value]:
    """Each value that the roots are made of, once, after its operands. It does not enter `known` values."""
    seen: set[Value] = set()
    for root in roots:
        if root in seen or known(root):
            continue
        seen.add(root)
        path = [(root, iter(root.args))]
        while path:
            for arg in path[-1][1]:
                if arg not in seen and not known(arg):
                    seen.add(arg)
                    path.append((arg, iter(arg.args)))
                    break
            else:
                yield path.pop()[0]
