"""The rules for declaring and using images, textures and samplers."""

from __future__ import annotations

from collections.abc import Sequence

from shdr.front.glsl.stages.stage import Declared
from shdr.ir import images
from shdr.ir.builder import Builder
from shdr.ir.nodes import Const
from shdr.ir.types import F32, I32, I64, U32, U64, Scalar
from shdr.library import Overload
from shdr.lower.builtins import IMAGE_TYPES
from shdr.lower.types import Opaque, innermost
from shdr.lower.values import Operand, Value
from shdr.support.errors import CompileError
from shdr.support.span import Span

_ATOMIC_FORMATS = {I32: "r32i", U32: "r32ui", F32: "r32f", I64: "r64i", U64: "r64ui"}


def declared_format(declared: Declared) -> str | None:
    """An image's format qualifier, checked against its type."""
    type, format = innermost(declared.type), declared.qualifiers.option(frozenset(images.FORMATS))
    assert isinstance(type, Opaque) and type.image
    if format and not (type.is_storage_image and _format_scalar(format) is type.image.scalar):
        raise CompileError(declared.span, f"the format {format} does not suit the type {type}")
    return format


def _format_scalar(format: str) -> Scalar:
    if format.endswith("ui"):
        return U64 if "64" in format else U32
    if format.endswith("i"):
        return I64 if "64" in format else I32
    return F32


def construct(builder: Builder, type: Opaque, args: Sequence[Value], span: Span) -> Value:
    """`sampler2D(texture, sampler)` and its like."""
    texture = type.name.replace("sampler", "texture").removesuffix("Shadow")
    if "sampler" not in type.name or texture not in IMAGE_TYPES:
        raise CompileError(span, f"a value of type {type} cannot be constructed", "declare it as a uniform")
    if [arg.type.name for arg in args] not in ([texture, "sampler"], [texture, "samplerShadow"]):
        raise CompileError(span, f"a {type} is made from a {texture} and a sampler")
    return Value(type, images.combined_handle(builder, args[0].parts, args[1].parts))


def check_call(overload: Overload, args: Sequence[Operand], span: Span) -> None:
    """Rejects a built-in that an image's qualifiers forbid."""
    name, (image, _, qualifiers) = overload.name, args[0].access
    is_atomic = name.startswith("imageAtomic")
    forbidding = {
        "writeonly": name == "imageLoad" or (is_atomic and name != "imageAtomicStore"),
        "readonly": name == "imageStore" or (is_atomic and name != "imageAtomicLoad"),
    }
    for word, forbids in forbidding.items():
        if forbids and word in qualifiers:
            raise CompileError(span, f"{name} cannot be used on '{image}', which is {word}")
    format = qualifiers.option(frozenset(images.FORMATS))
    if is_atomic and (format or qualifiers.storage == "uniform"):
        type = args[0].type
        assert isinstance(type, Opaque) and type.image
        if format != (wanted := _ATOMIC_FORMATS[type.image.scalar]):
            raise CompileError(span, f"{name} needs an image with the format {wanted}", f"use layout({wanted})")
    if name.startswith("textureGather") and overload.parameters[-1].name == "comp":
        channel = args[-1]
        if isinstance(channel, Value) and isinstance(channel.parts[0], Const) and not 0 <= channel.parts[0].value <= 3:
            raise CompileError(span, f"the component that {name} gathers must be 0, 1, 2 or 3")
