"""Values and memory accesses as Python expressions: operators where they are exact, else calls into `semantics`."""

from __future__ import annotations

import ast
import math

from shdr.engines.python.emit import syntax as py
from shdr.engines.python.emit.module import (
    Elements,
    GlobalNames,
    LaunchValue,
    Operation,
    PythonModule,
    Special,
    UniformValue,
)
from shdr.engines.python.emit.scope import Scope
from shdr.engines.python.emit.variables import is_uniform_value
from shdr.ir import nodes as n
from shdr.ir import semantics, shapes
from shdr.ir.frame import FIRST_ENGINE_REGION, FrameLayout
from shdr.ir.ops import Id, Op
from shdr.ir.program import Program
from shdr.ir.types import BOOL, F64, Scalar

_COMPARISONS: dict[Op, ast.cmpop] = {Op.EQ: ast.Eq(), Op.NE: ast.NotEq(), Op.LT: ast.Lt(), Op.LE: ast.LtE()}
_ARITHMETIC: dict[Op, ast.operator] = {Op.ADD: ast.Add(), Op.SUB: ast.Sub(), Op.MUL: ast.Mult()}
_BITWISE: dict[Op, ast.operator] = {Op.AND: ast.BitAnd(), Op.OR: ast.BitOr(), Op.XOR: ast.BitXor()}
_LOGICAL: dict[Op, ast.boolop] = {Op.AND: ast.And(), Op.OR: ast.Or()}
_UNARY: dict[Op, ast.unaryop] = {Op.NEG: ast.USub(), Op.NOT: ast.Invert()}
_BY_A_CONSTANT: dict[Op, ast.operator] = {Op.DIV: ast.FloorDiv(), Op.REM: ast.Mod()}


def _path(shape: shapes.Shape | None, offset: int) -> str:
    """How a shader spells the scalar at `offset`, such as `.lights[2].color.x`."""
    match shape:
        case shapes.Struct() if fields := [field for field in shape.fields if field.offset <= offset]:
            field = max(fields, key=lambda field: field.offset)
            return f".{field.name}{_path(field.shape, offset - field.offset)}"
        case shapes.Array() if shape.stride:
            return f"[{offset // shape.stride}]{_path(shape.element, offset % shape.stride)}"
        case shapes.Matrix():
            major, minor = offset // shape.stride, offset % shape.stride // shape.scalar.size
            return f"[{minor}][{major}]" if shape.row_major else f"[{major}][{minor}]"
        case shapes.Vector() if shape.count > 1:
            index = offset // shape.scalar.size
            return f".{'xyzw'[index % 4]}" if shape.count <= 4 else f".s{index:x}"
    return "" if shape else f"[{offset}]"


class MemoryPlan:
    """What all functions of a program agree on about its memories."""

    def __init__(self, program: Program, module: PythonModule, names: GlobalNames) -> None:
        self._buffers = FrameLayout(program).regions
        self._module, self._names = module, names
        self._ports = {memory: port for port in program.ports for row in port.memories for memory in row}
        self._first_types: dict[n.Memory, Scalar] = {}

    def region(self, memory: n.Memory) -> int:
        if memory in self._buffers:
            return self._buffers[memory]
        return self._module.regions.setdefault(memory, FIRST_ENGINE_REGION + len(self._module.regions))

    def elements(self, memory: n.Memory, type: Scalar) -> str:
        suffix = "" if self._first_types.setdefault(memory, type) is type else f"_as_{type!r}"
        return self._names.of(Elements(memory, type), memory.name + suffix)

    def uniform_value(self, memory: n.Memory, offset: int, type: Scalar) -> str:
        port = self._ports.get(memory)
        path = _path(port.shape if port else None, offset)
        is_block = port and port.kind in ("uniform_block", "push_constant")
        stem = (port.instance or "") if port and is_block else memory.name
        return self._names.of(UniformValue(memory, offset, type), (stem + path).lstrip("."))


def _stays_inside(address: n.Address, size: int) -> bool:
    """Whether the memory's own bounds are the first subscript's, for an access of `size` bytes."""
    first, *rest = address.subscripts
    if not isinstance(address.memory, n.Memory) or address.memory.size is None or first.index.type.bits > 32:
        return False
    if any(each.length is None or each.stride < 0 for each in rest):
        return False
    reach = address.offset + size + sum(((each.length or 1) - 1) * each.stride for each in rest)
    return address.offset >= 0 and reach <= first.stride and (first.length or 0) * first.stride >= address.memory.size


class Expressions:
    """Writes the expressions of one function. A number is wrapped or rounded only where it may not fit its type."""

    def __init__(self, scope: Scope, names: GlobalNames, memories: MemoryPlan) -> None:
        self._scope, self._names, self._memories = scope, names, memories

    def value(self, node: n.Expr) -> ast.expr:
        tree, fits = self._unfitted(node)
        return tree if fits else py.call(self.operation(None, node.type), tree)

    def values(self, nodes: tuple[n.Expr, ...]) -> list[ast.expr]:
        return [self.value(node) for node in nodes]

    def operation(self, op: Op | None, type: Scalar, operand: Scalar | None = None) -> str:
        if op is None:
            wanted = repr(type)
        elif operand and op in (Op.CONVERT, Op.BITCAST):
            wanted = f"{type!r}_from_{operand!r}" + "_bits" * (op is Op.BITCAST)
        else:
            wanted = f"{op!r}_{type!r}"
        return self._names.of(Operation(op, type, operand or type), wanted)

    def _low_bits(self, node: n.Expr) -> ast.expr:
        """An integer that may not be wrapped yet: one wrap serves a whole sum of products."""
        return self._unfitted(node)[0]

    def _unfitted(self, node: n.Expr) -> tuple[ast.expr, bool]:
        """An expression, and whether it is already wrapped or rounded to the node's type."""
        node = self._scope.resolve(node)
        if not isinstance(node, n.Apply):
            return self._leaf(node), True
        if node.op in _COMPARISONS:
            return ast.Compare(self.value(node.args[0]), [_COMPARISONS[node.op]], [self.value(node.args[1])]), True
        if node.op is Op.SELECT:
            return ast.IfExp(*self.values(node.args)), True
        if node.op in (Op.CONVERT, Op.BITCAST):
            found = self._conversion(node)
        elif node.type is BOOL:
            found = self._logical(node), True
        else:
            found = self._float(node) if node.type.is_float else self._integer(node)
        return found or (py.call(self.operation(node.op, node.type, node.args[0].type), *self.values(node.args)), True)

    def _leaf(self, node: n.Const | n.Var | n.LaunchId | n.Region | n.SizeOf) -> ast.expr:
        match node:
            case n.Var():
                source = self._scope.temporaries.inlined.get(node)
                if isinstance(source, n.Load):
                    return self.load(source, source.targets.index(node))
                return self.call(source) if isinstance(source, n.Call) else py.name(self._scope.name(node))
            case n.Const() if math.isfinite(node.value):
                return ast.Constant(node.value)
            case n.Const():
                special = Special(node.type, semantics.to_bits(node.type, node.value))
                return py.name(self._names.of(special, repr(node.value).replace("-", "minus_")))
            case n.LaunchId():
                axis = f"_{'xyz'[node.axis]}" if node.id.value < Id.DIMENSIONS.value else ""
                return py.name(self._names.of(LaunchValue(node.id, node.axis), f"{node.id!r}{axis}"))
            case n.Region():
                return ast.Constant(self._memories.region(node.memory))
            case n.SizeOf():
                return py.attribute(self.storage(node.memory), "size")

    def _logical(self, node: n.Apply) -> ast.expr:
        first, *rest = self.values(node.args)
        if node.op in _LOGICAL:
            return ast.BoolOp(_LOGICAL[node.op], [first, *rest])
        return py.negation(first) if node.op is Op.NOT else ast.Compare(first, [ast.NotEq()], rest)

    def _float(self, node: n.Apply) -> tuple[ast.expr, bool] | None:
        op, first, last = node.op, node.args[0], node.args[-1]
        if op in _ARITHMETIC or (op is Op.DIV and isinstance(last, n.Const) and last.value):
            return ast.BinOp(self.value(first), _ARITHMETIC.get(op, ast.Div()), self.value(last)), node.type is F64
        return (ast.UnaryOp(ast.USub(), self.value(first)), True) if op is Op.NEG else None

    def _integer(self, node: n.Apply) -> tuple[ast.expr, bool] | None:
        op, first, last = node.op, node.args[0], node.args[-1]
        if op in _ARITHMETIC:
            return ast.BinOp(self._low_bits(first), _ARITHMETIC[op], self._low_bits(last)), False
        if op in _UNARY:
            return ast.UnaryOp(_UNARY[op], self._low_bits(first)), False
        if op in _BITWISE:
            (left, left_fits), (right, right_fits) = self._unfitted(first), self._unfitted(last)
            is_mask = op is Op.AND and isinstance(last, n.Const) and last.value >= 0
            return ast.BinOp(left, _BITWISE[op], right), is_mask or (left_fits and right_fits)
        if op in (Op.SHL, Op.SHR):
            if isinstance(last, n.Const):
                count: ast.expr = ast.Constant(last.value % node.type.bits)
            else:
                count = ast.BinOp(self._low_bits(last), ast.Mod(), ast.Constant(node.type.bits))
            if op is Op.SHL:
                return ast.BinOp(self._low_bits(first), ast.LShift(), count), False
            return ast.BinOp(self.value(first), ast.RShift(), count), True
        if op in _BY_A_CONSTANT and not node.type.is_signed and isinstance(last, n.Const) and last.value:
            return ast.BinOp(self.value(first), _BY_A_CONSTANT[op], self.value(last)), True
        return None

    def _conversion(self, node: n.Apply) -> tuple[ast.expr, bool] | None:
        (argument,), target, source = node.args, node.type, node.args[0].type
        if source.is_integer and target.is_integer:
            if target.bits <= source.bits:
                return self._low_bits(argument), False
            return self.value(argument), target.lowest <= source.lowest
        if node.op is Op.BITCAST:
            return None
        if target is BOOL:
            return ast.Compare(self.value(argument), [ast.NotEq()], [ast.Constant(0)]), True
        if target.is_float and (source.is_float or source.bits <= 32):  # a double holds these exactly
            return self.value(argument), source.is_float and source.bits <= target.bits
        return None

    def call(self, statement: n.Call, *leading: ast.expr) -> ast.expr:
        function = self._names.of(statement.function, statement.function.name)
        return py.call(function, *leading, *self.values(statement.args))

    def load(self, statement: n.Load, component: int | None = None) -> ast.expr:
        """The one scalar that a load reads, or all of them; of a uniform value, any one."""
        address, type, count = statement.address, statement.targets[0].type, len(statement.targets)
        if is_uniform_value(statement) and isinstance(address.memory, n.Memory):
            offsets = [address.offset + index * type.size for index in range(count) if component in (None, index)]
            parts = [py.name(self._memories.uniform_value(address.memory, offset, type)) for offset in offsets]
            return parts[0] if len(parts) == 1 else py.tuple_of(parts)
        view, index = self.place(address, type, count)
        return py.item(view, index) if count == 1 else py.method(view, "read", index, ast.Constant(count))

    def storage(self, memory: n.Memory | n.Expr) -> ast.expr:
        if isinstance(memory, n.Memory):
            return py.name(self._names.of(memory, f"{memory.name}_bytes"))
        return py.item(py.name(self._names.support("regions")), self.value(memory))

    def place(self, address: n.Address, type: Scalar, count: int) -> tuple[ast.expr, ast.expr]:
        """A view and an index into it: by the element where the address is known to be aligned, else by the byte."""
        steps = [address.offset, *(subscript.stride for subscript in address.subscripts)]
        if isinstance(address.memory, n.Memory) and not any(step % type.size for step in steps):
            view, unit = py.name(self._memories.elements(address.memory, type)), type.size
        else:
            view, unit = py.attribute(self.storage(address.memory), repr(type)), 1
        index: ast.expr | None = None
        for subscript in address.subscripts:
            term = self.value(subscript.index)
            if subscript.length is not None and (index or not _stays_inside(address, count * type.size)):
                term = py.call(self._names.support("within"), term, ast.Constant(subscript.length))
            if subscript.stride != unit:
                term = ast.BinOp(term, ast.Mult(), ast.Constant(subscript.stride // unit))
            index = ast.BinOp(index, ast.Add(), term) if index else term
        offset = ast.Constant(address.offset // unit)
        return view, ast.BinOp(index, ast.Add(), offset) if index and address.offset else index or offset
