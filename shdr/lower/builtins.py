"""Calls into `shdr.library`, and what an invocation knows of its launch.

A function goes by the library's name for it, which is GLSL's wherever GLSL has one. Its private names are open too.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache

from shdr import library
from shdr.ir import evaluator, images
from shdr.ir.builder import Builder
from shdr.ir.nodes import Const, Expr, Function, LaunchId
from shdr.ir.ops import Id, Op
from shdr.ir.types import U32
from shdr.library import Overload
from shdr.library.images.kinds import opaque_types
from shdr.lower.operators import spread
from shdr.lower.types import NAMED, ArrayType, Opaque, Type
from shdr.lower.values import Operand, Parts, Value, split, vector_value

# The library's bodies are shader source. Importing any front end sets this to what compiles one.
compile_body: Callable[[Overload], Function]

IMAGE_TYPES = {name: Opaque(name, images.HANDLE, image, "image" in name) for name, image in opaque_types()}


def call(builder: Builder, name: str, *arguments: Operand) -> Value:
    """The result of the overload that takes exactly these types."""
    return call_with_outputs(builder, name, *arguments)[0]


def call_with_outputs(builder: Builder, name: str, *arguments: Operand) -> list[Value]:
    """The result, and then the value of each `out` parameter. Those take no argument."""
    overload = find(name, [argument.type for argument in arguments])
    assert overload, f"the library has no {name}{tuple(argument.type for argument in arguments)}"
    return invoke(builder, overload, [argument.read(builder) for argument in arguments])


def find(name: str, types: Sequence[Type]) -> Overload | None:
    """The overload whose parameters have these types, leaving out those that are `out`."""
    return _by_inputs(name).get(tuple(type.name for type in types))


def invoke(builder: Builder, overload: Overload, given: Sequence[Parts]) -> list[Value]:
    """As `call_with_outputs`. Raises `library.InvalidArgument` for a constant that the function cannot take."""
    outputs = (each.type for each in overload.parameters if each.qualifier in ("out", "inout"))
    types = [named_type(text) for text in (overload.result, *outputs)]
    if not overload.scalar:
        return split(types, _invoke_whole(builder, overload, given))
    count = max(named_type(each.type).count for each in overload.parameters)
    columns = [spread(builder, parts, count) for parts in given]
    rows = [_invoke_whole(builder, overload.scalar, [parts[at : at + 1] for parts in columns]) for at in range(count)]
    return split(types, (part for result in zip(*rows, strict=True) for part in result))


def _invoke_whole(builder: Builder, overload: Overload, given: Sequence[Parts]) -> Parts:
    scalars = [part for parts in given for part in parts]
    if overload.is_primitive:
        result = overload.apply(builder, scalars)
        return result if isinstance(result, tuple) else (result,)
    function = body_of(overload)
    if function.results and all(isinstance(part, Const) for part in scalars):
        return evaluator.call(function, scalars) or builder.call(function, scalars)
    return builder.call(function, scalars)


@cache
def body_of(overload: Overload) -> Function:
    """Compiled when first used, and shared by all programs."""
    function = compile_body(overload)  # noqa: F821
    function.domain = overload.row.domain
    return function


@cache
def named_type(text: str) -> Type:
    """A type as the library spells it: "vec3", "sampler2D", "ivec2[4]"."""
    name, _, length = text.removesuffix("]").partition("[")
    type = NAMED.get(name) or IMAGE_TYPES[name]
    return ArrayType(type, int(length)) if length else type


@cache
def _by_inputs(name: str) -> dict[tuple[str, ...], Overload]:
    return {
        tuple(named_type(each.type).name for each in overload.parameters if each.qualifier != "out"): overload
        for overload in reversed(library.overloads(name, private=True))
    }


def launch_id(id: Id) -> Value:
    """A uvec3 where the id has axes, and else a uint."""
    return vector_value([LaunchId(id, axis) for axis in range(3 if id.value < Id.DIMENSIONS.value else 1)])


def global_id(builder: Builder) -> Value:
    """With the launch's offset."""
    pairs = zip(launch_id(Id.GLOBAL_ID).parts, launch_id(Id.GLOBAL_OFFSET).parts, strict=True)
    return vector_value([builder.apply(Op.ADD, *pair) for pair in pairs])


def subgroup_count(builder: Builder) -> Expr:
    """In a whole workgroup."""
    x, y, z = launch_id(Id.LOCAL_SIZE).parts
    last = builder.apply(Op.SUB, builder.apply(Op.MUL, builder.apply(Op.MUL, x, y), z), Const(U32, 1))
    return builder.apply(Op.ADD, builder.apply(Op.DIV, last, LaunchId(Id.SUBGROUP_SIZE)), Const(U32, 1))
