"""The variables and functions of a source, each lowered when it is first needed."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace

from shdr.front.wgsl import typed as t
from shdr.front.wgsl import types
from shdr.front.wgsl.builtins.memory import View
from shdr.front.wgsl.lowering.bodies import BodyLowering
from shdr.front.wgsl.types import Buffer, Handle, Pointer, spelled
from shdr.ir.builder import Builder
from shdr.ir.nodes import Body, Expr, Memory, Var
from shdr.ir.program import Port, PortKind
from shdr.ir.types import F16, U32
from shdr.lower import resources
from shdr.lower.functions import Parameter, SourceFunction
from shdr.lower.lowering import Lowering
from shdr.lower.storage import Stored
from shdr.lower.types import ArrayType, Opaque, StructType, Type, contains, numeric
from shdr.lower.values import Access, Operand, Value, Variables, scalar_value
from shdr.support.errors import CompileError

_MOST_COPIES = 1000  # of one function, for different pointer arguments
_PORT_KINDS: dict[str, PortKind] = {"storage": "buffer", "immediate": "push_constant", "handle": "texture"}


@dataclass
class GlobalVariable:
    """What a program needs in order to use one."""

    place: Operand
    port: Port | None = None
    scalars: Sequence[Var] = ()
    initialiser: Body = field(default_factory=list)


class ModuleLowering(Lowering):
    """A pointer argument is passed in one of two ways, and the IR has no pointers in either.

    One to a small variable of the invocation's own is copied in and out, which WGSL's rule against aliasing makes
    exact. For any other, the function is built anew for the place pointed to, and takes that place's indices.
    """

    def __init__(self) -> None:
        super().__init__()
        self.variables: dict[t.Variable, GlobalVariable] = {}
        self.routines: dict[t.Function, dict[Hashable, SourceFunction]] = {}

    def variable(self, variable: t.Variable) -> GlobalVariable:
        if variable not in self.variables:
            outer, self.builder = self.builder, Builder()
            self.builder.span = variable.span
            try:
                is_own = variable.space in ("private", "workgroup")
                self.variables[variable] = self._own(variable) if is_own else self._resource(variable)
            finally:
                self.builder = outer
        return self.variables[variable]

    def _own(self, variable: t.Variable) -> GlobalVariable:
        if variable.space == "workgroup":
            shared = self.allocate_shared(_stored_type(variable.type), Access(variable.name), variable.span)
            assert isinstance(shared.memory, Memory)
            shared.memory.zeroed = True
            return GlobalVariable(_as_declared(shared, variable.type))
        place = BodyLowering(self).new_variable(variable)
        initialiser = self.builder.body if variable.initialiser else []  # a global starts at zero anyway
        return GlobalVariable(place, None, place.parts if isinstance(place, Variables) else (), initialiser)

    def _resource(self, variable: t.Variable) -> GlobalVariable:
        name, type = variable.name, _stored_type(variable.type)
        is_struct = isinstance(type, StructType)
        kind = _PORT_KINDS.get(variable.space, "uniform_block")
        port = Port(name, kind, [], declaration=_declaration(variable), span=variable.span)
        port.set, port.binding = variable.place or (None, None)
        if not isinstance(type, Handle):
            port.shape, port.instance = types.shape_of(type), name if is_struct else None
        locked = None if variable.access == "read_write" else "is read-only"
        return GlobalVariable(
            _as_declared(resources.declare(self, port, type, Access(name, locked)), variable.type), port
        )

    def routine(self, function: t.Function, places: dict[t.Variable, Operand] | None = None) -> SourceFunction:
        """The function, built for pointer parameters that point to `places`. The others are copied in and out."""
        places, copies = places or {}, self.routines.setdefault(function, {})
        key = tuple(map(_identity, places.values()))
        if key not in copies:
            if len(copies) >= _MOST_COPIES:
                message = f"'{function.name}' is called with pointers to more than {_MOST_COPIES} different places"
                raise CompileError(function.span, message)
            outer, self.builder = self.builder, Builder()
            try:
                copies[key] = self._build(function, places)
            finally:
                self.builder = outer
        return copies[key]

    def _build(self, function: t.Function, places: dict[t.Variable, Operand]) -> SourceFunction:
        routine = declared(function, places)
        for parameter in routine.parameters:
            self.count(parameter.type, parameter.span)
        self.count(function.result, function.span)
        self.builder.body, self.builder.span = routine.function.body, function.span
        body, received = BodyLowering(self, routine), iter(routine.enter(self))
        for each in function.parameters:
            if each in places:
                indices = [next(received).read(self.builder)[0] for _ in _indices_of(places[each])]
                body.places[each] = _with_indices(places[each], indices)
            else:
                body.places[each] = next(received)
        body.statements(function.body)
        routine.finish(self.builder)
        return routine

    def call(self, node: t.Call, arguments: Sequence[Operand]) -> Operand:
        """`arguments` has a place for each pointer."""
        function, passed, places, written = node.function, list[Operand](), {}, []
        for parameter, argument in zip(function.parameters, arguments, strict=True):
            if isinstance(parameter.type, Pointer) and not _is_copied(parameter.type):
                places[parameter] = _as_declared(argument, parameter.type.target)
                passed += _indices_of(argument)
            elif parameter in function.writes:
                written.append(argument.pinned(self.builder))
                passed.append(written[-1])
            else:
                passed.append(argument)
        result, *values = self.routine(function, places).call_for_result(self, passed, node.span)
        for place, value in zip(written, values, strict=True):
            place.write(self.builder, value.read(self.builder))
        return result


def declared(function: t.Function, places: dict[t.Variable, Operand]) -> SourceFunction:
    """The function with no body yet. A pointer to shared memory that has no place is one that Python cannot pass."""
    parameters = []
    for each in function.parameters:
        if each in places:
            parameters += [Parameter(Access(), index.type, each.span) for index in _indices_of(places[each])]
            continue
        type = each.type
        if isinstance(type, Pointer):
            type = type.target if type.is_own else Opaque(spelled(type), ())
        parameters.append(Parameter(Access(each.name), type, each.span, is_returned=each in function.writes))
    return SourceFunction(function.name, function.result, parameters, function.span)


def _is_copied(pointer: Pointer) -> bool:
    return pointer.is_own and not contains(pointer.target, ArrayType)


def _indices_of(place: Operand) -> list[Value]:
    """What is known of a place only at run time."""
    found = [each.index for each in place.subscripts] if isinstance(place, Stored) else []
    if isinstance(place, View) and place.length:
        found.append(place.length)
    return [scalar_value(each) for each in found]


def _with_indices(place: Operand, indices: Sequence[Expr]) -> Operand:
    if not isinstance(place, Stored):
        return place
    subscripts = tuple(replace(each, index=index) for each, index in zip(place.subscripts, indices, strict=False))
    place = replace(place, subscripts=subscripts)
    return replace(place, length=indices[-1]) if isinstance(place, View) else place


def _identity(place: Operand) -> Hashable:
    """Equal for places that differ only in `_indices_of`."""
    if not isinstance(place, Stored):
        return id(place)  # a whole storage buffer, whose members lie apart
    steps = tuple((each.index.type, each.stride, each.length) for each in place.subscripts)
    return place.memory, place.offset, place.type, steps


def _stored_type(type: Type) -> Type:
    """To the host, a `buffer` is an array of words."""
    if not isinstance(type, Buffer):
        return type
    word = F16 if (type.size or 0) % U32.size else U32
    return ArrayType(numeric(word), type.size and type.size // word.size)


def _as_declared(place: Operand, type: Type) -> Operand:
    """A buffer keeps the last size that was stated for it."""
    is_stated = isinstance(type, Buffer) and (type.size or not isinstance(place.type, Buffer))
    return replace(place, type=type) if is_stated and isinstance(place, Stored) else place


def _declaration(variable: t.Variable) -> str:
    space = f"storage, {variable.access}" if variable.space == "storage" else variable.space
    return f"var{'' if space == 'handle' else f'<{space}>'} {variable.name}: {spelled(variable.type)}"
