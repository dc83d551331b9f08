"""Runs the invocations of a workgroup that wait for one another."""

from __future__ import annotations

import heapq
import itertools
from collections.abc import Generator
from dataclasses import dataclass
from typing import Any

Namespace = dict[str, Any]
Position = tuple[int, ...]


class Finished(Exception):
    """Ends one invocation."""


class Cancelled(Exception):
    """Ends the launch, because its stop flag is set."""


@dataclass(slots=True)
class Invocation:
    index: int  # in the workgroup
    state: Namespace  # its own values of the module's global names
    steps: Generator[tuple[Any, ...], Any, None]
    request: tuple[Any, ...] = ()  # what it last yielded


class Scheduler:
    """Resumes the invocations that wait at the earliest position, as a lockstep run would.

    So those that took different paths meet again where the paths join, and a barrier that only some reach, or that
    others have finished without, holds nobody for ever.
    """

    def __init__(self, namespace: Namespace, variables: list[str], subgroup_size: int) -> None:
        self._namespace, self._variables, self._subgroup_size = namespace, variables, subgroup_size
        self._waiting: dict[Position, list[Invocation]] = {}
        self._positions: list[Position] = []  # a heap

    def run(self, invocations: list[Invocation]) -> None:
        for invocation in invocations:
            self._resume(invocation, None)
        while self._positions:
            arrived = self._waiting.pop(heapq.heappop(self._positions))
            arrived.sort(key=lambda invocation: invocation.index)
            for invocation, answer in zip(arrived, self._answers(arrived), strict=True):
                self._resume(invocation, answer)

    def _answers(self, arrived: list[Invocation]) -> list[Any]:
        exchange, size = arrived[0].request[1], self._subgroup_size
        if exchange is None:
            return [None] * len(arrived)
        answers: list[Any] = []
        for _, subgroup in itertools.groupby(arrived, lambda invocation: invocation.index // size):
            requests = {invocation.index % size: invocation.request[2:] for invocation in subgroup}
            by_lane = exchange(requests)
            answers += [by_lane[lane] for lane in requests]
        return answers

    def _resume(self, invocation: Invocation, answer: Any) -> None:
        self._namespace.update(invocation.state)
        try:
            invocation.request = invocation.steps.send(answer)
        except (StopIteration, Finished):
            return
        for name in self._variables:
            invocation.state[name] = self._namespace[name]
        position = invocation.request[0]
        if position not in self._waiting:
            self._waiting[position] = []
            heapq.heappush(self._positions, position)
        self._waiting[position].append(invocation)
