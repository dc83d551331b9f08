"""What is known of this process's threads without importing Numba."""

from __future__ import annotations

import os

FIRST_PROCESS = os.getpid()  # any other one is a forked child


def usable_cores() -> int:
    """As Numba counts them."""
    chosen = os.environ.get("NUMBA_NUM_THREADS", "")
    if chosen.isdecimal() and int(chosen) > 0:
        return int(chosen)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
