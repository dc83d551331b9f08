"""What the lane passes need to know of a program before they start."""

from __future__ import annotations

from shdr.ir import nodes as n
from shdr.ir import walk
from shdr.ir.frame import FrameLayout
from shdr.ir.ops import Op, SubgroupOp
from shdr.ir.program import Program
from shdr.lanes import tuning
from shdr.lanes.build.outlining import Outline, outlines
from shdr.support.lazy import cached_property

_NEIGHBOURS = (SubgroupOp.NEIGHBOUR_X, SubgroupOp.NEIGHBOUR_Y)


def _converges(body: n.Body, functions: set[n.Function]) -> bool:
    return any(
        isinstance(s, n.Collective | n.Barrier | n.Fence) or (isinstance(s, n.Call) and s.function in functions)
        for s in walk.statements(body)
    )


class Survey:
    def __init__(self, program: Program) -> None:
        assert program.entry
        self.entry, self.layout = program.entry, FrameLayout(program)
        self._globals = set(program.globals)
        self._locals: dict[n.Function, list[n.Var]] = {}
        self.statements = [s for function in walk.functions(self.entry) for s in walk.statements(function.body)]
        self._expressions = list(walk.subexpressions(*[e for s in self.statements for e in walk.operands(s)]))
        callees = [s for function in walk.functions(self.entry)[:-1] for s in walk.statements(function.body)]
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
    def outlines(self) -> dict[n.Function, Outline]:
        return outlines(self.entry, self._globals, self.addressed)

    @cached_property
    def _convergent_functions(self) -> set[n.Function]:
        found: set[n.Function] = set()
        for function in walk.functions(self.entry):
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
