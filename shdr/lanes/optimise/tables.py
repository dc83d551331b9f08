"""Tabulation: dear functions of a small integer, or of the local index, are computed once by each thread.

    %byte = and %texel, 255                 if first_item: for k in 0..255: table[k] = pow(k / 255, %gamma)
    %y = pow(%byte / 255, %gamma)    ->     %y = lookup table, %byte

The table is filled by the same operations, so the bits are the same. For the local index, as with an FFT's twiddle
factors, this is loop-invariant code motion out of the loop over the items, and a plain load recalls the value.
"""

from __future__ import annotations

from shdr.ir.nodes import Memory, Space
from shdr.ir.ops import Op
from shdr.ir.types import BOOL, U32, U64
from shdr.lanes import tuning
from shdr.lanes.analysis.sources import Sources, TableIndex, entries
from shdr.lanes.build.storage import Addresses
from shdr.lanes.ir.flow import Guard, Join, Jump, Loop, Machine, MachineOp, Nest, Steps, asserted
from shdr.lanes.ir.graph import Graph, weight
from shdr.lanes.ir.values import Node, Uniformity, Value, operands_first

_WORD = 4  # bytes in each entry


def _usual_operands(nest: Nest) -> list[Value]:
    """What the steps use, leaving out the paths that seldom run."""
    found: list[Value] = []
    for step in nest.body:
        found += step.operands()
        if isinstance(step, Nest) and not (isinstance(step, Guard) and step.rare):
            found += _usual_operands(step)
    return found


def _is_launch(value: Value) -> bool:
    return value.uniformity is Uniformity.LAUNCH


def _weight(value: Value) -> int:
    is_free = value.op in (Op.CONVERT, Op.BITCAST) and value.type.is_float == value.args[0].type.is_float
    return 0 if is_free or not value.varies else weight(value)


class _Tables:
    """Collects the tables of one routine, and the steps that fill them."""

    def __init__(self, g: Graph, storage: Addresses, gangs: int, lanes: int) -> None:
        self.g, self.storage, self.gangs, self.lanes = g, storage, gangs, min(lanes, g.width)
        self.fills: Steps = []
        self._sources = Sources()
        self._counters: dict[int, Value] = {}  # for the tables of each length, where the next row starts
        self._tables: dict[Value, Value] = {}  # the address of each function's
        self._rows: dict[int, Steps] = {}  # the stores that fill a row of all tables of one length

    def replacements(self, root: Join) -> dict[Value, Value]:
        """For the values that are worth a table, and that something uses which the same table could not give."""
        found, seen, pending = {}, set(), _usual_operands(root)
        while pending:
            value = pending.pop()
            if value in seen:
                continue
            seen.add(value)
            if len(self._tables) < tuning.MOST_TABLES and (replacement := self._replacement(value)):
                found[value] = replacement
            else:
                pending += value.args
        self.fills += [self._filling(length, stores) for length, stores in self._rows.items()]
        return found

    def _replacement(self, value: Value) -> Value | None:
        source = self._sources.of(value)
        if source is None or not value.varies or value.type.size != _WORD:
            return None
        parts = list(operands_first([value], lambda each: each is source or _is_launch(each)))
        cost = sum(map(_weight, parts))
        if source is TableIndex.LOCAL_INDEX:
            return self._recalled(parts) if cost >= tuning.CHEAPEST_RECALL else None
        return self._looked_up(parts, source) if cost >= tuning.CHEAPEST_LOOKUP else None

    def _allocate(self, words: int) -> Value:
        return self.storage.address(Memory("table", Space.SHARED, words * _WORD))

    def _store(self, table: Value, start: Value, value: Value, words: int) -> tuple[Machine, Value]:
        g = self.g
        row = g.apply(Op.ADD, table, g.apply(Op.MUL, g.convert(start, U64), _WORD))
        addresses = [g.apply(Op.ADD, row, first * _WORD) for first in range(0, g.width, self.lanes)]
        places = tuple(lane % self.lanes for lane in range(g.width))
        options = {"count": 1, "places": places, "length": self.lanes, "own": True}
        extent = asserted(table, g.const(U64, words * _WORD))
        return Machine(MachineOp.STORE_RUNS, (*addresses, value), options, g.true, extent), row

    def _recalled(self, parts: list[Value]) -> Value:
        """The fill gets copies of the parts, as some of those will themselves be recalled."""
        g, value, words = self.g, parts[-1], self.gangs * self.g.width
        copies: dict[Value, Value] = {}
        for part in parts:
            args = tuple(copies.get(arg, arg) for arg in part.args)
            copies[part] = Value(part.op, part.type, args, part.data, g.tick()) if args else part
        table = self._tables[value] = self._allocate(words)
        store, row = self._store(table, g.apply(Op.MUL, g.node(Node.GANG, U32), g.width), copies[value], words)
        self.fills.append(store)
        return g.node(Node.RECALL, value.type, (row,))

    def _looked_up(self, parts: list[Value], key: Value) -> Value:
        g, length = self.g, max(1 << (entries(key) - 1).bit_length(), self.g.width)
        if length not in self._counters:
            self._counters[length] = g.pinned(U32, 0)
        counter, lowest = self._counters[length], -(-key.low >> key.zeros)
        number = g.apply(Op.ADD, g.apply(Op.ADD, counter, g.lane_numbers()), lowest)
        copies = {key: g.convert(g.apply(Op.SHL, number, key.zeros), key.type)}
        for part in parts:
            copies[part] = g.node(part.op, part.type, tuple(copies.get(arg, arg) for arg in part.args), part.data)
        function = copies[parts[-1]]  # the same value for all keys with the same range
        if function not in self._tables:
            self._tables[function] = self._allocate(length)
            self._rows.setdefault(length, []).append(self._store(self._tables[function], counter, function, length)[0])
        index = g.apply(Op.SUB, g.convert(g.apply(Op.SHR, key, key.zeros), U32), lowest)
        return g.node(Node.LOOKUP, function.type, (self._tables[function], index), length)

    def _filling(self, length: int, stores: Steps) -> Join:
        g, counter, end = self.g, self._counters[length], Join([])
        body = [Guard([Jump(end)], g.apply(Op.LE, length, counter)), *stores]
        following = (g.apply(Op.ADD, counter, g.width),)
        end.body = [Loop(body, (g.const(U32, 0),), following, length // g.width, results=(counter,))]
        return end


def tabulate(g: Graph, root: Join, storage: Addresses, gangs: int, lanes: int) -> None:
    tables = _Tables(g, storage, gangs, lanes)
    for value, replacement in tables.replacements(root).items():
        value.become(replacement)
    if tables.fills:
        end = Join([])
        end.body = [Guard([*tables.fills, Jump(end)], g.node(Node.FIRST_ITEM, BOOL), rare=True), Jump(end)]
        root.body.insert(0, end)
