"""`shdr info`: what a host must supply, and how it is laid out."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path

from shdr.ir.program import Port, Program, Role
from shdr.ir.shapes import Array, Matrix, Shape, Struct
from shdr.ir.stages import FragmentProgram
from shdr.ir.types import BOOL
from shdr.runtime.binding.dtypes import type_name
from shdr.runtime.kernel import Kernel
from shdr.tools.cli.arguments import add_load_arguments, launch_from
from shdr.tools.cli.console import SUCCESS, aligned, say
from shdr.tools.jobs.stages import load_kernels

EXAMPLES = """
shdr info conv.comp
shdr info kernels.cl --entry resize -D T=half
"""

Row = tuple[str, str, str, str, str]


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("shader", type=Path, metavar="SHADER", help="a shader, or a pipeline's .toml file")
    add_load_arguments(parser)
    parser.usage = "%(prog)s SHADER [options]"


def main(arguments: Namespace) -> int:
    say("\n\n".join(map(_description, load_kernels(launch_from(arguments, arguments.shader)))))
    return SUCCESS


def _description(kernel: Kernel) -> str:
    program = kernel.program
    title = f"{kernel.path}: {_what(program)}"
    rows = [row for port in program.ports for row in _port_rows(kernel, port)]
    for each in program.constants:
        id = "" if each.id is None else f"id {each.id}"
        rows.append((each.name, "constant", each.type.value, id, f"= {each.value}"))
    return f"{title}\n\n{aligned([('NAME', 'KIND', 'TYPE', 'PLACE', 'USE'), *rows])}" if rows else title


def _what(program: Program) -> str:
    if program.entry is None:
        return "functions alone, with no entry point"
    if program.kind == "fragment":
        return "fragment shader" + (
            " with a vertex stage" if isinstance(program, FragmentProgram) and program.raster else ""
        )
    size = "x".join(map(str, program.local_size or ())) or "not given"
    return f"{f'OpenCL kernel {program.name}' if program.kind == 'opencl' else 'compute shader'}, workgroup size {size}"


def _port_rows(kernel: Kernel, port: Port) -> Iterator[Row]:
    name = (
        port.name
        + (f" {port.instance}" if port.instance not in (None, port.name) else "")
        + "".join(f"[{each}]" for each in port.array)
    )
    numbers = {"set": port.set, "binding": port.binding, "location": port.location}
    place = ", ".join(f"{word} {number}" for word, number in numbers.items() if number is not None)
    kind = "vertex input" if port.role is Role.VERTEX_INPUT else port.kind.replace("_", " ")
    yield name, kind, _type(port), place, _use(kernel, port)
    if port.shape is not None:
        yield from _member_rows(port.shape, 1)


def _type(port: Port) -> str:
    if port.image and port.kind in ("image", "texture"):
        words = [port.image.dimension, "array" * port.image.arrayed, "shadow" * port.image.shadow]
        texel = "" if port.image.scalar is BOOL else port.image.scalar.value  # an OpenCL image has no type of its own
        return " ".join(filter(None, [*words, port.image.format or texel]))
    if isinstance(port.shape, Struct) and port.kind != "uniform":
        return f"{port.shape.size} bytes" if port.shape.size else ""
    return _laid_out(port.shape) if port.shape else ""


def _laid_out(shape: Shape) -> str:
    order = ", row-major" if isinstance(shape, Matrix) and shape.row_major else ""
    return type_name(shape) + (f", stride {shape.stride}" if isinstance(shape, Array | Matrix) else "") + order


def _member_rows(shape: Shape, depth: int) -> Iterator[Row]:
    while isinstance(shape, Array):
        shape = shape.element
    for field in shape.fields if isinstance(shape, Struct) else ():
        yield "  " * depth + field.name, "", _laid_out(field.shape), f"offset {field.offset}", ""
        yield from _member_rows(field.shape, depth + 1)


def _use(kernel: Kernel, port: Port) -> str:
    if not kernel.usage.uses(port):
        return "unused"
    memories = [memory for row in port.memories for memory in (row[:1] if port.image else row)]
    accesses = {"read": kernel.usage.read, "written": kernel.usage.written}
    words = [word for word, accessed in accesses.items() if not accessed.isdisjoint(memories)]
    defaults = kernel.program.defaults if isinstance(kernel.program, FragmentProgram) else ()
    members = port.shape.fields if port.kind != "uniform" and isinstance(port.shape, Struct) else [port]
    is_optional = port.default is not None or sum(each.port is port for each in defaults) == len(members) > 0
    return ", ".join([*(words or ["read"]), *(["optional"] if is_optional else [])])
