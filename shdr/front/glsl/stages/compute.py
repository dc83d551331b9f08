"""The compute stage: the workgroup's size, and the entry point."""

from __future__ import annotations

import math

from shdr.front.glsl.declaring.qualifier_rules import LOCAL_SIZES
from shdr.front.glsl.stages.stage import Declared, Stage
from shdr.front.glsl.unit import Unit
from shdr.ir.nodes import Body, Const, Function
from shdr.ir.program import Constant, Size
from shdr.ir.types import U32
from shdr.lower.resources import fitted
from shdr.lower.types import Qualifiers, numeric
from shdr.lower.values import Access, Operand, Value
from shdr.support import limits
from shdr.support.errors import CompileError
from shdr.support.span import Span


class ComputeStage(Stage):
    """Settles the workgroup's size from the layout, the specialization constants and the `local_size` option."""

    kind = "compute"

    def __init__(self, unit: Unit) -> None:
        self.unit = unit
        self._layout: dict[str, int] = {}
        self._is_variable = False
        self._span: Span | None = None  # of the last layout that gave a size or an id
        self._assumed: set[tuple[int, ...]] = set()  # the values that gl_WorkGroupSize has been given

    def variable(self, name: str, span: Span) -> Operand | None:
        if name != "gl_WorkGroupSize":
            return None
        if not (self._layout or self.unit.settings.local_size):
            hint = "declare layout(local_size_x = ...) in; before this, or load the shader with local_size="
            raise CompileError(span, "the workgroup's size is not known here", hint)
        size = tuple(map(self.unit.hindsight.get, LOCAL_SIZES, self._size()))
        self._assumed.add(size)
        parts = tuple(Const(U32, length) for length in size)
        return Value(numeric(U32, 3), parts, Access(name, "is a built-in constant"))

    def declare(self, declared: Declared) -> Operand:
        raise CompileError(declared.span, f"a compute shader has no '{declared.qualifiers.storage}' variables")

    def configure(self, qualifiers: Qualifiers, span: Span) -> None:
        for name, value in qualifiers.layout.items():
            if not name.startswith(("local_size", "derivative_group")):
                raise CompileError(span, f"'{name}' is not a layout qualifier of compute shaders")
            if value is None:
                self.has_derivative_groups |= name.startswith("derivative_group")
                continue
            if name in LOCAL_SIZES and value < 1:
                raise CompileError(span, f"'{name}' must be at least 1")
            if self._layout.setdefault(name, value) != value:
                raise CompileError(span, f"'{name}' was already declared as {self._layout[name]}")
            self._span = span
        self._is_variable = self._is_variable or "local_size_variable" in qualifiers.layout
        if self._is_variable and self._layout:
            raise CompileError(span, "the workgroup's size cannot be both fixed and variable")
        for axis, name in enumerate(LOCAL_SIZES):
            self._serve_constant(self._layout.get(f"{name}_id"), axis)

    def entry(self, initialisers: Body) -> Function | None:
        self._settle_size()
        main = self.unit.main()
        return main and self.unit.started(main)

    def _serve_constant(self, id: int | None, axis: int) -> None:
        """The host's `local_size` is also the value of a specialization constant that shares an axis's id."""
        given = self.unit.settings.local_size
        if id is None or given is None:
            return
        if any(each.id == id and each.value != given[axis] for each in self.unit.constants):
            self.unit.learn(("local size", id), given[axis])
        self.unit.hindsight["local size", id] = given[axis]

    def _axis(self, name: str) -> int | None:
        """The length that the shader and its specialization constants give an axis."""
        id = self._layout.get(f"{name}_id")
        shared = next((each.value for each in self.unit.constants if each.id == id), None)
        given = self.unit.settings.constants
        value = given.get(name, given.get(id, shared)) if id is not None else None
        return self._layout.get(name) if value is None else int(fitted(name, U32, value).value)

    def _size(self) -> Size:
        x, y, z = (1 if length is None else length for length in map(self._axis, LOCAL_SIZES))
        return self.unit.settings.local_size or (x, y, z)

    def _settle_size(self) -> None:
        unit, size = self.unit, self._size()
        if self._assumed - {size}:
            for name, length in zip(LOCAL_SIZES, size, strict=True):
                unit.learn(name, length)
        if self._span and not 0 < math.prod(size) <= limits.WORKGROUP_INVOCATIONS and not unit.settings.local_size:
            limit = limits.WORKGROUP_INVOCATIONS
            raise CompileError(self._span, f"a workgroup has from 1 to {limit} invocations, not {math.prod(size)}")
        if self._assumed or unit.settings.local_size or any(self._axis(name) for name in LOCAL_SIZES):
            self.local_size = size
        for name, length in zip(LOCAL_SIZES, size, strict=True):
            id = self._layout.get(f"{name}_id")
            if id is not None and all(each.id != id for each in unit.constants):
                unit.constants.append(Constant(name, id, U32, length))
