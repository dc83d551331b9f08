"""Names that stand for types: the predeclared ones, and the type generators with their template lists."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence

from shdr.front.wgsl import typed as t
from shdr.front.wgsl import types
from shdr.front.wgsl.builtins import texture_types
from shdr.front.wgsl.check import expressions, values
from shdr.front.wgsl.check.unit import Unit
from shdr.front.wgsl.syntax import nodes as s
from shdr.front.wgsl.types import Buffer, OverriddenArray, Pointer, spelled
from shdr.ir import shapes
from shdr.ir.types import BOOL, F16, F32, I32, U32, Scalar
from shdr.lower.layouts import round_up
from shdr.lower.types import ArrayType, Numeric, StructType, Type, innermost, lengths, numeric
from shdr.support import limits
from shdr.support.errors import CompileError, did_you_mean
from shdr.support.span import Span

SPACES = ("function", "private", "workgroup", "uniform", "storage", "immediate", "push_constant")
ACCESSES = ("read", "write", "read_write")
LARGEST_TYPE = U32.highest  # in bytes

_SIZES = (2, 3, 4)
SHAPES = {
    **{f"vec{rows}": numeric(F32, rows) for rows in _SIZES},
    **{f"mat{columns}x{rows}": numeric(F32, rows, columns) for columns in _SIZES for rows in _SIZES},
}
_SUFFIXES = {"f": F32, "h": F16, "i": I32, "u": U32}
_NAMED: dict[str, Type] = {
    **{types.SCALAR_NAMES[scalar]: numeric(scalar) for scalar in (BOOL, *_SUFFIXES.values())},
    **{
        name + suffix: shape.of(scalar)
        for name, shape in SHAPES.items()
        for suffix, scalar in _SUFFIXES.items()
        if scalar.is_float or shape.is_vector
    },
    **texture_types.PLAIN,
}
_UNSUPPORTED = (
    *("binding_array", "texel_buffer", "i64", "u64", "f64", "ray_query", "acceleration_structure"),
    *("subgroupBarrier", "print"),
)


def is_predeclared(name: str) -> bool:
    return name in _NAMED or name in _GENERATORS


def predeclared_names() -> list[str]:
    return [*_NAMED, *_GENERATORS]


def resolve(unit: Unit, node: s.Expression) -> Type:
    if not isinstance(node, s.Name):
        raise CompileError(node.span, "expected a type, but this is a value")
    name, found = node.text, unit.find(node.text, node.span)
    if found is None and name in _GENERATORS:
        return _GENERATORS[name](unit, node)
    found = found or _NAMED.get(name)
    if found is None:
        raise undeclared(node, [*unit.visible_names(), *predeclared_names()], "a type")
    if not isinstance(found, Type):
        raise CompileError(node.span, f"expected a type, but '{name}' is {expressions.described(found)}")
    if node.template:
        raise CompileError(node.span, f"'{name}' takes no template list")
    if isinstance(found, Numeric) and found.scalar is F16:
        unit.need_extension("f16", node.span, name)
    return found


def undeclared(node: s.Name, candidates: Sequence[str], wanted: str) -> CompileError:
    name = node.text
    if name in _UNSUPPORTED:
        return CompileError(node.span, f"{name} is not in the WGSL standard, and is not supported")
    if name in (*SPACES, *ACCESSES, *texture_types.FORMATS) or is_predeclared(name) or expressions.is_builtin(name):
        return CompileError(node.span, f"expected {wanted}, but found '{name}'")
    return CompileError(node.span, f"'{name}' is not declared", did_you_mean(name, candidates))


def enumerant(unit: Unit, node: s.Expression, options: Collection[str], what: str) -> str:
    """A predeclared word. A declaration can hide one, as it can any name."""
    name = node.text if isinstance(node, s.Name) and not node.template else ""
    if name and (found := unit.find(name, node.span)):
        raise CompileError(node.span, f"expected {what}, but '{name}' is {expressions.described(found)}")
    if name not in options:
        hint = did_you_mean(name, options) or (f"one of {', '.join(options)}" if len(options) < 8 else None)
        raise CompileError(node.span, f"expected {what}", hint)
    return name


def space_and_access(unit: Unit, space_node: s.Expression, access_node: s.Expression | None) -> tuple[str, str]:
    space = enumerant(unit, space_node, SPACES, "an address space")
    space = "immediate" if space == "push_constant" else space  # its name in wgpu before the standard had one
    if access_node is None:
        return space, "read_write" if space in ("function", "private", "workgroup") else "read"
    access = enumerant(unit, access_node, ACCESSES, "an access mode")
    if space != "storage":
        raise CompileError(access_node.span, "only the storage address space takes an access mode")
    if access == "write":
        raise CompileError(access_node.span, "storage is read or read_write, never write alone")
    return space, access


def check_count(node: s.Name, *counts: int) -> None:
    if len(node.template) not in counts:
        wanted = f"{' or '.join(map(str, counts))} template argument{'s' * (counts != (1,))}"
        raise CompileError(node.span, f"{node.text} takes {wanted}, not {len(node.template)}")


def check_component(type: Type, span: Span, what: str) -> None:
    """What the elements of arrays and the members of structs have in common."""
    if not types.is_plain(type):
        raise CompileError(span, f"{what} cannot be of type {spelled(type)}")
    if types.is_overridden(type):
        raise CompileError(span, f"{what} cannot be an array whose length depends on an override")
    if isinstance(type, StructType) and types.is_open(type):
        raise CompileError(span, f"{what} cannot be a struct that ends in a runtime-sized array")
    base = innermost(type)
    if len(lengths(type)) + (base.depth if isinstance(base, StructType) else 0) >= limits.NESTING:
        raise CompileError(span, f"types are nested deeper than the limit of {limits.NESTING}")


def check_size(type: Type, span: Span) -> None:
    if (size := types.size_of(type)) > LARGEST_TYPE:
        raise CompileError(span, f"{spelled(type)} takes {size:,} bytes, and the limit is {LARGEST_TYPE:,}")


def _scalar_argument(unit: Unit, node: s.Name, allowed: tuple[Scalar, ...]) -> Scalar:
    check_count(node, 1)
    type = resolve(unit, node.template[0])
    if not types.is_scalar(type, allowed):
        names = ", ".join(types.SCALAR_NAMES[each] for each in allowed)
        raise CompileError(node.template[0].span, f"{node.text} cannot hold {spelled(type)}", f"it takes {names}")
    return type.scalars[0]


def _numeric(unit: Unit, node: s.Name) -> Type:
    shape = SHAPES[node.text]
    return shape.of(_scalar_argument(unit, node, (F32, F16) if shape.is_matrix else (F32, F16, I32, U32, BOOL)))


def _length(unit: Unit, node: s.Expression, what: str) -> tuple[int, object]:
    """A length, and where it depends on an override, what identifies it."""
    length = expressions.integer(unit, node, t.Time.OVERRIDE, what)
    (number,) = values.numbers(length.value) or [1]
    if number < 1:
        unit.reject(length.time, node.span, f"{what} must be positive, but it is {number}")
    if length.time is t.Time.CONST and length.value is None:
        raise CompileError(node.span, f"{what} has no value")
    source = None if length.time is t.Time.CONST else node.text if isinstance(node, s.Name) else node
    return max(int(number), 1), source


def _array(unit: Unit, node: s.Name) -> Type:
    check_count(node, 1, 2)
    element = resolve(unit, node.template[0])
    check_component(element, node.template[0].span, "an array's element")
    if types.is_open(element):
        raise CompileError(node.template[0].span, "an array's element cannot be a runtime-sized array")
    if len(node.template) == 1:
        return ArrayType(element, None)
    length, source = _length(unit, node.template[1], "an array's length")
    if source is not None:
        return OverriddenArray(element, length, source)
    check_size(type := ArrayType(element, length), node.span)
    return type


def _buffer(unit: Unit, node: s.Name) -> Type:
    check_count(node, 0, 1)
    if not node.template:
        return Buffer(None)
    size, source = _length(unit, node.template[0], "a buffer's size")
    if size % (multiple := F16.size if "f16" in unit.extensions else U32.size):
        time = t.Time.CONST if source is None else t.Time.OVERRIDE
        unit.reject(time, node.template[0].span, f"a buffer's size must be a multiple of {multiple}, not {size}")
    return Buffer(size, source)


def _pointer(unit: Unit, node: s.Name) -> Type:
    check_count(node, 2, 3)
    space_node, target_node, *access_node = node.template
    space, access = space_and_access(unit, space_node, access_node[0] if access_node else None)
    target = resolve(unit, target_node)
    check_storable(unit, target, space, access, target_node.span, is_pointer=True)
    return Pointer(space, target, access)


def check_storable(unit: Unit, type: Type, space: str, access: str, span: Span, *, is_pointer: bool = False) -> None:
    """Whether memory of an address space can hold a type."""
    if reason := _why_not_storable(type, space, access, is_pointer):
        raise CompileError(span, f"{space} memory cannot hold {spelled(type)}: {reason}")
    if space == "uniform" and not is_pointer and "uniform_buffer_standard_layout" not in unit.extensions:
        _check_uniform_layout(type, span, set())


def _why_not_storable(type: Type, space: str, access: str, is_pointer: bool) -> str | None:
    is_shared = space in ("uniform", "storage", "immediate")
    is_viewable = space in ("uniform", "storage", "workgroup")
    if not types.is_plain(type) and not (isinstance(type, Buffer) and is_viewable):
        return "it is not made of numbers"
    if types.is_open(type) and space != "storage" and not (is_pointer and is_viewable):
        return "only storage can be runtime-sized"
    if types.is_overridden(type) and space != "workgroup":
        return "only in workgroup memory can a length depend on an override"
    if types.has_atomics(type) and not (is_viewable and access == "read_write"):
        return "atomics live in workgroup memory, or in storage that is read_write"
    if is_shared and types.has_bools(type):
        return "a bool has no layout that the host could share"
    return None


def _check_uniform_layout(type: Type, span: Span, seen: set[Type]) -> None:
    """In a uniform buffer, arrays and structs lie on multiples of 16 bytes."""

    def refuse(where: Span, message: str, remedy: str) -> CompileError:
        hint = f"{remedy}, or start the shader with 'requires uniform_buffer_standard_layout;'"
        return CompileError(where, f"in a uniform buffer, {message}", hint, [(span, "used so here")] * (where != span))

    if type in seen:
        return
    seen.add(type)
    shape = types.shape_of(type) if types.is_plain(type) else None
    if isinstance(type, ArrayType) and isinstance(shape, shapes.Array):
        if shape.stride % 16:
            message = f"the elements of {spelled(type)} must be a multiple of 16 bytes apart, not {shape.stride}"
            raise refuse(span, message, "use vec4s")
        _check_uniform_layout(type.element, span, seen)
    elif isinstance(type, StructType) and isinstance(shape, shapes.Struct):
        free = 0  # the first byte that the next member may take
        for member, field in zip(type.members, shape.fields, strict=True):
            _check_uniform_layout(member.type, span, seen)
            if field.offset < free or (field.offset % 16 and not isinstance(member.type, Numeric)):
                message = f"'{member.name}' cannot be at offset {field.offset}"
                raise refuse(member.span, message, "give it @align(16)")
            if isinstance(member.type, StructType):
                free = field.offset + round_up(field.shape.size, 16)


def _texture(unit: Unit, node: s.Name) -> Type:
    return texture_types.sampled(node.text, _scalar_argument(unit, node, (F32, I32, U32)))


def _storage_texture(unit: Unit, node: s.Name) -> Type:
    check_count(node, 2)
    format = enumerant(unit, node.template[0], texture_types.FORMATS, "a texel format")
    return texture_types.storage(node.text, format, enumerant(unit, node.template[1], ACCESSES, "an access mode"))


_GENERATORS: dict[str, Callable[[Unit, s.Name], Type]] = {
    **dict.fromkeys(SHAPES, _numeric),
    **dict.fromkeys(texture_types.SAMPLED, _texture),
    **dict.fromkeys(texture_types.STORAGE, _storage_texture),
    "array": _array,
    "atomic": lambda unit, node: types.Atomic.make(_scalar_argument(unit, node, (I32, U32))),
    "buffer": _buffer,
    "ptr": _pointer,
}
