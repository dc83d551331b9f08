"""Tests the stop flag after each single step that may take long, so that timeouts and Ctrl-C are heard.

Loops without a small bound poll on each trip (see `masks.control`). That leaves large clears and costly calls:

    clear @big              clear @big
    %1 = call f      ->     poll
                            %1 = call f
                            poll
"""

from __future__ import annotations

from collections.abc import Mapping

from shdr.lanes import tuning
from shdr.lanes.analysis.estimates import hidden_cost
from shdr.lanes.ir.flow import Join, Machine, MachineOp, Step, Steps, rewrite


def insert_polls(root: Join, width: int, costs: Mapping[str, int | None]) -> None:
    def polled(step: Step) -> Steps:
        cost = hidden_cost(step, width, costs)
        return [step, Machine(MachineOp.POLL)] if cost is None or cost > tuning.LONG_STEP else [step]

    rewrite(root, polled)
