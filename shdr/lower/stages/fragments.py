"""The fragment stage: wraps a shader so that each invocation is a pixel.

The wrapper finds its pixel, fills the shader's inputs, runs the shader, and stores the outputs that it writes.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from shdr.ir.builder import Builder, const
from shdr.ir.nodes import Expr, Function, Var
from shdr.ir.program import Program, Role
from shdr.ir.stages import QUAD, FragmentProgram, StageInterface, StageValue, Varying
from shdr.ir.types import BOOL, F32, I32
from shdr.lower.stages import varyings
from shdr.lower.stages.interpolation import Interpolator
from shdr.lower.stages.pixels import Pixel
from shdr.lower.stages.quads import Quads


def fragment(shader: Program, interface: StageInterface, interpolator: Interpolator | None = None) -> FragmentProgram:
    """The program that shades a viewport. Without an interpolator, the caller gives the inputs."""
    assert shader.entry
    builder, touched = Builder(), varyings.Touched(shader.entry)
    (helper,) = interface.builtins.get(StageValue.HELPER) or (Var(BOOL),)
    quads = Quads(shader.entry, helper)
    copies = quads.guarded()

    pixel = Pixel(builder)
    quads.start(builder, pixel.is_off_screen())
    if interpolator:
        interpolator.start(builder, pixel, quads)
    for builtin, variables in interface.builtins.items():
        if builtin is not StageValue.HELPER and touched.reads(variables):
            varyings.assign(builder, variables, _builtin(builtin, interface, pixel, interpolator))
    for each in interface.inputs:
        if touched.reads(each.place) and interpolator:
            interpolator.load(each)
        elif touched.reads(each.place):
            pixel.load(each, helper)
    builder.call(copies.get(shader.entry, shader.entry), ())
    outputs = [each for each in interface.outputs if touched.writes(each.place)]
    with quads.unless_helper(builder):
        # Where one array is given for several outputs, the first colour wins.
        for each in sorted(outputs, key=lambda each: each.port.role is Role.DEPTH)[::-1]:
            pixel.store(each.port, list(_sharing_targets(each, outputs)))

    program = FragmentProgram(
        **varyings.fields_of(shader),
        shader=shader,
        interface=interface,
        helper=helper,
        viewport=pixel.viewport_memory,
        quads=quads.flag,
    )
    program.entry, program.local_size = Function("<fragment>", (), (), builder.body), QUAD if quads.always else None
    program.ports = list(dict.fromkeys([*shader.ports, *(each.port for each in interface.varyings)]))
    program.globals = list(dict.fromkeys([*shader.globals, *varyings.variables_of(interface), helper, quads.discarded]))
    program.internal = [*shader.internal, program.viewport, *filter(None, [quads.flag])]
    program.functions = [copies.get(function, function) for function in shader.functions]
    return program


def _builtin(
    builtin: StageValue, interface: StageInterface, pixel: Pixel, interpolator: Interpolator | None
) -> Sequence[Expr]:
    match builtin:
        case StageValue.FRAG_COORD:
            x, y = pixel.coordinate(0.0 if interface.integer_centres else 0.5, interface.counts_from_last_row)
            return x, y, *(interpolator.depth_and_inverse_w() if interpolator else (const(F32, 0.5), const(F32, 1)))
        case StageValue.POINT_COORD:
            return pixel.centre()[:2]
        case StageValue.FRONT_FACING:
            return [interpolator.is_front_facing() if interpolator else const(BOOL, True)]
    assert builtin is StageValue.PRIMITIVE_INDEX, f"a fragment shader has no {builtin}"
    return [interpolator.in_second if interpolator else const(I32, 0)]


def _sharing_targets(output: Varying, outputs: Sequence[Varying]) -> Iterator[list[tuple[Varying, int]]]:
    """For each element of an output, the elements of all outputs that make up its texel: those at its location."""
    for element in range(len(output.port.memories)):
        sharing = {output.component: (output, element)}
        for other in outputs:
            if output.port.location is not None and other.port.location is not None and output.index == other.index:
                position = output.port.location + element - other.port.location
                if 0 <= position < len(other.port.memories):
                    sharing.setdefault(other.component, (other, position))
        yield list(sharing.values())
