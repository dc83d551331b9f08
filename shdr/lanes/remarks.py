"""What the lane passes tell a user who is tuning a shader."""

from typing import NamedTuple

from shdr.lanes.ir.flow import Guard, Join, walk
from shdr.support.span import Span


class Remark(NamedTuple):
    span: Span | None
    kind: str  # "broadcast", "vector", "tested", "gather", "scatter", "atomic" or "divergent"
    text: str


def divergent_branches(root: Join) -> list[Remark]:
    guards = [step for step in walk([root]) if isinstance(step, Guard) and step.span and step.condition.varies]
    return [Remark(guard.span, "divergent", "lanes may part here, and then both ways run") for guard in guards]
