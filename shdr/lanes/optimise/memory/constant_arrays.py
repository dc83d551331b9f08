"""A private array that is filled with constants, and then only read, becomes one table for all invocations.

    store weights[0] = 0.25;  store weights[4] = 0.75
    %w = load weights[%i * 4]                               ->      %w = load constant_weights[%i * 4]

Shaders often leave `const` off such an array, and each lane would then fill a copy of its own.
"""

from __future__ import annotations

from dataclasses import replace

from shdr.ir import semantics
from shdr.ir.nodes import Memory, Space
from shdr.lanes.build.storage import accesses_in
from shdr.lanes.ir.flow import Access, Clear, Join, Step, parents, rewrite, walk
from shdr.lanes.ir.values import Node


def _content(memory: Memory, writes: list[Step]) -> bytes | None:
    """What the steps leave, if they all write constants."""
    data = bytearray(memory.size or 0)
    for step in writes:
        if not isinstance(step, Access):
            data = bytearray(len(data))
            continue
        start, values = step.place.offset, step.values
        is_fixed = not step.place.terms and step.place.guard.equals(True) and 0 <= start <= len(data) - step.size
        if step.update or not is_fixed or any(value.op is not Node.CONST for value in values):
            return None
        scalars = [semantics.to_bits(value.type, value.data).to_bytes(value.type.size, "little") for value in values]
        data[start : start + step.size] = b"".join(scalars)
    return bytes(data)


def share_constant_arrays(root: Join) -> None:
    if not (arrays := accesses_in(root, Space.PRIVATE)):
        return
    parent, order = parents(root), {step: at for at, step in enumerate(walk([root]))}
    clears = [step for step in order if isinstance(step, Clear)]
    dropped: set[Step] = set()
    for memory, accesses in arrays.items():
        loads = [access for access in accesses if not access.values]
        writes: list[Step] = [access for access in accesses if access.values]
        writes = sorted(writes + [clear for clear in clears if clear.memory is memory], key=order.__getitem__)
        if not writes or len({parent[step] for step in writes}) > 1 or (data := _content(memory, writes)) is None:
            continue
        body = parent[writes[0]].body
        if set(walk(body[body.index(writes[-1]) :])).issuperset(loads):  # so each load comes after all the writes
            table = Memory(memory.name, Space.CONSTANT, len(data), data, span=memory.span)
            for load in loads:
                load.place = replace(load.place, memory=table)
            dropped.update(writes)
    rewrite(root, lambda step: [] if step in dropped else [step])
