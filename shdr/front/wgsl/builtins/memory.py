"""The functions on memory: atomics, barriers, the lengths of arrays, and views of buffers."""

from __future__ import annotations

from dataclasses import dataclass, fields, replace

from shdr.front.wgsl import typed as t
from shdr.front.wgsl import types
from shdr.front.wgsl.builtins.signatures import ANY_INTEGER, Builtin, Site
from shdr.front.wgsl.check import values
from shdr.front.wgsl.types import Atomic, Buffer, Pointer, spelled
from shdr.ir import shapes
from shdr.ir.builder import Builder, const
from shdr.ir.nodes import Barrier, Const, Expr, SizeOf, Space, Subscript
from shdr.ir.ops import Op, Update
from shdr.ir.types import U32, U64
from shdr.lower import storage
from shdr.lower.storage import Stored
from shdr.lower.types import UINT, VOID, ArrayType, Type, numeric
from shdr.lower.values import NOTHING, Operand, Value, scalar_value
from shdr.support.errors import CompileError

_UPDATES = {
    "atomicLoad": Update.LOAD,
    "atomicStore": Update.EXCHANGE,
    "atomicExchange": Update.EXCHANGE,
    "atomicCompareExchangeWeak": Update.COMPARE_EXCHANGE,
    "atomicSub": Update.ADD,
    **{f"atomic{name.title()}": Update[name] for name in ("ADD", "MIN", "MAX", "AND", "OR", "XOR")},
}
_OMITTED = {"workgroupBarrier": Space.BUFFER, "storageBarrier": Space.SHARED, "textureBarrier": Space.SHARED}


def _pointer(site: Site, hint: str, target: type[Type] = Type) -> Pointer:
    """The type of the first argument."""
    type = site.arguments[0].type if site.arguments else None
    if not (isinstance(type, Pointer) and isinstance(type.target, target)):
        raise site.mismatch(hint)
    return type


def _atomic(site: Site) -> t.Expr:
    name, update = site.name, _UPDATES[site.name]
    pointer = _pointer(site, "its first argument is the address of an atomic", Atomic)
    integer = numeric(pointer.target.scalars[0])
    count = {Update.LOAD: 0, Update.COMPARE_EXCHANGE: 2}.get(update, 1)
    if not site.accept([(pointer,), *[(integer,)] * count]):
        raise site.mismatch(f"it takes ({', '.join(map(spelled, [pointer, *[integer] * count]))})")
    site.unit.limit_stages(("compute", "fragment"), site.span, name)
    site.unit.note_read(site.arguments[0].root)
    if update is not Update.LOAD:
        site.unit.note_write(site.arguments[0].root, site.span)
    type = types.result_struct(name, integer) if count == 2 else VOID if name == "atomicStore" else integer

    def emit(builder: Builder, place: Operand, *given: Value) -> Value:
        operands = [builder.share(each.parts[0]) for each in given] or [const(integer.scalar, 0)]
        if count == 2:
            expected = builder.keep(operands[0])
            old = storage.atomic(builder, place, update, operands[1], expected)
            return Value(type, (old, builder.apply(Op.EQ, old, expected)))
        operand = builder.apply(Op.NEG, operands[0]) if name == "atomicSub" else operands[0]
        return Value(type, (storage.atomic(builder, place, update, operand),)[: type.count])

    return site.at_run_time(type, emit, t.Cooperation.VARIES)


def _synchronises(site: Site) -> None:
    site.unit.limit_stages(("compute",), site.span, site.name)
    site.unit.note_write(None, site.span)


def _barrier(site: Site) -> t.Expr:
    if site.arguments:
        raise site.mismatch("it takes no arguments")
    _synchronises(site)

    def emit(builder: Builder) -> Value:
        builder.emit(Barrier(omits=(_OMITTED[site.name],)))
        return NOTHING

    return site.at_run_time(VOID, emit, t.Cooperation.BARRIER)


def _uniform_load(site: Site) -> t.Expr:
    pointer = _pointer(site, hint := "it takes the address of a workgroup variable, or of a part of one")
    if pointer.space != "workgroup" or len(site.arguments) > 1:
        raise site.mismatch(hint)
    type = numeric(pointer.target.scalar) if isinstance(pointer.target, Atomic) else pointer.target
    if reason := types.why_not_constructible(type):
        raise site.mismatch(f"{spelled(type)} {reason}")
    _synchronises(site)
    site.unit.note_read(site.arguments[0].root)

    def emit(builder: Builder, place: Operand) -> Operand:
        builder.emit(Barrier(omits=(Space.BUFFER,)))
        value = storage.snapshot(builder, place)
        builder.emit(Barrier(omits=(Space.BUFFER,)))
        return Value(type, value.parts) if isinstance(value, Value) else value

    return site.at_run_time(type, emit, t.Cooperation.BARRIER)


@dataclass(slots=True)
class View(Stored):
    """A runtime-sized array in a view of a buffer, or a struct that ends in one. It has `length` elements."""

    length: Expr | None = None

    def child(self, position: int) -> Stored:
        part = Stored.child(self, position)
        return _viewed(part, self.length) if types.is_open(part.type) else part

    def pinned(self, builder: Builder) -> Stored:
        return self  # its subscript and its length are kept already


def _viewed(place: Stored, length: Expr | None) -> View:
    return View(**{each.name: getattr(place, each.name) for each in fields(Stored)}, length=length)


def _array_length(site: Site) -> t.Expr:
    pointer = _pointer(site, hint := "it takes the address of a runtime-sized array", ArrayType)
    if not types.is_open(pointer.target) or len(site.arguments) > 1:
        raise site.mismatch(hint)

    def emit(builder: Builder, array: Operand) -> Value:
        known = array.length if isinstance(array, View) else None
        return scalar_value(known or builder.convert(storage.length(builder, array), U32))

    return site.at_run_time(UINT, emit)


def _bytes_in(builder: Builder, buffer: Operand) -> Expr:
    assert isinstance(buffer, Stored) and isinstance(buffer.type, Buffer)
    if buffer.type.size:
        return Const(U32, buffer.type.size)
    return builder.convert(builder.apply(Op.MIN, SizeOf(buffer.memory), Const(U64, U32.highest)), U32)


def _buffer_length(site: Site) -> t.Expr:
    _pointer(site, hint := "it takes the address of a buffer", Buffer)
    if len(site.arguments) > 1:
        raise site.mismatch(hint)
    return site.at_run_time(UINT, lambda builder, buffer: scalar_value(_bytes_in(builder, buffer)))


def _buffer_view(site: Site) -> t.Expr:
    type, has_size = site.template, site.name == "bufferArrayView"
    hint = f"it takes the address of a buffer, and {'an offset and a size' if has_size else 'an offset'} in bytes"
    pointer = _pointer(site, hint, Buffer)
    if not site.accept([(pointer,), *[ANY_INTEGER] * (1 + has_size)]):
        raise site.mismatch(hint)
    if not types.is_plain(type) or types.has_atomics(type) or types.has_bools(type) or types.is_overridden(type):
        raise CompileError(site.span, f"a buffer cannot be viewed as {spelled(type)}")
    if has_size and not types.is_open(type):
        raise CompileError(site.span, f"{site.name} needs a runtime-sized type, not {spelled(type)}")
    shape, alignment = types.shape_of(type), types.alignment_of(type)
    last = shape.fields[-1].shape if isinstance(shape, shapes.Struct) else shape
    stride = last.stride if isinstance(last, shapes.Array) and last.length is None else 0
    _check_view(site, pointer.target, shape.size, stride, alignment)

    def emit(builder: Builder, buffer: Stored, *given: Value) -> Operand:
        offset, *size = [builder.convert(each.parts[0], U32) for each in given]
        offset = builder.keep(builder.apply(Op.AND, offset, const(U32, -alignment)))
        place = replace(buffer, type=type, shape=shape, subscripts=(Subscript(offset, 1),))
        if not stride:
            return place
        room = _less(builder, _bytes_in(builder, buffer), offset)
        room = _less(builder, builder.apply(Op.MIN, room, size[0]) if size else room, Const(U32, shape.size))
        return _viewed(place, builder.keep(builder.apply(Op.DIV, room, Const(U32, stride))))

    result = site.at_run_time(Pointer(pointer.space, type, pointer.access), emit)
    result.root = site.arguments[0].root
    return result


def _less(builder: Builder, whole: Expr, part: Expr) -> Expr:
    """A difference, or zero if it would be negative."""
    return builder.apply(Op.SUB, builder.apply(Op.MAX, whole, part), part)


def _check_view(site: Site, buffer: Type, fixed: int, stride: int, alignment: int) -> None:
    """The viewed type has `fixed` bytes, and then any number of elements of `stride` bytes."""
    unit, (_, offset, *sizes) = site.unit, site.arguments
    site.require_range(1, 0, U32.highest, "offset")
    (start,), needed = values.numbers(offset.value) or [0], fixed + stride
    if start % alignment:
        unit.reject(offset.time, offset.span, f"the offset must be a multiple of {alignment}")
    for size in [each for each in sizes if each.value]:
        (length,) = values.numbers(size.value)
        if length < needed or (length - fixed) % stride:
            unit.reject(size.time, size.span, f"the size must be {fixed} plus a positive multiple of {stride}")
        needed = max(needed, int(length))
    if 0 < types.size_of(buffer) < start + needed:
        known = [each for each in (offset, *sizes) if each.value]
        time = t.Time.OVERRIDE if types.is_overridden(buffer) else values.latest(known)
        unit.reject(time, site.span, f"the view ends at byte {start + needed}, past the end of {spelled(buffer)}")


FUNCTIONS: dict[str, Builtin] = {
    **dict.fromkeys(_UPDATES, _atomic),
    **dict.fromkeys(_OMITTED, _barrier),
    "workgroupUniformLoad": _uniform_load,
    "arrayLength": _array_length,
    "bufferLength": _buffer_length,
    "bufferView": _buffer_view,
    "bufferArrayView": _buffer_view,
}
