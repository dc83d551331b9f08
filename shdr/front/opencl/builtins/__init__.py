"""OpenCL's built-in functions. Each family has `NAMED`, its handlers by name, and may have `PATTERNS` for the rest."""

from __future__ import annotations

import re
from functools import cache, partial

from shdr.front.opencl.builtins import (
    atomics,
    casts,
    clang,
    debugging,
    elementwise,
    groups,
    images,
    memory,
    vectors,
    work_items,
)
from shdr.front.opencl.builtins.support import Handler
from shdr.front.opencl.context import Context
from shdr.front.opencl.errors import unsupported

_NAMED: dict[str, Handler] = {
    name: handler
    for family in (atomics, clang, debugging, elementwise, groups, images, memory, vectors, work_items)
    for name, handler in family.NAMED.items()
}
_PATTERNS = {**casts.PATTERNS, **groups.PATTERNS, **memory.PATTERNS}

_UNSUPPORTED = {
    r"\w*_pipe\w*|is_valid_reserve_id": "pipes",
    r"enqueue_\w+|ndrange_\dD|get_default_queue|get_kernel_\w+|\w+_event": "device-side enqueues",
    r"(intel|amd|arm|qcom|img|__builtin)_\w+": "vendors' own functions, such as this,",
}


@cache
def find(name: str) -> Handler | None:
    """A pattern's handler is given the pattern's named groups as keywords."""
    if name in _NAMED:
        return _NAMED[name]
    for pattern, handler in _PATTERNS.items():
        if match := re.fullmatch(pattern, name):
            return partial(handler, **match.groupdict(""))
    return None


def check_supported(cx: Context, name: str) -> None:
    """Raises the error for a function that shdr knows of but lacks."""
    for pattern, feature in _UNSUPPORTED.items():
        if re.fullmatch(pattern, name):
            raise unsupported(cx, feature)


def names() -> list[str]:
    """For suggestions."""
    return [*_NAMED, *casts.examples(), *memory.EXAMPLES]
