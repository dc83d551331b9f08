"""What each id stands for, while one entry point is translated."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Literal

from shdr.front.spirv import pointers
from shdr.front.spirv.control.survey import Survey
from shdr.front.spirv.provenance import Provenance
from shdr.front.spirv.reading import binary, naming
from shdr.front.spirv.reading.binary import Instruction, Invalid, Unsupported
from shdr.front.spirv.reading.sections import Entry, Sections
from shdr.front.spirv.types import Types, as_numbers, component
from shdr.ir.nodes import Const, Expr, Space, Var
from shdr.ir.program import Stage
from shdr.ir.stages import StageValue
from shdr.ir.types import BOOL, SIGNED, UNSIGNED, Scalar
from shdr.lower import operators, storage
from shdr.lower.conversions import convert_component
from shdr.lower.functions import SourceFunction
from shdr.lower.lowering import Lowering
from shdr.lower.types import VOID, BFloat, Numeric, Type, numeric, part_names
from shdr.lower.values import Access, Operand, Value, Variables
from shdr.support import limits
from shdr.support.span import Span

Result = Operand | Sequence[Expr] | None
Handler = Callable[["Translator", Instruction], Result]
Sort = Literal["float", "integer", "signed", "unsigned", "bool"]

# `shdr.lower` takes only what is valid, and raises one of these for an operand of the wrong type or size.
_MISFITS = (ArithmeticError, AssertionError, AttributeError, LookupError, StopIteration, TypeError, ValueError)


class Translator(Lowering):
    """An id stands for an operand of `shdr.lower`: a `Value`, a `KnownPointer`, or for a large value a copy in memory.

    The values never change, so a handler may use an id's scalars wherever the module does.
    """

    survey: Survey  # once the types are known

    def __init__(
        self, sections: Sections, entry: Entry, stage: Stage, provenance: Provenance, handlers: Mapping[str, Handler]
    ) -> None:
        super().__init__()
        self.sections, self.entry, self.stage, self.language = sections, entry, stage, provenance.language
        self.provenance = provenance
        self.modes = sections.modes.get(entry.function, {})
        self.problems: dict[int, Invalid] = {}  # of declarations, which matter only if they are used
        self.types = Types(sections, self.problems)
        self.declared: dict[int, Operand] = {}  # constants and global variables
        self.deferred: dict[int, Callable[[], Operand]] = {}  # global variables that are made at their first use
        self.locals: dict[int, Operand] = {}  # of the current function
        self.routines: dict[int, SourceFunction | None] = {}  # None while it is being translated
        self.home: Span | None = None  # the current function's span; None if its lines are to count as its caller's
        self.clock: Var | None = None
        self.exchanged: dict[StageValue, tuple[Var, ...]] = {}
        self.call_depth = 0
        self._handlers = handlers
        self._scalars = 0
        self._latest_line: Span | None = None

    @contextmanager
    def reading(self, instruction: Instruction) -> Iterator[None]:
        """Blames an instruction for what goes wrong."""
        try:
            yield
        except Invalid as problem:
            raise binary.error(self._blamed(instruction), instruction, problem) from None
        except _MISFITS as cause:
            misfit = Invalid("its operands do not fit it")
            raise binary.error(self._blamed(instruction), instruction, misfit) from cause

    def _blamed(self, instruction: Instruction) -> Span:
        """A compiler's own function has no lines, so the call of it stands in."""
        stand_in = self._latest_line if self.call_depth else None
        return instruction.line or stand_in or self.sections.span(instruction)

    def move_to(self, instruction: Instruction) -> None:
        self._latest_line = instruction.line or self._latest_line
        has_lines = self.sections.debug.has_lines
        self.builder.span = (instruction.line or self.home) if has_lines else self.sections.span(instruction)

    def execute(self, instruction: Instruction) -> None:
        self.move_to(instruction)
        with self.reading(instruction):
            result = self.evaluate(instruction)
            if result is not None:
                self.define(instruction, result)

    def evaluate(self, instruction: Instruction) -> Result:
        handler = self._handlers.get(instruction.title)
        if handler is None:
            raise binary.UnknownInstruction
        self.builder.fuse = self.may_contract(instruction) and not self.provenance.is_precise
        return handler(self, instruction)

    def may_contract(self, instruction: Instruction) -> bool:
        decorations = self.sections.decorations(instruction.result)
        if "FPFastMathMode" in decorations:
            return any(mode & 0x10010 for mode in decorations["FPFastMathMode"])  # AllowContract or Fast
        default = self.modes.get("FPFastMathDefault")
        return "NoContraction" not in decorations and (
            default is None or bool(self.integer(default.operands[3]) & 0x10000)
        )

    def define(self, instruction: Instruction, result: Operand | Sequence[Expr]) -> None:
        """A value with one use, in its own block, stays an expression: so a product can fuse with a sum."""
        id = instruction.result
        if isinstance(result, Operand) and not isinstance(result, Value):
            self.locals[id] = result
            return
        value = self.fitted(result, self.types[instruction.type])
        if isinstance(value.type, Numeric) and (name := self.name(id)):
            value = self._named(value, name)
        elif id not in self.survey.single_use or not self.builder.fuse:
            value = Value(value.type, tuple(map(self.builder.keep, value.parts)))
        self.locals[id] = value

    def _named(self, value: Value, name: str) -> Value:
        """Assigns variables of that name, for traces and findings. Constants stay constants."""
        parts = []
        for part, part_name in zip(value.parts, part_names(value.type, name), strict=True):
            self.builder.assign(variable := Var(part.type, part_name, fixed=True, part=True), part)
            parts.append(part if isinstance(part, Const) else variable)
        return Value(value.type, tuple(parts))

    def fitted(self, result: Value | Sequence[Expr], type: Type) -> Value:
        """Scalars as a value of a type. Instructions, not types, decide signedness, so that may differ."""
        parts = result.parts if isinstance(result, Value) else result
        self._scalars += len(parts)
        if self._scalars > limits.SPIRV_SCALARS:
            raise Unsupported(f"entry points that make or copy over {limits.SPIRV_SCALARS:,} scalars")
        if isinstance(component(type), BFloat) and all(part.type.is_float for part in parts):
            parts = [convert_component(self.builder, part, numeric(part.type), BFloat()) for part in parts]
        if len(parts) != type.count or any(
            part.type is not scalar and _sort(part.type) != _sort(scalar)
            for part, scalar in zip(parts, type.scalars, strict=True)
        ):
            raise Invalid(f"its operands give no {type}")
        return Value(type, tuple(map(self.builder.convert, parts, type.scalars)))

    def name(self, id: int) -> str:
        name = self.sections.debug.names.get(id)
        return naming.variable(name) if name else ""

    def variable(self, type: Type, name: str, *, in_memory: bool = False) -> storage.Stored | Variables:
        """Compilers copy unset values about freely, so to the checker a copy is no use of one."""
        span, access = self.builder.span or self.sections.span(self.entry.instruction), Access(name)
        if type is VOID:
            raise Invalid("a variable cannot be of type void")
        place = self.allocate(type, access, span)
        if in_memory and isinstance(place, Variables):
            return storage.in_memory(type, Space.PRIVATE, access, span)
        for part in place.parts if isinstance(place, Variables) else ():
            part.part = True
        return place

    def operand(self, id: int) -> Operand:
        found = self.locals.get(id) or self.declared.get(id)
        if found is None and id in self.deferred:
            with self.builder.into(self.initialisers):
                found = self.declared[id] = self.deferred.pop(id)()
        if found is None:
            raise self.problems.get(id) or Invalid(f"%{id} is not a value that is defined here")
        return found

    def once(self, id: int) -> Value:
        """An operand's scalars, of which each is to be used once at most."""
        operand = self.operand(id)
        if isinstance(operand, Value):
            return operand
        self.count_whole(operand.type)
        return Value(operand.type, tuple(map(self.builder.keep, operand.read(self.builder))))

    def value(self, id: int) -> Value:
        """An operand's scalars, in a form that is cheap to repeat."""
        value = self.once(id)
        return Value(value.type, tuple(map(self.builder.share, value.parts)))

    def numbers(self, id: int, sort: Sort, *, once: bool = False) -> Value:
        """A scalar, vector or matrix of some sort. Integers are read as signed or unsigned, if that is asked for."""
        value = self.once(id) if once else self.value(id)
        wanted = "integer" if sort in ("signed", "unsigned") else sort
        type = as_numbers(value.type)
        if type is None or _sort(type.scalar) != wanted:
            raise Invalid(f"it needs {wanted}s, but %{id} is {value.type}")
        if type is not value.type:
            source, target = component(value.type), numeric(type.scalar)
            parts = (convert_component(self.builder, part, source, target) for part in value.parts)
            value = Value(type, tuple(map(self.builder.share, parts)))
        if wanted == sort:
            return value
        return operators.cast(self.builder, value, (SIGNED if sort == "signed" else UNSIGNED)[type.scalar.bits])

    def scalar(self, id: int, sort: Sort, type: Scalar | None = None) -> Expr:
        """One number, converted if a type is given."""
        value = self.numbers(id, sort)
        if value.type.count != 1:
            raise Invalid(f"it needs a scalar, but %{id} is {value.type}")
        return self.builder.convert(value.parts[0], type) if type else value.parts[0]

    def integer(self, id: int) -> int:
        """An integer constant."""
        if not isinstance(part := self.scalar(id, "integer"), Const):
            raise Invalid(f"%{id} must be a constant")
        return int(part.value)

    def place(self, id: int) -> Operand:
        """What a pointer points to."""
        return pointers.target(self.builder, self.types, self.operand(id), self.name(id))

    def result_type(self, instruction: Instruction) -> Numeric:
        if (type := as_numbers(self.types[instruction.type])) is None:
            raise Invalid(f"it cannot give {self.types[instruction.type]}")
        return type

    def count_whole(self, type: Type) -> None:
        """To be called before a value is split into its scalars."""
        self.count_scalars(type, self.builder.span or self.sections.span(self.entry.instruction))

    def assign(self, place: Operand, source: Operand) -> None:
        if place.type.count != source.type.count:
            raise Invalid(f"{source.type} does not fit in {place.type}")
        if storage.is_large(place.type):
            storage.assign(self.builder, place, self.as_source(source))
        else:
            self.count_whole(place.type)
            place.write(self.builder, self.fitted(source.read(self.builder), place.type).parts)

    def exchanged_with_stage(self, built_in: StageValue, type: Numeric) -> tuple[Var, ...]:
        """The globals that hold a built-in of the vertex or fragment stage."""
        if built_in not in self.exchanged:
            self.exchanged[built_in] = tuple(map(Var, type.scalars))
            self.globals += self.exchanged[built_in]
        return self.exchanged[built_in]

    def require_stage(self, stage: Stage) -> None:
        if self.stage != stage:
            raise Unsupported(f"this outside {stage} shaders")


def _sort(scalar: Scalar) -> Sort:
    return "bool" if scalar is BOOL else "float" if scalar.is_float else "integer"
