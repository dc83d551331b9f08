"""IR that finds a pixel's triangle, and takes its inputs from the planes that `Raster` describes."""

from __future__ import annotations

from collections.abc import Mapping
from functools import reduce

from shdr.ir.builder import Builder, const
from shdr.ir.nodes import Address, Expr, Var
from shdr.ir.ops import Op
from shdr.ir.stages import Plane, Raster, StagePhase, Varying
from shdr.ir.types import BOOL, F32, U32, Scalar
from shdr.lower.stages import varyings
from shdr.lower.stages.pixels import Pixel
from shdr.lower.stages.quads import Quads


class Interpolator:
    """The phase is static, so a quad that simply fills the viewport costs two multiply-adds for each scalar."""

    def __init__(self, raster: Raster, first_values: Mapping[Varying, int]) -> None:
        """`first_values` says where each input starts among the raster's `interpolations`."""
        self._raster, self._first_values = raster, first_values
        self.in_second, self._w = Var(BOOL), Var(F32)

    def start(self, builder: Builder, pixel: Pixel, quads: Quads) -> None:
        """Comes before all the rest."""
        self._builder = builder
        self._x, self._y = map(builder.keep, pixel.centre_in_viewport())
        (phase,) = builder.load(U32, Address(self._raster.phase))
        builder.assign(self.in_second, const(BOOL, False))
        builder.assign(self._w, const(F32, 1))
        with builder.when(builder.apply(Op.EQ, phase, const(U32, StagePhase.TRIANGLES))):
            first, second = self._tests(0), self._tests(1)
            in_first, in_second = (builder.keep(self._all(tests)) for tests in (first, second))
            # A helper that neither covers belongs to the triangle on its side of the shared edge.
            beyond = builder.apply(Op.OR, in_second, builder.apply(Op.NOT, first[0]))
            builder.assign(self.in_second, self._all([builder.apply(Op.NOT, in_first), beyond]))
            quads.keep_only(builder, builder.keep(builder.apply(Op.OR, in_first, in_second)))
            builder.assign(self._w, builder.apply(Op.DIV, const(F32, 1), self._linear(Plane.INVERSE_W)))

    def depth_and_inverse_w(self) -> tuple[Expr, Expr]:
        return self._linear(Plane.DEPTH), self._linear(Plane.INVERSE_W)

    def is_front_facing(self) -> Expr:
        return self._chosen(Plane.FRONT_FACING, U32, 1)[0]

    def load(self, input: Varying) -> None:
        scalar, count = varyings.scalars_of(input)
        for element in range(len(input.port.memories)):
            first = self._first_values[input] + element * count
            values = [self._value(number, scalar) for number in range(first, first + count)]
            varyings.write(self._builder, input, element, values)

    def _value(self, number: int, scalar: Scalar) -> Expr:
        row, interpolation = len(Plane) + number, self._raster.interpolations[number]
        if interpolation == "flat":
            return self._chosen(row, scalar, 1)[0]
        value = self._linear(row)
        if interpolation == "smooth":
            value = self._builder.apply(Op.MUL, value, self._w)
        return self._builder.convert(value, scalar)

    def _tests(self, triangle: int) -> list[Expr]:
        rows = (self._row(triangle, row, F32, 4) for row in range(self._raster.tests))
        return [self._builder.keep(self._builder.apply(Op.LE, least, self._at_pixel(*plane))) for *plane, least in rows]

    def _all(self, conditions: list[Expr]) -> Expr:
        return reduce(lambda a, b: self._builder.apply(Op.AND, a, b), conditions)

    def _linear(self, row: int) -> Expr:
        return self._at_pixel(*self._chosen(row, F32, 3))

    def _at_pixel(self, a: Expr, b: Expr, c: Expr) -> Expr:
        return self._builder.apply(Op.FMA, a, self._x, self._builder.apply(Op.FMA, b, self._y, c))

    def _chosen(self, row: int, type: Scalar, count: int) -> list[Expr]:
        """The start of a row of the pixel's own triangle, counted from the end of the tests."""
        first, second = (self._row(triangle, self._raster.tests + row, type, count) for triangle in (0, 1))
        return [self._builder.apply(Op.SELECT, self.in_second, *pair) for pair in zip(second, first, strict=True)]

    def _row(self, triangle: int, row: int, type: Scalar, count: int) -> tuple[Var, ...]:
        offset = (triangle * self._raster.rows + row) * Raster.ROW
        return self._builder.load(type, Address(self._raster.planes, offset), count)
