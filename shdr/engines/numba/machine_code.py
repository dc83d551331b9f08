"""What compiling a variant gives."""

from __future__ import annotations

from dataclasses import dataclass

from shdr.ir.program import Size

SYMBOL = "shdr_work"


@dataclass(frozen=True, slots=True)
class MachineCode:
    """An object file that defines `void shdr_work(void *frame, void *scratch, int64 start, int64 stop)`.

    That runs the items from `start` up to `stop`. The launch is cut into tiles, rounding up on each axis, and each
    tile is an item. It returns early once the stop flag is set. Each thread has its own scratch memory, aligned to
    64 bytes, whose content does not matter.
    """

    object_file: bytes
    tile: Size
    scratch_size: int
    cost: int | None  # a rough count of instructions for an item; None if a loop has no known bound
    guess: int | None  # only for quick code: the same count, on the high side where a loop has no bound
