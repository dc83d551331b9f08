"""Turns the arguments of a call into a frame, or says what is wrong with them before anything runs."""

from __future__ import annotations

import itertools
import struct
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from shdr.engines.dispatch import Dispatch, Grid
from shdr.errors import BindingError
from shdr.ir import frame as frames
from shdr.ir.frame import FrameLayout
from shdr.ir.nodes import Memory, Space
from shdr.ir.program import Port, Program
from shdr.ir.shapes import Struct
from shdr.ir.usage import Usage
from shdr.runtime.addresses import addressed
from shdr.runtime.binding import Binding, mask_of, span_mask
from shdr.runtime.names import PICTURES, Names, Target, is_block
from shdr.runtime.sharing import SharedBlocks
from shdr.runtime.slots import PictureSlot, Slot, slot_for

if TYPE_CHECKING:
    from shdr.runtime.images_fragment import Pass

_GEOMETRY = struct.Struct("=8Q")  # the header, from the global size on
_MOST_NAMED = 8  # missing arguments in one message


class Binder:
    """Binds the ports of `program`, for frames of `layout`, which may have further memories of shdr's own."""

    def __init__(self, program: Program, layout: FrameLayout, names: Names, usage: Usage, unset_is_zero: bool) -> None:
        self.program, self.layout, self.names, self.usage = program, layout, names, usage
        self.unset_is_zero = unset_is_zero
        self._keywords: dict[str, Slot] = {}
        self._slots: dict[tuple[Port, tuple[int, ...], tuple[int, ...]], Slot] = {}
        self._positions: dict[int, list[Slot]] = {}
        self._used = [port for port in program.ports if usage.uses(port)]
        self._shared = SharedBlocks(self)
        self._template = self._defaults()
        self._needed = self._needed_bytes()
        self._pictures = [port for port in program.ports if port.kind in PICTURES]
        self._needed_locals = [port for port in self._used if port.kind == "local"]
        self._initialised = [memory for memory in program.internal if memory.space is Space.BUFFER and memory.size]
        self._pass = _fragment_pass(program)

    def slot(self, keyword: str) -> Slot:
        if keyword not in self._keywords:
            self._keywords[keyword] = self.slot_at(self.names.resolve(keyword))
        return self._keywords[keyword]

    def slot_at(self, target: Target) -> Slot:
        key = (target.port, target.indices, target.path)
        if key not in self._slots:
            self._slots[key] = slot_for(self, target)
        return self._slots[key]

    def writes(self, port: Port, memory: Memory | None = None) -> bool:
        """Whether the shader writes a port, or one memory of it, under any name."""
        if any(self.usage.writes(other) for other in self._shared.partners(port)):
            return True
        return memory in self.usage.written if memory else self.usage.writes(port)

    def start(self, args: Sequence[object], kwargs: Mapping[str, object]) -> Binding:
        """None stands for an argument that is left out."""
        binding = Binding(self.layout, self._template)
        if args:
            for slot, value in zip(self._positions.get(len(args)) or self._positional(len(args)), args, strict=False):
                if value is not None:
                    slot.put(binding, value)
        keywords = self._keywords
        for keyword, value in kwargs.items():
            slot = keywords.get(keyword) or self.slot(keyword)
            if value is not None:
                slot.put(binding, value)
        return binding

    def restart(self, values: Iterable[tuple[Slot, object]]) -> Binding:
        """Binds what earlier bindings recorded. Later values replace earlier ones."""
        binding = Binding(self.layout, self._template)
        binding.overriding = True
        for slot, value in values:
            slot.put(binding, value)
        return binding

    def complete(self, binding: Binding) -> None:
        """Fills in what follows from the arguments, and refuses a call that lacks any."""
        if binding.staged:
            self._attach_staged(binding)
        if self._pictures:
            self._place_pictures(binding)
        if self._shared.groups:
            self._shared.complete(binding)
        if self._needed & ~binding.given or self._needed_locals:
            self._refuse_missing(binding)
        for memory in self._initialised:
            binding.attach(memory, np.frombuffer(bytearray(memory.data.ljust(memory.size or 0, b"\0")), np.uint8))
            binding.volatile |= memory in self.usage.written
        if self.usage.followed:
            for region, array in addressed():
                binding.reach(array, region)

    def dispatch(self, binding: Binding, grid: Grid) -> Dispatch:
        if self._pass:
            grid = self._fragment_grid(self._pass, binding, grid)
        regions = len(self.layout.regions) + 1 + len(binding.reached)
        _GEOMETRY.pack_into(binding.frame, frames.GLOBAL_SIZE, *grid.size, *grid.offset, grid.dimensions, regions)
        return Dispatch(grid, binding.frame, binding.arrays, binding.shared_sizes, binding.reached, binding.huge)

    def _fragment_grid(self, fragment: Pass, binding: Binding, grid: Grid) -> Grid:
        given = {slot.target.port.name for slot in binding.values}
        quads, contents = fragment.prepare(grid.size, binding.rows, given)
        for memory, content in contents.items():
            binding.supply(memory, content)
        width, height, depth = grid.size
        return (
            grid._replace(size=(width + width % 2, height + height % 2, depth), local_size=(2, 2, 1)) if quads else grid
        )

    def _positional(self, count: int) -> list[Slot]:
        """Blocks that share a binding take one position between them, unless there are arguments for all."""
        ports = self.names.positional()
        merged = [port for port in ports if not self._shared.is_later_view(port)]
        chosen = merged if count <= len([port for port in merged if port.kind != "output"]) else ports
        if count > len(chosen):
            listed = f" ({', '.join(self.names.ports[port].name for port in merged)})" if merged else ""
            raise BindingError(
                f"{self.program.name} takes {len(merged)} positional arguments{listed}, but was given {count}"
                + ("" if self.program.kind == "opencl" else "; uniforms are given by name")
            )
        slot = self._shared.any_view if chosen is merged else lambda port: self.slot_at(self.names.ports[port])
        self._positions[count] = [slot(port) for port in chosen[:count]]
        return self._positions[count]

    def _defaults(self) -> bytes:
        frame = bytearray(self.layout.size)
        contents = [(memory, memory.data) for memory in self.program.internal]
        contents += [(row[0], port.default or b"") for port in self.program.ports for row in port.memories]
        for memory, content in contents:
            if (start := self.layout.uniforms.get(memory)) is not None:
                frame[start : start + len(content)] = content
        return bytes(frame)

    def _needed_bytes(self) -> int:
        needed = 0
        for port in self._used:
            for row in port.memories:
                for memory in row[:1] if port.kind in PICTURES else row:
                    needed |= self._needed_of(port, memory)
        return needed

    def _needed_of(self, port: Port, memory: Memory) -> int:
        if memory.space is Space.BUFFER:
            needed = self.usage.touches(memory) or port.kind in PICTURES
            return mask_of(self.layout, memory) if needed and not self._may_be_zero(port, memory) else 0
        optional = port.default is not None or (self.unset_is_zero and self.program.kind != "opencl")
        if memory.space is not Space.UNIFORM or optional or (self.unset_is_zero and port.kind == "uniform"):
            return 0
        return self.usage.bytes_read(memory, memory.size or 0) << self.layout.uniforms[memory]

    def _may_be_zero(self, port: Port, memory: Memory) -> bool:
        """With unset="zero", so may a storage block's member that is of fixed size and is only read."""
        if not (self.unset_is_zero and is_block(port)) or memory in self.usage.written:
            return False
        assert isinstance(port.shape, Struct)
        index = next(row.index(memory) for row in port.memories if memory in row)
        return port.shape.fields[index].shape.size > 0

    def _attach_staged(self, binding: Binding) -> None:
        for memory, staged in binding.staged.items():
            binding.attach(memory, np.frombuffer(staged.content, np.uint8))
            binding.volatile |= memory in self.usage.written
            if not self.unset_is_zero:
                absent = self.usage.bytes_read(memory, len(staged.content)) & ~staged.given
                if parts := list(itertools.islice(self._target_of(memory).parts_within(absent), _MOST_NAMED)) * bool(
                    absent
                ):
                    raise self._missing(parts)

    def _place_pictures(self, binding: Binding) -> None:
        from shdr.runtime import images

        for port in self._pictures:
            if port not in binding.rows:
                value = binding.pictures.get(port, images.default(port, self._used) if port in self._used else None)
                if value is not None:
                    slot = self.slot_at(self.names.ports[port])
                    assert isinstance(slot, PictureSlot)
                    slot.place(binding, value)

    def _refuse_missing(self, binding: Binding) -> None:
        absent = self._needed & ~binding.given
        missing = [
            self.names.ports[port] for port in self._needed_locals if port.memories[0][0] not in binding.shared_sizes
        ]
        for port in self._used if absent else ():
            missing += self._missing_parts(port, absent, binding)
        if missing:
            raise self._missing(missing)

    def _missing_parts(self, port: Port, absent: int, binding: Binding) -> list[Target]:
        memories = [memory for row in port.memories for memory in row if memory.space is not Space.SHARED]
        lacking = [memory for memory in memories if mask_of(self.layout, memory) & absent]
        untouched = not any(mask_of(self.layout, memory) & binding.given for memory in memories)
        if lacking and (port.kind in PICTURES or (untouched and not (is_block(port) and len(memories) == 1))):
            return [self.names.ports[port]]
        parts: list[Target] = []
        for memory in lacking:
            target = self._target_of(memory)
            if memory.space is Space.BUFFER:
                parts.append(target)
            else:
                own = (absent >> self.layout.uniforms[memory]) & span_mask(0, memory.size or 0)
                parts += itertools.islice(target.parts_within(own), _MOST_NAMED + 1)
        return parts

    def _target_of(self, memory: Memory) -> Target:
        port, number, row = next(
            (port, number, row)
            for port in self.program.ports
            for number, row in enumerate(port.memories)
            if memory in row
        )
        target = self.names.row(port, number)
        if memory.space is Space.BUFFER and is_block(port):
            assert isinstance(port.shape, Struct)
            return target.member(port.shape.fields[row.index(memory)].name)
        return target

    def _missing(self, targets: Sequence[Target]) -> BindingError:
        listed = ", ".join(map(str, targets[:_MOST_NAMED])) + (" and more" if len(targets) > _MOST_NAMED else "")
        uniforms = all(target.port.kind in ("uniform", "uniform_block", "push_constant") for target in targets)
        return BindingError(
            f"{self.program.name} uses {listed}, which {'was' if len(targets) == 1 else 'were'} not given"
            + ('; with unset="zero", uniforms that are left out read as zero' if uniforms else "")
        )


def _fragment_pass(program: Program) -> Any:
    if program.kind != "fragment":
        return None
    from shdr.runtime.images_fragment import Pass

    return Pass(program)
