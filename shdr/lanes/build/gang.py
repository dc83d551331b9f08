"""Which invocations share a gang, and so what each lane's ids are."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

from shdr.ir import frame
from shdr.ir.frame import Variant
from shdr.ir.ops import Id, Op
from shdr.ir.program import Size
from shdr.ir.types import U32, Scalar
from shdr.lanes.ir.graph import Graph
from shdr.lanes.ir.values import Node, Value


@dataclass(frozen=True, slots=True)
class Gang:
    """With a `shape`, a gang is a box of invocations that ignores workgroups, and is one item of work.

    Without one, an item is a workgroup, and its gangs take consecutive local indices.
    """

    width: int
    shape: Size | None = None

    def tile(self, variant: Variant) -> Size:
        return self.shape or variant.local_size

    def per_item(self, variant: Variant) -> int:
        return -(-math.prod(self.tile(variant)) // self.width)


class Ids:
    """The built-in ids as lane values: a uniform start, from the item and the gang's number, plus a lane pattern."""

    def __init__(self, graph: Graph, gang: Gang, variant: Variant, read: Callable[[Scalar, int], Value]) -> None:
        self.g, self.gang, self.variant, self.read = graph, gang, variant, read
        self.tile = gang.tile(variant)
        self.limit = U32.highest if variant.huge else frame.HUGE - 1

    def _index_in_tile(self) -> Value:
        g, count = self.g, self.gang.per_item(self.variant)
        number = g.node(Node.GANG, U32)
        number.high = count - 1
        return g.apply(Op.ADD, g.apply(Op.MUL, number, g.width), g.lane_numbers())

    def _in_tile(self, axis: int) -> Value:
        g = self.g
        return g.apply(Op.REM, g.apply(Op.DIV, self._index_in_tile(), math.prod(self.tile[:axis])), self.tile[axis])

    def tile_position(self, axis: int) -> Value:
        position = self.g.node(Node.TILE, U32, (), axis)
        position.high = (self.get(Id.GLOBAL_SIZE, axis).high - 1) // self.tile[axis]
        return position

    def _covering(self, axis: int, size: int) -> Value:
        """How many stretches of `size` the launch takes; no launch is empty."""
        g = self.g
        return g.apply(Op.ADD, g.apply(Op.DIV, g.apply(Op.SUB, self.get(Id.GLOBAL_SIZE, axis), 1), size), 1)

    def tile_count(self, axis: int) -> Value:
        return self._covering(axis, self.tile[axis])

    def runs(self) -> Value:
        """Whether a lane holds an invocation at all."""
        g, variant = self.g, self.variant
        ragged = [
            axis
            for axis in range(3)
            if variant.local_size[axis] % self.tile[axis] or (variant.uneven and self.tile[axis] > 1)
        ]
        inside = [g.apply(Op.LT, self.get(Id.GLOBAL_ID, axis), self.get(Id.GLOBAL_SIZE, axis)) for axis in ragged]
        return g.all_of([g.apply(Op.LT, self._index_in_tile(), math.prod(self.tile)), *inside])

    def get(self, id: Id, axis: int = 0) -> Value:
        g, size, boxed = self.g, self.variant.local_size, self.gang.shape is not None
        match id:
            case Id.GLOBAL_ID:
                return g.apply(Op.ADD, g.apply(Op.MUL, self.tile_position(axis), self.tile[axis]), self._in_tile(axis))
            case Id.LOCAL_ID:
                return g.apply(Op.REM, self.get(Id.GLOBAL_ID, axis), size[axis]) if boxed else self._in_tile(axis)
            case Id.GROUP_ID:
                return g.apply(Op.DIV, self.get(Id.GLOBAL_ID, axis), size[axis]) if boxed else self.tile_position(axis)
            case Id.LOCAL_SIZE:
                return g.const(U32, size[axis])
            case Id.GROUP_COUNT:
                return self._covering(axis, size[axis])
            case Id.GLOBAL_SIZE:
                total = self.read(U32, frame.GLOBAL_SIZE + 8 * axis)
                total.low, total.high = max(total.low, 1), min(total.high, self.limit)
                return total
            case Id.GLOBAL_OFFSET:
                return self.read(U32, frame.GLOBAL_OFFSET + 8 * axis)
            case Id.DIMENSIONS:
                return self.read(U32, frame.DIMENSIONS)
            case Id.UNEVEN:
                return g.const(U32, self.variant.uneven)
            case Id.LOCAL_INDEX if boxed:
                return g.total(U32, [g.apply(Op.MUL, self.get(Id.LOCAL_ID, a), math.prod(size[:a])) for a in range(3)])
            case Id.LOCAL_INDEX:
                return self._index_in_tile()
            case Id.SUBGROUP_SIZE:
                return g.const(U32, self.variant.subgroup_size)
            case Id.SUBGROUP_ID:
                return g.apply(Op.DIV, self.get(Id.LOCAL_INDEX), self.variant.subgroup_size)
            case Id.SUBGROUP_LANE:
                return g.apply(Op.REM, self.get(Id.LOCAL_INDEX), self.variant.subgroup_size)
