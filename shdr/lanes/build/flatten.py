"""Reads the IR once, as one gang would run it: inlines calls, folds constants, skips dead branches and unrolls."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from shdr.ir import nodes as n
from shdr.ir.frame import Variant
from shdr.ir.types import BOOL, U32, Scalar
from shdr.lanes.build import collectives, loops
from shdr.lanes.build.gang import Gang, Ids
from shdr.lanes.build.memories import Cells, FrameValues, Memories
from shdr.lanes.build.outlining import Outline
from shdr.lanes.build.paths import Action, Exit, Paths, Variables
from shdr.lanes.build.survey import Survey
from shdr.lanes.ir.flow import ActiveMask, Barrier, Join, Jump, Machine, MachineOp, Place, Term
from shdr.lanes.ir.graph import Graph
from shdr.lanes.ir.values import Node, Uniformity, Value

LONGEST_NESTED_CHAIN = 3  # of `else if`; the arms of a longer one all meet at one join


@dataclass(slots=True)
class Choices:
    """What an earlier flattening has shown to be best."""

    gang: Gang
    cells: dict[n.Memory, Cells] = field(default_factory=dict)  # the private memories to keep in variables
    partial_unrolls: dict[object, loops.PartialUnroll] = field(default_factory=dict)  # by IR loop


class Flattener:
    def __init__(self, survey: Survey, variant: Variant, choices: Choices) -> None:
        self.survey, self.gang = survey, choices.gang
        self.g = Graph(self.gang.width)
        self.paths = Paths(self.g)
        self.launch = FrameValues(self.paths, survey.layout, variant)
        self.memories = Memories(self.paths, self.launch, survey.addressed, choices.cells)
        self.ids = Ids(self.g, self.gang, variant, self.launch.read)
        self.loops = loops.Loops(self, choices.partial_unrolls)
        self.fixed: Variables = {}  # the variables that are assigned once, and so never merged
        self.breaks: dict[n.Label, Exit] = {}
        self.continues: dict[n.Label, Exit] = {}
        self._end = Exit()
        self._return = self._end
        self._handlers: dict[type, Callable[[Any], object]] = {
            n.Assign: lambda s: self.assign(s.target, self.value(s.value)),
            n.Declare: self._declare,
            n.Load: self._load,
            n.Store: self._store,
            n.Atomic: self._atomic,
            n.Collective: self._collective,
            n.Barrier: self._barrier,
            n.Fence: lambda s: self._barrier(s) if s.crosses_threads else None,
            n.If: self._if,
            n.Loop: self.loops.build,
            n.Block: self._block,
            n.Break: lambda s: self.paths.jump(self.breaks[s.label]),
            n.Continue: lambda s: self.paths.jump(self.continues[s.label]),
            n.Call: self._call,
            n.Return: self._leave_function,
            n.Stop: lambda _: self.paths.jump(self._end),
            n.Serial: self._serial,
        }

    def flatten(self, function: n.Function) -> Join:
        """The entry, or a function that stays a call."""
        paths, root = self.paths, self._end.join
        if function is self.survey.entry:
            self._only_where(self.ids.runs(), self._end)
            self.run(function.body)
        else:
            self._called_body(function, self.survey.outlines[function])
        root.body = paths.steps + [Jump(root)] * paths.reachable
        return root

    def _only_where(self, condition: Value, end: Exit) -> None:
        self.paths.branch(condition, lambda: None, partial(self.paths.jump, end))

    def _called_body(self, function: n.Function, outline: Outline) -> None:
        self._return = Exit()
        inputs = function.parameters + outline.reads
        types = (BOOL, *[var.type for var in inputs])
        mask, *values = self._machine(
            Machine(MachineOp.ARGUMENTS, options={"types": tuple(t.name for t in types)}), types
        )
        for value in mask, *values:
            value.uniformity = Uniformity.VARYING
        for var, value in zip(inputs, values, strict=True):
            self.assign(var, value)
        self.paths.region(self._return, [partial(self._only_where, mask, self._return), *self.parts(function.body)])
        results = tuple(n.Var(type) for type in function.results)
        self._take(results)
        self.paths.emit(Machine(MachineOp.RESULTS, tuple(map(self.value, results + outline.changes))))

    def _machine(self, step: Machine, types: Iterable[Scalar]) -> tuple[Value, ...]:
        step.id = self.g.tick()
        step.results = tuple(self.g.pinned(type, step.id) for type in types)
        return self.paths.emit(step).results

    def value(self, expression: n.Expr) -> Value:
        g = self.g
        match expression:
            case n.Var():
                return (self.fixed if expression.fixed else self.paths.variables).get(expression) or g.const(
                    expression.type, 0
                )
            case n.Const():
                return g.const(expression.type, expression.value)
            case n.Apply():
                return g.make(expression.op, expression.type, tuple([self.value(arg) for arg in expression.args]))
            case n.LaunchId():
                return self.ids.get(expression.id, expression.axis)
            case n.Region():
                return g.const(U32, self.memories.regions[expression.memory])
            case n.SizeOf():
                memory = expression.memory
                return (
                    self.launch.size(memory) if isinstance(memory, n.Memory) else self.memories.size(self.value(memory))
                )

    def assign(self, target: n.Var, value: Value) -> None:
        (self.fixed if target.fixed else self.paths.variables)[target] = value

    def statement(self, statement: n.Statement) -> None:
        self.paths.span = statement.span or self.paths.span
        if not isinstance(statement, n.Annotation):
            self._handlers[type(statement)](statement)

    def run(self, body: n.Body) -> None:
        for statement in body:
            if not self.paths.reachable:
                break
            self.statement(statement)

    def runs(self, body: n.Body) -> Action:
        return partial(self.run, body)

    def parts(self, body: n.Body) -> Iterable[Action]:
        return (partial(self.statement, statement) for statement in body)

    def _declare(self, statement: n.Declare) -> None:
        if isinstance(statement.target, n.Var):
            self.assign(statement.target, self.g.const(statement.target.type, 0))
        else:
            self.memories.clear(statement.target)

    def _at(
        self, address: n.Address, targets: tuple[n.Var, ...], act: Callable[[Place], Iterable[Value] | None]
    ) -> None:
        """Assigns what `act` gives for the address, whichever memory that turns out to be in."""
        terms = [Term(self.value(s.index), s.stride, s.length) for s in address.subscripts]

        def in_memory(memory: n.Memory | Value | None) -> None:
            if memory is not None:
                self._give(act(self.memories.place(memory, address.offset, terms)) or ())

        self.memories.resolve(
            address.memory if isinstance(address.memory, n.Memory) else self.value(address.memory), in_memory
        )
        self._take(targets)

    def _give(self, values: Iterable[Value]) -> None:
        """Leaves values for `_take`, in variables that merge like any others."""
        self.paths.variables.update(enumerate(values))

    def _take(self, targets: tuple[n.Var, ...]) -> None:
        for position, target in enumerate(targets):
            self.assign(target, self.paths.variables.pop(position, self.g.const(target.type, 0)))

    def _load(self, load: n.Load) -> None:
        self._at(load.address, load.targets, lambda at: self.memories.load(at, load.targets[0].type, len(load.targets)))

    def _store(self, store: n.Store) -> None:
        values = tuple(map(self.value, store.values))
        self._at(store.address, (), lambda place: self.memories.store(place, values))

    def _atomic(self, atomic: n.Atomic) -> None:
        values = tuple(self.value(operand) for operand in (atomic.value, atomic.expected) if operand)
        self._at(atomic.address, (atomic.target,), lambda place: [self.memories.atomic(place, atomic.update, values)])

    def _active(self) -> Value:
        id = self.g.tick()
        return self.paths.emit(ActiveMask(id=id, results=(self.g.pinned(BOOL, id),))).results[0]

    def _collective(self, statement: n.Collective) -> None:
        args = [self.value(arg) for arg in statement.args]
        self.assign(statement.target, collectives.lower(self.g, self.gang, statement, args, self._active()))

    def _barrier(self, barrier: n.Barrier | n.Fence) -> None:
        self.paths.loaded = {}
        waits = isinstance(barrier, n.Barrier) and barrier.scope == "workgroup"
        # A gang is always in step, so by itself it only has to keep its accesses in order.
        self.paths.emit(Barrier() if waits and self.gang.per_item(self.ids.variant) > 1 else Machine(MachineOp.FENCE))

    def _if(self, branch: n.If) -> None:
        chain = [branch]
        while chain[-1].otherwise and isinstance(following := chain[-1].otherwise[-1], n.If):
            chain.append(following)
        if len(chain) <= LONGEST_NESTED_CHAIN:
            self.paths.branch(self.value(branch.condition), self.runs(branch.then), self.runs(branch.otherwise))
            return
        end = Exit()

        def taken(link: n.If) -> None:
            self.run(link.then)
            if self.paths.reachable:
                self.paths.jump(end)

        def test(link: n.If) -> None:
            self.paths.span = link.span or self.paths.span
            self.paths.branch(self.value(link.condition), partial(taken, link), lambda: None)
            self.run(link.otherwise if link is chain[-1] else link.otherwise[:-1])

        self.paths.region(end, [partial(test, link) for link in chain])

    def _block(self, block: n.Block) -> None:
        self.breaks[block.label] = end = Exit()
        self.paths.region(end, self.parts(block.body))

    def _call(self, call: n.Call) -> None:
        function, span, outer = call.function, self.paths.span, self._return
        args = [self.value(arg) for arg in call.args]
        outline = self.survey.outlines.get(function)
        if outline and not (function.cold and all(arg.op is Node.CONST for arg in args)):
            options = {"function": outline.name, "cold": function.cold}
            step = Machine(MachineOp.CALL, (*args, *map(self.value, outline.reads)), options, self.g.true)
            targets = call.targets + outline.changes
            for target, value in zip(targets, self._machine(step, [var.type for var in targets]), strict=True):
                self.assign(target, value)
            return
        for parameter, value in zip(function.parameters, args, strict=True):
            self.assign(parameter, value)
        self._return = Exit()
        self.paths.region(self._return, self.parts(function.body), partial(_drop, self.survey.locals(function)))
        self._return, self.paths.span = outer, span
        if self.paths.reachable:
            self._take(call.targets)

    def _leave_function(self, statement: n.Return) -> None:
        self._give([self.value(result) for result in statement.values])
        self.paths.jump(self._return)

    def _serial(self, serial: n.Serial) -> None:
        """Each time round, the first lane that is left runs the body and leaves."""
        paths, end = self.paths, Exit()

        def turn() -> None:
            self.run(serial.body)
            paths.jump(end)

        def elect() -> None:
            paths.branch(collectives.is_first(self.g, self._active()), turn, lambda: None)

        paths.region(end, [partial(paths.loop, {}, elect, self.g.width)])


def _drop(keys: Iterable[Hashable], variables: Variables) -> None:
    for key in keys:
        variables.pop(key, None)
