"""GL_KHR_cooperative_matrix: the type, its operators and its functions."""

from __future__ import annotations

from shdr.front.glsl.declaring import specifiers
from shdr.front.glsl.evaluating import expressions, members
from shdr.front.glsl.evaluating.variables import SATURATING, SCOPES
from shdr.front.glsl.parsing import syntax as s
from shdr.front.glsl.unit import Unit
from shdr.front.glsl.unsupported import Unsupported
from shdr.ir.shapes import Array
from shdr.ir.types import U32
from shdr.lower import cooperative, storage
from shdr.lower.cooperative import Window
from shdr.lower.storage import Stored
from shdr.lower.types import ArrayType, BFloat, CooperativeMatrix, Numeric, is_integer_scalar
from shdr.lower.values import NOTHING, Chosen, Operand
from shdr.support.errors import CompileError


def resolve_type(unit: Unit, node: s.Call) -> CooperativeMatrix:
    if len(node.arguments) != 5:
        raise CompileError(node.span, "coopmat takes a type, a scope, its rows, its columns and its use")
    component = specifiers.resolve_type(unit, node.arguments[0])
    scope, rows, columns, use = (_constant(unit, each, "a parameter of coopmat") for each in node.arguments[1:])
    if scope != SCOPES["Subgroup"] or unit.stage.kind != "compute":
        raise Unsupported(node.span, "coopmat", "cooperative matrices but those of a compute shader's subgroups")
    unit.vulkan_only = unit.vulkan_only or node.span
    return cooperative.matrix_type(component, rows, columns, use, unit.settings.subgroup_size, node.span)


def _constant(unit: Unit, node: s.Expression, role: str) -> int:
    return int(expressions.constant_integer(unit, node, role).value)


def load_or_store(unit: Unit, node: s.Call, name: str) -> Operand:
    builder, is_load = unit.builder, name == "coopMatLoad"
    if len(node.arguments) != 5:
        raise CompileError(node.span, f"{name} takes a matrix, an array, an index, a stride and a layout")
    matrix, array, *numbers = expressions.in_order(unit, node.arguments[:4]).operands(
        places=(0, 1) if is_load else (1,)
    )
    index, stride = (expressions.read(unit, each, node.span) for each in numbers)
    layout = _constant(unit, node.arguments[4], "a matrix's layout")
    if not isinstance(matrix.type, CooperativeMatrix):
        raise CompileError(node.arguments[0].span, f"{name} needs a cooperative matrix, not {matrix.type}")
    if not (is_integer_scalar(index.type) and is_integer_scalar(stride.type)):
        raise CompileError(node.span, f"the index and the stride of {name} must be integers")
    if layout not in (0, 1):
        raise Unsupported(node.arguments[4].span, name, "layouts but row-major and column-major")
    _check_array(array, node.arguments[1], name, is_load)
    if is_load:
        members.check_writable(matrix, node.arguments[0].span)
    unit.at(node.span)
    unit.effects += 1
    for each in array.alternatives(builder):
        assert isinstance(each, Stored) and isinstance(each.shape, Array)
        first = each.element(builder, builder.convert(index.scalar, U32))
        assert isinstance(first, Stored)
        window = Window(first.address(), stride.scalar, each.shape.stride, column_major=layout == 1)
        if is_load:
            storage.assign(builder, matrix, cooperative.load(unit, matrix.type, window))
        else:
            cooperative.store(unit, matrix, window)
    return NOTHING


def _check_array(array: Operand, node: s.Expression, name: str, is_load: bool) -> None:
    type, (spelling, locked, qualifiers) = array.type, array.access
    holds_numbers = isinstance(type, ArrayType) and isinstance(type.element, Numeric | BFloat)
    if not holds_numbers or qualifiers.storage not in ("buffer", "shared") or not isinstance(array, Stored | Chosen):
        raise CompileError(node.span, f"{name} needs an array of scalars or vectors, in a buffer or in shared memory")
    if "writeonly" in qualifiers if is_load else locked:
        raise CompileError(node.span, f"{name} cannot be used on '{spelling}': it {locked or 'is writeonly'}")


def multiply_add(unit: Unit, node: s.Call, name: str) -> Operand:
    if len(node.arguments) not in (3, 4):
        raise CompileError(node.span, f"{name} takes 3 or 4 arguments, not {len(node.arguments)}")
    a, b, c = expressions.in_order(unit, node.arguments[:3]).values()
    flags = _constant(unit, node.arguments[3], "the matrix operands") if node.arguments[3:] else 0
    unit.at(node.span)
    return cooperative.multiply_add(unit, a, b, c, node.span, saturates=bool(flags & SATURATING))
