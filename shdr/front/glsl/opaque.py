"""Images, textures and samplers: their types, the uniforms that have them, and the rules for using them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from shdr.front.glsl.stage import Declared
from shdr.front.glsl.types import Opaque, Type, child_count, child_type, innermost, lengths
from shdr.front.glsl.values import Access, Operand, Parts, Value, checked_index
from shdr.ir import images
from shdr.ir.builder import Builder
from shdr.ir.nodes import Const, Expr, Memory
from shdr.ir.ops import Op
from shdr.ir.program import Port, PortKind
from shdr.ir.types import F32, I32, I64, U32, U64, Scalar
from shdr.library import Overload
from shdr.library.images.kinds import opaque_types
from shdr.support import limits
from shdr.support.errors import CompileError
from shdr.support.span import Span

TYPES = {name: Opaque(name, images.HANDLE, image) for name, image in opaque_types()}

_ATOMIC_FORMATS = {I32: "r32i", U32: "r32ui", F32: "r32f", I64: "r64i", U64: "r64ui"}
_NOWHERE = Const(U32, 1 << 31)  # past every array, whatever is added


@dataclass(slots=True)
class Resources(Operand):
    """A uniform's handles, or some of them: those from `rows[0]` on, or from `rows[index]` on."""

    type: Type
    rows: Sequence[Sequence[Memory]]
    access: Access
    index: Expr | None = None

    def read(self, builder: Builder) -> Parts:
        def handle(row: int) -> Parts:
            if self.index is None:
                return images.handle(builder, self.rows[row])
            return images.chosen_handle(builder, self.rows[row:], self.index)

        return tuple(part for row in range(_handles(self.type)) for part in handle(row))

    def child(self, position: int) -> Operand:
        type = child_type(self.type)
        return replace(self, type=type, rows=self.rows[position * _handles(type) :])

    def element(self, builder: Builder, index: Expr) -> Operand:
        type, length = child_type(self.type), child_count(self.type)
        index = checked_index(builder, index, length, self.access)
        row = builder.apply(Op.MUL, index, Const(U32, _handles(type)))
        row = row if self.index is None else builder.apply(Op.ADD, self.index, row)
        row = builder.apply(Op.SELECT, builder.apply(Op.LT, index, Const(U32, length)), row, _NOWHERE)
        return replace(self, type=type, index=builder.keep(row))


def _handles(type: Type) -> int:
    return type.count // len(images.HANDLE)


def declare(ports: list[Port], declared: Declared) -> Operand:
    """Makes the port of a uniform image, texture or sampler, or of an array of them."""
    type, layout = innermost(declared.type), declared.qualifiers.layout
    assert isinstance(type, Opaque) and type.image
    kind: PortKind = "image" if "image" in type.name else "texture"
    format = declared.qualifiers.option(frozenset(images.FORMATS))
    if format and (kind != "image" or _format_scalar(format) is not type.image.scalar):
        raise CompileError(declared.span, f"the format {format} does not suit the type {type}")
    array = tuple(length or 0 for length in lengths(declared.type))
    if math.prod(array) > limits.RESOURCES:
        raise CompileError(declared.span, f"'{declared.name}' has more than {limits.RESOURCES} elements")

    rows = images.rows(declared.name, kind, array)
    ports.append(
        Port(
            declared.name,
            kind,
            rows,
            array=array,
            set=layout.get("set"),
            binding=layout.get("binding"),
            location=layout.get("location"),
            image=replace(type.image, format=format),
            declaration=f"layout({format}) {declared.text}" if format else declared.text,
            span=declared.span,
        )
    )
    return Resources(declared.type, rows, Access(declared.name, "is a uniform", declared.qualifiers))


def _format_scalar(format: str) -> Scalar:
    if format.endswith("ui"):
        return U64 if "64" in format else U32
    if format.endswith("i"):
        return I64 if "64" in format else I32
    return F32


def construct(builder: Builder, type: Opaque, args: Sequence[Value], span: Span) -> Value:
    """`sampler2D(texture, sampler)` and its like."""
    texture = type.name.replace("sampler", "texture").removesuffix("Shadow")
    if "sampler" not in type.name or texture not in TYPES:
        raise CompileError(span, f"a value of type {type} cannot be constructed", "declare it as a uniform")
    if [arg.type.name for arg in args] not in ([texture, "sampler"], [texture, "samplerShadow"]):
        raise CompileError(span, f"a {type} is made from a {texture} and a sampler")
    return Value(type, images.combined_handle(builder, args[0].parts, args[1].parts))


def check_call(overload: Overload, args: Sequence[Operand], span: Span) -> None:
    """Refuses a built-in that an image's qualifiers forbid."""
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
