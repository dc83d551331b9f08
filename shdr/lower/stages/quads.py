"""Helper invocations: pixels that are off the screen or discarded, and run only for their neighbours' derivatives.

    discard;        becomes     if (in quads) helper = true; else stop;
    buffer[i] = x;              if (!(in quads && helper)) buffer[i] = x;

Whether a launch is in quads is a static uniform. Where it is not, there are no helpers, and this costs nothing.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from shdr.ir import nodes as n
from shdr.ir import walk
from shdr.ir.builder import Builder
from shdr.ir.ops import Op, SubgroupOp
from shdr.ir.types import BOOL, F32, U32

_TRUE = n.Const(BOOL, True)
_NEIGHBOURS = (SubgroupOp.NEIGHBOUR_X, SubgroupOp.NEIGHBOUR_Y)


class Quads:
    """Whether a shader needs its pixels in 2x2 quads, and the code that keeps helpers from having effects."""

    def __init__(self, shader: n.Function, helper: n.Var) -> None:
        self.helper, self.discarded = helper, n.Var(BOOL)
        self._functions = walk.functions(shader)
        statements = [statement for function in self._functions for statement in walk.statements(function.body)]
        exchanges = [each for each in statements if isinstance(each, n.Collective) and each.share in _NEIGHBOURS]
        self.flag = n.Memory("<quads>", n.Space.UNIFORM, U32.size, static=True) if exchanges else None
        self.always = any(not each.for_mipmaps for each in exchanges)
        self._discards = any(isinstance(each, n.Stop) and not each.demotes for each in statements)
        self._with_effects = _with_effects([function for function in self._functions if not function.span])
        self._copies: dict[n.Function, n.Function] = {}

    def guarded(self) -> dict[n.Function, n.Function]:
        """A copy of each function that has to change. The library's stay, and it is calls to them that are guarded."""
        for function in self._functions if self.flag else ():
            if function.span or function is self._functions[-1] or self._stops_or_calls_a_copy(function):
                self._copies[function] = replace(function, body=self._guarded(function.body))
        return self._copies

    def start(self, builder: Builder, is_off_screen: n.Expr) -> None:
        if self.flag:
            builder.assign(self.helper, self._in_quads_and(builder, is_off_screen))

    def keep_only(self, builder: Builder, is_covered: n.Expr) -> None:
        """Stops a pixel that is not covered, unless another of its quad is: then it becomes a helper."""
        wanted = n.Var(F32)
        builder.assign(wanted, builder.convert(is_covered, F32))
        if self.flag:
            with builder.when(self._in_quads_and(builder, _TRUE)):
                builder.assign(self.helper, builder.apply(Op.OR, self.helper, builder.apply(Op.NOT, is_covered)))
                for share in _NEIGHBOURS:
                    other = builder.emit(n.Collective(n.Var(F32, fixed=True), share, (wanted,), for_mipmaps=True))
                    builder.assign(wanted, builder.apply(Op.MAX, wanted, other.target))
        with builder.when(builder.apply(Op.EQ, wanted, n.Const(F32, 0.0))):
            builder.emit(n.Stop())

    @contextmanager
    def unless_helper(self, builder: Builder) -> Iterator[None]:
        if not self.flag:
            yield
            return
        with builder.when(builder.apply(Op.NOT, self._in_quads_and(builder, self.helper))):
            yield

    def _in_quads_and(self, builder: Builder, condition: n.Expr) -> n.Expr:
        assert self.flag
        return builder.apply(Op.AND, builder.convert(builder.load(U32, n.Address(self.flag))[0], BOOL), condition)

    def _stops_or_calls_a_copy(self, function: n.Function) -> bool:
        return any(
            isinstance(each, n.Stop) or (isinstance(each, n.Call) and each.function in self._copies)
            for each in walk.statements(function.body)
        )

    def _guarded(self, body: n.Body) -> n.Body:
        builder = Builder()
        for statement in body:
            builder.span = statement.span
            if isinstance(statement, n.Stop):
                self._discard(builder, statement)
            elif isinstance(statement, n.Call) and statement.function in self._copies:
                builder.emit(replace(statement, function=self._copies[statement.function]))
            elif _has_effect(statement, self._with_effects):
                for target in walk.targets(statement):
                    target.fixed = False  # it is now read outside the block that assigns it
                with self.unless_helper(builder):
                    builder.emit(statement)
            else:
                copy = builder.emit(walk.with_bodies(statement, self._guarded))
                if isinstance(copy, n.Loop) and self._discards:  # a shader may rely on `discard` to end a loop
                    with builder.into(copy.step), builder.when(self._in_quads_and(builder, self.discarded)):
                        builder.emit(n.Stop())
        return builder.body

    def _discard(self, builder: Builder, stop: n.Stop) -> None:
        with builder.when(self._in_quads_and(builder, _TRUE)) as branch:
            builder.assign(self.helper, _TRUE)
            if not stop.demotes:
                builder.assign(self.discarded, _TRUE)
        branch.otherwise = [stop]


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
