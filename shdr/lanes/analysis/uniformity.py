"""Uniformity analysis: whether each value is the same in a launch, a workgroup or a gang, or varies between lanes.

    join ^end -> %r             %c varies, so lanes arrive by different jumps: the join diverges,
      if %c: jump ^end 1        and %r varies although both of its values are constants
      jump ^end 2

Everything starts as uniform as it can be, and is raised towards VARYING until nothing changes. The pass also sets
`waits` on the nests that must run once for the whole workgroup, such as those around a barrier.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from shdr.ir.nodes import Memory, Space
from shdr.lanes.build.memories import is_read_only
from shdr.lanes.ir.flow import (
    Access,
    ActiveMask,
    Barrier,
    Effect,
    Guard,
    Join,
    Jump,
    Loop,
    Machine,
    MachineOp,
    Nest,
    Step,
    call_effect,
    crossed,
    may_overlap,
    parents,
    walk,
)
from shdr.lanes.ir.graph import Graph
from shdr.lanes.ir.values import Node, Uniformity, Value, operands_first, uniformity_of


class _Analysis:
    """The fixed-point iteration, over `events`: all steps and values, each after its operands."""

    def __init__(self, root: Join, width: int) -> None:
        self.personal = Uniformity.VARYING if width > 1 else Uniformity.GANG
        self.parent = parents(root)
        self.seen: set[Value] = set()
        self.events: list[Step | Value] = []
        self._list_in_order(root)
        self.crossings = {step: list(crossed(step, self.parent)) for step in self.parent if isinstance(step, Jump)}
        self.changed = True

    def _list_values(self, roots: Iterable[Value]) -> None:
        found = list(operands_first(roots, self.seen.__contains__))
        self.seen.update(found)
        self.events += [value for value in found if value.args]

    def _list_in_order(self, step: Step) -> None:
        self._list_values(step.first if isinstance(step, Loop) else step.operands())
        self.events.append(step)
        if isinstance(step, Nest):
            for inner in step.body:
                self._list_in_order(inner)
        if isinstance(step, Loop):
            self._list_values(step.following)

    def _raise(self, value: Value, uniformity: Uniformity) -> None:
        if uniformity > value.uniformity:
            value.uniformity, self.changed = uniformity, True

    def _make_wait(self, nests: Iterable[Nest]) -> None:
        for nest in nests:
            self.changed |= not nest.waits
            nest.waits = True

    def _around(self, step: Step) -> Iterator[Nest]:
        while step in self.parent:
            step = self.parent[step]
            yield step

    def _jump(self, jump: Jump) -> None:
        join, control = jump.target, jump.target.control
        for nest in self.crossings[jump]:
            if isinstance(nest, Guard):
                control = max(control, nest.condition.uniformity)
            elif isinstance(nest, Join):  # lanes that jumped to this inner join's end have skipped this jump
                control = max(control, nest.control)
            elif join.waits and not nest.waits:  # each gang runs this loop by itself
                control = Uniformity.VARYING
        if join.waits and control is Uniformity.GANG:
            control = Uniformity.VARYING
        self.changed |= control > join.control
        join.control = control
        for result, value in zip(join.results, jump.values, strict=True):
            self._raise(result, max(control, value.uniformity))

    def _step(self, step: Step) -> None:
        if isinstance(step, Jump):
            self._jump(step)
        elif isinstance(step, Loop):
            for result, first, following in zip(step.results, step.first, step.following, strict=True):
                self._raise(result, max(first.uniformity, following.uniformity))
        elif step.results and not isinstance(step, Join):
            uniformity = max([operand.uniformity for operand in step.operands()], default=Uniformity.GROUP)
            for result in step.results:
                self._raise(result, max(uniformity, self.personal) if _is_personal(step) else uniformity)

    def run(self, root: Join, no_alias: bool) -> None:
        for step in self.parent:
            if isinstance(step, Barrier):
                self._make_wait(self._around(step))
        for read in _changing_reads(root, no_alias) if root.waits else ():
            for result in read.results:
                self._raise(result, Uniformity.GANG)
        while self.changed:
            self.changed = False
            for event in self.events:
                if not isinstance(event, Value):
                    self._step(event)
                elif event.op is not Node.PINNED:
                    self._raise(event, uniformity_of(event))
            if not self.changed:  # a jump that the whole workgroup takes is made once, not by each gang
                for jump, nests in self.crossings.items():
                    if jump.target.waits and not jump.target.diverges:
                        self._make_wait(nests)
        for value in self.seen:
            if value.op is Node.SHUFFLE and not value.args[0].varies:
                value.become(value.args[0])


def _is_personal(step: Step) -> bool:
    """Whether a step's results differ between lanes even if its operands do not."""
    if isinstance(step, Access):
        memory = step.place.memory
        return step.update is not None or (isinstance(memory, Memory) and memory.space is Space.PRIVATE)
    return isinstance(step, ActiveMask)


def _phases(nest: Nest) -> Iterator[list[Access]]:
    """The accesses of each stretch of code that the gangs of a workgroup run one after another."""
    phase: list[Access] = []
    for step in nest.body:
        if isinstance(step, Barrier) or (isinstance(step, Nest) and step.waits):
            yield phase
            yield from _phases(step) if isinstance(step, Nest) else ()
            phase = []
        else:
            phase += [inner for inner in walk([step]) if isinstance(inner, Access)]
    yield phase


def _changing_reads(root: Join, no_alias: bool) -> Iterator[Access]:
    """The reads whose memory may be written between one gang's turn and the next one's.

    Two gangs may get different results from such a read, even at one address. The writer may be a gang in the same
    phase or, if the program has atomics or fences and the memory is a buffer, another workgroup.
    """
    steps = list(walk([root]))
    if any(call_effect(step) is Effect.WRITES for step in steps):
        yield from (step for step in steps if isinstance(step, Access) and not is_read_only(step.place.memory))
        return
    from_afar = set()
    if any((isinstance(s, Access) and s.update) or (isinstance(s, Machine) and s.op is MachineOp.FENCE) for s in steps):
        written = {step.place.memory for step in steps if isinstance(step, Access) and step.values}
        from_afar = {memory for memory in written if not isinstance(memory, Memory) or memory.space is Space.BUFFER}
    for phase in _phases(root):
        written = from_afar | {access.place.memory for access in phase if access.values}
        yield from (read for read in phase if any(may_overlap(read.place.memory, each, no_alias) for each in written))


def infer_uniformity(g: Graph, root: Join, no_alias: bool) -> None:
    _Analysis(root, g.width).run(root, no_alias)
    g.refresh_uniformity()
