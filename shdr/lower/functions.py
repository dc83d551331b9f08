"""Functions of composite values, as IR functions of scalars."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from shdr.ir.builder import Builder
from shdr.ir.nodes import Function, Return, Space, Var
from shdr.lower import storage
from shdr.lower.lowering import Lowering
from shdr.lower.storage import Stored
from shdr.lower.types import Type
from shdr.lower.values import TEMPORARY, Access, Operand, Parts, Variables, split, zeros
from shdr.support.span import Span


@dataclass(slots=True)
class Parameter:
    access: Access  # its name, and whether the body may write it
    type: Type
    span: Span
    is_given: bool = True  # copied in
    is_returned: bool = False  # copied out
    memory: Stored | None = field(default=None, init=False)  # where a large one is passed

    @property
    def name(self) -> str:
        return self.access.name


@dataclass(eq=False)
class SourceFunction:
    """A source's function. The results of its IR `function` are its own, and then the returned parameters.

    Nothing recurses, so each large parameter or result is passed in one private memory of its own.
    To define it, build into `function.body`: `enter`, the statements with `leave` for each return, and `finish`.
    """

    name: str
    result: Type
    parameters: list[Parameter]
    span: Span

    def __post_init__(self) -> None:
        self.result_memory = _memory(self.result, Access(f"{self.name}()"), self.span)
        for parameter in self.parameters:
            parameter.memory = _memory(parameter.type, parameter.access, parameter.span)
        self._returned = [] if self.result_memory else [self.result]
        self._returned += [each.type for each in self.parameters if each.is_returned and not each.memory]
        scalars = tuple(scalar for type in self._returned for scalar in type.scalars)
        self.function = Function(self.name, (), scalars, span=self.span)
        self._outputs: list[Operand] = []

    def enter(self, lowering: Lowering) -> list[Operand]:
        """Gives the variable of each parameter."""
        places: list[Operand] = []
        received: list[Var] = []
        for parameter in self.parameters:
            place = parameter.memory or storage.allocate(parameter.type, parameter.access, parameter.span)
            place.access = parameter.access
            places.append(place)
            if parameter.is_returned and not parameter.memory:
                self._outputs.append(place)
            if not parameter.is_given:
                lowering.leave_unset(place)
            elif isinstance(place, Variables):
                received += place.parts
            elif not parameter.memory:
                parts = storage.in_variables(parameter.type, parameter.access).parts
                place.write(lowering.builder, parts)
                received += parts
        self.function.parameters = tuple(received)
        return places

    def leave(self, builder: Builder, result: Operand | None = None) -> None:
        """Returns; with no `result`, returns zeros."""
        parts: Parts = ()
        if not self.result_memory:
            parts = result.read(builder) if result else zeros(self.result.scalars)
        elif result:
            storage.assign(builder, self.result_memory, result)
        builder.emit(Return(parts + tuple(part for output in self._outputs for part in output.read(builder))))

    def finish(self, builder: Builder) -> None:
        """Returns the parameters, if control can run off the end."""
        if self._outputs and not (builder.body and isinstance(builder.body[-1], Return)):
            self.leave(builder)

    def call(self, builder: Builder, arguments: Sequence[Operand]) -> list[Operand]:
        """Takes a value for each parameter, and ignores those that are not given.

        Gives the result, and the value of each returned parameter. The large ones last only until the next call.
        """
        scalars: Parts = ()
        for parameter, argument in zip(self.parameters, arguments, strict=True):
            if parameter.is_given and parameter.memory:
                storage.assign(builder, parameter.memory, argument)
            elif parameter.is_given:
                scalars += argument.read(builder)
        values = iter(split(self._returned, builder.call(self.function, scalars)))
        memories = [self.result_memory, *(each.memory for each in self.parameters if each.is_returned)]
        return [memory or next(values) for memory in memories]

    def call_for_result(self, lowering: Lowering, arguments: Sequence[Operand], span: Span) -> list[Operand]:
        """As `call`, but the result outlasts other calls."""
        results = self.call(lowering.builder, arguments)
        if self.result_memory:
            results[0] = lowering.allocate(self.result, TEMPORARY, span)
            storage.assign(lowering.builder, results[0], self.result_memory)
        return results


def _memory(type: Type, access: Access, span: Span) -> Stored | None:
    return storage.in_memory(type, Space.PRIVATE, access, span) if storage.is_large(type) else None
