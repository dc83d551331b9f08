"""What the lane passes need to know of a program before they start."""

from __future__ import annotations

from typing import NamedTuple

from shdr.ir import nodes as n
from shdr.ir import walk
from shdr.ir.frame import FrameLayout
from shdr.ir.ops import Op, SubgroupOp
from shdr.ir.program import Program
from shdr.lanes import tuning
from shdr.support.lazy import cached_property

_NEIGHBOURS = (SubgroupOp.NEIGHBOUR_X, SubgroupOp.NEIGHBOUR_Y)


def _converges(body: n.Body, functions: set[n.Function]) -> bool:
    return any(
        isinstance(s, n.Collective | n.Barrier | n.Fence) or (isinstance(s, n.Call) and s.function in functions)
        for s in walk.statements(body)
    )


def _is_set_before_use(body: n.Body, memory: n.Memory, written: int) -> bool:
    """Whether no read of a private memory can see what an earlier call left. Bit k of `written` is for byte k."""
    whole = (1 << (memory.size or 0)) - 1
    for statement in body:
        if written & whole == whole or (isinstance(statement, n.Declare) and statement.target is memory):
            return True
        if isinstance(statement, n.Load | n.Atomic) and statement.address.memory is memory:
            return False
        if isinstance(statement, n.Store) and (address := statement.address).memory is memory:
            if not address.subscripts and 0 <= address.offset < (memory.size or 0):
                written |= (1 << sum(value.type.size for value in statement.values)) - 1 << address.offset
        elif not all(_is_set_before_use(inner, memory, written) for inner in walk.bodies(statement)):
            return False
    return True


class Globals(NamedTuple):
    """Those of a function and its callees. A routine takes the first after its arguments, and returns the second."""

    used: tuple[n.Var, ...]
    changed: tuple[n.Var, ...]


class Survey:
    """Facts about the IR that hold for every variant and every gang."""

    def __init__(self, program: Program) -> None:
        assert program.entry
        self.entry, self.layout = program.entry, FrameLayout(program)
        self._globals = set(program.globals)
        self._locals: dict[n.Function, list[n.Var]] = {}
        self._globals_of: dict[n.Function, Globals] = {}
        self.functions = walk.functions(self.entry)
        self.statements = [s for function in self.functions for s in walk.statements(function.body)]
        self._expressions = list(walk.subexpressions(*[e for s in self.statements for e in walk.operands(s)]))
        callees = [s for function in self.functions[:-1] for s in walk.statements(function.body)]
        self.changing_globals = {var for s in callees for var in walk.targets(s) if var in self._globals}

        self.addressed = list(dict.fromkeys(e.memory for e in self._expressions if isinstance(e, n.Region)))
        accessed = [s.address.memory for s in self.statements if isinstance(s, n.Load | n.Store | n.Atomic)]
        shared = any(isinstance(m, n.Memory) and m.space is n.Space.SHARED for m in accessed + self.addressed)
        scopes = {s.scope for s in self.statements if isinstance(s, n.Barrier)}
        shares = {s.share for s in self.statements if isinstance(s, n.Collective)}
        self.uses_neighbours = not shares.isdisjoint(_NEIGHBOURS)
        self.uses_subgroups = bool(shares.difference(_NEIGHBOURS)) or "subgroup" in scopes
        self.uses_workgroups = shared or bool(scopes) or self.uses_subgroups

    @cached_property
    def own_memories(self) -> set[n.Memory]:
        """The private memories that only one function can reach, and that keep nothing from call to call."""
        users: dict[n.Memory, set[n.Function]] = {}
        for function in self.functions:
            for statement in walk.statements(function.body):
                accessed = statement.address.memory if isinstance(statement, n.Load | n.Store | n.Atomic) else None
                memory = statement.target if isinstance(statement, n.Declare) else accessed
                if isinstance(memory, n.Memory) and memory.space is n.Space.PRIVATE:
                    users.setdefault(memory, set()).add(function)
        unshared = [memory for memory in users.keys() - self.addressed if len(users[memory]) == 1]
        return {memory for memory in unshared if _is_set_before_use(users[memory].pop().body, memory, 0)}

    def globals_of(self, function: n.Function) -> Globals:
        if function not in self._globals_of:
            statements = list(walk.statements(function.body)) if self._globals else []
            inner = [self.globals_of(s.function) for s in statements if isinstance(s, n.Call)]
            assigned = [var for s in statements for var in walk.targets(s)] + [v for g in inner for v in g.changed]
            read = walk.subexpressions(*[e for s in statements for e in walk.operands(s)])
            used = [e for e in read if isinstance(e, n.Var)] + [var for each in inner for var in each.used] + assigned
            lists = [tuple(dict.fromkeys(var for var in each if var in self._globals)) for each in (used, assigned)]
            self._globals_of[function] = Globals(*lists)
        return self._globals_of[function]

    @cached_property
    def _convergent_functions(self) -> set[n.Function]:
        found: set[n.Function] = set()
        for function in self.functions:
            if _converges(function.body, found):
                found.add(function)
        return found

    def is_convergent(self, statement: n.Statement) -> bool:
        """Whether it matters which invocations run a statement together, so that no pass may regroup them."""
        return _converges([statement], self._convergent_functions)

    def locals(self, function: n.Function) -> list[n.Var]:
        """The variables that end with a call, other than those assigned once."""
        if function not in self._locals:
            assigned = [target for s in walk.statements(function.body) for target in walk.targets(s)]
            variables = dict.fromkeys([*function.parameters, *assigned])
            self._locals[function] = [var for var in variables if not var.fixed and var not in self._globals]
        return self._locals[function]

    def specialisable_uniforms(self) -> list[tuple[int, int]]:
        """The frame offsets and sizes of the integer uniforms and of the launch's geometry.

        Only where there is a loop to unroll, or a division or many bounds tests to spare: new values cost a compile.
        """
        divides = any(
            isinstance(e, n.Apply)
            and e.op in (Op.DIV, Op.REM)
            and e.type.is_integer
            and not isinstance(e.args[1], n.Const)
            for e in self._expressions
        )
        accesses = sum(isinstance(s, n.Load) and bool(s.span and s.address.subscripts) for s in self.statements)
        has_loops = any(isinstance(s, n.Loop) and s.span for s in self.statements)
        if not (divides or has_loops or accesses >= tuning.FEWEST_SPECIALISED_LOADS):
            return []
        found = set(self.layout.geometry())
        for load in self.statements:
            if not isinstance(load, n.Load) or not isinstance(memory := load.address.memory, n.Memory):
                continue
            type, indices = load.targets[0].type, [s.index for s in load.address.subscripts]
            if memory.space is n.Space.UNIFORM and not memory.static and type.is_integer and not indices:
                offsets = [load.address.offset + at * type.size for at in range(len(load.targets))]
                inside = [offset for offset in offsets if 0 <= offset <= (memory.size or 0) - type.size]
                found |= {(self.layout.uniforms[memory] + offset, type.size) for offset in inside}
        return sorted(found)
