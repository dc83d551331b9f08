"""Turns the arguments of a call into a frame, or says what is wrong with them before anything runs."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from shdr.engines.dispatch import Dispatch, Grid
from shdr.ir.analysis.usage import Usage
from shdr.ir.frame import FrameLayout
from shdr.ir.nodes import Memory, Space
from shdr.ir.program import Port, Program
from shdr.ir.stages import FragmentProgram
from shdr.runtime.binding.names import PICTURES, Names, Selection
from shdr.runtime.binding.needs import Requirements
from shdr.runtime.binding.sharing import SharedBlocks
from shdr.runtime.binding.slots import GroupSlot, PictureSlot, slot_for
from shdr.runtime.binding.state import Binding, Slot
from shdr.runtime.device.frame import blank_frame
from shdr.support.errors import BindingError

if TYPE_CHECKING:
    from shdr.runtime.images.fragment import FragmentPass


class Binder:
    """Binds the ports of `program`, for frames of `layout`, which may have further memories of shdr's own."""

    def __init__(self, program: Program, layout: FrameLayout, names: Names, usage: Usage, unset_is_zero: bool) -> None:
        self.program, self.layout, self.names, self.usage = program, layout, names, usage
        self.unset_is_zero = unset_is_zero
        self._keywords: dict[str, Slot] = {}
        self._slots: dict[tuple[Port, str, tuple[int, ...]], Slot] = {}
        self._positions: dict[int, list[Slot]] = {}
        self.fragment = _fragment_pass(program, layout, usage)
        self._needs = Requirements(
            program, layout, names, usage, unset_is_zero, self.fragment.defaulted if self.fragment else 0
        )
        self._shared = SharedBlocks(self)
        self._template = blank_frame(program, layout)
        self._pictures = [port for port in program.ports if port.kind in PICTURES]
        self._initialised = [memory for memory in program.internal if memory.space is Space.BUFFER and memory.size]

    def slot(self, keyword: str) -> Slot:
        if keyword not in self._keywords:
            self._keywords[keyword] = self._new_slot(keyword)
        return self._keywords[keyword]

    def _new_slot(self, keyword: str) -> Slot:
        if group := self.names.group(keyword):
            return GroupSlot(self, group)
        target = self.names.resolve(keyword)
        return self._shared.any_view(target.port) if self.names.is_place(keyword) else self.slot_at(target)

    def slot_at(self, target: Selection) -> Slot:
        key = (target.port, target.name, target.path)  # a slot for each spelling, so that messages use the caller's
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
        for memory, staged in binding.staged.items():
            self._attach_copy(binding, memory, staged.content)
        if self._pictures:
            self._place_pictures(binding)
        if self._shared.groups:
            self._shared.complete(binding)
        self._needs.check(binding)
        for memory in self._initialised:
            self._attach_copy(binding, memory, bytearray(memory.data.ljust(memory.size or 0, b"\0")))

    def dispatch(self, binding: Binding, grid: Grid) -> Dispatch:
        return binding.dispatch(self.fragment.prepare(binding, grid) if self.fragment else grid)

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

    def _attach_copy(self, binding: Binding, memory: Memory, content: bytearray) -> None:
        """If the shader writes it, each run needs a fresh one."""
        binding.attach(memory, np.frombuffer(content, np.uint8))
        binding.volatile |= memory in self.usage.written

    def _place_pictures(self, binding: Binding) -> None:
        from shdr.runtime.images import ports as images

        used = self._needs.ports
        for port in self._pictures:
            if port not in binding.rows:
                value = binding.picture_lists.get(port) or (images.default(port, used) if port in used else None)
                if value is not None:
                    slot = self.slot_at(self.names.ports[port])
                    assert isinstance(slot, PictureSlot)
                    slot.place(binding, value)


def _fragment_pass(program: Program, layout: FrameLayout, usage: Usage) -> FragmentPass | None:
    if program.stage != "fragment" or not isinstance(program, FragmentProgram):
        return None
    from shdr.runtime.images.fragment import FragmentPass

    return FragmentPass(program, layout, usage)
