"""SLP vectorisation: arithmetic that treats the four components of a vector alike runs on them as they lie in memory.

A gang holds x, y, z and w in a value each, so loading a `float4` for every lane takes a transpose, and so does storing
one. Elementwise operations do not care how the scalars are dealt out to the four values, and both can go:

    %x, %y, %z, %w = load_runs in               %a, %b, %c, %d = load_runs in, interleaved
    store_runs out, %x*2, %y*2, %z*2, %w*2  ->  store_runs out, %a*2, %b*2, %c*2, %d*2, interleaved

A bundle is four such values. Bundles grow from each store towards its operands, through joins and loops that do not
diverge, and end at loads or at an explicit transpose. Those that share anything are taken together, if that pays.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from enum import Enum, auto

from shdr.ir.ops import Op
from shdr.ir.types import BOOL
from shdr.lanes import switches
from shdr.lanes.analysis import estimates
from shdr.lanes.analysis.effects import incoming
from shdr.lanes.ir.flow import Guard, Join, Jump, Loop, Machine, MachineOp, Step, parents, rewrite, walk
from shdr.lanes.ir.graph import Graph, weight
from shdr.lanes.ir.values import Node, Value
from shdr.lanes.tuning import Vectors

Bundle = tuple[Value, ...]

_LOADS = (MachineOp.LOAD_RUNS, MachineOp.LOAD_LANES, MachineOp.GATHER_ROWS)
_STORES = (MachineOp.STORE_RUNS, MachineOp.STORE_LANES, MachineOp.SCATTER)


class _Kind(Enum):
    UNIFORM = auto()
    OPERATION = auto()
    MERGE = auto()  # results of a join or a loop
    LOAD = auto()
    OTHER = auto()


def _plain(value: Value) -> Value:
    while value.op is Op.CONVERT and value.type is value.args[0].type:
        value = value.args[0]
    return value


def _bundle(values: Iterable[Value]) -> Bundle:
    return tuple(map(_plain, values))


def _is_word(value: Value) -> bool:
    return value.type is BOOL or value.type.size == 4


def _likeness(a: Value, b: Value) -> int:
    return 4 * (a is b) + 2 * (a.varies == b.varies) + (a.op is b.op) + (a.born == b.born)


def _operands(bundle: Bundle) -> list[Bundle]:
    """The graph has sorted the operands of commutative operations, and not always in the same way."""
    rows = [_bundle(value.args) for value in bundle]
    if bundle[0].op in (Op.ADD, Op.MUL, Op.AND, Op.OR, Op.XOR):
        rows = [max(row, row[::-1], key=lambda order: sum(map(_likeness, order, rows[0]))) for row in rows]
    return list(zip(*rows, strict=True))


def _stored(step: Step) -> Bundle | None:
    """The values of a store of four words."""
    if not (isinstance(step, Machine) and step.op in _STORES and step.enabled):
        return None
    count = len(step.args) - 2 if step.op is MachineOp.SCATTER else step.options["count"]
    return _bundle(step.args[-4:]) if count == 4 and step.args[-1].type.size == 4 else None


class _Interleaver:
    """Finds the bundles of a routine, weighs them, and makes the interleaved (`packed`) form of each."""

    def __init__(self, g: Graph, root: Join, vectors: Vectors) -> None:
        self.g, self.root, self.vectors = g, root, vectors
        self.steps = list(walk([root]))
        self.source = {result: step for step in self.steps for result in step.results}
        self.incoming = incoming(root)
        self.jumps: dict[Step, list[Jump]] = {}
        for step in self.steps:
            if isinstance(step, Jump):
                self.jumps.setdefault(step.target, []).append(step)
        self.rare = {inner for step in self.steps if isinstance(step, Guard) and step.rare for inner in walk(step.body)}
        self.parent, self.frequencies = parents(root), estimates.frequencies(root)
        self.times = {step.id: times for step, times in self.frequencies.items() if step.id}
        self.packed: dict[Bundle, Bundle] = {}
        self.new_loads: dict[Step, list[Step]] = {}
        self.merges: list[Bundle] = []

    def _kind(self, bundle: Bundle) -> _Kind:
        first = bundle[0]
        if not any(value.varies for value in bundle) and (first.type is not BOOL or len(set(bundle)) == 1):
            return _Kind.UNIFORM
        if len(set(bundle)) < 4 or not all(v.varies and v.op is first.op and v.type is first.type for v in bundle):
            return _Kind.OTHER
        if isinstance(first.op, Op) or first.op is Node.TRUNCATE:
            alike = all(_is_word(each[0]) and len({v.type for v in each}) == 1 for each in _operands(bundle))
            return _Kind.OPERATION if alike else _Kind.OTHER
        step = self.source.get(first)
        if step is None or any(self.source.get(value) is not step for value in bundle):
            return _Kind.OTHER
        if isinstance(step, Loop) or (isinstance(step, Join) and not step.diverges):
            return _Kind.MERGE
        in_order = step.results[step.results.index(first) :][:4] == bundle
        is_load = isinstance(step, Machine) and step.op in _LOADS and step not in self.rare
        return _Kind.LOAD if is_load and in_order else _Kind.OTHER

    def _parts(self, bundle: Bundle) -> list[Bundle]:
        """The bundles that one is made from."""
        kind = self._kind(bundle)
        if kind is _Kind.MERGE:
            return [_bundle(values) for values in zip(*[self.incoming[value] for value in bundle], strict=True)]
        return _operands(bundle) if kind is _Kind.OPERATION else []

    def _reach(self, seed: Bundle) -> set[Bundle]:
        found, pending = set(), [seed]
        while pending:
            if (bundle := pending.pop()) not in found:
                found.add(bundle)
                pending += self._parts(bundle)
        return found

    def groups(self) -> list[tuple[list[Machine], set[Bundle]]]:
        """The stores that share work, each group with all its bundles."""
        groups: list[tuple[list[Machine], set[Bundle]]] = []
        for step in self.steps:
            if step not in self.rare and (seed := _stored(step)):
                assert isinstance(step, Machine)
                stores, bundles = [step], self._reach(seed)
                work = {each for each in bundles if self._kind(each) not in (_Kind.UNIFORM, _Kind.OTHER)}
                for group in [group for group in groups if not work.isdisjoint(group[1])]:
                    groups.remove(group)
                    stores, bundles = group[0] + stores, group[1] | bundles
                groups.append((stores, bundles))
        return groups

    def _still_needed(self, stores: list[Machine], bundles: set[Bundle]) -> set[Value]:
        """The values that are needed in their old form too."""
        changed = {step for store in stores for step in (store, *self._fallbacks(store))}
        merged = {value for bundle in bundles if self._kind(bundle) is _Kind.MERGE for value in bundle}
        pending = [value for bundle in bundles if self._kind(bundle) is _Kind.OTHER for value in bundle]
        for step in self.steps:
            if isinstance(step, Guard) or (isinstance(step, Machine) and step not in changed):
                pending += step.operands()
        needed = set()
        while pending:
            if (value := pending.pop()) not in needed:
                needed.add(value)
                pending += () if value in merged else self.incoming.get(value, value.args)
        return needed

    def saving(self, stores: list[Machine], bundles: set[Bundle]) -> int:
        transpose, needed = self.vectors.transpose, self._still_needed(stores, bundles)
        total = sum(self.frequencies[s] * (transpose if s.op is MachineOp.STORE_RUNS else -transpose) for s in stores)
        for bundle in bundles:
            kind, kept = self._kind(bundle), [value for value in bundle if value in needed]
            if kind is _Kind.UNIFORM or any(self.source.get(value) in self.rare for value in bundle):
                continue
            if kind is _Kind.OPERATION:
                cost = sum(map(weight, kept))
            elif kind is _Kind.LOAD:
                cost = 4 if kept else -transpose
            elif kind is _Kind.MERGE:
                cost = transpose if kept else 0
            else:
                cost = transpose // 2 if len(set(bundle)) == 1 else transpose
            total -= cost * self.times.get(max(value.born for value in bundle), 1)
        return total

    def _pack(self, bundle: Bundle) -> Bundle:
        if bundle not in self.packed:
            g, kind, first = self.g, self._kind(bundle), bundle[0]
            if kind is _Kind.MERGE:
                return self._pack_merge(bundle)
            if kind is _Kind.UNIFORM:
                packed = bundle if len(set(bundle)) == 1 else (g.node(Node.REPEATED, first.type, bundle),) * 4
            elif kind is _Kind.OPERATION:
                rows = zip(*map(self._pack, _operands(bundle)), strict=True)
                packed = tuple(g.node(first.op, first.type, args) for args in rows)
            elif kind is _Kind.LOAD:
                packed = self._pack_load(bundle)
            else:
                packed = tuple(g.node(Node.INTERLEAVE, first.type, bundle, quarter) for quarter in range(4))
            self.packed[bundle] = packed
        return self.packed[bundle]

    def _results(self, bundle: Bundle, step: Step) -> Bundle:
        results = tuple(self.g.pinned(value.type, step.id) for value in bundle)
        for result, value in zip(results, bundle, strict=True):
            result.uniformity = value.uniformity
        return results

    def _pack_merge(self, bundle: Bundle) -> Bundle:
        step = self.source[bundle[0]]
        results = self.packed[bundle] = self._results(bundle, step)
        sources = [self._pack(part) for part in self._parts(bundle)]
        step.results += results
        if isinstance(step, Loop):
            step.first, step.following = step.first + sources[0], step.following + sources[1]
        for jump, values in zip(self.jumps.get(step, ()), sources, strict=False):
            jump.values += values
        self.merges.append(bundle)
        return results

    def _pack_load(self, bundle: Bundle) -> Bundle:
        old = self.source[bundle[0]]
        assert isinstance(old, Machine)
        skipped, options = old.results.index(bundle[0]), old.options | {"count": 4, "interleaved": True}
        new = replace(old, options=options, results=self._results(bundle, old))
        if old.op is MachineOp.LOAD_RUNS:
            options["places"] = tuple(place + skipped for place in old.options["places"])
        elif old.op is MachineOp.LOAD_LANES:
            options |= {"offsets": tuple(offset + 4 * skipped for offset in old.options["offsets"]), "length": 4}
        else:
            new.args = (self.g.apply(Op.ADD, old.args[0], 4 * skipped), old.args[1])
        self.new_loads.setdefault(old, []).append(new)
        return new.results

    def _components(self, packed: Bundle) -> Bundle:
        return tuple(self.g.node(Node.COMPONENT, packed[0].type, packed, number) for number in range(4))

    def _fallbacks(self, store: Machine) -> list[Step]:
        """The other steps that the same access became."""
        join = self.parent[store]
        is_choice = isinstance(join, Join) and _bundle(join.inputs) == _bundle(store.args[-4:])
        return [step for step in walk([join]) if step is not store] if is_choice else []

    def interleave(self, store: Machine) -> None:
        bundle = _bundle(store.args[-4:])
        packed = self._pack(bundle)
        components = dict(zip(bundle, self._components(packed), strict=True))
        for step in self._fallbacks(store):
            if isinstance(step, Join):
                step.inputs = packed
            elif isinstance(step, Machine) and step.op in _STORES:
                step.args = tuple(components.get(_plain(arg), arg) if arg.varies else arg for arg in step.args)
        if store.op is MachineOp.STORE_RUNS:
            store.args, store.options = store.args[:-4] + packed, store.options | {"interleaved": True}
        else:
            store.args = store.args[:-4] + self._components(packed)

    def finish(self) -> None:
        """What else uses a merged value gets it from the new form, so that no loop carries both."""
        for bundle in self.merges:
            for value, component in zip(bundle, self._components(self.packed[bundle]), strict=True):
                value.become(component)
        rewrite(self.root, lambda step: [step, *self.new_loads.get(step, ())])


def interleave_vectors(g: Graph, root: Join, vectors: Vectors) -> bool:
    """Whether anything changed."""
    if not any(map(_stored, walk([root]))):
        return False
    interleaver = _Interleaver(g, root, vectors)
    groups = interleaver.groups()
    chosen = [
        stores
        for stores, bundles in groups
        if switches.forced("interleaving") or interleaver.saving(stores, bundles) > 0
    ]
    for stores in chosen:
        for store in stores:
            interleaver.interleave(store)
    interleaver.finish()
    return bool(chosen)
