"""SPIR-V's types as those of `shdr.lower`, and their explicit layouts."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from shdr.front.spirv.reading import naming
from shdr.front.spirv.reading.binary import Instruction, Invalid, Unsupported, name_of
from shdr.front.spirv.reading.sections import Sections
from shdr.ir import images
from shdr.ir.program import ImageType
from shdr.ir.shapes import Array, Field, Matrix, Shape, Struct
from shdr.ir.types import F32, FLOATS, I32, I64, SIGNED, U32, UNSIGNED, Scalar
from shdr.library.images.kinds import PREFIXES
from shdr.lower import builtins, layouts, textures
from shdr.lower.types import (
    BOOLEAN,
    UNQUALIFIED,
    VOID,
    ArrayType,
    BFloat,
    CooperativeMatrix,
    Member,
    Numeric,
    Opaque,
    Qualifiers,
    Reference,
    StructType,
    Type,
    innermost,
    lengths,
    numeric,
)
from shdr.support import limits

Family = Literal["texture", "sampler", "image"]
MatrixLayout = tuple[int | None, bool]  # the stride, and whether rows are contiguous

VOLATILE = Qualifiers(words=frozenset({"volatile"}))
BLOCK_STORAGE = ("StorageBuffer", "Uniform", "PushConstant")
_MOST_PADDING = 1 << 28  # bytes; NumPy could not describe four times as many

# By their numbers in SPIR-V, from 1.
_FORMATS = """
    rgba32f rgba16f r32f rgba8 rgba8_snorm rg32f rg16f r11f_g11f_b10f r16f rgba16 rgb10_a2 rg16 rg8 r16 r8
    rgba16_snorm rg16_snorm rg8_snorm r16_snorm r8_snorm rgba32i rgba16i rgba8i r32i rg32i rg16i rg8i r16i r8i
    rgba32ui rgba16ui rgba8ui r32ui rgb10_a2ui rg32ui rg16ui rg8ui r16ui r8ui r64ui r64i"""


@dataclass(frozen=True, repr=False)
class Image(Opaque):
    """An image, a texture, or a texture with its sampler. All have the same handle, whatever their type says."""

    multisampled: bool = field(default=False, compare=False)
    is_attachment: bool = field(default=False, compare=False)  # a subpass input

    def seen_as(self, family: Family, scalar: Scalar | None = None) -> Image:
        assert self.image
        image = replace(self.image, scalar=scalar or self.image.scalar)
        dimension: Any = image.dimension
        found = textures.image_type(
            family, dimension, image.scalar, arrayed=image.arrayed, multisampled=self.multisampled
        )
        if found is None:
            raise Unsupported(f"this kind of {dimension} image of {numeric(image.scalar)}")
        return replace(self, name=found.name, image=image, is_storage_image=family == "image")


@dataclass(frozen=True, repr=False)
class LogicalPointer(Opaque):
    """`scalars` are those of a pointer that is chosen at run time; `pointers` says what they mean."""

    storage: str = ""
    pointee: int = 0
    stride: int | None = None  # for OpPtrAccessChain
    to_blocks: bool = False  # the pointee is a whole block, or an array of them


class PhysicalPointer(Reference):
    """It may be declared ahead of its pointee."""

    storage, to_blocks = "PhysicalStorageBuffer", False
    pointee = 0
    stride: int | None = None


PointerType = LogicalPointer | PhysicalPointer


class Types:
    """The types that have been declared so far, by id."""

    def __init__(self, sections: Sections, problems: dict[int, Invalid]) -> None:
        self._sections, self._problems = sections, problems
        self._types: dict[int, Type] = {}
        self._sizes: dict[Type, tuple[int, int]] = {}  # of an aggregate: its depth, and how many types it holds
        self._shapes: dict[tuple[int, MatrixLayout], Shape] = {}
        self.has_shared_blocks = False  # if so, all shared memory has an explicit layout

    def __getitem__(self, id: int) -> Type:
        if id not in self._types:
            raise self._problems.get(id) or Invalid(f"%{id} is not a type that has been declared")
        return self._types[id]

    def pointer(self, id: int) -> PointerType:
        if not isinstance(type := self[id], PointerType):
            raise Invalid(f"{type} is not a pointer type")
        return type

    def declare(self, instruction: Instruction) -> None:
        """Any type but an array."""
        operands = instruction.operands
        match instruction.name:
            case "TypeForwardPointer":
                self._types.setdefault(operands[0], PhysicalPointer("pointer"))
                return
            case "TypeVoid" | "TypeFunction":
                type: Type = VOID
            case "TypeBool":
                type = BOOLEAN
            case "TypeInt" | "TypeFloat":
                type = _scalar(instruction)
            case "TypeVector" | "TypeMatrix":
                if not 2 <= operands[1] <= 4:
                    raise Unsupported(f"vectors and matrices of {operands[1]} components")
                type = self.vector_or_matrix(instruction, operands[1])
            case "TypeStruct":
                type = self._struct(instruction)
            case "TypePointer":
                type = self._pointer(instruction)
            case "TypeImage":
                type = self._image(instruction)
            case "TypeSampler":
                type = textures.SAMPLER
            case "TypeSampledImage" if isinstance(image := self[operands[0]], Image):
                type = image.seen_as("sampler")
            case _:
                raise Unsupported(instruction.title)
        self._types[instruction.result] = type

    def declare_array(self, instruction: Instruction, length: int | None) -> None:
        element = self[instruction.operands[0]]
        if length is not None and length < 1:
            is_specialized = self._sections.definitions[instruction.operands[1]].name.startswith("Spec")
            cause = ", as the specialization constants now stand" * is_specialized
            raise Invalid(f"the array type %{instruction.result} has the length {length}{cause}")
        if not element.count and not self.is_block(instruction.operands[0]):
            raise Unsupported(f"arrays of {element}, which has no size")
        self._types[instruction.result] = self._measured(ArrayType(element, length), [element])

    def add(self, id: int, type: Type) -> None:
        self._types[id] = type

    def element_id(self, id: int) -> int:
        """Of an array of any depth; any other type's own."""
        while isinstance(self[id], ArrayType):
            id = self._sections.definitions[id].operands[0]
        return id

    def is_block(self, id: int) -> bool:
        """Whether a type is a block, or an array of them."""
        base = innermost(self[id])
        return isinstance(base, StructType) and base.is_block

    def is_storage_block(self, pointer: PointerType) -> bool:
        is_old_style = "BufferBlock" in self._sections.decorations(self.element_id(pointer.pointee))
        return pointer.storage == "StorageBuffer" or (pointer.storage == "Uniform" and is_old_style)

    def pointee_shape(self, pointer: PointerType) -> Shape:
        is_shared_block = pointer.storage == "Workgroup" and self.has_shared_blocks
        if is_shared_block or pointer.storage in (*BLOCK_STORAGE, PhysicalPointer.storage):
            return self.shape(pointer.pointee)
        return layouts.packed(self[pointer.pointee])

    def shape(self, id: int, matrices: MatrixLayout = (None, False)) -> Shape:
        """The layout that a type's decorations state. That of its `matrices` is stated by the struct around them."""
        if (id, matrices) not in self._shapes:
            self._shapes[id, matrices] = self._laid_out(id, matrices)
        return self._shapes[id, matrices]

    def _laid_out(self, id: int, matrices: MatrixLayout) -> Shape:
        type, sections = self[id], self._sections
        if isinstance(type, StructType):
            return self._struct_shape(id, type)
        if isinstance(type, ArrayType):
            element = self.shape(sections.definitions[id].operands[0], matrices)
            stride = sections.decoration("ArrayStride", id) or 0
            if stride < max(element.size, 1):
                raise Invalid(f"the array type %{id} needs an ArrayStride of {element.size} or more")
            _require_modest(stride - element.size)
            return Array(replace(element, size=stride) if isinstance(element, Struct) else element, type.length, stride)
        if not isinstance(type, Numeric | BFloat | Reference):
            raise Invalid(f"a block cannot hold {type}")
        matrix_stride, row_major = matrices
        if not (isinstance(type, Numeric) and type.is_matrix and matrix_stride is not None):
            return layouts.packed(type)
        if matrix_stride < type.scalar.size * (type.columns if row_major else type.rows):
            raise Invalid(f"a MatrixStride of {matrix_stride} is too small for {type}")
        _require_modest(matrix_stride)
        return Matrix(type.scalar, type.columns, type.rows, matrix_stride, row_major)

    def _struct_shape(self, id: int, type: StructType) -> Struct:
        sections, fields = self._sections, []
        for position, member in enumerate(sections.definitions[id].operands):
            name, offset = type.members[position].name, sections.decoration("Offset", id, position)
            if offset is None:
                raise Invalid(f"the member '{name}' of {type} has no Offset")
            matrices = (
                sections.decoration("MatrixStride", id, position),
                "RowMajor" in sections.decorations(id, position),
            )
            fields.append(Field(name, self.shape(member, matrices), offset))
        return Struct(type.name, tuple(fields), max((each.offset + each.shape.size for each in fields), default=0))

    def vector_or_matrix(self, instruction: Instruction, count: int) -> Type:
        part, is_vector = self[instruction.operands[0]], instruction.name != "TypeMatrix"
        if is_vector and isinstance(part, Numeric) and part.is_scalar:
            return numeric(part.scalar, count)
        if is_vector and part == BFloat():
            return BFloat(count)
        if not is_vector and isinstance(part, Numeric) and part.is_vector:  # Slang also has them of integers
            return numeric(part.scalar, part.rows, count)
        raise Invalid(f"{instruction.title} cannot be made of {part}")

    def _struct(self, instruction: Instruction) -> Type:
        id, sections = instruction.result, self._sections
        types = [self[member] for member in instruction.operands]
        if VOID in types:
            raise Invalid(f"the struct %{id} has a member of type void")
        names = naming.members([sections.debug.member_names.get((id, position), "") for position in range(len(types))])
        members = tuple(
            Member(name, types[at], sections.span(instruction), qualifiers(sections, id, at))
            for at, name in enumerate(names)
        )
        name = naming.struct(sections.debug.names.get(id, "")) or f"struct_{id}"
        is_block = not sections.decorations(id).keys().isdisjoint({"Block", "BufferBlock"})
        return self._measured(StructType(name, members, is_block), types)

    def _measured(self, type: Type, children: list[Type]) -> Type:
        """A few instructions can describe a type that would take for ever to walk."""
        depths, sizes = zip((0, 1), *(self._sizes.get(child, (0, 1)) for child in children), strict=True)
        if max(depths) >= limits.NESTING or sum(sizes) > limits.VALUE_SCALARS:
            raise Unsupported(f"types nested over {limits.NESTING} deep, or with over {limits.VALUE_SCALARS:,} members")
        self._sizes[type] = max(depths) + 1, sum(sizes)
        return type

    def _pointer(self, instruction: Instruction) -> Type:
        storage, pointee = name_of("StorageClass", instruction.operands[0]), instruction.operands[1]
        stride = self._sections.decoration("ArrayStride", instruction.result)
        if storage == PhysicalPointer.storage:
            physical = self._types.get(instruction.result) or PhysicalPointer("pointer")
            assert isinstance(physical, PhysicalPointer)
            physical.pointee, physical.stride = pointee, stride
            return physical
        type = self[pointee]
        pointer = LogicalPointer("pointer", (U32, I64), storage=storage, pointee=pointee, stride=stride)
        self.has_shared_blocks |= storage == "Workgroup" and self.is_block(pointee)
        if storage == "UniformConstant":
            return replace(pointer, scalars=type.scalars if type.count <= limits.VALUE_SCALARS else ())
        if storage not in BLOCK_STORAGE or not self.is_block(pointee):
            return pointer
        block = innermost(type)
        assert isinstance(block, StructType)
        count = math.prod(length or 0 for length in lengths(type))
        count *= len(block.members) if self.is_storage_block(pointer) else 1
        return replace(pointer, scalars=(U32,) * min(count, limits.VALUE_SCALARS), to_blocks=True)

    def _image(self, instruction: Instruction) -> Image:
        sampled_type, number, depth, arrayed, multisampled, sampled, format = instruction.operands[:7]
        channel, dimension = self[sampled_type], name_of("Dim", number)
        is_attachment = dimension == "SubpassData"
        if not isinstance(channel, Numeric) or channel is BOOLEAN or format > len(formats := _FORMATS.split()):
            raise Invalid(f"the image type %{instruction.result} has no valid texel type or format")
        scalar = channel.scalar
        if scalar.bits < U32.bits:  # the library computes in 32 bits
            scalar = F32 if scalar.is_float else I32 if scalar.is_signed else U32
        is_storage = (sampled == 2 or scalar.bits == 64) and not is_attachment  # 64-bit texels cannot be filtered
        format_name = formats[format - 1] if format and is_storage else None
        if format_name and format_name.endswith("i") == scalar.is_float:
            raise Invalid(f"the format {format_name} does not suit texels of {channel}")
        if self._sections.debug.language == "hlsl" and format_name and "32" in format_name:
            format_name = None  # DXC's guess from the texel's type; in Direct3D the format is the host's
        known: Any = "2D" if is_attachment else dimension
        declared = ImageType(known, scalar, bool(arrayed), depth == 1, format_name)
        image = Image("", images.HANDLE, declared, multisampled=bool(multisampled), is_attachment=is_attachment)
        return image.seen_as("image" if is_storage else "texture")


def _require_modest(padding: int) -> None:
    if padding > _MOST_PADDING:
        raise Unsupported(f"strides that skip over {_MOST_PADDING >> 20} MiB")


def _scalar(instruction: Instruction) -> Type:
    bits, *more = instruction.operands
    if instruction.name == "TypeFloat" and more:
        if (bits, more[0]) != (16, 0):
            raise Unsupported("8-bit floats")
        return BFloat()
    widths = FLOATS if instruction.name == "TypeFloat" else SIGNED if more[0] else UNSIGNED
    if bits not in widths:
        raise Unsupported(f"numbers of {bits} bits")
    return numeric(widths[bits])


def qualifiers(sections: Sections, id: int, member: int | None = None) -> Qualifiers:
    return VOLATILE if "Volatile" in sections.decorations(id, member) else UNQUALIFIED


def component(type: Type) -> Type:
    """The scalar type of a bfloat16 vector or a cooperative matrix; any other type itself."""
    return type.component if isinstance(type, CooperativeMatrix) else BFloat() if isinstance(type, BFloat) else type


def as_numbers(type: Type) -> Numeric | None:
    """The type in which one computes with a value: a cooperative matrix is a vector, and a bfloat16 a float."""
    own = component(type)
    if isinstance(type, Numeric) or not isinstance(own, Numeric | BFloat):
        return type if isinstance(type, Numeric) else None
    return numeric(F32 if isinstance(own, BFloat) else own.scalar, type.count)


def attachment_type(image: Image) -> Opaque:
    """The library's type for a subpass input."""
    assert image.image
    return builtins.IMAGE_TYPES[f"{PREFIXES[image.image.scalar]}subpassInput{'MS' * image.multisampled}"]
