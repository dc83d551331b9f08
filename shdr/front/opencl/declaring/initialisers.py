"""Initialisers, with designators and omitted braces, and vector literals."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from pycparser import c_ast

from shdr.front.opencl.context import Context
from shdr.front.opencl.errors import error_at, unsupported
from shdr.front.opencl.evaluating import values
from shdr.front.opencl.evaluating.conversions import convert, convert_scalar
from shdr.front.opencl.parsing.syntax import Literal, Node, ungrouped
from shdr.front.opencl.types import Array, Numeric, Record
from shdr.ir.builder import const
from shdr.ir.nodes import Address, Expr, Memory, Space
from shdr.lower import storage
from shdr.lower.storage import Stored
from shdr.lower.types import Type
from shdr.lower.values import Value, Zeros
from shdr.support import limits
from shdr.support.errors import did_you_mean


@dataclass
class Initialiser:
    """The values that go into an object, by their byte offsets. The rest of it is zero."""

    type: Type  # an array's length is filled in if it was left out
    items: dict[int, Value] = field(default_factory=dict)

    def as_bytes(self) -> bytes | None:
        data = bytearray(self.type.size or 0)
        for offset, value in self.items.items():
            content = values.constant_bytes(value)
            if content is None:
                return None
            data[offset : offset + len(content)] = content
        return bytes(data)

    def as_value(self) -> Value:
        """For a type that does not stay in memory."""
        if 0 in self.items and self.items[0].type is self.type and len(self.items) == 1:
            return self.items[0]
        offsets = list(_part_offsets(self.type, 0))
        parts: list[Expr] = [const(scalar, 0) for scalar in self.type.scalars]
        for offset, value in self.items.items():
            if given := value.parts:
                start = offsets.index(offset)
                parts[start : start + len(given)] = given
        return Value(self.type, tuple(parts))

    def store(self, cx: Context, place: Stored) -> None:
        if sum(value.type.size or 0 for value in self.items.values()) != self.type.size:
            storage.assign(cx, place, Zeros(self.type), nested=True)
        for offset, value in self.items.items():
            values.store(cx, values.stored(value.type, place.address(offset)), value)


def _part_offsets(type: Type, start: int) -> Iterator[int]:
    """For each scalar of a value, where it lies, or where the pointer that it belongs to does."""
    if isinstance(type, Record):
        for member in type.held:
            yield from _part_offsets(member.type, start + (member.offset or 0))
    elif isinstance(type, Numeric):
        yield from (start + at * type.scalar.size for at in range(type.count))
    else:
        yield from [start] * type.count


@dataclass(eq=False)
class _Level:
    """An array or a struct that is being filled, and the element whose turn it is."""

    type: Array | Record
    offset: int
    index: int = 0

    @property
    def is_full(self) -> bool:
        length = self.type.length if isinstance(self.type, Array) else len(self.type.members)
        return length is not None and self.index >= length

    def current(self) -> tuple[Type, int]:
        if isinstance(self.type, Array):
            return self.type.element, self.offset + self.index * self.type.stride
        member = self.type.members[self.index]
        return member.type, self.offset + (member.offset or 0)

    def advance(self) -> None:
        self.index += len(self.type.members) if isinstance(self.type, Record) and self.type.is_union else 1


def evaluate(cx: Context, type: Type, node: Node) -> Initialiser:
    initialiser = Initialiser(type)
    if isinstance(type, Array) and not isinstance(node, c_ast.InitList) and _text_for(type, node) is None:
        raise error_at(cx, "an array's initialiser must be a list in braces")
    length = _fill(cx, initialiser.items, type, 0, node)
    if isinstance(type, Array) and type.length is None:
        initialiser.type = Array(type.element, length)
    return initialiser


def string_memory(text: bytes) -> Memory:
    return Memory("<string>", Space.CONSTANT, len(text) + 1, text + b"\0")


def _text_for(type: Type, node: Node) -> bytes | None:
    """The string that `node` is, if it is to fill an array of characters."""
    node = ungrouped(node)
    fits = isinstance(type, Array) and isinstance(type.element, Numeric) and type.stride == 1
    return node.value if fits and isinstance(node, Literal) and isinstance(node.value, bytes) else None


def _fill(cx: Context, items: dict[int, Value], type: Type, offset: int, node: Node) -> int:
    """Initialises one object from one initialiser, and returns how many elements that reaches."""
    is_list = isinstance(node, c_ast.InitList)
    text = _text_for(type, node.exprs[0] if is_list and len(node.exprs) == 1 else node)
    if isinstance(type, Array) and text is not None:
        length = len(text) + 1 if type.length is None else type.length
        given = Array(type.element, min(length, len(text) + 1))
        items[offset] = values.located(cx, given, Address(string_memory(text)))
        return length
    if not is_list:
        items[offset] = cx.converted(node, type)
    elif isinstance(type, Array | Record):
        return _fill_aggregate(cx, items, _Level(type, offset), node.exprs)
    elif isinstance(type, Numeric) and type.count > 1:
        parts = _components(cx, type, node.exprs)
        items[offset] = _vector(cx, type, parts + [const(type.scalar, 0)] * (type.count - len(parts)))
    elif node.exprs:
        _fill(cx, items, type, offset, node.exprs[0])
    return 1


def _fill_aggregate(cx: Context, items: dict[int, Value], outermost: _Level, nodes: list[Node]) -> int:
    levels, reach, may_override = [outermost], 0, False
    for node in nodes:
        count = 1
        if isinstance(node, c_ast.NamedInitializer):
            (levels, count), node = _designate(cx, outermost, node.name), node.expr
            may_override = True
        while len(levels) > 1 and levels[-1].is_full:
            levels.pop()
            levels[-1].advance()
        if levels[-1].is_full:  # C compilers warn of values that are too many, and drop them
            continue
        given: dict[int, Value] = {}
        designated = levels[-1]
        with cx.at(node.coord):
            _fill_next(cx, given, levels, node)
        type, start = levels[-1].current()
        step = designated.current()[0].size or 0
        for shift in range(0, count * step or 1, step or 1):
            if may_override:
                _forget(items, range(start + shift, start + shift + (type.size or 0)))
            items |= {offset + shift: value for offset, value in given.items()}
        designated.index += count - 1
        for level in levels[levels.index(designated) + 1 :]:
            level.offset += (count - 1) * step
        reach = max(reach, outermost.index + 1)
        levels[-1].advance()
    return reach


def _forget(items: dict[int, Value], offsets: range) -> None:
    """An object that is initialised again keeps nothing from the first time."""
    for offset in offsets if len(offsets) < len(items) else [each for each in items if each in offsets]:
        items.pop(offset, None)


def _fill_next(cx: Context, items: dict[int, Value], levels: list[_Level], node: Node) -> None:
    """Gives `node` to the element whose turn it is; where braces are left out, to the first thing in it that fits."""
    type, offset = levels[-1].current()
    if type.size is None:
        raise error_at(cx, "an array of no length cannot be initialised")
    if isinstance(node, c_ast.InitList):
        _fill(cx, items, type, offset, node)
        return
    value = cx.value(node)
    while isinstance(type, Array | Record) and value.type is not type:
        if _text_for(type, node) is not None:
            _fill(cx, items, type, offset, node)
            return
        if not type.size:
            raise error_at(cx, f"'{type}' is empty, so it cannot take this value")
        levels.append(_Level(type, offset))
        type, offset = levels[-1].current()
    items[offset] = convert(cx, value, type).pinned(cx)


def _designate(cx: Context, outermost: _Level, designators: list[Node]) -> tuple[list[_Level], int]:
    """The way to the first element that is meant, and how many are."""
    levels: list[_Level] = []
    count = 1
    for designator in designators:
        with cx.at(designator.coord):
            if count > 1:
                raise unsupported(cx, "designators that follow a range")
            indices, count = _indices(cx, levels[-1].current()[0] if levels else outermost.type, designator)
            for index in indices:
                type, offset = levels[-1].current() if levels else (outermost.type, outermost.offset)
                assert isinstance(type, Array | Record)
                levels.append(_Level(type, offset) if levels else outermost)
                levels[-1].index = index
    return levels, count


def _indices(cx: Context, type: Type, designator: Node) -> tuple[list[int], int]:
    if isinstance(designator, c_ast.ArrayDesignator):
        first, last = cx.bounds(designator.expr, "a designator")
        for index in first, last:
            if not isinstance(type, Array) or index < 0 or (type.length is not None and index >= type.length):
                raise error_at(cx, f"'{type}' has no element {index}")
        if not 0 <= last - first < limits.VALUE_SCALARS:
            raise error_at(cx, f"a range must have from 1 to {limits.VALUE_SCALARS:,} elements")
        return [first], last - first + 1
    if isinstance(type, Record) and (path := type.path(designator.name)):
        return path, 1
    names = [member.name for member in type.members] if isinstance(type, Record) else []
    raise error_at(cx, f"'{type}' has no member '{designator.name}'", did_you_mean(designator.name, names))


def vector_literal(cx: Context, type: Numeric, nodes: list[Node]) -> Value:
    """`(float4)(a, b.xy, c)`."""
    if len(nodes) == 1:
        return convert(cx, cx.value(nodes[0]), type)  # unlike a cast, this makes 1 of `true`
    return _vector(cx, type, _components(cx, type, nodes))


def _components(cx: Context, type: Numeric, nodes: list[Node]) -> list[Expr]:
    parts: list[Expr] = []
    for node in nodes:
        if isinstance(node, c_ast.NamedInitializer):
            raise error_at(cx, "a vector's components cannot be designated")
        with cx.at(node.coord):
            value = _unbraced(cx, node)
            given = values.numeric_type(cx, value, f"'{type}'")
            if given.count > 1 and given.scalar is not type.scalar:
                raise error_at(cx, f"'{given}' cannot be part of '{type}'", f"use convert_{given.of(type.scalar)}()")
            parts += [convert_scalar(cx, part, type.scalar) for part in value.parts]
    return parts


def _unbraced(cx: Context, node: Node) -> Value:
    while isinstance(node, c_ast.InitList) and len(node.exprs) == 1:
        node = node.exprs[0]
    return cx.value(node)


def _vector(cx: Context, type: Numeric, parts: list[Expr]) -> Value:
    if len(parts) != type.count:
        raise error_at(cx, f"'{type}' has {type.count} components, but {len(parts)} are given")
    return Value(type, tuple(parts))
