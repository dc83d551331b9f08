"""What the runtime hands to an engine, and what it expects of one."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, Protocol, TypeVar, cast

import numpy as np

from shdr.engines.stopping import Stop
from shdr.ir.nodes import Memory
from shdr.ir.program import Size

J = TypeVar("J")


class Grid(NamedTuple):
    """The invocations of a launch."""

    size: Size  # a multiple of `local_size`, unless the last workgroups are uneven
    local_size: Size
    offset: Size = (0, 0, 0)
    dimensions: int = 1

    @property
    def invocations(self) -> int:
        return self.size[0] * self.size[1] * self.size[2]


@dataclass(eq=False, slots=True)
class Dispatch:
    """One launch, with its arguments checked and laid out."""

    grid: Grid
    frame: bytearray  # as `ir.frame` says, complete but for the stop flag
    arrays: dict[Memory, np.ndarray]  # the contiguous array behind each buffer that was given
    shared_sizes: dict[Memory, int]
    reached: list[np.ndarray]  # the arrays that the shader knows by address
    huge: bool = False  # some array has 2 GiB or more


@dataclass(frozen=True, slots=True)
class Repeat(Generic[J]):
    body: Sequence[J | Repeat[J]]
    count: int


def unrolled(jobs: Sequence[J | Repeat[J]]) -> Iterator[J]:
    """The jobs in the order in which they run."""
    for job in jobs:
        if isinstance(job, Repeat):
            for _ in range(job.count):
                yield from unrolled(cast("Repeat[J]", job).body)
        else:
            yield job


def leaves(jobs: Sequence[J | Repeat[J]]) -> Iterator[J]:
    """The jobs as they are written, without repeating any."""
    for job in jobs:
        if isinstance(job, Repeat):
            yield from leaves(cast("Repeat[J]", job).body)
        else:
            yield job


class Engine(Protocol[J]):
    """Runs one program."""

    def job(self, dispatch: Dispatch) -> J:
        """Does all that can be done ahead, compiling included. The job may run many times, on any thread."""

    @staticmethod
    def chain(jobs: Sequence[J | Repeat[J]]) -> Callable[[Stop], None]:
        """A function that runs jobs of any programs in order, and returns early if it is told to stop."""
