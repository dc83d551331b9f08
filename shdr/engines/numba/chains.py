"""Pipelines of compiled launches, which run as one list of records."""

from __future__ import annotations

from collections.abc import Sequence

from shdr.engines.dispatch import Repeat, leaves
from shdr.engines.numba.jobs import BRIEF, NativeJob, prange, run_records
from shdr.engines.numba.native import RECORD
from shdr.engines.stopping import Stop

_LAUNCH = 50e-9  # seconds that even an empty one takes

Jobs = Sequence[NativeJob | Repeat[NativeJob]]


class Chain:
    """Jobs in order. Python steps through them only while it times them, or where `prange` cannot be used."""

    def __init__(self, jobs: Jobs) -> None:
        self._jobs = jobs
        self._distinct = list(dict.fromkeys(leaves(jobs)))
        self._size = max(job.size for job in self._distinct)
        self._records: bytes | None = None
        self._shared = False
        self._expected = 0.0
        self._usual = self._last = 0.0  # what the whole has been taking, and what its last run took
        for job in self._distinct:  # steps of one kernel may differ in their uniforms, and so in their pace
            job.pace = job.pace.copy()

    def __call__(self, stop: Stop) -> None:
        if not self._run_whole(stop):
            self._run_in_steps(stop)

    def _run_whole(self, stop: Stop) -> bool:
        if self._records is None:
            if not all(job.settled for job in self._distinct):
                return False
            self._shared, self._expected = any(job.shared for job in self._distinct), _seconds(self._jobs)
            self._records = _records(self._jobs)
        records, spread = self._records, prange(stop) if self._shared else None
        if records is None or (self._shared and not spread):
            return False
        seconds = run_records(self._distinct[0].compiled.native, records, self._size, spread, self._expected, stop)
        self._observe(seconds)
        return True

    def _observe(self, seconds: float) -> None:
        """After two slow runs the steps are timed again, since one may have become worth sharing."""
        steady, self._last = min(seconds, self._last), seconds
        if steady > 4 * max(self._usual, self._expected) + BRIEF:
            self._usual, self._records = steady, None
            for job in self._distinct:
                job.pace.runs = 0

    def _run_in_steps(self, stop: Stop) -> None:
        for node in self._jobs:
            if stop.requested:
                return
            if isinstance(node, Repeat):
                Chain(node.body)._repeat(node.count, stop)
            else:
                node.run(stop)
                node.compiled.pace = node.pace.copy()  # for the jobs that `update` makes

    def _repeat(self, count: int, stop: Stop) -> None:
        """Hands the remaining laps over as soon as they can run without Python."""
        for lap in range(count):
            ready = all(job.settled and (not job.shared or prange(stop)) for job in self._distinct)
            if stop.requested or (ready and Chain([Repeat(self._jobs, count - lap)])._run_whole(stop)):
                return
            self(stop)


def _records(jobs: Jobs) -> bytes:
    parts = []
    for node in jobs:
        if isinstance(node, NativeJob):
            parts.append(node.record())
        else:
            body = _records(node.body)
            parts += [RECORD.pack(0, len(body), node.count, 0, 0, 0), body]
    return b"".join(parts)


def _seconds(jobs: Jobs) -> float:
    return sum(
        node.seconds + _LAUNCH if isinstance(node, NativeJob) else node.count * _seconds(node.body) for node in jobs
    )
