"""What a call has to give, and naming what it has left out."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator

from shdr.ir.analysis.usage import Usage
from shdr.ir.frame import FrameLayout
from shdr.ir.nodes import Memory, Space
from shdr.ir.program import Port, Program
from shdr.ir.shapes import Struct
from shdr.runtime.binding.names import PICTURES, Names, Selection, is_block
from shdr.runtime.binding.state import Binding, mask_of, span_mask
from shdr.support.errors import BindingError, Remedy

_MOST_NAMED = 8  # in one message
_REMEDIES = {
    "uniform": Remedy.UNSET,
    "uniform_block": Remedy.UNSET,
    "push_constant": Remedy.UNSET,
    "local": Remedy.LOCAL,
    "input": Remedy.INPUT,
}


class Requirements:
    """The resources and uniform bytes that reachable code uses, which a call must therefore give."""

    def __init__(
        self, program: Program, layout: FrameLayout, names: Names, usage: Usage, unset_is_zero: bool, defaulted: int
    ) -> None:
        """`defaulted` are the bytes of a frame that need not be given."""
        self._name, self._layout, self._names, self._usage = program.name, layout, names, usage
        self._unset_is_zero = unset_is_zero
        self.ports = [port for port in program.ports if usage.uses(port)]
        self._locals = [port for port in self.ports if port.kind == "local"]
        self._bytes = 0  # of the frame
        for port in self.ports:
            for row in _needed_rows(port, usage):
                for index, memory in enumerate(row):
                    self._bytes |= self._needed(port, index, memory)
        self._bytes &= ~defaulted

    def _needed(self, port: Port, index: int, memory: Memory) -> int:
        if port.kind in PICTURES:
            return mask_of(self._layout, memory)
        if memory.space is Space.BUFFER:
            needed = self._usage.touches(memory) and not self._may_be_zero(port, index, memory)
            return mask_of(self._layout, memory) if needed else 0
        if memory.space is not Space.UNIFORM or port.default is not None or self._unset_is_zero:
            return 0
        return self._usage.bytes_read(memory, memory.size or 0) << self._layout.uniforms[memory]

    def _may_be_zero(self, port: Port, index: int, memory: Memory) -> bool:
        """With unset="zero", so may a storage block's member that has a fixed size and is only read."""
        fixed = isinstance(port.shape, Struct) and port.shape.fields[index].shape.size > 0
        return self._unset_is_zero and fixed and memory not in self._usage.written

    def check(self, binding: Binding) -> None:
        absent = self._bytes & ~binding.given
        if absent or self._locals or binding.staged:
            missing = list(itertools.islice(self._missing(binding, absent), _MOST_NAMED + 1))
            if missing:
                raise self._error(missing)

    def _missing(self, binding: Binding, absent: int) -> Iterator[Selection]:
        for port in self._locals:
            if port.memories[0][0] not in binding.shared_sizes:
                yield self._names.ports[port]
        for port in self.ports if absent or binding.staged else ():
            if port.kind != "local":
                yield from self._missing_of(port, binding, absent)

    def _missing_of(self, port: Port, binding: Binding, absent: int) -> Iterable[Selection]:
        """The whole port if none of it was given. A block with one member, or of uniforms, is named by its members."""
        masks = [mask_of(self._layout, memory) for row in port.memories for memory in row]
        untouched = not any(mask & binding.given for mask in masks)
        if port.kind in PICTURES or (untouched and not (is_block(port) and len(masks) == 1)):
            return [self._names.ports[port]] if any(mask & absent for mask in masks) else []
        return (
            part
            for number, row in enumerate(port.memories)
            for index, memory in enumerate(row)
            for part in self._missing_parts(self._names.row(port, number), index, memory, binding, absent)
        )

    def _missing_parts(
        self, row: Selection, index: int, memory: Memory, binding: Binding, absent: int
    ) -> Iterable[Selection]:
        if memory.space is Space.UNIFORM:
            lacking = (absent >> self._layout.uniforms[memory]) & span_mask(0, memory.size or 0)
            return row.parts_within(lacking) if lacking else ()
        target = row.member(row.shape.fields[index].name) if isinstance(row.shape, Struct) else row
        if (staged := binding.staged.get(memory)) and not self._unset_is_zero:
            lacking = self._usage.bytes_read(memory, len(staged.content)) & ~staged.given
            return target.parts_within(lacking) if lacking else ()
        return [target] if mask_of(self._layout, memory) & absent else ()

    def _error(self, targets: list[Selection]) -> BindingError:
        listed = ", ".join(target.described() for target in targets[:_MOST_NAMED])
        more = " and more" if len(targets) > _MOST_NAMED else ""
        verb = "was" if len(targets) == 1 else "were"
        error = BindingError(f"{self._name} uses {listed}{more}, which {verb} not given")
        for remedy in dict.fromkeys(_REMEDIES.get(target.port.kind, Remedy.RESOURCE) for target in targets):
            error.advising(remedy)
        return error


def _needed_rows(port: Port, usage: Usage) -> list[tuple[Memory, ...]]:
    """An unsized array of blocks that is indexed at run time is as long as the list that it is given."""
    unsized = (
        port.array and port.declaration.endswith("[]") and all(any(map(usage.touches, row)) for row in port.memories)
    )
    return port.memories[:1] if unsized else port.memories
