"""Helper invocations: pixels that are off the screen or discarded, and run only for their neighbours' derivatives.

Whether a launch is in quads is a static uniform. Where it is not, there are no helpers, and this costs nothing.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from shdr.front.glsl.stages.fragment_pixel import Pixel
from shdr.ir import images, walk
from shdr.ir import nodes as n
from shdr.ir.builder import Builder
from shdr.ir.ops import Op, SubgroupOp
from shdr.ir.program import Size
from shdr.ir.types import BOOL, U32

if TYPE_CHECKING:
    from shdr.front.glsl.unit import Unit

_TRUE = n.Const(BOOL, True)
_ONLY_FOR_MIPMAPS = "_texSlope"  # how the names start of the library's functions that need quads only then


class Quads:
    def __init__(self, unit: Unit, pixel: Pixel) -> None:
        self._unit, self._pixel = unit, pixel
        self._flag = n.Memory(images.QUADS, n.Space.UNIFORM, U32.size, static=True)
        self.is_helper, self._is_discarded = n.Var(BOOL, images.HELPER), n.Var(BOOL)
        unit.globals += self.is_helper, self._is_discarded
        self.discard = n.Function("discard", (), (), [n.Stop()])
        self.demote = n.Function("demote", (), (), [n.Stop()])
        self._are_possible = False

    def start(self, builder: Builder, functions: Sequence[n.Function]) -> Size | None:
        """Marks the helpers and keeps them from having effects. Gives the local size, if quads are always needed.

        `functions` are all that run, callees first.
        """
        self._are_possible = any(map(_asks_a_neighbour, functions))
        if not self._are_possible:
            return None
        self._unit.internal.append(self._flag)
        builder.assign(self.is_helper, self._in_quads_and(builder, self._pixel.is_off_screen(builder)))
        self._keep_running(self.discard, self.is_helper, self._is_discarded)
        self._keep_running(self.demote, self.is_helper)

        # The library's functions are shared between programs, so it is the calls to them that are guarded.
        own = [function for function in functions if function.span]
        with_effects = _with_effects([function for function in functions if not function.span])
        for function in own:
            self._guard(function.body, with_effects, self.discard in functions)
        return images.QUAD if _always_asks(functions) else None

    def _in_quads_and(self, builder: Builder, condition: n.Expr) -> n.Expr:
        return builder.apply(Op.AND, builder.convert(builder.load(U32, n.Address(self._flag))[0], BOOL), condition)

    @contextmanager
    def unless_helper(self, builder: Builder) -> Iterator[None]:
        if not self._are_possible:
            yield
            return
        with builder.when(builder.apply(Op.NOT, self._in_quads_and(builder, self.is_helper))):
            yield

    def _keep_running(self, function: n.Function, *flags: n.Var) -> None:
        stop, builder = function.body, Builder()
        with builder.when(self._in_quads_and(builder, _TRUE)) as branch:
            for flag in flags:
                builder.assign(flag, _TRUE)
        branch.otherwise, function.body = stop, builder.body

    def _guard(self, body: n.Body, with_effects: set[n.Function], discards: bool) -> None:
        builder = Builder()
        for statement in body:
            builder.span = statement.span
            for nested in walk.bodies(statement):
                self._guard(nested, with_effects, discards)
            if isinstance(statement, n.Loop) and discards:  # a shader may rely on `discard` to end a loop
                with builder.into(statement.step), builder.when(self._in_quads_and(builder, self._is_discarded)):
                    builder.emit(n.Stop())
            if _has_effect(statement, with_effects):
                for target in walk.targets(statement):
                    target.fixed = False
                with self.unless_helper(builder):
                    builder.emit(statement)
            else:
                builder.emit(statement)
        body[:] = builder.body


def _has_effect(statement: n.Statement, with_effects: set[n.Function]) -> bool:
    if isinstance(statement, n.Store):
        memory = statement.address.memory
        return not (isinstance(memory, n.Memory) and memory.space is n.Space.PRIVATE)
    if isinstance(statement, n.Call):
        return statement.function in with_effects
    return isinstance(statement, n.Atomic | n.Print) or (
        isinstance(statement, n.Require) and statement.kind == "assert"
    )


def _with_effects(functions: Sequence[n.Function]) -> set[n.Function]:
    found: set[n.Function] = set()
    for function in functions:
        if any(_has_effect(statement, found) for statement in walk.statements(function.body)):
            found.add(function)
    return found


def _asks_a_neighbour(function: n.Function) -> bool:
    collectives = (each for each in walk.statements(function.body) if isinstance(each, n.Collective))
    return any(collective.share in (SubgroupOp.NEIGHBOUR_X, SubgroupOp.NEIGHBOUR_Y) for collective in collectives)


def _always_asks(functions: Sequence[n.Function]) -> bool:
    asking: set[n.Function] = set()
    for function in functions:
        callees = (each.function for each in walk.statements(function.body) if isinstance(each, n.Call))
        if not function.name.startswith(_ONLY_FOR_MIPMAPS) and (
            _asks_a_neighbour(function) or not asking.isdisjoint(callees)
        ):
            asking.add(function)
    return functions[-1] in asking
