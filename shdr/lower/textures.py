"""Textures and images, for languages that pass a sampler, a layer and a depth reference as separate operands.

Fetches, sizes, loads, stores and atomics are plain `builtins.call`s: `texelFetch`, `textureSize`, `imageStore`...
There a layer is the last coordinate.
"""

from __future__ import annotations

from typing import Literal

from shdr.ir import images
from shdr.ir.builder import Builder
from shdr.ir.nodes import Const, Expr
from shdr.ir.types import F32, Scalar
from shdr.library.images.kinds import PREFIXES
from shdr.lower import builtins
from shdr.lower.types import Opaque, Type
from shdr.lower.values import Operand, Value, scalar_value, vector_value

SAMPLER = builtins.IMAGE_TYPES["sampler"]


def image_type(
    family: Literal["texture", "sampler", "image"],
    dimension: Literal["1D", "2D", "3D", "Cube", "Rect", "Buffer"],
    scalar: Scalar = F32,
    *,
    arrayed: bool = False,
    multisampled: bool = False,
) -> Opaque | None:
    """A texture alone, a texture with its "sampler", or a storage image. None if there is no such type."""
    suffix = dimension.replace("Rect", "2DRect") + ("MS" if multisampled else "") + ("Array" if arrayed else "")
    return builtins.IMAGE_TYPES.get(f"{PREFIXES.get(scalar)}{family}{suffix}")


def combine(builder: Builder, texture: Operand, sampler: Operand) -> Value:
    """A texture that is sampled as a separate sampler says."""
    handle = images.combined_handle(builder, texture.read(builder), sampler.read(builder))
    return Value(_sampled_type(texture.type, compares=False), handle)


def sample(
    builder: Builder,
    texture: Operand,
    point: Value,
    *,
    reference: Expr | None = None,
    level: Expr | None = None,
    bias: Expr | None = None,
    gradients: tuple[Value, Value] | None = None,
    offset: Value | None = None,
) -> Value:
    """A texel, or with a depth `reference` one float. An arrayed texture's layer is the last component of `point`.

    With no `level` or `gradients`, the level follows from the neighbouring pixels, in a fragment shader.
    """
    extra = [scalar_value(level)] if level else list(gradients or ())
    if reference and point.type.count == 4:
        extra.insert(0, scalar_value(reference))
    elif reference:  # GLSL keeps it in the third component or later
        padding = [Const(F32, 0.0)] if point.type.count == 1 else []
        point = vector_value([*point.parts, *padding, reference])
    extra += [offset] if offset else []
    extra += [scalar_value(bias)] if bias else []
    name = "texture" + ("Lod" if level else "Grad" if gradients else "") + ("Offset" if offset else "")
    return builtins.call(builder, name, _sampled(builder, texture, reference), point, *extra)


def gather(
    builder: Builder,
    texture: Operand,
    point: Value,
    *,
    channel: Expr | None = None,
    reference: Expr | None = None,
    offset: Value | None = None,
) -> Value:
    """One channel (an int32), or the comparison with `reference`, of the four texels that a linear filter blends.

    `offset` is one ivec2, or an array of four.
    """
    extra = [scalar_value(reference)] if reference else []
    extra += [offset] if offset else []
    extra += [scalar_value(channel)] if channel and not reference else []
    suffix = "" if offset is None else "Offset" if offset.type.count == 2 else "Offsets"
    return builtins.call(builder, "textureGather" + suffix, _sampled(builder, texture, reference), point, *extra)


def _sampled(builder: Builder, texture: Operand, reference: Expr | None) -> Value:
    return Value(_sampled_type(texture.type, compares=reference is not None), texture.read(builder))


def _sampled_type(type: Type, *, compares: bool) -> Opaque:
    name = type.name.replace("texture", "sampler").removesuffix("Shadow")
    return builtins.IMAGE_TYPES[name + "Shadow" if compares else name]
