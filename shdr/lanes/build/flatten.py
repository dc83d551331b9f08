"""Builds the lane IR from the IR, in one walk: inlines calls, folds constants, skips dead branches and unrolls.

    int twice(int x) { return 2 * x; }
    if (MODE == 1) a[i] = twice(i);       ->      %i = add (mul tile, 8), <0 1 2 3 4 5 6 7>
    else ...                                      store a[%i * 4] = add (mul tile, 16), <0 2 4 6 8 10 12 14>

It is an abstract interpreter: a statement runs on lane values, and only what has an effect leaves a step behind.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from shdr.ir import nodes as n
from shdr.ir.frame import Variant
from shdr.ir.matrices import Product
from shdr.ir.ops import Op
from shdr.ir.semantics import from_bits
from shdr.ir.types import BOOL, U32, Scalar
from shdr.lanes import switches, tuning
from shdr.lanes.build import collectives, loops
from shdr.lanes.build.gang import Gang, Ids
from shdr.lanes.build.memories import FrameValues, Memories
from shdr.lanes.build.outlining import Callee, Constants, Inlining, NeedsInlining, Outliner, TooLarge, constants_among
from shdr.lanes.build.paths import Action, Exit, Paths, Variables
from shdr.lanes.build.survey import Survey
from shdr.lanes.ir.flow import ActiveMask, Barrier, Effect, IndexTerm, Jump, Machine, MachineOp, Place
from shdr.lanes.ir.graph import Graph
from shdr.lanes.ir.values import Uniformity, Value
from shdr.lanes.tuning import Budgets
from shdr.support import limits
from shdr.support.errors import CompileError

LONGEST_NESTED_CHAIN = 3  # of `else if`; the arms of a longer one all meet at one join

_Access = Callable[[Place], Iterable[Value] | None]


@dataclass(slots=True)
class Choices:
    """What an earlier flattening has shown to be best."""

    gang: Gang
    partial_unrolls: dict[object, loops.PartialUnroll] = field(default_factory=dict)  # by IR loop


@dataclass(slots=True)
class Findings:
    """What each flattening of a program hands on to the next."""

    in_memory: set[n.Memory] = field(default_factory=set)  # the private memories that do not fit in variables
    called: set[n.Function] = field(default_factory=set)  # the functions that are not worth inlining a second time


class ProgramFlattener:
    """Flattens a program for one gang: its entry, and the functions that stay calls."""

    def __init__(
        self, survey: Survey, variant: Variant, choices: Choices, budgets: Budgets, findings: Findings
    ) -> None:
        self.survey, self.variant, self.choices = survey, variant, choices
        self.budgets, self.findings = budgets, findings
        self.outliner: Outliner[Flattener] = Outliner(budgets, findings.called, self._callee)
        self._unfinished: list[Flattener] = []

    @property
    def work(self) -> int:
        """Of the routines that are being flattened."""
        return sum([flattener.g.work for flattener in self._unfinished])

    @contextmanager
    def _flattener(self, limit: float) -> Iterator[Flattener]:
        self._unfinished.append(flattener := Flattener(self, limit))
        try:
            yield flattener
        finally:
            self._unfinished.pop()

    def entry(self) -> Flattener:
        """It may be spoilt, as `Memories` says."""
        with self._flattener(math.inf) as flattener:
            flattener.flatten_entry()
        return flattener

    def _callee(self, function: n.Function, constants: Constants, limit: float) -> Flattener:
        while True:
            with self._flattener(limit) as flattener:
                flattener.flatten_callee(function, constants)
            if not flattener.memories.is_spoilt:
                return flattener
            flattener.paths.undo()


class Flattener:
    """Builds one routine. It runs the IR abstractly: variables hold lane values, and effects become steps."""

    def __init__(self, builder: ProgramFlattener, limit: float) -> None:
        survey, variant, choices = builder.survey, builder.variant, builder.choices
        self.builder, self.survey, self.gang, self._limit = builder, survey, choices.gang, limit
        self.g = Graph(self.gang.width)
        self.paths = Paths(self.g)
        self.launch = FrameValues(self.paths, survey.layout, variant)
        self.memories = Memories(self.paths, self.launch, survey.addressed, builder.findings.in_memory)
        self.ids = Ids(self.g, self.gang, variant, self.launch.read)
        self.loops = loops.Loops(self, builder.budgets, choices.partial_unrolls)
        self.effect = Effect.PURE  # of the routine so far, or of the function that is being inlined
        self.crosses_lanes = False
        self.is_cold = self._is_callee = False
        self.fixed: Variables = {}  # the variables that are assigned once, and so never merged
        self.breaks: dict[n.Label, Exit] = {}
        self.continues: dict[n.Label, Exit] = {}
        self._end = Exit()
        self._return, self.root = self._end, self._end.join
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
            n.Stop: self._stop,
            n.Serial: self._serial,
        }

    def flatten_entry(self) -> None:
        self._only_where(self.ids.runs(), self._end)
        self.run(self.survey.entry.body)
        self._finish()

    def flatten_callee(self, function: n.Function, constants: Constants) -> None:
        self._return, self._is_callee, globals_ = Exit(), True, self.survey.globals_of(function)
        self.is_cold = function.cold
        inputs = list(zip(function.parameters + globals_.used, constants, strict=True))
        types = (BOOL, *[var.type for var, bits in inputs if bits is None])
        arguments = Machine(MachineOp.ARGUMENTS, options={"types": tuple(type.name for type in types)})
        mask, *passed = self._machine(arguments, types, Uniformity.VARYING)
        for var, bits in inputs:
            self.assign(var, passed.pop(0) if bits is None else self.g.const(var.type, from_bits(var.type, bits)))
        self.paths.region(self._return, [partial(self._only_where, mask, self._return), *self.parts(function.body)])
        results = tuple(n.Var(type) for type in function.results)
        self._take(results)
        self.paths.emit(Machine(MachineOp.RESULTS, tuple(map(self.value, results + globals_.changed))))
        arguments.options["effect"] = self.effect
        self._finish()

    def _finish(self) -> None:
        self.root.body = [*self.paths.steps, Jump(self.root)] if self.paths.reachable else self.paths.steps

    def _only_where(self, condition: Value, end: Exit) -> None:
        self.paths.branch(condition, lambda: None, partial(self.paths.jump, end))

    def _require_entry(self) -> None:
        if self._is_callee:
            raise NeedsInlining

    def _touch(self, memory: n.Memory | Value, effect: Effect) -> None:
        space = memory.space if isinstance(memory, n.Memory) else n.Space.BUFFER
        if space in (n.Space.BUFFER, n.Space.SHARED):
            self.effect = max(self.effect, effect)
        elif space is n.Space.PRIVATE and self._is_callee and memory not in self.survey.own_memories:
            raise NeedsInlining

    def _stop(self, _: n.Stop) -> None:
        self._require_entry()
        self.paths.jump(self._end)

    def _machine(self, step: Machine, types: Iterable[Scalar], uniformity: Uniformity) -> tuple[Value, ...]:
        step.id = self.g.tick()
        step.results = tuple(self.g.pinned(type, step.id) for type in types)
        for result in step.results:
            result.uniformity = uniformity
        return self.paths.emit(step).results

    def value(self, expression: n.Expr) -> Value:
        g = self.g
        if type(expression) is n.Var:  # the commonest kinds come first, as this is the compiler's hottest function
            found = (self.fixed if expression.fixed else self.paths.variables).get(expression)
            return found or g.const(expression.type, 0)
        if type(expression) is n.Apply:
            return g.make(expression.op, expression.type, tuple([self.value(arg) for arg in expression.args]))
        if type(expression) is n.Const:
            return g.const(expression.type, expression.value)
        if isinstance(expression, n.LaunchId):
            self.effect = max(self.effect, Effect.READS)
            return self.ids.get(expression.id, expression.axis)
        if isinstance(expression, n.Region):
            return g.const(U32, self.memories.regions[expression.memory])
        assert isinstance(expression, n.SizeOf)
        memory = expression.memory
        return self.launch.size(memory) if isinstance(memory, n.Memory) else self.memories.size(self.value(memory))

    def assign(self, target: n.Var, value: Value) -> None:
        (self.fixed if target.fixed else self.paths.variables)[target] = value

    def statement(self, statement: n.Statement) -> None:
        if self.g.work > self._limit:
            raise TooLarge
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
            self._touch(statement.target, Effect.WRITES)
            self.memories.clear(statement.target)

    def _at(self, address: n.Address, effect: Effect, targets: tuple[n.Var, ...], act: _Access) -> None:
        """Assigns what `act` gives for the address, whichever memory that turns out to be in."""
        terms = [IndexTerm(self.value(s.index), s.stride, s.length) for s in address.subscripts]

        def in_memory(memory: n.Memory | Value | None) -> None:
            if memory is not None:
                self._touch(memory, effect)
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
        type, count = load.targets[0].type, len(load.targets)
        self._at(load.address, Effect.READS, load.targets, lambda place: self.memories.load(place, type, count))

    def _store(self, store: n.Store) -> None:
        values = tuple(map(self.value, store.values))
        self._at(store.address, Effect.WRITES, (), lambda place: self.memories.store(place, values))

    def _atomic(self, atomic: n.Atomic) -> None:
        values = tuple(self.value(operand) for operand in (atomic.value, atomic.expected) if operand)
        update, targets = atomic.update, (atomic.target,)
        self._at(atomic.address, Effect.WRITES, targets, lambda place: [self.memories.atomic(place, update, values)])

    def _active(self) -> Value:
        self.effect, self.crosses_lanes = max(self.effect, Effect.READS), True
        id = self.g.tick()
        return self.paths.emit(ActiveMask(id=id, results=(self.g.pinned(BOOL, id),))).results[0]

    def _collective(self, statement: n.Collective) -> None:
        args = [self.value(arg) for arg in statement.args]
        self.assign(statement.target, collectives.lower(self.g, self.gang, statement, args, self._active()))

    def _barrier(self, barrier: n.Barrier | n.Fence) -> None:
        self.paths.loaded, self.effect = {}, Effect.WRITES
        waits = isinstance(barrier, n.Barrier) and barrier.scope == "workgroup"
        if waits and self.gang.per_item(self.ids.variant) > 1:
            self._require_entry()
            self.paths.emit(Barrier())
        else:  # a gang is always in step, so by itself it only has to keep its accesses in order
            self.paths.emit(Machine(MachineOp.FENCE))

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
        function, globals_ = call.function, self.survey.globals_of(call.function)
        inputs = [self.value(each) for each in call.args + globals_.used]
        if function.product and _suits_the_machine(function.product):
            self._product(call, function.product, inputs)
            return
        constants, work = constants_among(inputs), self.builder.work
        if work > limits.INLINED_OPERATIONS and (span := function.span or self.paths.span):
            limit = f"{limits.INLINED_OPERATIONS:,} operations"
            raise CompileError(span, f"the shader has over {limit} once its calls are inlined")
        if self.gang.width > 1 and (callee := self.builder.outliner.callee(function, constants, work)):
            self._call_routine(callee, inputs, call.targets + globals_.changed, function.cold)
            return
        effect, self.effect, start = self.effect, Effect.PURE, self.g.work
        self._inline(call, inputs)
        copies = self.builder.outliner.histories[function].copies
        copies.append(Inlining(constants, self.g.work - start, self.effect))
        self.paths.undoing.append(copies.pop)
        self.effect = max(self.effect, effect)

    def _inline(self, call: n.Call, inputs: list[Value]) -> None:
        function, span, outer = call.function, self.paths.span, self._return
        for parameter, value in zip(function.parameters, inputs, strict=False):
            self.assign(parameter, value)
        self._return = Exit()
        self.paths.region(self._return, self.parts(function.body), partial(_drop, self.survey.locals(function)))
        self._return, self.paths.span = outer, span
        if self.paths.reachable:
            self._take(call.targets)
        if function.span:
            self.g.work += 1  # or a tree of calls that compute nothing would have no limit

    def _call_routine(
        self, callee: Callee[Flattener], inputs: list[Value], targets: tuple[n.Var, ...], cold: bool
    ) -> None:
        effect = callee.flattener.effect
        args = tuple(value for value, bits in zip(inputs, callee.constants, strict=True) if bits is None)
        mask = self._active() if callee.flattener.crosses_lanes else self.g.true  # `shaping` looks for such steps
        step = Machine(MachineOp.CALL, args, {"function": callee.name, "cold": cold, "effect": effect}, mask)
        uniformity = Uniformity.GROUP if effect is Effect.PURE else Uniformity.VARYING
        for target, value in zip(targets, self._machine(step, [var.type for var in targets], uniformity), strict=True):
            self.assign(target, value)
        self.effect = max(self.effect, effect)
        self.g.work += tuning.CALL_WEIGHT
        if effect is Effect.WRITES and not cold:
            self.paths.loaded = {}

    def _product(self, call: n.Call, product: Product, args: list[Value]) -> None:
        factors, active = len(args) - len(call.targets), self._active()
        args[:factors] = [self.g.apply(Op.SELECT, active, arg, 0) for arg in args[:factors]]
        options = {"rows": product.rows, "columns": product.columns, "depth": product.depth}
        results = self._machine(
            Machine(MachineOp.PRODUCT, tuple(args), options), call.function.results, Uniformity.VARYING
        )
        for target, value in zip(call.targets, results, strict=True):
            self.assign(target, value)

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


def _suits_the_machine(product: Product) -> bool:
    """The sizes that GPUs offer all do. Any other runs the function's body."""
    is_even = all(size.bit_count() == 1 for size in product) and all(each.is_exact for each in product.operands)
    return is_even and product.depth <= tuning.DEEPEST_PRODUCT and switches.enabled("matrix_products")


def _drop(keys: Iterable[Hashable], variables: Variables) -> None:
    for key in keys:
        variables.pop(key, None)
