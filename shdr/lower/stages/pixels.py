"""IR for where a pixel lies, and for moving the inputs and outputs that the caller gives."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

from shdr.ir import images
from shdr.ir.builder import Builder, const
from shdr.ir.nodes import Address, Expr, LaunchId, Memory, Region, Space, Subscript
from shdr.ir.ops import Id, Op
from shdr.ir.program import Port
from shdr.ir.stages import Varying
from shdr.ir.types import F32, I32, U32, Scalar
from shdr.library.images import texels
from shdr.lower.stages import varyings

Parts = tuple[Expr, ...]

_AXES = range(2)


class Pixel:
    """Emits through one builder. `local` counts from the viewport's corner, `window` from the targets'."""

    def __init__(self, builder: Builder) -> None:
        self._builder = builder
        self.viewport_memory = Memory("<viewport>", Space.UNIFORM, 2 * I32.size)
        self._viewport = builder.load(I32, Address(self.viewport_memory), 2)
        self._local = tuple(builder.keep(_launch(builder, Id.GLOBAL_ID, axis)) for axis in _AXES)
        self._window = tuple(builder.keep(_from_corner(builder, self._local[axis], axis)) for axis in _AXES)

    def is_off_screen(self) -> Expr:
        return self._builder.apply(Op.NOT, _inside(self._builder, self._local, self._viewport))

    def coordinate(self, centre: float, from_last_row: bool) -> Parts:
        builder, (x, y) = self._builder, self._window
        if from_last_row:
            y = builder.apply(Op.SUB, builder.apply(Op.SUB, self._viewport[1], const(I32, 1)), self._local[1])
        return _plus(builder, x, centre), _plus(builder, y, centre)

    def centre_in_viewport(self) -> Parts:
        return tuple(_plus(self._builder, at, 0.5) for at in self._local)

    def centre(self) -> Parts:
        """(u, v, 0, 1). Dividing, rather than multiplying, puts it on a texel's centre as nearly as floats allow."""
        builder, pairs = self._builder, zip(self.centre_in_viewport(), self._viewport, strict=True)
        u, v = (builder.apply(Op.DIV, at, builder.convert(size, F32)) for at, size in pairs)
        return u, v, const(F32, 0), const(F32, 1)

    def load(self, input: Varying, is_off_screen: Expr) -> None:
        for element in range(len(input.port.memories)):
            self._load_element(input, element, is_off_screen)

    def store(self, port: Port, rows: Sequence[Sequence[tuple[Varying, int]]]) -> None:
        """Each of the port's rows is made from some elements of outputs."""
        assert port.image
        builder, scalar = self._builder, port.image.scalar
        for (values, sizes, words), elements in zip(port.memories, rows, strict=True):
            (format,) = builder.load(U32, Address(words))
            size = builder.load(I32, Address(sizes, images.SIZES_HEADER.size), 2)
            is_bound = builder.apply(Op.NE, format, const(U32, images.ChannelType.ABSENT))
            with builder.when(is_bound), builder.when(_inside(builder, self._window, size)):
                channels: list[Expr] = [const(scalar, value) for value in (0, 0, 0, 1)]
                for output, element in elements:
                    for channel, part in enumerate(varyings.read(builder, output, element), output.component):
                        channels[channel] = builder.convert(part, scalar)
                index = _index(builder, self._window, size[0])
                builder.call(texels.writer(scalar), (Region(values), format, index, *channels))

    def _load_element(self, input: Varying, element: int, is_off_screen: Expr) -> None:
        builder, (values, _, words) = self._builder, input.port.memories[element]
        scalar, count = varyings.scalars_of(input)
        (source,) = builder.load(U32, Address(words))

        def given(at: Sequence[Expr]) -> Parts:
            subscript = Subscript(_index(builder, at, self._viewport[0]), count * scalar.size)
            return builder.load(scalar, Address(values, 0, (subscript,)), count)

        with builder.when(builder.apply(Op.EQ, source, const(U32, images.InputSource.CONSTANT))):
            varyings.write(builder, input, element, builder.load(scalar, Address(values), count))
        if scalar is F32 and count in (2, 4):
            with builder.when(builder.apply(Op.EQ, source, const(U32, images.InputSource.PIXEL_CENTRE))):
                varyings.write(builder, input, element, self.centre()[:count])
        with builder.when(builder.apply(Op.EQ, source, const(U32, images.InputSource.PER_PIXEL))):
            with builder.when(is_off_screen) as branch:
                edge, inner = self._reflection()
                varyings.write(builder, input, element, _extended(builder, scalar, given(edge), given(inner)))
            with builder.into(branch.otherwise):
                varyings.write(builder, input, element, given(self._local))

    def _reflection(self) -> tuple[Parts, Parts]:
        """The nearest pixel on the screen, and the one as far beyond it again."""
        builder, edge, inner = self._builder, [], []
        for at, size in zip(self._local, self._viewport, strict=True):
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
