"""The specification's uniformity analysis, which proves that invocations reach barriers and derivatives together.

Each value, and the control flow at each point, is a node with edges to what it depends on. It is uniform unless it
reaches a source of variation. A function is summarised by which of its inputs each of its outputs reaches.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from shdr.front.wgsl import typed as t
from shdr.front.wgsl.check.behaviours import NEXT, Behaviours
from shdr.front.wgsl.types import Pointer
from shdr.lower.types import StructType, child_count
from shdr.support.errors import CompileError
from shdr.support.span import Span

_UNIFORM_INPUTS = ("workgroup_id", "workgroup_index", "num_workgroups", "num_subgroups", "subgroup_size")
_SAME_IN_A_SUBGROUP = frozenset(
    f"subgroup{name}"
    for name in ("Add", "Mul", "Min", "Max", "And", "Or", "Xor", "All", "Any", "Ballot", "Broadcast", "BroadcastFirst")
)
_NEED_UNIFORM_ARGUMENT = {"workgroupUniformLoad": 0, **{f"subgroupShuffle{way}": 1 for way in ("Up", "Down", "Xor")}}


class _Node:
    __slots__ = ("edges", "variation")

    def __init__(self, *edges: _Node, variation: tuple[Span, str] | None = None) -> None:
        self.edges, self.variation = list(edges), variation


class _Demand(NamedTuple):
    """A node that must be uniform, and the call of a built-in that needs it."""

    node: _Node
    span: Span
    message: str


Contents = dict[t.Variable, _Node]  # of the function's own variables, and of those that its parameters point to


@dataclass
class _Exits:
    """The contents at each jump to the end of a loop or switch, and to a loop's continuing block."""

    breaks: list[Contents] = field(default_factory=list)
    continues: list[Contents] | None = None


def errors(functions: Collection[t.Function]) -> list[CompileError]:
    """Subgroup functions need uniformity only within a subgroup, so they get an analysis of their own."""
    found: list[CompileError] = []
    for by_subgroup in False, True:
        summaries = _Summaries(by_subgroup, found)
        for function in functions:
            summaries.of(function)
    return found


@dataclass
class _Summaries:
    by_subgroup: bool
    errors: list[CompileError]
    done: dict[t.Function, _Analysis] = field(default_factory=dict)

    def of(self, function: t.Function) -> _Analysis:
        if function not in self.done:
            self.done[function] = _Analysis(function, self)
        return self.done[function]


class _Analysis:
    """Of one function. Once it is made, `demands`, `result` and `outputs` lead straight to its inputs."""

    def __init__(self, function: t.Function, summaries: _Summaries) -> None:
        self._summaries, self._behaviours, self._exits = summaries, Behaviours(), list[_Exits]()
        self.start, self.result, self.demands = _Node(), _Node(), list[_Demand]()
        self.parameters = {each: _Node() for each in function.parameters}
        self.inputs: Contents = {each: _Node() for each in function.parameters if _points_to_function_space(each)}
        self.outputs: Contents = {each: _Node() for each in self.inputs}
        self._values, self._contents = dict(self.parameters), dict(self.inputs)
        if function.entry:
            self._mark_inputs(function, function.entry)
        self._body(function.body, self.start)
        if "next" in self._behaviours.of(function.body):
            self._leave()
        self._summarise()

    def _mark_inputs(self, function: t.Function, entry: t.Entry) -> None:
        uniform = set(_UNIFORM_INPUTS if entry.stage == "compute" else ())
        if self._summaries.by_subgroup:
            uniform |= {"subgroup_id", "subgroup_size"}
        slots = iter(entry.inputs)
        for each in function.parameters:
            own = [next(slots) for _ in range(child_count(each.type) if isinstance(each.type, StructType) else 1)]
            if any(slot.builtin not in uniform for slot in own):
                self.parameters[each].variation = each.span, f"'{each.name}' differs between invocations"

    def _summarise(self) -> None:
        inputs = {self.start, *self.parameters.values(), *self.inputs.values()}

        def ends(node: _Node, seen: set[_Node]) -> list[_Node]:
            return [each for each in _reached(node, seen) if each.variation or each in inputs]

        seen: set[_Node] = set()
        demands, self.demands = self.demands, []
        for demand in demands:
            reached = ends(demand.node, seen)
            if notes := [each.variation for each in reached if each.variation]:
                self._summaries.errors.append(CompileError(demand.span, demand.message, notes=notes[:1]))
            self.demands += [demand._replace(node=each) for each in reached if not each.variation]
        for node in self.result, *self.outputs.values():
            reached = ends(node, set())
            node.edges = [each for each in reached if each.variation][:1] or reached

    def _leave(self) -> None:
        for parameter, node in self.outputs.items():
            node.edges.append(self._contents[parameter])

    def _body(self, body: t.Body, flow: _Node) -> _Node:
        """Takes the control flow before some statements, and gives that after them."""
        for statement in body:
            after = self._statement(statement, flow)
            behaviour = self._behaviours.of([statement])
            flow = flow if behaviour == NEXT else after  # invocations that part meet again, unless some have left
            if "next" not in behaviour:
                break
        return flow

    def _statement(self, node: t.Statement, flow: _Node) -> _Node:
        match node:
            case t.Declare(variable=variable):
                value = self._value(variable.initialiser, flow) if variable.initialiser else flow
                (self._contents if variable.keyword == "var" else self._values)[variable] = value
            case t.Assign(target=target):
                address = self._value(target, flow)
                if node.alias:
                    self._values[node.alias] = address
                self._store(target, _Node(address, self._value(node.value, flow)))
            case t.Evaluate():
                self._value(node.expression, flow)
            case t.If():
                return self._branches(self._arms(node, flow), None)
            case t.Switch():
                selector = self._value(node.selector, flow)
                return self._branches([(each.body, selector) for each in node.clauses], _Exits())
            case t.Loop():
                return self._loop(node, flow)
            case t.Jump():
                self._jump(node, flow)
        return flow

    def _store(self, target: t.Expr, value: _Node) -> None:
        if target.root in self._contents:
            whole: t.Expr | None = target
            while isinstance(whole, t.Use) and whole.variable.keyword == "let":
                whole = whole.variable.initialiser
            kept = [] if isinstance(whole, t.Use) else [self._contents[target.root]]
            self._contents[target.root] = _Node(value, *kept)

    def _arms(self, node: t.If, flow: _Node) -> Iterator[tuple[t.Body, _Node]]:
        for arm in node.arms:
            flow = self._value(arm.condition, flow)
            yield arm.body, flow
        yield node.otherwise, flow

    def _branches(self, branches: Iterable[tuple[t.Body, _Node]], exits: _Exits | None) -> _Node:
        """Only a switch has `exits`."""
        ends, after = exits.breaks if exits else [], _Node()
        self._exits += [exits] if exits else []
        for body, flow in branches:
            before, self._contents = self._contents, dict(self._contents)
            after.edges.append(self._body(body, flow))
            if "next" in self._behaviours.of(body):
                ends.append(self._contents)
            self._contents = before
        if exits:
            self._exits.pop()
        self._join(ends)
        return after

    def _join(self, ends: list[Contents]) -> None:
        if ends:
            shared = [each for each in ends[0] if all(each in other for other in ends)]
            joined = {each: list(dict.fromkeys(other[each] for other in ends)) for each in shared}
            self._contents = {each: nodes[0] if len(nodes) == 1 else _Node(*nodes) for each, nodes in joined.items()}

    def _loop(self, node: t.Loop, flow: _Node) -> _Node:
        head, continues = _Node(flow), list[Contents]()
        at_head = {each: _Node(value) for each, value in self._contents.items()}
        self._contents = dict(at_head)
        self._exits.append(_Exits([], continues))
        end = self._body(node.body, head)
        if "next" in self._behaviours.of(node.body):
            continues.append(self._contents)
        if continues:
            self._join(continues)
            head.edges.append(end := self._body(node.continuing, end))
            for each, value in at_head.items():
                value.edges.append(self._contents[each])
        self._join(self._exits.pop().breaks)
        return end

    def _jump(self, node: t.Jump, flow: _Node) -> None:
        if node.keyword == "break":
            self._exits[-1].breaks.append(dict(self._contents))
        elif node.keyword == "continue":
            next(each.continues for each in reversed(self._exits) if each.continues is not None).append(
                dict(self._contents)
            )
        elif node.keyword == "return":
            self.result.edges += [self._value(node.value, flow)] if node.value else []
            self._leave()

    def _value(self, node: t.Expr, flow: _Node) -> _Node:
        """Of a reference or a pointer, this is the uniformity of the address."""
        match node:
            case t.Use(variable=variable) if variable in self._values:
                return _Node(flow, self._values[variable])
            case t.Load():
                return _Node(self._value(node.source, flow), self._stored(node.source, flow))
            case t.Part():
                return self._value(node.base, flow)
            case t.Element():
                return _Node(self._value(node.base, flow), self._value(node.index, flow))
            case t.ShortCircuit():
                return self._short_circuit(node, flow)
            case t.Operation():
                return self._operation(node, flow)
            case t.Call():
                return self._call(node, flow)
        return flow

    def _short_circuit(self, node: t.ShortCircuit, flow: _Node) -> _Node:
        left = self._value(node.left, flow)
        skipped = [dict(self._contents)] if node.right.has_calls else []
        right = self._value(node.right, left)
        if skipped:
            self._join([*skipped, self._contents])
        return right

    def _stored(self, place: t.Expr, flow: _Node) -> _Node:
        assert place.root and place.reference
        if place.reference.space == "function":
            return self._contents.get(place.root, flow)
        if place.reference.access == "read":
            return flow
        return _Node(
            variation=(place.span, f"'{place.root.name}' can be written, so it may differ between invocations")
        )

    def _operation(self, node: t.Operation, flow: _Node) -> _Node:
        arguments = [self._value(each, flow) for each in node.arguments]
        result, cooperation, by_subgroup = _Node(flow, *arguments), node.cooperation, self._summaries.by_subgroup
        demanding = (t.Cooperation.SUBGROUP,) if by_subgroup else (t.Cooperation.BARRIER, t.Cooperation.DERIVATIVE)
        if cooperation in demanding and not node.is_exempt:
            self.demands.append(_Demand(flow, node.span, f"{node.name} must be called in uniform control flow"))
            if (at := _NEED_UNIFORM_ARGUMENT.get(node.name)) is not None:
                message = f"this argument of {node.name} must be uniform"
                self.demands.append(_Demand(arguments[at], node.arguments[at].span, message))
        if by_subgroup and node.name in _SAME_IN_A_SUBGROUP:
            return flow
        if cooperation not in (t.Cooperation.NONE, t.Cooperation.BARRIER):
            result.variation = node.span, f"the result of {node.name} may differ between invocations"
        return result

    def _call(self, node: t.Call, flow: _Node) -> _Node:
        callee = self._summaries.of(node.function)
        given = dict(zip(node.function.parameters, node.arguments, strict=True))
        actual = {callee.start: flow, **{callee.parameters[each]: self._value(given[each], flow) for each in given}}
        for parameter, contents in callee.inputs.items():
            root = given[parameter].root
            actual[contents] = _Node(
                actual[callee.parameters[parameter]], self._contents.get(root, flow) if root else flow
            )

        def here(summary: _Node) -> _Node:
            return _Node(flow, *[actual.get(each, each) for each in summary.edges])

        self.demands += [each._replace(node=actual[each.node]) for each in callee.demands]
        for parameter, output in callee.outputs.items():
            self._store(given[parameter], here(output))
        return here(callee.result)


def _points_to_function_space(parameter: t.Variable) -> bool:
    return isinstance(parameter.type, Pointer) and parameter.type.space == "function"


def _reached(start: _Node, seen: set[_Node]) -> Iterator[_Node]:
    """The nodes that `start` leads to, but for those already `seen`."""
    pending = [start]
    while pending:
        if (node := pending.pop()) not in seen:
            seen.add(node)
            pending += node.edges
            yield node
