"""The functions that stay calls. Each takes a mask and varying scalars, and gives varying scalars."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

from shdr.engines.numba.codegen import arithmetic
from shdr.engines.numba.codegen.assembly import Operand
from shdr.engines.numba.codegen.registers import FRAME, SCRATCH, Held, Registers
from shdr.ir.ops import Op
from shdr.ir.types import BOOL, U32, Scalar
from shdr.lanes.ir.flow import Effect


def _parts(r: Registers, values: Sequence[Held]) -> list[Operand]:
    return [part for value in values for part in r.spread(value).parts]


def _record(r: Registers, types: Sequence[Scalar]) -> str:
    return "{" + ", ".join(r.part_type(type) for type in types for _ in range(r.count)) + "}"


IDS = ("tile_x", "tile_y", "tile_z", "gang")  # a function that is not pure is also told where it runs


class Calls:
    """A function is written, from `arguments` to `finish`, before any `call` of it."""

    def __init__(self) -> None:
        self._result_types: dict[str, list[Scalar]] = {}
        self._parameters: list[Held] = []
        self._returned: list[Scalar] = []
        self._ids: list[Operand] = []
        self.names: dict[str, Held] = {}  # of the function that is being written

    def arguments(self, r: Registers, *, types: Sequence[str], effect: str) -> list[Held]:
        self._ids = [] if Effect[effect] is Effect.PURE else [Operand("i32", f"%{name}") for name in IDS]
        self.names.update({id.text[1:]: Held(U32, (id,)) for id in self._ids})
        names = (f"%p{number}" for number in itertools.count())
        self._parameters = [
            Held(Scalar[type], tuple(Operand(r.part_type(Scalar[type]), next(names)) for _ in range(r.count)))
            for type in types
        ]
        return self._parameters

    def results(self, r: Registers, *values: Held) -> None:
        self._returned = [value.type for value in values]
        record = Operand(_record(r, self._returned), "zeroinitializer")
        for position, part in enumerate(_parts(r, values)):
            record = r.out.get(record.type, f"insertvalue {record}, {part}, {position}")
        r.out.end(f"ret {record}")

    def finish(self, r: Registers, name: str) -> str:
        self._result_types[name] = self._returned
        record = _record(r, self._returned)
        r.out.end(f"ret {record} zeroinitializer")  # the launch was stopped
        parameters = ", ".join(map(str, [FRAME, SCRATCH, *self._ids, *_parts(r, self._parameters)]))
        return r.out.definition(f"internal fastcc {record} @{name}({parameters}) noinline")

    def patched(self, r: Registers, mask: Held, condition: Held, value: Held, *args: Held, data: str) -> Held:
        """`value`, or in the active lanes where the condition holds, what the function `data` gives."""
        out, lanes = r.out, arithmetic.apply(r, Op.AND, mask, condition)
        if condition.constant:
            return self.call(r, mask, *args, function=data, cold=False)[0]
        if mask.varies:
            value = r.spread(value)
        variables = [out.variable(part.type) for part in value.parts]

        def keep(kept: Held) -> None:
            for part, variable in zip(kept.parts, variables, strict=True):
                out.store(part, variable)

        keep(value)
        with out.when(out.binary("xor", r.none(lanes), 1) if lanes.varies else lanes.scalar, "rarely"):
            keep(arithmetic.select(r, lanes, self.call(r, lanes, *args, function=data, cold=True)[0], value))
        return Held(value.type, tuple(out.load(value.parts[0].type, variable) for variable in variables))

    def call(
        self, r: Registers, mask: Held, *args: Held, function: str, cold: bool, effect: str = "PURE"
    ) -> list[Held]:
        types, is_pure = self._result_types[function], Effect[effect] is Effect.PURE
        varies = not (is_pure and types) or any(arg.varies for arg in args)
        ids = [] if is_pure else [self.names[name].scalar for name in IDS]
        operands = [FRAME, SCRATCH, *ids, *_parts(r, [mask if varies else r.literal(BOOL, True), *args])]
        record = r.out.invoke(_record(r, types), f"@{function}", operands, "fastcc")
        positions = itertools.count()
        results = [
            Held(
                type,
                tuple(
                    r.out.get(r.part_type(type), f"extractvalue {record}, {next(positions)}") for _ in range(r.count)
                ),
            )
            for type in types
        ]
        return results if varies else [r.lane(result, 0) for result in results]
