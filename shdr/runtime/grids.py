"""How many invocations a launch has, and how they are grouped."""

from __future__ import annotations

import math

from shdr.engines.dispatch import Grid
from shdr.ir.analysis.usage import Usage
from shdr.ir.program import Port, Program, Size
from shdr.ir.shapes import Array, Struct
from shdr.runtime.binding.state import Binding
from shdr.runtime.options import padded
from shdr.support import limits
from shdr.support.errors import BindingError, Remedy

_CHOSEN_INVOCATIONS = 64  # in a workgroup whose size is left to shdr
_MOST_INVOCATIONS = 1 << 62


def of_groups(groups: tuple[int, ...], local_size: Size) -> Grid:
    size = padded(tuple(count * local for count, local in zip(padded(groups), local_size, strict=True)))
    dimensions = max([len(groups)] + [axis + 1 for axis in range(3) if local_size[axis] > 1])
    return _checked(Grid(size, local_size, dimensions=dimensions))


def of_invocations(counts: tuple[int, ...], local_size: Size, offset: tuple[int, ...], whole_groups: bool) -> Grid:
    size = padded(counts)
    if whole_groups:
        size = padded(tuple(-(-count // local) * local for count, local in zip(size, local_size, strict=True)))
    return _checked(Grid(size, local_size, padded(offset, 0), len(counts)))


def _checked(grid: Grid) -> Grid:
    ends = [size + offset for size, offset in zip(grid.size, grid.offset, strict=True)]
    if max(ends) > limits.GLOBAL_SIZE or grid.invocations > _MOST_INVOCATIONS:
        raise BindingError(
            f"a launch has at most {limits.GLOBAL_SIZE} invocations along an axis, its offset included, "
            f"and 2**62 in all, but this one reaches {' x '.join(map(str, ends))}"
        )
    return grid


def chosen_local_size(size: Size, usage: Usage) -> Size:
    """A local size that divides the launch. If the shader cannot tell, it is 1, which serves launches of any size."""
    chosen: list[int] = []
    for count in size if usage.sees_workgroups else (1,):
        room = _CHOSEN_INVOCATIONS // math.prod(chosen)
        chosen.append(max(local for local in range(1, room + 1) if count % local == 0))
    return padded(tuple(chosen))


def implied_counts(program: Program, usage: Usage, binding: Binding) -> tuple[int, ...]:
    """The invocations of a plain call: one for each element of what the shader writes."""
    ports = [port for port in program.ports if usage.writes(port)]
    pictures = any(port in binding.rows for port in ports)
    obstacles = {
        "it has barriers": usage.barriers,
        "it uses shared memory": usage.shared,
        "it uses atomics": usage.atomics,
        "it writes no buffer or image": not ports,
        "it writes buffers by a y or z id": usage.beyond_x and not pictures,
    }
    reason = next((text for text, applies in obstacles.items() if applies), None)
    if reason is None:
        found = {counts: port.name for port in ports for counts in _written_sizes(port, usage, binding)}
        if len({padded(counts) for counts in found}) == 1:
            return next(iter(found))
        listed = ", ".join(f"'{name}' has {' x '.join(map(str, counts))}" for counts, name in found.items())
        reason = f"what it writes differs in size ({listed})" if found else "nothing that it writes was given"
    message = f"the size of a launch of {program.name} would be a guess, as {reason}"
    raise BindingError(message).advising(Remedy.LAUNCH_SIZE)


def _written_sizes(port: Port, usage: Usage, binding: Binding) -> list[tuple[int, ...]]:
    if port in binding.rows:
        from shdr.runtime.images import ports as images

        rows = zip(port.memories, binding.rows[port], strict=True)
        extents = [images.extent(port, row) for memories, row in rows if memories[0] in usage.written]
        optional = port.kind == "output"  # one that was left out has no size
        return [size[: 3 if size[2] > 1 else 2] for size in extents if not (optional and size == (0, 0, 0))]
    shapes = [field.shape for field in port.shape.fields] if isinstance(port.shape, Struct) else [port.shape]
    written = [pair for row in port.memories for pair in zip(row, shapes, strict=True) if pair[0] in usage.written]
    counts = [
        (binding.arrays[memory].nbytes // shape.stride if shape.length is None else shape.length,)
        for memory, shape in written
        if isinstance(shape, Array)
    ]
    return list(counts) or [(1,)]
