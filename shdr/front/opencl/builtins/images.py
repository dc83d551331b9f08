"""Reading, writing and measuring images."""

from __future__ import annotations

from functools import partial

from shdr.front.opencl.builtins import support
from shdr.front.opencl.builtins.support import Handler
from shdr.front.opencl.context import Context
from shdr.front.opencl.errors import error_at
from shdr.front.opencl.evaluating.conversions import convert
from shdr.front.opencl.evaluating.values import number
from shdr.front.opencl.predefined import CHANNEL_CODES
from shdr.front.opencl.types import SAMPLER, Handle, Numeric, numeric
from shdr.ir import images
from shdr.ir.builder import const
from shdr.ir.images import ChannelType
from shdr.ir.nodes import Const, Expr
from shdr.ir.ops import Op
from shdr.ir.types import F16, F32, I32, U32, U64, Scalar
from shdr.lower.values import NOTHING, Value

_AXES = {"1D": 1, "Buffer": 1, "2D": 2, "3D": 3}
_SUFFIXES = {"f": F32, "i": I32, "ui": U32, "h": F16}
_ORDERS = {1: "R", 2: "RG", 3: "RGB", 4: "RGBA"}

# An array's dtype does not say whether it is normalised: unsigned bytes and shorts usually are, and signed ones not.
_DATA_TYPES = {
    ChannelType.UINT8: "UNORM_INT8",
    ChannelType.UINT16: "UNORM_INT16",
    ChannelType.UINT32: "UNSIGNED_INT32",
    ChannelType.INT8: "SIGNED_INT8",
    ChannelType.INT16: "SIGNED_INT16",
    ChannelType.INT32: "SIGNED_INT32",
    ChannelType.FLOAT16: "HALF_FLOAT",
    ChannelType.FLOAT32: "FLOAT",
}


def _image(cx: Context, name: str, args: list[Value], *counts: int) -> Handle:
    support.expect(cx, name, args, *counts)
    type = args[0].type
    if not isinstance(type, Handle) or type is SAMPLER:
        raise error_at(cx, f"'{name}' needs an image, not '{type}'")
    return type


def _coordinates(cx: Context, type: Handle, value: Value, scalar: Scalar) -> tuple[Expr, ...]:
    """Those of the image's axes, and then the layer if it has layers."""
    count = _AXES[type.image.dimension] + type.image.arrayed
    is_three = isinstance(value.type, Numeric) and value.type.count == 3
    return convert(cx, value, numeric(scalar, count + (count == 3 and not is_three))).parts[:count]


def _access(cx: Context, image: Value, scalar: Scalar) -> Scalar:
    """Notes the type that texels move as, so that an array that cannot hold it is rejected."""
    stored = F32 if scalar is F16 else scalar
    cx.unit.texel_types_of(image.parts[0]).add(stored)
    return stored


def _base(cx: Context, handle: Value) -> Value:
    return number(*support.call(cx, "_texBase", [handle]))


def _read(cx: Context, name: str, args: list[Value], *, scalar: Scalar) -> Value:
    type = _image(cx, name, args, 2, 3)
    zero, handle = const(_access(cx, args[0], scalar), 0), number(*args[0].parts)
    if len(args) == 2:
        at = number(*_coordinates(cx, type, args[1], I32))
        texel = support.call(cx, "_texLoad", [number(zero), handle, _base(cx, handle), at])
    else:
        sampled = number(*handle.parts[:-1], convert(cx, args[1], SAMPLER).scalar)
        texel = _sample(cx, type, number(*[zero] * 4), sampled, args[2])
    return number(*(cx.convert(channel, scalar) for channel in texel[: 1 if "depth" in type.name else 4]))


def _sample(cx: Context, type: Handle, like: Value, handle: Value, where: Value) -> tuple[Expr, ...]:
    scalar = F32 if isinstance(where.type, Numeric) and where.type.scalar.is_float else I32
    axes = _AXES[type.image.dimension]
    coordinates = (*_coordinates(cx, type, where, scalar), const(scalar, 0))
    point, layer = number(*coordinates[:axes]), number(coordinates[axes])
    if scalar is I32:
        return support.call(cx, "_cl_sampleTexel", [like, handle, point, layer])
    no_offset = number(*[Const(I32, 0)] * axes)
    return support.call(cx, "_texFilter", [like, handle, _base(cx, handle), point, layer, no_offset])


def _write(cx: Context, name: str, args: list[Value], *, scalar: Scalar) -> Value:
    type, handle = _image(cx, name, args, 3), number(*args[0].parts)
    at = number(*_coordinates(cx, type, args[1], I32))
    channels = convert(cx, args[2], numeric(scalar, 4)).parts
    stored = _access(cx, args[0], scalar)
    texel = number(*(cx.convert(channel, stored) for channel in channels))
    support.call(cx, "_texStore", [handle, _base(cx, handle), at, texel])
    return NOTHING


def _measure(cx: Context, name: str, args: list[Value]) -> Value:
    image = _image(cx, name, args, 1).image
    axes, what = _AXES[image.dimension], name.removeprefix("get_image_")
    sizes = _base(cx, number(*args[0].parts)).parts
    if what == "array_size" and image.arrayed:
        return number(cx.convert(sizes[axes], U64))
    if what == "dim" and axes > 1:
        return number(*sizes[:axes], *[Const(I32, 0)] * (axes == 3))
    if what in (names := ("width", "height", "depth")[:axes]):
        return number(sizes[names.index(what)])
    raise support.mismatch(cx, name, args)


def _describe(
    cx: Context, name: str, args: list[Value], *, code_shift: int, shift: int, mask: int, names: dict[int, str]
) -> Value:
    """The code that the host stated, or else the usual one for a field of the format word."""
    _image(cx, name, args, 1)

    def field(shift: int, mask: int) -> Expr:
        return cx.share(cx.apply(Op.AND, cx.apply(Op.SHR, args[0].parts[2], Const(U32, shift)), Const(U32, mask)))

    stated, stored = cx.share(cx.convert(field(code_shift, 0xFF), I32)), field(shift, mask)
    code: Expr = Const(I32, 0)
    for key, meaning in names.items():
        code = cx.apply(
            Op.SELECT, cx.apply(Op.EQ, stored, Const(U32, int(key))), Const(I32, CHANNEL_CODES[meaning]), code
        )
    whole = cx.apply(Op.OR, stated, Const(I32, CHANNEL_CODES["R"] & ~0xFF))
    return number(cx.apply(Op.SELECT, cx.apply(Op.EQ, stated, Const(I32, 0)), code, whole))


NAMED: dict[str, Handler] = {
    **{f"read_image{suffix}": partial(_read, scalar=scalar) for suffix, scalar in _SUFFIXES.items()},
    **{f"write_image{suffix}": partial(_write, scalar=scalar) for suffix, scalar in _SUFFIXES.items()},
    **{f"get_image_{what}": _measure for what in ("width", "height", "depth", "dim", "array_size")},
    "get_image_channel_order": partial(
        _describe,
        code_shift=images.ORDER_CODE_SHIFT,
        shift=images.CHANNELS_SHIFT,
        mask=images.CHANNELS_MASK,
        names=_ORDERS,
    ),
    "get_image_channel_data_type": partial(
        _describe, code_shift=images.TYPE_CODE_SHIFT, shift=0, mask=images.STORAGE_MASK, names=dict(_DATA_TYPES.items())
    ),
}
