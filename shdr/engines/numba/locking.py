"""The locks that are held while shdr compiles, links or imports."""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

# A fork waits for this. Hold it to import a module on one of shdr's own threads: a child that inherits half an import
# waits for ever for the rest.
fork_lock = threading.RLock()


@contextmanager
def llvm_lock() -> Iterator[None]:
    """LLVM's global state is Numba's too, so this takes Numba's lock as well, without importing Numba for it."""
    numbas = getattr(sys.modules.get("numba.core.compiler_lock"), "global_compiler_lock", None)
    with fork_lock, numbas or nullcontext():
        yield


class _AroundFork(threading.local):
    """Holds the lock over a fork, or the child could inherit it from a thread that it does not have."""

    def enter(self) -> None:
        self.held = llvm_lock()
        self.held.__enter__()

    def leave(self) -> None:
        self.held.__exit__(None, None, None)


if hasattr(os, "register_at_fork"):
    _fork = _AroundFork()
    os.register_at_fork(before=_fork.enter, after_in_parent=_fork.leave, after_in_child=_fork.leave)
