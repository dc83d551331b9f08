"""The user's functions: translating their bodies, and calling them."""

from __future__ import annotations

from collections.abc import Callable

from pycparser import c_ast

from shdr.front.opencl import builtins
from shdr.front.opencl.builtins import support
from shdr.front.opencl.context import Context, Rule, Unit
from shdr.front.opencl.declaring import copies, declarations
from shdr.front.opencl.errors import Unsupported, error_at
from shdr.front.opencl.evaluating import values
from shdr.front.opencl.evaluating.conversions import convert, is_null_constant
from shdr.front.opencl.evaluating.places import access
from shdr.front.opencl.evaluating.special_forms import FORMS
from shdr.front.opencl.parsing.survey import Survey
from shdr.front.opencl.parsing.syntax import Node, hint_for_unknown, ungrouped
from shdr.front.opencl.scope import Routine
from shdr.front.opencl.statements import execute
from shdr.front.opencl.types import Numeric, Parameter, Pointer, common, identical, is_scalar, same
from shdr.ir import walk
from shdr.ir.nodes import Body, Memory, Region, Space
from shdr.lower import functions, jumps
from shdr.lower.storage import Stored
from shdr.lower.types import VOID, Type
from shdr.lower.values import Operand, Value
from shdr.support.errors import CompileError, did_you_mean

Binder = Callable[[Context, int, Parameter], Operand]  # gives the variable for a parameter, by its position

_IMPOSSIBLE = 1000  # the cost of an argument that does not convert


def build(unit: Unit, routine: Routine, bind: Binder) -> Context:
    """Translates a definition. Errors go to the unit, and what is unsupported to the context."""
    cx = Context(unit, routine)
    with cx.at(routine.span), cx.recovering():
        body = unit.parser.body(routine.definition)
        cx.survey = Survey(body)
        for position, parameter in enumerate(routine.signature.parameters):
            with cx.at(parameter.span):
                if parameter.declared.type.size is None:
                    raise error_at(cx, f"the size of this parameter's type, '{parameter.declared.type}', is not known")
                cx.declare(parameter.name or f"<{position}>", bind(cx, position, parameter))
        cx.arrays.clear()  # no jump skips a parameter
        for item in body.block_items or ():
            execute(cx, item)
        _check_labels(cx)
        copies.drop_unchanged(cx.body, cx.copies)
        if cx.has_jumps and not unit.errors and not cx.deferred:
            cx.body[:0] = cx.redeclarations(cx.arrays)
            jumps.structure(cx.body)
    return cx


def _check_labels(cx: Context) -> None:
    placed = [name for name, mark in cx.marks.items() if mark.placed]
    for name, mark in cx.marks.items():
        if not mark.placed and mark.span and not cx.deferred:
            raise CompileError(mark.span, f"there is no label '{name}'", did_you_mean(name, placed))


def translated(unit: Unit, routine: Routine) -> functions.SourceFunction:
    """The routine as a function that others call. Its body is empty while it is being translated."""
    if routine.lowered:
        return routine.lowered
    result, parameters = routine.signature.result, routine.signature.parameters
    outside = Context(unit)
    with outside.at(routine.span):
        for name, type in [("<result>", result), *((each.name, each.declared.type) for each in parameters)]:
            if type.in_memory:
                values.allocate(outside, name, type)  # for its errors
    passed = [
        functions.Parameter(access(declared.const, name=name), declared.type, span or routine.span)
        for name, declared, span in parameters
    ]
    routine.lowered = lowered = functions.SourceFunction(routine.name, result, passed, routine.span)
    places: list[Operand] = []

    def bind(cx: Context, position: int, parameter: Parameter) -> Operand:
        places[:] = places or lowered.enter(cx.lowering)
        name, declared, _ = parameter
        if cx.survey.takes_address(name, declared.type) and not declared.type.in_memory:
            return declarations.hold(cx, name, declared, values.to_value(cx, places[position]))
        return places[position]

    cx = build(unit, routine, bind)
    lowered.function.body, lowered.function.memories = cx.body, _pointed_into(unit, cx.body)
    routine.deferred, routine.finished = cx.deferred, True
    return lowered


def _pointed_into(unit: Unit, body: Body) -> tuple[Memory, ...]:
    """A function's own variables and arrays whose addresses it takes."""
    outside = {each.memory for each in unit.scope.names.values() if isinstance(each, Stored)}
    nodes = (node for statement in walk.statements(body) for node in walk.subexpressions(*walk.operands(statement)))
    memories = dict.fromkeys(node.memory for node in nodes if isinstance(node, Region))
    return tuple(each for each in memories if each.space is Space.PRIVATE and each not in outside)


def invoke(cx: Context, routine: Routine, args: list[Value]) -> Value:
    """Calls a routine with arguments of its parameters' types."""
    if routine.definition is None:
        raise Unsupported(cx.span or routine.span, f"'{routine.name}' is declared but never defined")
    if routine is cx.routine or (routine.lowered and not routine.finished):
        raise error_at(cx, f"this call of '{routine.name}' is recursive, which OpenCL forbids")
    lowered = translated(cx.unit, routine)
    cx.deferred = cx.deferred or routine.deferred
    for parameter, scalar in zip(
        lowered.function.parameters, (part for arg in args for part in arg.parts), strict=False
    ):
        if parameter in cx.unit.texel_types:
            cx.unit.texel_types_of(scalar).update(cx.unit.texel_types[parameter])
    operands = [values.to_operand(arg).indexed_once(cx) for arg in args]
    (result,) = lowered.call_for_result(cx.lowering, operands, cx.span or routine.span)
    return values.to_value(cx, result)


def _call(cx: Context, node: Node) -> Value:
    callee, nodes = ungrouped(node.name), node.args.exprs if node.args else []
    if not isinstance(callee, c_ast.ID):
        raise error_at(cx, "only a function can be called")
    if callee.name in FORMS:
        count, evaluate = FORMS[callee.name]
        support.expect(cx, callee.name, nodes, count)
        return evaluate(cx, *nodes)
    name, overloads = callee.name, cx.scope.find(callee.name) or []
    if not isinstance(overloads, list):
        raise error_at(cx, f"'{name}' is not a function")
    builtin = builtins.find(name)
    if not builtin and not overloads:
        builtins.check_supported(cx, name)
        raise error_at(
            cx, f"there is no function '{name}'", hint_for_unknown(name, cx.scope.visible() + builtins.names())
        )

    args = [cx.value(each) for each in nodes]
    costs = {each: _cost(each, args) for each in overloads if each.definition or not builtin}
    if builtin and not any(_hides_builtin(each, cost) for each, cost in costs.items()):
        return builtin(cx, name, args)
    routine = _choose(cx, costs, args)
    for position, (each, parameter) in enumerate(zip(nodes, routine.signature.parameters, strict=True)):
        with cx.at(each.coord):
            args[position] = convert(cx, args[position], parameter.declared.type)
    return invoke(cx, routine, args)


def _hides_builtin(routine: Routine, cost: int) -> bool:
    """An overload must fit exactly to be preferred; any other function of the same name need only fit."""
    return cost == 0 if "overloadable" in routine.attributes else cost < _IMPOSSIBLE


def _choose(cx: Context, costs: dict[Routine, int], args: list[Value]) -> Routine:
    routine = min(costs, key=lambda each: (costs[each], _requalified(each, args)))
    wanted = len(routine.signature.parameters)
    if len(costs) == 1 and wanted != len(args):
        message = f"'{routine.name}' takes {wanted} argument{'s' * (wanted != 1)}, not {len(args)}"
    elif len(costs) > 1 and costs[routine] >= _IMPOSSIBLE:
        message = f"no overload of '{routine.name}' takes ({', '.join(str(arg.type) for arg in args)})"
    else:
        return routine
    raise CompileError(cx.span or routine.span, message, notes=[(each.span, "it is declared here") for each in costs])


def _requalified(routine: Routine, args: list[Value]) -> int:
    """Decides between overloads that differ only in `const` or `volatile`."""
    pairs = zip(args, routine.signature.parameters, strict=False)
    return sum(not identical(arg.type, each.declared.type) for arg, each in pairs)


def _cost(routine: Routine, args: list[Value]) -> int:
    parameters = routine.signature.parameters
    if len(parameters) != len(args):
        return _IMPOSSIBLE * (len(args) + 1)
    return sum(_conversion_cost(arg, each.declared.type) for arg, each in zip(args, parameters, strict=True))


def _conversion_cost(value: Value, type: Type) -> int:
    source = value.type
    if same(source, type):
        return 0
    if isinstance(source, Numeric) and isinstance(type, Numeric) and is_scalar(source):
        widens = common(source.scalar, type.scalar) is type.scalar and source.scalar.is_float == type.scalar.is_float
        promotes = widens and (type.scalar.is_float or common(source.scalar, source.scalar) is type.scalar)
        return (1 if promotes else 2) + 2 * (type.count > 1)
    if isinstance(source, Pointer) and isinstance(type, Pointer):
        if source.target.space != type.target.space and source.target.space and type.target.space:
            return _IMPOSSIBLE
        cost = 1 if {source.target.space, type.target.space} <= {"", "private"} else 2
        return cost + (0 if same(source.target.type, type.target.type) else 2 if type.target.type is VOID else 4)
    return 2 if isinstance(type, Pointer) and is_null_constant(value) else _IMPOSSIBLE


RULES: dict[type, Rule] = {c_ast.FuncCall: _call}
