"""The objects that a host holds by handle, and their reference counts."""

from __future__ import annotations

import ctypes
import sys
import threading
import weakref
from collections import deque
from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np

from shdr.hosts.opencl.cdata import word_at
from shdr.hosts.opencl.errors import Error, require
from shdr.runtime.device.pointers import address_of

_HANDLES_IN_A_BLOCK = 1 << 14


class _Handles:
    """A handle is the address of a word that points to the dispatch table.

    The loader reads that word before shdr sees the call. So the words are never freed, and a dead handle rests until it
    is used again: it then gives an error, not a crash or another object.
    """

    def __init__(self) -> None:
        self.table = 0
        self.held: dict[int, Object] = {}
        self.released: weakref.WeakValueDictionary[int, Object] = weakref.WeakValueDictionary()  # but still needed
        self.free: deque[int] = deque()
        self.lock = threading.RLock()

    def new(self) -> int:
        if len(self.free) < _HANDLES_IN_A_BLOCK:
            block = np.full(_HANDLES_IN_A_BLOCK, self.table, np.uint64)
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(block))  # it must outlive Python
            self.free.extendleft(range(address_of(block), address_of(block) + block.nbytes, block.itemsize))
        return self.free.popleft()


handles = _Handles()
_held = handles.held


class Object:
    """What a handle stands for. It lives while the host holds a reference, or another object needs it."""

    invalid: ClassVar[int]  # the error for a handle that is not one of these
    context: Any = None
    handle = 0
    references = 0
    destructors: tuple[tuple[int, int], ...] = ()  # callbacks and their data, the latest first

    @classmethod
    def of(cls, handle: int) -> Self:
        found = _held.get(handle) or handles.released.get(handle)
        if isinstance(found, cls):
            return found
        raise Error(cls.invalid)

    @classmethod
    def is_handle(cls, handle: int) -> bool:
        return isinstance(_held.get(handle), cls)

    def published(self) -> int:
        """Gives a new object its handle, and the host its first reference."""
        if not self.handle:
            self.handle, self.references = handles.new(), 1
            _held[self.handle] = self
        return self.handle

    def retain(self) -> None:
        with handles.lock:
            self.references += 1
            _held[self.handle] = self

    def release(self) -> None:
        with handles.lock:
            require(self.references, self.invalid)
            self.references -= 1
            if not self.references:
                del _held[self.handle]
                self.let_go()

    def let_go(self) -> None:
        """The host's last reference has gone. A query of another object may yet hand it a new one."""
        handles.released[self.handle] = self

    def add_destructor(self, callback: int, data: int) -> None:
        require(callback)
        self.destructors = ((callback, data), *self.destructors)

    def __del__(self, is_finalizing: Callable[[], bool] = sys.is_finalizing) -> None:
        if self.handle and not is_finalizing():
            for callback, data in self.destructors:
                call_back(callback, self.handle, data)
            handles.free.append(self.handle)


def call_back(function: int, *args: int) -> None:
    """Calls a function of the host's, if there is one."""
    if function:
        ctypes.CFUNCTYPE(None, *[ctypes.c_ssize_t] * len(args))(function)(*args)


def listed(kind: type[Any], count: int, address: int) -> list[Any]:
    """The objects of an array of handles, which is null exactly if it is empty."""
    require(bool(count) == bool(address))
    return [kind.of(word_at(address + 8 * at).value) for at in range(count)]  # a wrong count ends at the first bad one
