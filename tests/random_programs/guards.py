"""Memory that betrays a stray access: a page that may not be touched on one side, and known bytes on the other."""

import ctypes
import mmap
import sys

import numpy as np

CANARY = 0xA5
_MARGIN = 256  # bytes that are watched beside an array


def _protect(address):
    if sys.platform == "win32":
        no_access, old = 1, ctypes.c_uint32()
        assert ctypes.windll.kernel32.VirtualProtect(
            ctypes.c_void_p(address), mmap.PAGESIZE, no_access, ctypes.byref(old)
        )
    else:
        assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(address), ctypes.c_size_t(mmap.PAGESIZE), 0) == 0


class Guarded:
    """`bytes` lies between two guard pages, and touches the later one if `at_end`, or else the earlier."""

    def __init__(self, size, at_end):
        page = mmap.PAGESIZE
        room = -(-(size + _MARGIN) // page) * page
        whole = np.frombuffer(mmap.mmap(-1, room + 2 * page), np.uint8)
        _protect(whole.ctypes.data)
        _protect(whole.ctypes.data + page + room)
        inside = whole[page:-page]
        inside[:] = CANARY
        self._margin, self.bytes = np.split(inside, [room - size]) if at_end else np.split(inside, [size])[::-1]

    @property
    def is_intact(self):
        return bool((self._margin == CANARY).all())

    @classmethod
    def copy_of(cls, array, at_end):
        """The memory, and the copy that lies in it."""
        memory = cls(array.nbytes, at_end)
        copy = memory.bytes.view(array.dtype).reshape(array.shape)
        copy[...] = array
        return memory, copy


class GuardedArena:
    """Stands in for the engine's own. The scratch memory comes last, and starts as garbage."""

    def __init__(self, size, *referents):
        self.referents, self.size, self._memory = referents, size, Guarded(size, at_end=True)
        self.address = self._memory.bytes.ctypes.data
