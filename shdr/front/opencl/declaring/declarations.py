"""Declarations of variables, types and functions, and where each variable is kept."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from pycparser import c_ast

from shdr.front.opencl.context import Context, Rule
from shdr.front.opencl.declaring import declarators, initialisers
from shdr.front.opencl.declaring.copies import Copy
from shdr.front.opencl.errors import Unsupported, error_at, unsupported
from shdr.front.opencl.evaluating import values
from shdr.front.opencl.evaluating.places import Stepping, access
from shdr.front.opencl.parsing.syntax import Node
from shdr.front.opencl.scope import Routine
from shdr.front.opencl.types import SAMPLER, Array, Handle, Pointer, Qualified, Signature, identical, same, shape_of
from shdr.ir.nodes import Address, Const, Declare, Memory, Space
from shdr.lower import storage
from shdr.lower.storage import Stored
from shdr.lower.types import Type
from shdr.lower.values import Operand, Value
from shdr.support.errors import CompileError


@contextmanager
def _declaring(cx: Context, name: str | None) -> Iterator[None]:
    """If the declaration fails, the name stands for its error."""
    try:
        yield
    except CompileError as error:
        if name and (name not in cx.scope.names or not cx.routine):
            cx.scope.names[name] = error
        raise


def _typedef(cx: Context, node: Node) -> None:
    with _declaring(cx, node.name):
        declared, known = declarators.typedef(cx, node), cx.scope.names.get(node.name)
        if not (isinstance(known, Qualified) and same(known.type, declared.type)):
            cx.declare(node.name, declared)


def _declaration(cx: Context, node: Node) -> Routine | None:
    with _declaring(cx, node.name):
        declared = declarators.resolve(cx, node)
        if isinstance(declared.type, Signature):
            return _function(cx, node, declared.type)
        if node.name:
            _variable(cx, node, declared)
    return None


def _definition(cx: Context, node: Node) -> None:
    routine = _declaration(cx, node.decl)
    if routine is None or node.param_decls:
        raise error_at(cx, f"expected ';' after '{node.decl.name}'")
    if routine.definition:
        raise CompileError(
            node.coord, f"'{routine.name}' is already defined", notes=[(routine.span, "it is defined here")]
        )
    routine.definition, routine.span = node, node.coord


def _function(cx: Context, node: Node, signature: Signature) -> Routine:
    overloads = cx.unit.scope.names.setdefault(node.name, [])
    if not isinstance(overloads, list):
        raise overloads if isinstance(overloads, CompileError) else error_at(cx, f"'{node.name}' is already declared")
    given = declarators.attributes(node)
    alike = identical if "overloadable" in given else same
    routine = next((each for each in overloads if _same_parameters(each.signature, signature, alike)), None)
    if routine is None and ("overloadable" in given or all("overloadable" in each.attributes for each in overloads)):
        overloads.append(routine := Routine(node.name, signature, node.coord))
    if routine is None or not same(routine.signature.result, signature.result):
        notes = [((routine or overloads[0]).span, "it is first declared here")]
        raise CompileError(node.coord, f"'{node.name}' is already declared with other types", notes=notes)
    if not routine.definition:
        routine.signature = signature  # whose parameters have the names that count
    routine.is_kernel |= "kernel" in node.funcspec
    routine.attributes |= given
    return routine


def _same_parameters(a: Signature, b: Signature, alike: Callable[[Type, Type], bool]) -> bool:
    pairs = zip(a.parameters, b.parameters, strict=False)
    return len(a.parameters) == len(b.parameters) and all(alike(x.declared.type, y.declared.type) for x, y in pairs)


def _variable(cx: Context, node: Node, declared: Qualified) -> None:
    type, name = declared.type, node.name
    if "extern" in node.storage and not node.init:
        cx.unit.scope.names.setdefault(name, Unsupported(node.coord, f"'{name}' is declared but never defined"))
        return
    if type.size is None and not (isinstance(type, Array) and node.init):
        raise error_at(cx, f"'{name}' cannot be of type '{type}', as its size is not known")
    is_static = not cx.routine or "static" in node.storage
    if declared.space == "local":
        if node.init:
            raise error_at(cx, "a local variable cannot have an initialiser")
        cx.declare(
            name,
            values.stored(
                type,
                Address(values.allocate(cx, name, type, Space.SHARED)),
                access(declared.const, "local", is_volatile=declared.volatile),
            ),
        )
    elif is_static and not declared.const and type is not SAMPLER:
        _global_variable(cx, name, type, node.init)
    elif declared.space == "global" and not is_static:
        raise error_at(
            cx, "a variable in a function cannot be global", "a pointer to global memory is 'global T *name'"
        )
    elif is_static or type.in_memory or cx.survey.takes_address(name, type):
        space = declared.space or ("" if is_static else "private")
        place = values.stored(type, Address(Memory(name, Space.PRIVATE)), access(declared.const or is_static, space))
        cx.declare(name, place)
        initialise(cx, place, node.init)
    else:
        _register_variable(cx, name, declared, node.init)


def _global_variable(cx: Context, name: str, type: Type, init: Node) -> None:
    initialiser = initialisers.evaluate(cx, type, init) if init else initialisers.Initialiser(type)
    memory = values.allocate(cx, name, initialiser.type)
    data = initialiser.as_bytes()
    if data is None:
        raise unsupported(cx, "global variables whose first value is an address, or is computed,")
    memory.space, memory.data = Space.BUFFER, data
    cx.declare(name, values.stored(initialiser.type, Address(memory), access(False, "global")))
    cx.unit.buffers.append(memory)


def initialise(cx: Context, place: Stored, init: Node) -> None:
    """Sizes and fills a new private memory. If its content is fixed and known, it becomes a constant one."""
    memory = place.memory
    assert isinstance(memory, Memory)
    if place.type.size is not None:
        memory.size = values.allocate(cx, memory.name, place.type).size
    memory.span = cx.span
    if not init:
        cx.emit(Declare(memory))
        return
    initialiser = initialisers.evaluate(cx, place.type, init)
    place.type, place.shape = initialiser.type, shape_of(initialiser.type)
    memory.size = values.allocate(cx, memory.name, initialiser.type).size
    data = initialiser.as_bytes()
    if data is not None and place.access.locked:
        memory.space, memory.data = Space.CONSTANT, data
    elif data is not None and any(data):
        copy_privately(cx, place.type, memory, Memory(memory.name, Space.CONSTANT, len(data), data, span=cx.span))
    else:
        initialiser.store(cx, place)


def copy_privately(cx: Context, type: Type, private: Memory, original: Memory) -> None:
    start = len(cx.body)
    storage.assign(cx, values.stored(type, Address(private)), values.stored(type, Address(original)), nested=True)
    cx.copies.append(Copy(private, original, cx.body[start:]))


def _register_variable(cx: Context, name: str, declared: Qualified, init: Node) -> None:
    unset = storage.in_variables(declared.type, access(declared.const, name=name))
    cx.declare(name, unset)
    if init:
        value = initialisers.evaluate(cx, declared.type, init).as_value()
        cx.scope.names[name] = hold(cx, name, declared, value)
    else:
        cx.lowering.leave_unset(unset)


def hold(cx: Context, name: str, declared: Qualified, value: Value) -> Operand:
    """Makes a variable that starts as `value`, of a type that need not stay in memory."""
    type = declared.type
    if cx.survey.takes_address(name, type):
        place = values.stored(type, Address(values.allocate(cx, name, type)), access(declared.const))
        values.store(cx, place, value)
        return place
    changes = cx.survey.changes(name, type)
    if isinstance(type, Pointer | Handle) and not changes:
        return value.pinned(cx)
    variable = storage.in_variables(type, access(declared.const, name=name))
    if isinstance(type, Pointer) and not cx.survey.repoints(name):
        stepping = Stepping(type, cx.keep(value.parts[0]), variable.parts[1], variable.access)
        stepping.write(cx, value.parts)
        return stepping
    for part, first in zip(variable.parts, value.parts, strict=True):
        part.fixed = not changes
        cx.assign(part, first)
    if not declared.const:
        return variable
    pairs = zip(value.parts, variable.parts, strict=True)
    return Value(type, tuple(first if isinstance(first, Const) else part for first, part in pairs), variable.access)


def _static_assert(cx: Context, node: Node) -> None:
    if not cx.integer(node.cond, "an assertion"):
        reason = f": {node.message.value.decode(errors='replace')}" if node.message else ""
        raise error_at(cx, f"the static assertion fails{reason}")


RULES: dict[type, Rule] = {
    c_ast.Decl: _declaration,
    c_ast.Typedef: _typedef,
    c_ast.FuncDef: _definition,
    c_ast.StaticAssert: _static_assert,
    c_ast.AttributeDeclaration: lambda cx, node: None,
}
