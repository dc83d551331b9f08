"""Inputs and outputs: their ports, and the places where a shader keeps them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import fields
from typing import Any, Literal

from shdr.ir import images, walk
from shdr.ir.builder import Builder
from shdr.ir.nodes import Address, Call, Expr, Function, Load, Memory, Region, Store, Var
from shdr.ir.program import ImageType, Port, Program, Role
from shdr.ir.shapes import Matrix, Vector
from shdr.ir.stages import Interpolation, StageInterface, Varying
from shdr.ir.types import F32, I32, U32, Scalar
from shdr.support.span import Span


def varying(
    name: str,
    kind: Literal["input", "output"],
    shape: Vector | Matrix,
    place: tuple[Var, ...] | Memory,
    *,
    array: tuple[int, ...] = (),
    location: int | None = None,
    component: int = 0,
    index: int = 0,
    interpolation: Interpolation = "smooth",
    role: Role | None = None,
    alias: str = "",
    semantic: str = "",
    declaration: str = "",
    span: Span | None = None,
) -> Varying:
    """An input or output of either stage. `shape` is that of one element, packed."""
    port = Port(name, kind, images.rows(name, kind, array), shape, array=array, declaration=declaration, span=span)
    port.location, port.role = location, role
    if kind == "output":
        port.image = ImageType("2D", F32 if shape.scalar.is_float else I32 if shape.scalar.is_signed else U32)
    return Varying(port, place, interpolation, component, index, alias, semantic)


def scalars_of(varying: Varying) -> tuple[Scalar, int]:
    """The type of an element's scalars, and their number."""
    shape = varying.port.shape
    assert isinstance(shape, Vector | Matrix)
    return shape.scalar, shape.size // shape.scalar.size


def read(builder: Builder, varying: Varying, element: int) -> tuple[Expr, ...]:
    scalar, count = scalars_of(varying)
    if isinstance(varying.place, Memory):
        return builder.load(scalar, Address(varying.place, element * count * scalar.size), count)
    return varying.place[element * count : (element + 1) * count]


def write(builder: Builder, varying: Varying, element: int, values: Sequence[Expr]) -> None:
    scalar, count = scalars_of(varying)
    if isinstance(varying.place, Memory):
        builder.emit(Store(Address(varying.place, element * count * scalar.size), tuple(values)))
    else:
        assign(builder, varying.place[element * count : (element + 1) * count], values)


def assign(builder: Builder, targets: Sequence[Var], values: Sequence[Expr]) -> None:
    for target, value in zip(targets, values, strict=True):
        builder.assign(target, builder.convert(value, target.type))


def variables_of(interface: StageInterface) -> list[Var]:
    places = [*(each.place for each in interface.varyings), *interface.builtins.values()]
    return [variable for place in places if isinstance(place, tuple) for variable in place]


def fields_of(program: Program) -> dict[str, Any]:
    """To make one of `Program`'s subclasses from."""
    return {each.name: getattr(program, each.name) for each in fields(Program)}


class Touched:
    """The variables and memories that some functions, or any that they call, name directly."""

    def __init__(self, *roots: Function) -> None:
        self._read: set[Var | Memory] = set()
        self._written: set[Var | Memory] = set()
        for function in dict.fromkeys(each for root in roots for each in walk.functions(root)):
            for statement in walk.statements(function.body):
                self._written.update(walk.targets(statement))
                operands = walk.operands(statement)
                if isinstance(statement, Call):  # its callee has been seen, and may ignore a parameter
                    pairs = zip(statement.function.parameters, operands, strict=True)
                    operands = tuple(argument for parameter, argument in pairs if parameter in self._read)
                self._note_reads(operands)
                if isinstance(statement, Load | Store) and isinstance(statement.address.memory, Memory):
                    (self._read if isinstance(statement, Load) else self._written).add(statement.address.memory)

    def reads(self, place: tuple[Var, ...] | Memory) -> bool:
        return not self._read.isdisjoint(place if isinstance(place, tuple) else [place])

    def writes(self, place: tuple[Var, ...] | Memory) -> bool:
        return not self._written.isdisjoint(place if isinstance(place, tuple) else [place])

    def _note_reads(self, operands: Sequence[Expr]) -> None:
        for node in walk.subexpressions(*operands):
            if isinstance(node, Var):
                self._read.add(node)
            elif isinstance(node, Region):  # its address is taken, so anything may happen to it
                self._read.add(node.memory)
                self._written.add(node.memory)
