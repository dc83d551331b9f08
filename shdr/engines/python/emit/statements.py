"""Functions and statements as Python.

Python leaves only its innermost loop. Any other jump names its target in the variable `goto`, and what lies between
is skipped while that is set. So the blocks that make up a `switch` do not nest at all.
"""

from __future__ import annotations

import ast
from dataclasses import dataclass, field

from shdr.engines.python.emit import loops
from shdr.engines.python.emit import syntax as py
from shdr.engines.python.emit.effects import BodyEffects
from shdr.engines.python.emit.expressions import Expressions, MemoryPlan
from shdr.engines.python.emit.module import Exchange, GlobalNames, PythonModule, identifier
from shdr.engines.python.emit.scope import Scope
from shdr.engines.python.emit.variables import Lives
from shdr.ir import nodes as n
from shdr.ir import semantics, walk
from shdr.ir.ops import Op, Update
from shdr.ir.program import Program
from shdr.ir.types import Scalar
from shdr.support import limits

_LOOPS_IN_A_FUNCTION = 16  # Python refuses 20, so deeper ones go into a nested function
_SHORT_LOOP = 1024  # rounds that need not look at the stop flag

Code = list[ast.stmt]
Jumps = set[str]  # the targets that `goto` may name


def translate(program: Program) -> PythonModule:
    module = PythonModule()
    if program.entry is None:
        return module
    with limits.deep_recursion():
        functions = walk.functions(program.entry)
        effects = BodyEffects(functions, set(program.globals))
        lives = {function: Lives(function) for function in functions}
        variables = {variable for each in lives.values() for variable in each.of} - effects.globals
        names = GlobalNames(module, {identifier(variable.name) for variable in variables if variable.name})
        memories = MemoryPlan(program, module, names)
        module.entry, module.waits = names.of(program.entry, program.entry.name), program.entry in effects.waiting
        for function in functions:
            scope = Scope(function, lives[function], names, effects)
            writer = _Writer(function, scope, names, effects, Expressions(scope, names, memories))
            module.functions.append((writer.file, writer.definition()))
    return module


def _zero(type: Scalar) -> ast.expr:
    return ast.Constant(semantics.normalise(type, 0))


@dataclass(slots=True)
class _OpenLoop:
    label: n.Label | None  # None stands for the function's own body
    step: n.Body | None = None  # if it is simple enough to repeat before each `continue`
    inside: Jumps = field(default_factory=set)  # targets within this loop and no deeper one
    leaving: Jumps = field(default_factory=set)


class _Writer:
    """Writes one function, with the shader's line numbers on its statements so that a debugger shows the source."""

    def __init__(
        self, function: n.Function, scope: Scope, names: GlobalNames, effects: BodyEffects, expressions: Expressions
    ) -> None:
        self.function, self.scope, self.names, self.effects, self.values = function, scope, names, effects, expressions
        spans = (statement.span for statement in walk.statements(function.body) if statement.span)
        first = function.span or next(spans, None)
        self.file = first.file if first else None
        self.line = max(first.line, 1) if first else 1
        self.loops = [_OpenLoop(None)]
        self.targets: dict[tuple[n.Label, bool], str] = {}  # by label, and whether the jump is a `continue`
        self.position: list[int | str] = []  # of the loops around: each one's number, and its count of rounds
        self.sites = 0
        self.shared_locals: set[str] = set()  # that nested functions assign
        self.goto = names.local("goto")

    def definition(self) -> ast.FunctionDef:
        function, line = self.function, self.line
        parameters = [self.scope.name(parameter) for parameter in function.parameters]
        if function in self.effects.waiting:
            parameters.insert(0, self.names.local("at"))
        body, _ = self.body(function.body)
        if function.results and not (body and isinstance(body[-1], ast.Return)):
            body.append(py.place(self.leave_function([_zero(type) for type in function.results]), self.line))
        start = dict.fromkeys(sorted(self.shared_locals - {*parameters}), None) | {
            self.scope.name(variable): semantics.normalise(variable.type, 0) for variable in self.scope.zeroed()
        }
        if self.targets:
            start[self.goto] = None
        prologue = [py.assign([name], ast.Constant(value)) for name, value in start.items()]
        name = self.names.of(function, function.name)
        return py.place(py.definition(name, parameters, [*self.declare_globals(), *prologue, *body]), line)

    def declare_globals(self) -> Code:
        assigned = self.scope.assigned_globals()
        return [ast.Global(assigned)] if assigned else []

    def body(self, body: n.Body) -> tuple[Code, Jumps]:
        """The code, and the jumps that may be under way at its end."""
        code: Code = []
        tail, jumps = code, Jumps()
        statements = self.scope.kept(body)
        for statement in statements:
            if statement.span and self.file and statement.span.file.name == self.file.name:
                self.line = max(statement.span.line, 1)
            line = self.line
            if isinstance(statement, n.Loop):
                made, started = self.loop(statement, body, tail)
            else:
                made, started = self.statement(statement)
            tail += [py.place(each, line) for each in made]
            jumps |= started
            if isinstance(statement, n.Break | n.Continue):
                break
            if started and statement is not statements[-1]:
                tail = []
                code.append(py.place(ast.If(py.negation(py.name(self.goto)), tail, []), self.line))
        if code and isinstance(code[-1], ast.If) and not code[-1].body:
            code.pop()
        return code, jumps

    def statement(self, node: n.Statement) -> tuple[Code, Jumps]:
        match node:
            case n.If():
                test = self.values.value(node.condition)
                (then, first), (otherwise, second) = self.body(node.then), self.body(node.otherwise)
                return [ast.If(test, then or [ast.Pass()], otherwise)], first | second
            case n.Block():
                return self.block(node.body, (node.label, False))
            case n.Serial():
                return self.body(node.body)
            case n.Break() | n.Continue():
                return self.jump(node.label, isinstance(node, n.Continue))
            case n.Return():
                return [self.leave_function(self.values.values(node.values))], set()
            case n.Stop():
                return [ast.Raise(py.name(self.names.support("Finished")))], set()
            case n.Store():
                view, index = self.values.place(node.address, node.values[0].type, len(node.values))
                values = self.values.values(node.values)
                if len(values) == 1:
                    return [py.assign_item(view, index, values[0])], set()
                return [ast.Expr(py.method(view, "write", index, *values))], set()
        result = self.result(node)
        return [py.assign([self.scope.name(target) for target in walk.targets(node)], result)], set()

    def result(self, node: n.Statement) -> ast.expr:
        """What a statement assigns to its targets."""
        match node:
            case n.Assign():
                return self.values.value(node.value)
            case n.Declare(target=n.Var(type=type)):
                return _zero(type)
            case n.Declare(target=memory):
                return py.method(self.values.storage(memory), "clear")
            case n.Load():
                return self.values.load(node)
            case n.Atomic():
                return self.atomic(node)
            case n.Call() if self.effects.waits(node):
                return ast.YieldFrom(self.values.call(node, self.next_position()))
            case n.Call():
                return self.values.call(node)
            case n.Collective():
                exchange = Exchange(node.share, node.target.type, node.combine, node.cluster)
                wanted = "_".join(repr(part) for part in (node.share, node.combine, node.cluster) if part)
                name = py.name(self.names.of(exchange, wanted))
                return ast.Yield(py.tuple_of([self.next_position(), name, *self.values.values(node.args)]))
        assert isinstance(node, n.Barrier), node
        return ast.Yield(py.tuple_of([self.next_position(), py.name(self.names.support("barrier"))]))

    def atomic(self, node: n.Atomic) -> ast.expr:
        view, index = self.values.place(node.address, node.target.type, 1)
        if node.update is Update.LOAD:
            return py.method(view, "atomic_load", index)
        value = self.values.value(node.value)
        if node.update is Update.EXCHANGE:
            return py.method(view, "exchange", index, value)
        if node.expected is not None:
            return py.method(view, "compare_exchange", index, self.values.value(node.expected), value)
        combine = self.values.operation(Op[node.update.name], node.target.type)
        return py.method(view, "update", index, py.name(combine), value)

    def next_position(self) -> ast.expr:
        self.sites += 1
        parts = [py.name(part) if isinstance(part, str) else ast.Constant(part) for part in self.position]
        return ast.BinOp(py.name(self.names.local("at")), ast.Add(), py.tuple_of([*parts, ast.Constant(self.sites)]))

    def is_nested_function(self) -> bool:
        return len(self.loops) > _LOOPS_IN_A_FUNCTION + 1

    def leave_function(self, values: list[ast.expr]) -> ast.stmt:
        result = py.tuple_of(values) if len(values) > 1 else values[0] if values else None
        return ast.Return(py.tuple_of([result or ast.Constant(None)]) if self.is_nested_function() else result)

    def target(self, key: tuple[n.Label, bool]) -> str:
        label, continues = key
        return self.targets.setdefault(key, f"{'next' if continues else label.name or 'end'} {len(self.targets) + 1}")

    def jump(self, label: n.Label, continues: bool) -> tuple[Code, Jumps]:
        loop = self.loops[-1]
        if label is loop.label and not continues:
            return [ast.Break()], set()
        if label is loop.label and loop.step is not None:
            return [*self.body(loop.step)[0], ast.Continue()], set()
        target = self.target((label, continues))
        start = py.assign([self.goto], ast.Constant(target))
        if target in loop.inside:
            return [start], {target}
        loop.leaving.add(target)
        return [start, ast.Break()], set()

    def arrive(self, target: str) -> ast.stmt:
        return py.when(py.equals(self.goto, target), py.assign([self.goto], ast.Constant(None)))

    def block(self, body: n.Body, key: tuple[n.Label, bool]) -> tuple[Code, Jumps]:
        target = self.target(key)
        self.loops[-1].inside.add(target)
        code, jumps = self.body(body)
        return [*code, py.place(self.arrive(target), self.line)] if target in jumps else code, jumps - {target}

    def loop(self, node: n.Loop, around: n.Body, before: Code) -> tuple[Code, Jumps]:
        """`before` is the code so far, from which a `for` takes its counter's first value."""
        line, outer_position = self.line, self.position
        inner = list(walk.statements(node.body + node.step))
        code: Code = []
        start: Code = []  # of each round
        if any(map(self.effects.waits, inner)):
            rounds = self.scope.fresh("round")
            self.sites += 1
            self.position = [*outer_position, self.sites, rounds]
            code.append(py.assign([rounds], ast.Constant(0)))
            start.append(py.increment(rounds))

        count = loops.counting(node, around, self.scope, self.effects.globals)
        test = loops.leading_test(node, self.scope)
        values = self.range_of(count, before) if count else None
        if not (values and _is_short(values)) or any(isinstance(each, n.Loop | n.Call) for each in inner):
            stopping = py.item(py.name(self.names.support("stop")), ast.Constant(0))
            start.append(py.when(stopping, ast.Raise(py.name(self.names.support("Cancelled")))))
        if test:
            self.scope.temporaries.dropped.add(test)
        body, leaving = self.round(node, [] if count else node.step)
        self.position = outer_position

        if count and values:
            made = py.for_each(self.scope.name(count.counter), values, start + body)
        else:
            made = ast.While(
                py.negation(self.values.value(test.condition)) if test else ast.Constant(True), start + body, []
            )
        is_too_deep = len(self.loops) > 1 and len(self.loops) % _LOOPS_IN_A_FUNCTION == 1
        code += self.in_own_function(py.place(made, line)) if is_too_deep else [made]
        if (own := self.targets.get((node.label, False))) in leaving and own:
            code.append(self.arrive(own))
            leaving.remove(own)
        return code + self.pass_on(leaving), leaving & self.loops[-1].inside

    def round(self, node: n.Loop, step: n.Body) -> tuple[Code, Jumps]:
        """One round of a loop, and the jumps that leave it through `goto`."""
        line = self.line
        is_simple = all(isinstance(statement, n.Assign) for statement in self.scope.kept(step))
        self.loops.append(_OpenLoop(node.label, step if is_simple else None))
        continues = any(
            isinstance(each, n.Continue) and each.label is node.label for each in walk.statements(node.body)
        )
        code, _ = self.block(node.body, (node.label, True)) if continues else self.body(node.body)
        self.line = line
        return code + self.body(step)[0], self.loops.pop().leaving

    def pass_on(self, jumps: Jumps) -> Code:
        """After an inner loop: leaves this one too, for the jumps that end outside it."""
        loop = self.loops[-1]
        outside = jumps - loop.inside
        loop.leaving |= outside
        if outside == jumps:
            return [py.when(py.name(self.goto), ast.Break())] if jumps else []
        return [py.when(py.equals(self.goto, target), ast.Break()) for target in sorted(outside)]

    def range_of(self, count: loops.Count, before: Code) -> ast.expr:
        counter = self.scope.name(count.counter)
        first = py.name(counter)
        match before[-1:]:
            case [ast.Assign(targets=[ast.Name(id=name)], value=ast.Constant(value=value))] if name == counter:
                first = ast.Constant(value)
                before.pop()
        limit = count.limit
        end = ast.Constant(limit.value + count.inclusive) if isinstance(limit, n.Const) else self.values.value(limit)
        return py.call(self.names.support("range"), first, end, *[ast.Constant(count.step)] * (count.step > 1))

    def in_own_function(self, loop: ast.stmt) -> Code:
        """Wraps a loop in a function, which returns a tuple if the one around it must return."""
        name, outcome = self.scope.fresh("loop"), self.scope.fresh("outcome")
        nodes = list(ast.walk(loop))
        assigned = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
        assigned -= set(self.scope.assigned_globals())
        self.shared_locals |= assigned
        declarations = self.declare_globals() + [ast.Nonlocal(sorted(assigned))] * bool(assigned)
        waits = any(isinstance(node, ast.Yield | ast.YieldFrom) for node in nodes)
        result = py.name(outcome) if self.is_nested_function() else py.item(py.name(outcome), ast.Constant(0))
        return [
            py.definition(name, [], [*declarations, loop]),
            py.assign([outcome], ast.YieldFrom(py.call(name)) if waits else py.call(name)),
            py.when(py.name(outcome), ast.Return(result)),
        ]


def _is_short(values: ast.expr) -> bool:
    match values:
        case ast.Call(args=[ast.Constant(value=int(first)), ast.Constant(value=int(end)), *_]):
            return end - first <= _SHORT_LOOP
    return False
