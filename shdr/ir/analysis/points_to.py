"""Which memories a run-time region number may stand for.

The order of statements is ignored, but a function is studied afresh for each combination of arguments. So a helper
that serves both an input and an output pointer does not make the input look written.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from shdr.ir import nodes as n
from shdr.ir.ops import Op
from shdr.ir.program import Program


class HostPointer(NamedTuple):
    """An address that the host supplied, known by where it is kept. None means that the place is not known."""

    memory: n.Memory | None
    offset: int | None


Targets = frozenset[n.Memory | HostPointer]

_NOTHING: Targets = frozenset()
_ELSEWHERE = HostPointer(None, None)
_HOST_SPACES = (n.Space.BUFFER, n.Space.UNIFORM)
_MOST_CONTEXTS = 64  # for one function; further calls share one study of it


class PointsTo:
    """`code` has the statements of each function that the entry can reach, nested ones included."""

    def __init__(self, program: Program, code: Mapping[n.Function, Sequence[n.Statement]]) -> None:
        self._found: dict[n.Expr, Targets] = {}
        if program.entry is None or not any(
            _is_indirect(statement) for statements in code.values() for statement in statements
        ):
            return
        self._code = {function: list(filter(_may_move_pointers, statements)) for function, statements in code.items()}
        self._globals: dict[n.Var, Targets] = {}
        self._kept: dict[n.Memory, dict[int | None, Targets]] = {}  # by byte offset
        self._merged: dict[n.Function, tuple[Targets, ...]] = {}
        self._shared = set(program.globals)
        self._changed = True
        while self._changed:
            self._changed = False
            self._results: dict[n.Function, dict[tuple[Targets, ...], list[Targets]]] = {}
            self._study(program.entry, ())

    def targets(self, place: n.Memory | n.Expr) -> tuple[set[n.Memory], set[HostPointer]]:
        if isinstance(place, n.Memory):
            return {place}, set()
        if isinstance(place, n.Region):
            return {place.memory}, set()
        found = self._found.get(place) or {_ELSEWHERE}
        memories = {target for target in found if isinstance(target, n.Memory)}
        return memories, {target for target in found if isinstance(target, HostPointer)}

    def _study(self, function: n.Function, arguments: tuple[Targets, ...]) -> list[Targets]:
        studied = self._results.setdefault(function, {})
        if arguments not in studied and len(studied) >= _MOST_CONTEXTS:
            earlier = self._merged.get(function, arguments)
            arguments = self._merged[function] = tuple(a | b for a, b in zip(arguments, earlier, strict=True))
        if arguments not in studied:
            values = dict(zip(function.parameters, arguments, strict=True))
            results = [_NOTHING] * len(function.results)
            before = None
            while before != values:
                before = dict(values)
                for statement in self._code[function]:
                    self._run(statement, values, results)
            studied[arguments] = results
        return studied[arguments]

    def _run(self, statement: n.Statement, values: dict[n.Var, Targets], results: list[Targets]) -> None:
        match statement:
            case n.Assign():
                self._assign(statement.target, self._evaluate(statement.value, values), values)
            case n.Load():
                self._load(statement.targets, statement.address, values)
            case n.Store():
                self._store(statement.values, statement.address, values)
            case n.Atomic():
                self._load((statement.target,), statement.address, values)
                self._store((statement.value,), statement.address, values)
            case n.Collective():
                self._assign(statement.target, self._evaluate(statement.args[0], values), values)
            case n.Call():
                arguments = tuple(self._evaluate(argument, values) for argument in statement.args)
                for target, result in zip(statement.targets, self._study(statement.function, arguments), strict=True):
                    self._assign(target, result, values)
            case n.Return():
                for index, value in enumerate(statement.values):
                    results[index] |= self._evaluate(value, values)

    def _evaluate(self, value: n.Expr, values: dict[n.Var, Targets]) -> Targets:
        if isinstance(value, n.Var):
            return values.get(value) or self._globals.get(value, _NOTHING)
        if isinstance(value, n.Region):
            return frozenset({value.memory})
        if isinstance(value, n.Apply) and value.type.is_integer:
            operands = value.args[1:] if value.op is Op.SELECT else value.args
            return _NOTHING.union(*[self._evaluate(operand, values) for operand in operands])
        if isinstance(value, n.SizeOf):
            self._resolve(value.memory, values)
        return _NOTHING

    def _assign(self, variable: n.Var, targets: Targets, values: dict[n.Var, Targets]) -> None:
        holder = self._globals if variable in self._shared else values
        if not targets <= (held := holder.get(variable, _NOTHING)):
            holder[variable] = held | targets
            self._changed |= holder is self._globals

    def _resolve(self, place: n.Memory | n.Expr, values: dict[n.Var, Targets]) -> Targets:
        if isinstance(place, n.Memory):
            return frozenset({place})
        targets = self._evaluate(place, values)
        self._found[place] = self._found.get(place, _NOTHING) | targets
        return targets

    def _load(self, variables: Sequence[n.Var], address: n.Address, values: dict[n.Var, Targets]) -> None:
        sources, scalar = self._resolve(address.memory, values), variables[0].type
        if not scalar.is_integer:
            return
        holds_address = scalar.size == 8 or scalar.size * len(variables) == 8  # a uint64 or a uvec2
        for index, variable in enumerate(variables):
            offset = _offset(address, index * scalar.size)
            for source in sources:
                if isinstance(source, HostPointer):
                    self._assign(variable, frozenset({_ELSEWHERE}) if holds_address else _NOTHING, values)
                    continue
                for at, kept in self._kept.get(source, {}).items():
                    if at is None or offset is None or -8 < at - offset < scalar.size:
                        self._assign(variable, kept, values)
                if holds_address and source.space in _HOST_SPACES:
                    start = offset if scalar.size == 8 else _offset(address, 0)
                    self._assign(variable, frozenset({HostPointer(source, start)}), values)

    def _store(self, stored: Sequence[n.Expr], address: n.Address, values: dict[n.Var, Targets]) -> None:
        destinations = self._resolve(address.memory, values)
        for index, value in enumerate(stored):
            targets, offset = self._evaluate(value, values), _offset(address, index * value.type.size)
            for memory in destinations:
                if targets and isinstance(memory, n.Memory):
                    kept = self._kept.setdefault(memory, {})
                    if not targets <= (held := kept.get(offset, _NOTHING)):
                        kept[offset] = held | targets
                        self._changed = True


def _offset(address: n.Address, further: int) -> int | None:
    """The byte offset of an access within its memory, if that is constant."""
    offset = address.offset + further
    for subscript in address.subscripts:
        if not isinstance(subscript.index, n.Const):
            return None
        offset += int(subscript.index.value) * subscript.stride
    return offset


def _is_indirect(statement: n.Statement) -> bool:
    return isinstance(statement, n.Load | n.Store | n.Atomic) and not isinstance(
        statement.address.memory, n.Memory | n.Region
    )


def _may_move_pointers(statement: n.Statement) -> bool:
    if isinstance(statement, n.Assign | n.Collective):
        return statement.target.type.is_integer
    return isinstance(statement, n.Load | n.Store | n.Atomic | n.Call | n.Return)
