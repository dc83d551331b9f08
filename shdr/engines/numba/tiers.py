"""When a kernel is worth optimising. Until then it runs as quick code, which compiles several times sooner.

A script or a test that launches a kernel once never pays for the optimiser. The kernel turns hot, and stays so, before
a substantial launch is repeated, before one that is expected to take longer than optimising does, or once its quick
code has used up that much time.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from time import perf_counter
from typing import NamedTuple, Protocol

from shdr.engines.dispatch import Dispatch, Repeat
from shdr.engines.numba.chains import Chain
from shdr.engines.numba.jobs import NativeJob
from shdr.engines.stopping import Stop, untimed

Run = Callable[[Stop], None]

SUBSTANTIAL = 2e-3  # seconds for one launch
OPTIMISING_A_BYTE = 5e-5  # seconds, for each byte of quick code
MANY_LAUNCHES = 200


class Heat:
    """What one kernel has cost as quick code. Threads may lose each other's counts, which does no harm."""

    def __init__(self) -> None:
        self.is_hot = False
        self.optimising = 0.3  # about the seconds that it would take
        self._launches, self._seconds = 0, 0.0
        self._substantial: set[Hashable] = set()  # the keys of such launches

    def expect(self, launches: Launches, seconds: float = 0) -> None:
        """Of the run that is about to start."""
        repeats = any(each.key in self._substantial or (each.is_large and launches[each] > 1) for each in launches)
        is_frequent = self._launches + launches.total() > MANY_LAUNCHES
        self.is_hot |= repeats or is_frequent or self._seconds + seconds > self.optimising

    def observe(self, launches: Launches, seconds: float) -> None:
        self._launches += launches.total()
        self._seconds += seconds
        is_slow = seconds > SUBSTANTIAL * launches.total()
        self._substantial.update(each.key for each in launches if each.is_large or is_slow)


class Tiered(Protocol):
    """What tiering needs of an engine."""

    heat: Heat

    def note(self, dispatch: Dispatch) -> None: ...

    def present_job(self, dispatch: Dispatch, *, has_company: bool) -> NativeJob: ...


class Pending(NamedTuple):
    """A launch whose code is chosen once the others of its pipeline are known, and again when its kernel turns hot."""

    kernel: Tiered
    dispatch: Dispatch
    key: Hashable  # equal for launches that the same hot code would serve
    is_large: bool


Launches = Counter[Pending]
Tree = Sequence[NativeJob | Pending | Repeat[NativeJob | Pending]]


class Warming:
    """Runs launches, of which some may have quick code, and swaps that for hot code between two runs."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._launches: dict[Tiered, Launches] = defaultdict(Counter)
        self._count(tree, 1)

    def _count(self, tree: Tree, times: int) -> None:
        for node in tree:
            if isinstance(node, Repeat):
                self._count(node.body, times * node.count)
            elif isinstance(node, Pending):
                node.kernel.note(node.dispatch)
                self._launches[node.kernel][node] += times

    def _jobs(self, kernel: Tiered) -> dict[Pending, NativeJob]:
        launches, heat = self._launches[kernel], kernel.heat
        heat.expect(launches)
        largest_first = sorted(launches, key=lambda pending: -pending.dispatch.grid.invocations)
        jobs = {each: kernel.present_job(each.dispatch, has_company=len(launches) > 1) for each in largest_first}
        if heat.is_hot:
            return jobs
        heat.optimising = max(heat.optimising, *[job.compiled.size * OPTIMISING_A_BYTE for job in jobs.values()])
        heat.expect(launches, sum(_guessed_seconds(job) * launches[pending] for pending, job in jobs.items()))
        return self._jobs(kernel) if heat.is_hot and any(job.compiled.guess for job in jobs.values()) else jobs

    def _resolve(self) -> tuple[Run, list[Tiered]]:
        """The chain as it should be now, and the kernels that it has quick code for."""
        jobs = {pending: job for kernel in self._launches for pending, job in self._jobs(kernel).items()}
        quick = list({pending.kernel for pending, job in jobs.items() if job.compiled.guess})
        tree = _replaced(self._tree, jobs)
        return tree[0].run if len(tree) == 1 and isinstance(tree[0], NativeJob) else Chain(tree), quick

    def start(self) -> Run:
        state = self._resolve()

        def run(stop: Stop) -> None:  # a closure, as that is the cheapest thing to call once all is hot
            nonlocal state
            present, quick = state
            if quick and self._has_warmed(quick):
                with untimed(stop):
                    present, quick = state = self._resolve()
            if not quick:
                return present(stop)
            start = perf_counter()
            present(stop)
            for kernel in quick:
                kernel.heat.observe(self._launches[kernel], perf_counter() - start)
            return None

        return run if state[1] else state[0]

    def _has_warmed(self, kernels: list[Tiered]) -> bool:
        for kernel in kernels:
            kernel.heat.expect(self._launches[kernel])
        return any(kernel.heat.is_hot for kernel in kernels)


def _guessed_seconds(job: NativeJob) -> float:
    return (job.compiled.guess or 0) * job.items / job.threads


def _replaced(tree: Tree, jobs: dict[Pending, NativeJob]) -> list[NativeJob | Repeat[NativeJob]]:
    replaced: list[NativeJob | Repeat[NativeJob]] = []
    for node in tree:
        if isinstance(node, Repeat):
            replaced.append(Repeat(_replaced(node.body, jobs), node.count))
        else:
            replaced.append(jobs[node] if isinstance(node, Pending) else node)
    return replaced
