"""Sampling, fetching, reading, writing and querying images."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from shdr.front.spirv.instructions import subgroups
from shdr.front.spirv.instructions.arithmetic import library
from shdr.front.spirv.pointers import KnownPointer
from shdr.front.spirv.reading.binary import Instruction, Invalid, Unsupported
from shdr.front.spirv.translator import Handler, Result, Sort, Translator
from shdr.front.spirv.types import Family, Image, attachment_type
from shdr.ir import images
from shdr.ir.builder import Builder, const
from shdr.ir.nodes import Const, Expr
from shdr.ir.ops import Op, Update
from shdr.ir.program import ImageType
from shdr.ir.types import BOOL, F32, I32, Scalar
from shdr.library.images.access import ATOMICS
from shdr.lower import operators, textures
from shdr.lower.types import ArrayType, Type, numeric
from shdr.lower.values import TEMPORARY, Access, Operand, Parts, Value, scalar_value, vector_value

Options = dict[str, Sequence[int]]

# The optional operands in the order of their bits, each with the number of ids that it takes.
_OPTIONS = {
    **{"Bias": 1, "Lod": 1, "Grad": 2, "ConstOffset": 1, "Offset": 1, "ConstOffsets": 1, "Sample": 1, "MinLod": 1},
    **{"Available": 1, "Visible": 1, "NonPrivate": 0, "Volatile": 0, "SignExtend": 0, "ZeroExtend": 0},
    **{"Nontemporal": 0, "Reserved": 0, "Offsets": 1},
}
_AXES = {"1D": 1, "Buffer": 1, "2D": 2, "Rect": 2, "3D": 3, "Cube": 3}
_ATOMIC_NAMES = {update: name for name, update in ATOMICS.items()}
_ATOMIC_FORMATS = {"float32": "r32f", "int32": "r32i", "uint32": "r32ui", "int64": "r64i", "uint64": "r64ui"}


def _options(words: Sequence[int]) -> Options:
    mask, *ids = words or [0]
    found: Options = {}
    for bit, (name, count) in enumerate(_OPTIONS.items()):
        if mask >> bit & 1:
            found[name.removeprefix("Const")], ids = ids[:count], ids[count:]
    return found


@dataclass(frozen=True, slots=True)
class _Handle:
    type: Image
    image: ImageType
    parts: Parts

    def seen_as(self, family: Family, scalar: Scalar | None = None) -> Value:
        return Value(self.type.seen_as(family, scalar), self.parts)

    @property
    def has_levels(self) -> bool:
        return self.image.dimension not in ("Rect", "Buffer") and not self.type.multisampled

    @property
    def indices(self) -> int:
        """How many integers name a texel."""
        return 3 if self.image.dimension == "Cube" else _AXES[self.image.dimension] + self.image.arrayed


def _handle(value: Value) -> _Handle:
    if not isinstance(value.type, Image) or not value.type.image:
        raise Invalid(f"it needs an image, not {value.type}")
    return _Handle(value.type, value.type.image, value.parts)


def _vector(t: Translator, id: int, sort: Sort, count: int) -> Value:
    """The first components of an operand, in 32 bits."""
    value = t.numbers(id, sort)
    if value.type.count < count:
        raise Invalid(f"it needs {count} components, but %{id} is {value.type}")
    return operators.cast(t.builder, vector_value(value.parts[:count]), F32 if sort == "float" else I32)


def _position(t: Translator, handle: _Handle, id: int, options: Options) -> list[Value]:
    """The arguments that name a texel: its coordinates, and its sample if it has several."""
    parts = list(_vector(t, id, "signed", handle.indices).parts)
    for offset in options.get("Offset", ()):
        for axis, step in enumerate(_vector(t, offset, "signed", _AXES[handle.image.dimension]).parts):
            parts[axis] = t.builder.apply(Op.ADD, parts[axis], step)
    return [vector_value(parts), *_level(t, options.get("Sample", ()), handle.type.multisampled)]


def _level(t: Translator, ids: Sequence[int], is_taken: bool) -> list[Value]:
    """The argument for a level or a sample, if the function takes one."""
    return [scalar_value(t.scalar(ids[0], "signed", I32) if ids else Const(I32, 0))] if is_taken else []


def _texel(t: Translator, instruction: Instruction, parts: Sequence[Expr]) -> Result:
    """A result may leave out the last channels. That of a sparse access starts with a code, which says "resident"."""
    code = [Const(I32, 0)] if "Sparse" in instruction.name else []
    return [*code, *parts][: t.types[instruction.type].count]


def _sample(t: Translator, instruction: Instruction) -> Result:
    b, (image, coordinate, *rest) = t.builder, instruction.operands
    handle = _handle(t.value(image))
    reference = t.scalar(rest.pop(0), "float", F32) if "Dref" in instruction.name else None
    options, axes, is_projective = _options(rest), _AXES[handle.image.dimension], "Proj" in instruction.name
    point = _vector(t, coordinate, "float", axes + (handle.image.arrayed or is_projective))
    if is_projective:
        *others, divisor = point.parts
        point = vector_value([b.share(b.apply(Op.DIV, part, divisor)) for part in others])
        reference = reference and b.apply(Op.DIV, reference, divisor)
    level, bias = (
        t.scalar(options[name][0], "float", F32) if name in options and handle.has_levels else None
        for name in ("Lod", "Bias")
    )
    slopes = [_vector(t, id, "float", axes) for id in options.get("Grad", ())]
    if handle.has_levels and ("MinLod" in options or (not level and subgroups.has_compute_derivatives(t))):
        level = level or _detail(t, handle, vector_value(point.parts[:axes]), slopes)
        level = b.apply(Op.ADD, level, bias) if bias else level
        for least in options.get("MinLod", ()):
            level = b.apply(Op.MAX, level, t.scalar(least, "float", F32))
        slopes, bias = [], None
    offset = _vector(t, options["Offset"][0], "signed", axes) if "Offset" in options else None
    gradients = (slopes[0], slopes[1]) if slopes else None
    texture = handle.seen_as("sampler")
    found = textures.sample(
        b, texture, point, reference=reference, level=level, bias=bias, gradients=gradients, offset=offset
    )
    return _texel(t, instruction, found.parts)


def _detail(t: Translator, handle: _Handle, point: Value, slopes: list[Value]) -> Expr:
    """The level of detail that some gradients give; with none, the quad's."""
    if not slopes and subgroups.has_compute_derivatives(t):
        slopes = [subgroups.derivative(t, point, axis) for axis in "xy"]
    elif not slopes:
        slopes = [vector_value(library(t, f"_texSlope{axis}", point)) for axis in "XY"]
    name = "_texCubeDetail" if handle.image.dimension == "Cube" else "_texDetail"
    return library(t, name, vector_value(handle.parts), point, *slopes)[0]


def _gather(t: Translator, instruction: Instruction) -> Result:
    image, coordinate, selector, *rest = instruction.operands
    handle, options, offset = _handle(t.value(image)), _options(rest), None
    if "Lod" in options or "Bias" in options:
        raise Unsupported("gathering from a chosen level")
    if "Offset" in options:
        offset = _vector(t, options["Offset"][0], "signed", 2)
    elif "Offsets" in options:
        offset = t.fitted(t.value(options["Offsets"][0]), ArrayType(numeric(I32, 2), 4))
    point = _vector(t, coordinate, "float", _AXES[handle.image.dimension] + handle.image.arrayed)
    texture = handle.seen_as("sampler")
    if "Dref" in instruction.name:
        found = textures.gather(t.builder, texture, point, reference=t.scalar(selector, "float", F32), offset=offset)
    else:
        found = textures.gather(t.builder, texture, point, channel=t.scalar(selector, "integer", I32), offset=offset)
    return _texel(t, instruction, found.parts)


def _read(t: Translator, instruction: Instruction) -> Result:
    image, coordinate, *rest = instruction.operands
    handle, options = _handle(t.value(image)), _options(rest)
    position = _position(t, handle, coordinate, options)
    if handle.type.is_attachment:
        t.require_stage("fragment")
        parts = library(t, "subpassLoad", Value(attachment_type(handle.type), handle.parts), *position[1:])
    elif handle.type.is_storage_image:
        _require_base_level(t, options)
        parts = library(t, "imageLoad", handle.seen_as("image"), *position)
    else:
        level = _level(t, options.get("Lod", ()), handle.has_levels)
        parts = library(t, "texelFetch", handle.seen_as("texture"), *position, *level)
    return _texel(t, instruction, parts)


def _require_base_level(t: Translator, options: Options) -> None:
    level = t.scalar(options["Lod"][0], "integer") if "Lod" in options else Const(I32, 0)
    if not isinstance(level, Const) or level.value:
        raise Unsupported("levels of a storage image")


def _write(t: Translator, instruction: Instruction) -> Result:
    image, coordinate, texel, *rest = instruction.operands
    handle, options = _handle(t.value(image)), _options(rest)
    _require_base_level(t, options)
    scalar = handle.image.scalar
    given = operators.cast(t.builder, t.numbers(texel, "float" if scalar.is_float else "integer"), scalar).parts
    channels = vector_value([*given, *(const(scalar, filler) for filler in (0, 0, 0, 1)[len(given) :])])
    library(t, "imageStore", handle.seen_as("image"), *_position(t, handle, coordinate, options), channels)
    return None


def _query_size(t: Translator, instruction: Instruction) -> Result:
    handle = _handle(t.value(instruction.operands[0]))
    if handle.type.is_storage_image:
        return library(t, "imageSize", handle.seen_as("image"))
    return library(t, "textureSize", handle.seen_as("texture"), *_level(t, instruction.operands[1:], handle.has_levels))


def _query_levels(t: Translator, instruction: Instruction) -> Result:
    return library(t, "textureQueryLevels", _handle(t.value(instruction.operands[0])).seen_as("texture"))


def _query_lod(t: Translator, instruction: Instruction) -> Result:
    t.require_stage("fragment")
    handle = _handle(t.value(instruction.operands[0]))
    point = _vector(t, instruction.operands[1], "float", _AXES[handle.image.dimension])
    return library(t, "textureQueryLod", handle.seen_as("sampler"), point)


def _sampled_image(t: Translator, instruction: Instruction) -> Result:
    texture, sampler = (
        _handle(t.value(instruction.operands[0])),
        t.fitted(t.value(instruction.operands[1]), textures.SAMPLER),
    )
    return images.combined_handle(t.builder, texture.parts, sampler.parts)


@dataclass(slots=True)
class Texel(Operand):
    """What OpImageTexelPointer points to. Only atomics may use it."""

    type: Type
    handle: _Handle
    position: list[Value]
    access: Access = TEMPORARY

    def read(self, builder: Builder) -> Parts:
        raise Invalid("only an atomic can use a pointer to a texel")

    def update(self, t: Translator, update: Update, value: Expr, expected: Expr | None = None) -> Expr:
        image = self.handle.seen_as("image", value.type)
        operands = [Const(I32, 0)] * 3 if update is Update.LOAD else [expected, value]  # a load takes only a scope
        arguments = [scalar_value(each) for each in operands if each]
        return library(t, f"imageAtomic{_ATOMIC_NAMES[update]}", image, *self.position, *arguments)[0]


def _texel_pointer(t: Translator, instruction: Instruction) -> Result:
    image, coordinate, sample = instruction.operands[:3]
    place, pointer = t.place(image), t.types.pointer(instruction.type)
    handle = _handle(Value(place.type, tuple(map(t.builder.keep, place.read(t.builder)))))
    _require_atomic_format(t, place, handle)
    position = _position(t, handle, coordinate, {"Sample": [sample]})
    return KnownPointer(pointer, Texel(t.types[pointer.pointee], handle, position))


def _require_atomic_format(t: Translator, place: Operand, handle: _Handle) -> None:
    """An image of no stated format must now be given an array of one whole-word channel."""
    wanted = _ATOMIC_FORMATS[handle.image.scalar.value]
    if handle.image.format and handle.image.format not in _ATOMIC_FORMATS.values():
        raise Invalid(f"atomics need an image with the format {wanted}")
    for port in t.ports:
        is_candidate = port.name == place.access.name or (not place.access.name and port.image == handle.image)
        if is_candidate and port.kind == "image" and port.image:
            port.image = replace(port.image, format=wanted)


_PREFIXES = ("OpImage", "OpImageSparse")

HANDLERS: dict[str, Handler] = {
    **{
        f"{prefix}Sample{projective}{compared}{level}Lod": _sample
        for prefix in _PREFIXES
        for projective in ("", "Proj")
        for compared in ("", "Dref")
        for level in ("Implicit", "Explicit")
    },
    **{prefix + name: _gather for prefix in _PREFIXES for name in ("Gather", "DrefGather")},
    **{prefix + name: _read for prefix in _PREFIXES for name in ("Fetch", "Read")},
    "OpImageSparseTexelsResident": lambda t, instruction: [Const(BOOL, True)],
    **dict.fromkeys(("OpImageQuerySize", "OpImageQuerySizeLod"), _query_size),
    "OpImageWrite": _write,
    "OpImageQueryLevels": _query_levels,
    "OpImageQueryLod": _query_lod,
    "OpImageQuerySamples": lambda t, instruction: [Const(I32, 1)],  # a multisampled image has one sample here
    "OpSampledImage": _sampled_image,
    "OpImage": lambda t, instruction: t.once(instruction.operands[0]),
    "OpImageTexelPointer": _texel_pointer,
}
