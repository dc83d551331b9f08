"""Finds the values that are a function of one small integer alone, or of the invocation's place in its item.

The launch's uniforms count as constants. Such a value can be looked up in a table (see `optimise.tables`).
"""

from __future__ import annotations

from enum import Enum, auto

from shdr.ir.ops import Op
from shdr.lanes import tuning
from shdr.lanes.ir.values import Node, Uniformity, Value, operands_first

_LANE_BY_LANE = (Node.TRUNCATE, Node.PATCHED)  # as all primitives are
_ANY_IN_A_GANG = (Node.PERMUTE, Node.SHUFFLE, Node.PIECES, Node.ALL, Node.BALLOT)


class TableIndex(Enum):
    LOCAL_INDEX = auto()


def entries(key: Value) -> int:
    """How many values an integer can take."""
    return ((key.high - key.low) >> key.zeros) + 1


class Sources:
    def __init__(self) -> None:
        self._found: dict[Value, Value | TableIndex | None] = {}

    def of(self, root: Value) -> Value | TableIndex | None:
        for value in operands_first([root], self._found.__contains__):
            self._found[value] = self._derived(value)
        return self._found[root]

    def _derived(self, value: Value) -> Value | TableIndex | None:
        if value.op in (Node.PATTERN, Node.GANG):
            return TableIndex.LOCAL_INDEX
        sources = {self._found[arg] for arg in value.args if arg.uniformity is not Uniformity.LAUNCH}
        if len(sources) == 1 and (source := sources.pop()):
            keeps_lanes = isinstance(value.op, Op) or value.op in _LANE_BY_LANE
            if keeps_lanes or (source is TableIndex.LOCAL_INDEX and value.op in _ANY_IN_A_GANG):
                return source
        is_small = value.type.is_integer and value.type.bits <= 32 and entries(value) <= tuning.LONGEST_TABLE
        return value if is_small and value.varies else None
