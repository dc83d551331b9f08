"""IR for where a pixel lies, and for moving its inputs and outputs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import reduce
from typing import TYPE_CHECKING

from shdr.ir import images
from shdr.ir.builder import Builder, const
from shdr.ir.nodes import Address, Expr, LaunchId, Memory, Region, Space, Subscript
from shdr.ir.ops import Id, Op
from shdr.ir.program import Port
from shdr.ir.types import F32, I32, U32, Scalar
from shdr.library.images import texels
from shdr.lower.values import Operand, Parts

if TYPE_CHECKING:
    from shdr.front.glsl.unit import Unit

_AXES = range(2)


class Pixel:
    """Positions are int32. `local` counts from the viewport's corner, and `window` from the targets'."""

    local: Parts
    window: Parts
    viewport: Parts

    def __init__(self, unit: Unit) -> None:
        self._unit = unit

    def locate(self, builder: Builder) -> None:
        """Comes before all the rest."""
        memory = Memory(images.VIEWPORT, Space.UNIFORM, 2 * I32.size)
        self._unit.internal.append(memory)
        self.viewport = builder.load(I32, Address(memory), 2)
        self.local = tuple(builder.keep(_launch(builder, Id.GLOBAL_ID, axis)) for axis in _AXES)
        self.window = tuple(builder.keep(_from_corner(builder, self.local[axis], axis)) for axis in _AXES)

    def is_off_screen(self, builder: Builder) -> Expr:
        return builder.apply(Op.NOT, _inside(builder, self.local, self.viewport))

    def coordinate(self, builder: Builder, centre: float, *, from_top: bool) -> Parts:
        x, y = self.window
        if from_top:
            y = builder.apply(Op.SUB, builder.apply(Op.SUB, self.viewport[1], const(I32, 1)), self.local[1])
        return _plus(builder, x, centre), _plus(builder, y, centre), const(F32, 0.5), const(F32, 1)

    def centre(self, builder: Builder) -> Parts:
        """(u, v, 0, 1). Dividing, rather than multiplying, puts it on a texel's centre as nearly as floats allow."""
        u, v = (
            builder.apply(Op.DIV, _plus(builder, at, 0.5), builder.convert(size, F32))
            for at, size in zip(self.local, self.viewport, strict=True)
        )
        return u, v, const(F32, 0), const(F32, 1)

    def load(self, builder: Builder, port: Port, places: Sequence[Operand], is_off_screen: Expr) -> None:
        for row, place in zip(port.memories, places, strict=True):
            self._load_input(builder, row, place, is_off_screen)

    def store(self, builder: Builder, port: Port, rows: Sequence[Mapping[int, Operand]]) -> None:
        """Each row maps a channel to the variable that starts there."""
        assert port.image
        scalar = port.image.scalar
        for (values, sizes, words), places in zip(port.memories, rows, strict=True):
            (format,) = builder.load(U32, Address(words))
            size = builder.load(I32, Address(sizes, images.SIZES_HEADER.size), 2)
            is_bound = builder.apply(Op.NE, format, const(U32, images.Storage.ABSENT))
            with builder.when(is_bound), builder.when(_inside(builder, self.window, size)):
                channels: list[Expr] = [const(scalar, value) for value in (0, 0, 0, 1)]
                for first, place in places.items():
                    for channel, part in enumerate(place.read(builder), first):
                        channels[channel] = builder.convert(part, scalar)
                index = _index(builder, self.window, size[0])
                builder.call(texels.writer(scalar), (Region(values), format, index, *channels))

    def _load_input(self, builder: Builder, row: Sequence[Memory], place: Operand, is_off_screen: Expr) -> None:
        values, _, words = row
        scalar, count = place.type.scalars[0], place.type.count
        (source,) = builder.load(U32, Address(words))

        def given(at: Sequence[Expr]) -> Parts:
            subscript = Subscript(_index(builder, at, self.viewport[0]), count * scalar.size)
            return builder.load(scalar, Address(values, 0, (subscript,)), count)

        with builder.when(builder.apply(Op.EQ, source, const(U32, images.Source.CONSTANT))):
            place.write(builder, builder.load(scalar, Address(values), count))
        if scalar is F32 and count in (2, 4):
            with builder.when(builder.apply(Op.EQ, source, const(U32, images.Source.PIXEL_CENTRE))):
                place.write(builder, self.centre(builder)[:count])
        with builder.when(builder.apply(Op.EQ, source, const(U32, images.Source.PER_PIXEL))):
            with builder.when(is_off_screen) as branch:
                edge, inner = self._reflection(builder)
                place.write(builder, _extended(builder, scalar, given(edge), given(inner)))
            with builder.into(branch.otherwise):
                place.write(builder, given(self.local))

    def _reflection(self, builder: Builder) -> tuple[Parts, Parts]:
        """The nearest pixel on the screen, and the one as far beyond it again."""
        edge, inner = [], []
        for at, size in zip(self.local, self.viewport, strict=True):
            edge.append(builder.keep(builder.apply(Op.MIN, at, builder.apply(Op.SUB, size, const(I32, 1)))))
            mirrored = builder.apply(Op.SUB, builder.apply(Op.ADD, edge[-1], edge[-1]), at)
            inner.append(builder.apply(Op.MAX, mirrored, const(I32, 0)))
        return tuple(edge), tuple(inner)


def _launch(builder: Builder, id: Id, axis: int) -> Expr:
    return builder.convert(LaunchId(id, axis), I32)


def _from_corner(builder: Builder, local: Expr, axis: int) -> Expr:
    return builder.apply(Op.ADD, local, _launch(builder, Id.GLOBAL_OFFSET, axis))


def _plus(builder: Builder, whole: Expr, fraction: float) -> Expr:
    return builder.apply(Op.ADD, builder.convert(whole, F32), const(F32, fraction))


def _inside(builder: Builder, at: Sequence[Expr], size: Sequence[Expr]) -> Expr:
    tests = (builder.apply(Op.LT, builder.convert(at[axis], U32), builder.convert(size[axis], U32)) for axis in _AXES)
    return reduce(lambda a, b: builder.apply(Op.AND, a, b), tests)


def _index(builder: Builder, at: Sequence[Expr], width: Expr) -> Expr:
    return builder.apply(Op.ADD, builder.apply(Op.MUL, at[1], width), at[0])


def _extended(builder: Builder, scalar: Scalar, edge: Parts, inner: Parts) -> Parts:
    """A straight line through two values, one step on: so derivatives hold up to the last row and column."""
    if not scalar.is_float:
        return edge
    return tuple(builder.apply(Op.ADD, a, builder.apply(Op.SUB, a, b)) for a, b in zip(edge, inner, strict=True))
