"""Lowers statements and expressions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from shdr.front.wgsl import typed as t
from shdr.front.wgsl.types import Handle, Pointer
from shdr.ir import nodes as n
from shdr.ir import walk
from shdr.ir.ops import Op
from shdr.lower import choices, operators, storage
from shdr.lower.functions import SourceFunction
from shdr.lower.storage import Stored
from shdr.lower.types import ArrayType, contains
from shdr.lower.values import Access, Operand, Value, Zeros, scalar_value

if TYPE_CHECKING:
    from shdr.front.wgsl.lowering.module import ModuleLowering


class BodyLowering:
    """Builds one function's body.

    A reference or a pointer becomes the place that it stands for. A value becomes a `Value`, unless it is large: then
    it stays where it is in memory, until it is copied.
    """

    def __init__(self, module: ModuleLowering, routine: SourceFunction | None = None) -> None:
        self.module, self.builder, self.routine = module, module.builder, routine
        self.places: dict[t.Variable, Operand] = {}
        self._loops: list[n.Label] = []
        self._breaks: list[n.Label] = []

    def statements(self, body: t.Body) -> None:
        for node in body:
            self.builder.span = node.span
            match node:
                case t.Declare():
                    self._declare(node.variable)
                case t.Assign():
                    self._assign(node)
                case t.Evaluate():
                    self.operand(node.expression)
                case t.If():
                    self._if(node)
                case t.Switch():
                    self._switch(node)
                case t.Loop():
                    self._loop(node)
                case t.Jump():
                    self._jump(node)

    def _declare(self, variable: t.Variable) -> None:
        value = variable.initialiser
        if value and isinstance(variable.type, Pointer | Handle):
            self.places[variable] = self.operand(value).pinned(self.builder)
        else:
            self.places[variable] = self.new_variable(variable)

    def new_variable(self, variable: t.Variable) -> Operand:
        """An array that never changes stays where its value lies, and is not copied for each invocation."""
        value, access = variable.initialiser, Access(variable.name)
        if value and not variable.is_written and contains(variable.type, ArrayType):
            if value.value:
                return replace(self.module.table(Value(variable.type, value.value.parts, access)), access=access)
            if isinstance(value, t.Load) and value.source.reference and value.source.reference.space == "uniform":
                return self.operand(value.source).pinned(self.builder)  # read-only storage may be bound twice
        place = self.module.allocate(variable.type, access, variable.span)
        if isinstance(place, Stored) and isinstance(place.memory, n.Memory):
            place.memory.zeroed = True
        self._initialise(place, value)
        return place

    def _initialise(self, place: Operand, value: t.Expr | None) -> None:
        span = self.builder.span
        if isinstance(place, Stored) and isinstance(place.memory, n.Memory) and (value is None or _is_zero(value)):
            self.builder.emit(n.Declare(place.memory))
            return
        source = self.operand(value) if value else Zeros(place.type)
        self.builder.span = span
        storage.assign(self.builder, place, self.module.as_source(source))

    def _assign(self, node: t.Assign) -> None:
        target = self.operand(node.target)
        if node.value.has_calls:
            target = target.pinned(self.builder)
        if node.alias:
            target = self.places[node.alias] = target.indexed_once(self.builder)
        value = self.operand(node.value)
        self.builder.span = node.span
        storage.assign(self.builder, target, self.module.as_source(value))

    def _scalar(self, node: t.Expr) -> n.Expr:
        return self.operand(node).read(self.builder)[0]

    def _if(self, node: t.If) -> None:
        with choices.chain(self.builder, len(node.arms)) as arm:
            for link in node.arms:
                test = self._scalar(link.condition)
                self.builder.span = link.span
                with arm(test):
                    self.statements(link.body)
            self.statements(node.otherwise)

    def _switch(self, node: t.Switch) -> None:
        builder, end = self.builder, n.Label("switch")
        selector = self._scalar(node.selector)
        builder.span = node.span
        selector = builder.keep(selector)
        (default,) = [clause for clause in node.clauses if None in clause.values]
        cases = [clause for clause in node.clauses if clause is not default]
        self._breaks.append(end)
        with builder.into([]) as body, choices.chain(builder, len(cases)) as arm:
            for clause in cases:
                builder.span = clause.span
                labels = [n.Const(selector.type, each) for each in clause.values if each is not None]
                with arm(operators.any_of(builder, [builder.apply(Op.EQ, selector, each) for each in labels])):
                    self.statements(_without_last_break(clause.body))
            self.statements(_without_last_break(default.body))
        self._breaks.pop()
        is_left = any(isinstance(each, n.Break) and each.label is end for each in walk.statements(body))
        builder.body += [n.Block(end, body, span=node.span)] if is_left else body

    def _loop(self, node: t.Loop) -> None:
        loop = self.builder.emit(n.Loop(n.Label(), []))
        self._loops.append(loop.label)
        self._breaks.append(loop.label)
        with self.builder.into(loop.body):
            self.statements(node.body)
        with self.builder.into(loop.step):
            self.statements(node.continuing)
        self._loops.pop()
        # A pointer that the body declares may be used in the continuing block, and with it the indices that it keeps.
        kept = {target for each in loop.body for target in walk.targets(each)}
        for each in walk.statements(loop.step):
            for variable in kept.intersection(walk.subexpressions(*walk.operands(each))):
                variable.fixed = False
        self._breaks.pop()

    def _jump(self, node: t.Jump) -> None:
        if node.keyword == "break":
            self.builder.emit(n.Break(self._breaks[-1]))
        elif node.keyword == "continue":
            self.builder.emit(n.Continue(self._loops[-1]))
        elif node.keyword == "discard":
            self.builder.emit(n.Stop(demotes=True))
        else:
            assert self.routine
            result = self.module.as_source(self.operand(node.value)) if node.value else None
            self.builder.span = node.span
            self.routine.leave(self.builder, result)

    def operand(self, node: t.Expr) -> Operand:
        if node.value:
            return node.value
        match node:
            case t.Use(variable=variable):
                place = self.module.variable(variable).place if variable.is_global else self.places[variable]
                return self._read(node, place)
            case t.Load():
                return self._read(node, self.operand(node.source))
            case t.Part(positions=positions):
                base = self.operand(node.base)
                return self._read(node, base.pick(positions) if len(positions) > 1 else base.child(positions[0]))
            case t.Element():
                base, index = self._operands([node.base, node.index])
                self.builder.span = node.span
                return self._read(node, self.module.element(base, index.read(self.builder)[0], node.span))
            case t.Operation():
                arguments = self._operands(node.arguments)
                self.builder.span = node.span
                if storage.is_large(node.type):
                    self.module.count_scalars(node.type, node.span)
                return node.emit(self.builder, *arguments)
            case t.Call():
                arguments = self._operands(node.arguments)
                self.builder.span = node.span
                return self.module.call(node, [self.module.as_source(each) for each in arguments])
            case t.ShortCircuit():
                return self._short_circuit(node)
        assert isinstance(node, t.Zero)
        return Zeros(node.type)

    def _read(self, node: t.Expr, place: Operand) -> Operand:
        """A place's value, unless `node` stands for the place itself or is large."""
        if _is_place(node) or isinstance(place, Value) or storage.is_large(place.type):
            return place
        self.builder.span = node.span
        return Value(place.type, place.read(self.builder), place.access)

    def _operands(self, nodes: Sequence[t.Expr]) -> list[Operand]:
        """From left to right. A call may assign to what the operands before it were read from."""
        last_call = max([at for at, node in enumerate(nodes) if node.has_calls], default=0)
        operands = []
        for position, node in enumerate(nodes):
            operand = self.operand(node)
            if position < last_call and not node.value:
                operand = operand.pinned(self.builder) if _is_place(node) else storage.snapshot(self.builder, operand)
            operands.append(operand)
        return operands

    def _short_circuit(self, node: t.ShortCircuit) -> Operand:
        left = self._scalar(node.left)
        if isinstance(left, n.Const):  # where it decides, the right side may have no value
            return scalar_value(left if left.value == (node.operator == "||") else self._scalar(node.right))
        with self.builder.into([]) as guarded:
            right = self._scalar(node.right)
        self.builder.span = node.span
        return scalar_value(choices.short_circuit(self.module, node.operator, left, guarded, right))


def _is_place(node: t.Expr) -> bool:
    return node.reference is not None or isinstance(node.type, Pointer)


def _is_zero(node: t.Expr) -> bool:
    if node.value is None:
        return isinstance(node, t.Zero)
    return all(isinstance(part, n.Const) and str(part.value) in ("0", "0.0", "False") for part in node.value.parts)


def _without_last_break(body: t.Body) -> t.Body:
    return body[:-1] if body and isinstance(body[-1], t.Jump) and body[-1].keyword == "break" else body
