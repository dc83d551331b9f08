"""The vertex stage: links a vertex shader and a fragment shader into one program.

    if (phase == VERTICES) { load the vertex's inputs; vertex shader; store what the pixels need }
    else { the fragment stage, with its inputs interpolated }

The runtime launches it twice with one set of arguments. The phase is static, so each launch is compiled by itself.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from shdr.ir.builder import Builder, const
from shdr.ir.nodes import Address, Expr, Function, LaunchId, Memory, Space, Store, Subscript
from shdr.ir.ops import Id, Op
from shdr.ir.program import Program, Role
from shdr.ir.stages import (
    VERTICES,
    FragmentProgram,
    Interpolation,
    Raster,
    StageInterface,
    StagePhase,
    StageValue,
    Varying,
    VertexProgram,
)
from shdr.ir.types import F32, F64, U32
from shdr.lower.stages import linking, varyings
from shdr.lower.stages.fragments import fragment
from shdr.lower.stages.interpolation import Interpolator

_VERTEX = LaunchId(Id.GLOBAL_ID)


def vertex(shader: Program, interface: StageInterface) -> VertexProgram:
    """A vertex shader, ready for `link`."""
    for each in interface.inputs:
        each.port.role = Role.VERTEX_INPUT
    return VertexProgram(**varyings.fields_of(shader), interface=interface)


def link(first: VertexProgram, second: FragmentProgram) -> FragmentProgram:
    """Raises `CompileError` where the two do not fit."""
    assert first.entry and second.shader.entry
    touched = varyings.Touched(second.shader.entry)
    inputs = [each for each in second.interface.inputs if touched.reads(each.place)]
    sources = {each: linking.source_of(each, first.interface.outputs) for each in inputs}

    interpolations: list[Interpolation] = []
    first_values = {}
    for each in inputs:
        first_values[each] = len(interpolations)
        interpolations += [_interpolation(each)] * _scalar_count(each)
    raster = _raster(
        first, interpolations, touched.reads(second.interface.builtins.get(StageValue.PRIMITIVE_INDEX, ()))
    )
    program = fragment(second.shader, second.interface, Interpolator(raster, first_values))

    passed = {each.port for each in (*second.interface.inputs, *first.interface.outputs)}
    ports = [port for port in program.ports if port not in passed]
    own_ports = [port for port in first.ports if port not in passed]
    own_ports += [each.port for each in first.interface.inputs if each.port not in own_ports]
    ports, shared = linking.merged_ports(own_ports, ports)
    wrapper = _wrapper(first, raster, sources)
    assert program.entry
    own_functions = [each for each in first.functions if each not in second.shader.functions]
    roots = [wrapper, *own_functions]
    if any(memory in shared for port in program.ports for row in port.memories for memory in row):
        roots += [program.entry, *program.functions]
    copies = linking.with_memories(roots, shared)

    return replace(
        program,
        entry=_either(raster, copies[wrapper], copies.get(program.entry, program.entry)),
        ports=ports,
        globals=list(dict.fromkeys([*program.globals, *first.globals, *varyings.variables_of(first.interface)])),
        constants=list(dict.fromkeys([*program.constants, *first.constants])),
        internal=list(
            dict.fromkeys([*program.internal, *first.internal, raster.phase, raster.vertices, raster.planes])
        ),
        functions=[copies.get(each, each) for each in (*program.functions, *own_functions)],
        raster=raster,
        defaults=second.defaults,
    )


def _interpolation(input: Varying) -> Interpolation:
    scalar, _ = varyings.scalars_of(input)
    return input.interpolation if scalar.is_float and scalar is not F64 else "flat"


def _scalar_count(varying: Varying) -> int:
    return varyings.scalars_of(varying)[1] * len(varying.port.memories)


def _clip_distances(shader: VertexProgram) -> list[Varying]:
    return [each for each in shader.interface.outputs if each.port.role is Role.CLIP_DISTANCES]


def _raster(shader: VertexProgram, interpolations: Sequence[Interpolation], numbers_triangles: bool) -> Raster:
    raster = Raster(
        Memory("<phase>", Space.UNIFORM, U32.size, static=True),
        Memory("<vertices>", Space.BUFFER),
        Memory("<planes>", Space.UNIFORM),
        sum(map(_scalar_count, _clip_distances(shader))),
        tuple(interpolations),
        shader.interface.api,
        numbers_triangles,
    )
    raster.planes.size = 2 * raster.rows * Raster.ROW
    return raster


def _wrapper(shader: VertexProgram, raster: Raster, sources: dict[Varying, Varying]) -> Function:
    assert shader.entry
    builder, interface, touched = Builder(), shader.interface, varyings.Touched(shader.entry)
    for variable in interface.builtins.get(StageValue.VERTEX_INDEX, ()):
        varyings.assign(builder, [variable], [_VERTEX])
    for each in interface.inputs:
        for element in range(len(each.port.memories)) if touched.reads(each.place) else ():
            varyings.write(builder, each, element, _attribute(builder, each, element))
    builder.call(shader.entry, ())

    position = interface.builtins.get(StageValue.POSITION) or [const(F32, 0)] * 4
    distances = [value for each in _clip_distances(shader) for value in _values(builder, each, each)]
    record = [builder.convert(value, F64) for value in (*position, *distances)]
    for input, output in sources.items():
        is_flat = _interpolation(input) == "flat"
        record += [value if is_flat else builder.convert(value, F64) for value in _values(builder, output, input)]
    own_record = (Subscript(_VERTEX, raster.slots * Raster.SLOT, VERTICES),)
    for slot, value in enumerate(record):
        builder.emit(Store(Address(raster.vertices, slot * Raster.SLOT, own_record), (value,)))
    return Function("<vertex>", (), (), builder.body)


def _attribute(builder: Builder, input: Varying, element: int) -> Sequence[Expr]:
    """The host gives a value for each vertex, packed."""
    scalar, count = varyings.scalars_of(input)
    values = input.port.memories[element][0]
    return builder.load(scalar, Address(values, 0, (Subscript(_VERTEX, count * scalar.size),)), count)


def _values(builder: Builder, output: Varying, input: Varying) -> Iterator[Expr]:
    """As much of an output as an input takes. Elements that the output lacks are zero."""
    scalar, count = varyings.scalars_of(input)
    for element in range(len(input.port.memories)):
        exists = element < len(output.port.memories)
        values = varyings.read(builder, output, element)[:count] if exists else [const(scalar, 0)] * count
        yield from (builder.convert(value, scalar) for value in values)


def _either(raster: Raster, vertices: Function, pixels: Function) -> Function:
    builder = Builder()
    (phase,) = builder.load(U32, Address(raster.phase))
    with builder.when(builder.apply(Op.EQ, phase, const(U32, StagePhase.VERTICES))) as branch:
        builder.call(vertices, ())
    with builder.into(branch.otherwise):
        builder.call(pixels, ())
    return Function("<stages>", (), (), builder.body)
