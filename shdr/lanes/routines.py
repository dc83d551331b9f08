"""What the passes work on, and what they make."""

from __future__ import annotations

from dataclasses import dataclass, field

from shdr.ir.frame import Variant
from shdr.ir.nodes import Memory
from shdr.lanes.analysis import estimates
from shdr.lanes.build.flatten import Flattener
from shdr.lanes.build.gang import Gang
from shdr.lanes.build.storage import Addresses, Scratch
from shdr.lanes.ir.flow import Join, Loop, Step, Steps, walk
from shdr.lanes.ir.graph import Graph
from shdr.lanes.ir.values import Value
from shdr.lanes.optimise.memory.prefetching import Prefetcher
from shdr.lanes.optimise.memory.privatised_atomics import PrivateCopy
from shdr.lanes.remarks import Remark
from shdr.lanes.tuning import Vectors

ENTRY = "work"  # the name of the routine that each gang runs


def is_hot(variant: Variant) -> bool:
    """Whether run time is worth more than compile time. The checker needs each access to stay as it is."""
    return variant.large and not variant.ordered


@dataclass(slots=True)
class GangProgram:
    """One variant of a program, for gangs of one size."""

    variant: Variant
    vectors: Vectors
    gang: Gang
    is_quick: bool  # made with the least work, for a kernel that may run only once
    frame_table: int  # where the frame's table of buffers starts
    routines: dict[str, Routine] = field(default_factory=dict)  # callees first
    scratch: Scratch = field(default_factory=Scratch)
    remarks: list[Remark] = field(default_factory=list)
    costs: dict[str, int | None] = field(default_factory=dict)  # of one gang's run of each routine, in instructions

    @property
    def is_hot(self) -> bool:
        return is_hot(self.variant) and not self.is_quick

    @property
    def has_crowded_loop(self) -> bool:
        """Whether a loop carries more values than there are registers, as a register-tiled product does."""
        loops = [step for routine in self.routines.values() for step in walk([routine.root]) if isinstance(step, Loop)]
        return any(sum(result.varies for result in loop.results) > self.vectors.registers for loop in loops)

    @property
    def gangs(self) -> int:
        """In one item of work."""
        return self.gang.per_item(self.variant)

    @property
    def cost(self) -> int | None:
        """Of one item; None if a loop has no known bound."""
        cost = self.costs[ENTRY]
        return cost and cost * self.gangs + self.scratch.clearing_cost

    def guess(self) -> int:
        """For quick code: the instructions of one item, on the high side where a loop has no known bound."""
        guesses: dict[str, int] = {}
        for name, routine in self.routines.items():
            guesses[name] = estimates.guess(routine.root, routine.trips, guesses)
        return 1 + guesses[ENTRY] * self.gangs


@dataclass(slots=True)
class Routine:
    """The entry, or a function that was not inlined, with what one pass leaves for a later one."""

    name: str
    program: GangProgram
    flattener: Flattener
    root: Join
    prologue: Steps = field(default_factory=list)  # runs once in each thread, before any item
    epilogue: Steps = field(default_factory=list)  # and after its last
    tile_counts: list[Value] = field(default_factory=list)  # along x and y; only the entry has them
    storage: Addresses = field(init=False)
    private_copies: dict[Memory | Value, PrivateCopy] = field(default_factory=dict)
    trips: dict[Loop, int] = field(default_factory=dict)  # in quick code, for `GangProgram.guess`
    streaming: dict[Step, int] = field(default_factory=dict)  # non-temporal stores, and the alignment that each needs
    prefetcher: Prefetcher | None = None

    @property
    def g(self) -> Graph:
        return self.flattener.g

    @property
    def variant(self) -> Variant:
        return self.program.variant
