"""Declarations for messages and `shdr info`: as HLSL spells them for HLSL and Slang, and else as GLSL does."""

from __future__ import annotations

from shdr.front.spirv.types import Image
from shdr.ir.program import Language, Port
from shdr.lower.types import ArrayType, Numeric, StructType, Type, innermost, lengths, numeric


def dimensions(type: Type) -> str:
    return "".join(f"[{length or ''}]" for length in lengths(type))


def declared(language: Language, type: Type, name: str) -> str:
    return f"{_type_name(language, innermost(type))} {name}{dimensions(type)}"


def block(language: Language, port: Port, block: StructType, type: Type, *, readonly: bool) -> str:
    """`type` is the block, or an array of it."""
    instance, first = (port.instance or "") + dimensions(type), block.members[0]
    if port.takes_any_dtype:
        return f"{'' if readonly else 'RW'}ByteAddressBuffer {instance}"
    if language != "spirv" and not first.name and isinstance(first.type, ArrayType):
        return f"{'' if readonly else 'RW'}StructuredBuffer<{_type_name(language, first.type.element)}> {instance}"
    inside = " ".join(f"{declared(language, each.type, each.name or port.name)};" for each in block.members)
    word = (
        "readonly " * readonly + "buffer" if port.kind == "buffer" else "uniform" if language == "spirv" else "cbuffer"
    )
    return f"{word} {block.name} {{ {inside} }} {instance}".rstrip()


def _type_name(language: Language, type: Type) -> str:
    if language == "spirv":
        return type.name
    if isinstance(type, Numeric):
        size = f"{type.columns}x{type.rows}" if type.is_matrix else "" if type.is_scalar else str(type.rows)
        return numeric(type.scalar).name + size
    if isinstance(type, Image) and (image := type.image):
        kind = "Buffer" if image.dimension == "Buffer" else f"Texture{image.dimension}"
        return "RW" * type.is_storage_image + kind + "MS" * type.multisampled + "Array" * image.arrayed
    return "SamplerState" if type.name == "sampler" else type.name
