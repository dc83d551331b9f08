"""What the families of built-in functions share: checks of arguments, and calls into the library."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from shdr.front.opencl.context import Context
from shdr.front.opencl.errors import error_at
from shdr.front.opencl.evaluating.conversions import convert
from shdr.front.opencl.evaluating.places import access
from shdr.front.opencl.evaluating.values import address_of
from shdr.front.opencl.types import Numeric, Pointer, shape_of
from shdr.ir.builder import Builder
from shdr.ir.nodes import Expr
from shdr.lower import builtins, storage
from shdr.lower.storage import Stored
from shdr.lower.types import Type
from shdr.lower.values import Value, vector_value
from shdr.support.errors import CompileError

Handler = Callable[[Context, str, list[Value]], Value]  # is given the function's name and its arguments


def mismatch(b: Builder, name: str, args: Sequence[Value], hint: str | None = None) -> CompileError:
    return error_at(b, f"no form of '{name}' takes ({', '.join(str(arg.type) for arg in args)})", hint)


def expect(b: Builder, name: str, args: Sequence[Value], *counts: int) -> None:
    """Checks the number of arguments."""
    if len(args) not in counts:
        wanted = " or ".join(map(str, counts))
        raise error_at(b, f"'{name}' takes {wanted} argument{'s' * (wanted != '1')}, not {len(args)}")


def scalar(b: Builder, value: Value, type: Type) -> Expr:
    return convert(b, value, type).scalar


def target(b: Builder, name: str, pointer: Value, *, writes: bool = False) -> Stored:
    """The number or vector that an argument points to."""
    if not isinstance(pointer.type, Pointer) or not isinstance(pointer.type.target.type, Numeric):
        raise error_at(b, f"'{name}' needs a pointer to numbers, not '{pointer.type}'")
    declared = pointer.type.target
    if writes and declared.space == "constant":  # drivers only warn when a call drops `const`
        raise error_at(b, f"'{name}' cannot write through '{pointer.type}'")
    how, alignment = access(declared.const, declared.space), declared.align or declared.type.align
    return storage.at(address_of(pointer), declared.type, shape_of(declared.type), how, alignment)


def call(b: Builder, name: str, args: Sequence[Value]) -> tuple[Expr, ...]:
    """The scalars of a library function's result, and then of its `out` parameters."""
    results = builtins.call_with_outputs(b, name, *(vector_value(arg.parts) for arg in args))
    return tuple(part for result in results for part in result.parts)
