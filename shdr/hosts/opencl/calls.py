"""From a C call to a Python function: handles, pointers, error codes, and the ways in which functions answer.

A function's annotations give its C signature. `Uint` and `Int` have 32 bits, and `Word` has 64: a size, a pointer or a
bit field. A parameter whose type is a kind of `Object` takes a handle, and gets the object.
"""

from __future__ import annotations

import ctypes
import struct
import sys
import threading
import traceback
import weakref
from collections import deque
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple, Self, TypeVar

import numpy as np

from shdr.hosts.opencl.constants import CL
from shdr.hosts.session import complain
from shdr.runtime.device.pointers import address_of
from shdr.support.errors import ShdrError

Uint = Int = Word = int
Answers = dict[int, bytes]  # to each name that a query knows
F = TypeVar("F", bound=Callable[..., Any])

word_at = ctypes.c_size_t.from_address
uint_at = ctypes.c_uint32.from_address

_HANDLES_IN_A_BLOCK = 1 << 14
_LETTERS = {"Uint": "u", "Int": "i"}


class Error(Exception):
    """One of OpenCL's error codes, on its way to the host."""

    def __init__(self, code: int) -> None:
        self.code = code


def require(condition: object, code: int = CL.INVALID_VALUE) -> None:
    if not condition:
        raise Error(code)


def code_for(error: BaseException) -> int:
    """Tells the user whatever the code cannot."""
    if isinstance(error, Error):
        return error.code
    if isinstance(error, MemoryError):
        return CL.OUT_OF_HOST_MEMORY
    if isinstance(error, Exception):
        complain(error if isinstance(error, ShdrError) else "".join(traceback.format_exception(error)))
    return CL.OUT_OF_RESOURCES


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


def words_at(address: int, count: int) -> tuple[int, ...]:
    require(address or not count)
    return struct.unpack(f"={count}Q", ctypes.string_at(address, 8 * count)) if count else ()


def listed(kind: type[Any], count: int, address: int) -> list[Any]:
    """The objects of an array of handles, which is null exactly if it is empty."""
    require(bool(count) == bool(address))
    return [kind.of(handle) for handle in words_at(address, count)]


def text_at(address: int) -> str:
    return ctypes.string_at(address).decode(errors="surrogateescape") if address else ""


def properties_at(address: int, invalid: int = CL.INVALID_VALUE) -> dict[int, int]:
    """Pairs of a name and a value, up to a zero."""
    found: dict[int, int] = {}
    while address and (name := word_at(address).value):
        require(name not in found, invalid)
        found[name] = word_at(address + 8).value
        address += 16
    return found


def as_properties(properties: dict[int, int] | None) -> bytes:
    """As the host gave them; None stands for a null pointer."""
    return b"" if properties is None else words(*(word for pair in properties.items() for word in pair), 0)


def uints(*values: int) -> bytes:
    return struct.pack(f"={len(values)}I", *(value & 0xFFFFFFFF for value in values))


def words(*values: int) -> bytes:
    return struct.pack(f"={len(values)}Q", *values)


def text(value: str) -> bytes:
    return value.encode(errors="surrogateescape") + b"\0"


def write(address: int, content: bytes) -> None:
    """To an optional result."""
    if address:
        ctypes.memmove(address, content, len(content))


def answer(content: bytes | None, capacity: int, out: int, size_out: int) -> None:
    if content is None or (out and capacity < len(content)):
        raise Error(CL.INVALID_VALUE)
    write(out, content)
    write(size_out, words(len(content)))


class Entry(NamedTuple):
    function: Callable[..., int]
    types: str  # as `icd.c` reads them


ENTRIES: dict[str, Entry] = {}


def object_kinds(function: Callable[..., Any]) -> dict[int, type[Object]]:
    """Of the parameters that take handles, by position."""
    kinds = (function.__globals__.get(kind) for name, kind in function.__annotations__.items() if name != "return")
    return {at: kind for at, kind in enumerate(kinds) if isinstance(kind, type) and issubclass(kind, Object)}


def register(function: Callable[..., Any], more: str = "", body: Callable[..., Any] | None = None) -> None:
    """Makes an entry that takes the function's parameters, then `more`, and hands them to `body` or the function.

    If `more` ends in "e", the entry returns a pointer, and its error code goes where that last argument points.
    """
    letters = "".join(_LETTERS.get(kind, "w") for name, kind in function.__annotations__.items() if name != "return")
    objects = [(at, kind.of) for at, kind in object_kinds(function).items()]
    run, creates = body or function, more.endswith("e")

    def call(*args: Any) -> int:
        try:
            values = [*args]
            for at, of in objects:
                values[at] = of(args[at])
            return run(*values) or 0
        except Exception as error:
            if not creates:
                return code_for(error)
            write(args[-1], uints(code_for(error)))
            return 0

    ENTRIES[function.__name__] = Entry(call, letters + more)


def entry(function: F) -> F:
    """A function that gives an error code: none unless it raises."""
    register(function)
    return function


def creator(function: F) -> F:
    """A function that makes an object."""

    def create(*args: Any) -> int:
        handle = function(*args[:-1]).published()
        write(args[-1], uints(CL.SUCCESS))
        return handle

    register(function, "e", create)
    return function


def query(function: F) -> F:
    """A function that gives `Answers`. Its entry takes a name, and the usual three arguments for the answer."""

    def ask(*args: Any) -> None:
        answer(function(*args[:-4]).get(args[-4]), *args[-3:])

    register(function, "uwww", ask)
    return function


def counted(kind: type[Object], noun: str) -> None:
    """Makes the entries that retain and release a kind of object."""
    ENTRIES[f"clRetain{noun}"] = Entry(_counting(kind, kind.retain), "w")
    ENTRIES[f"clRelease{noun}"] = Entry(_counting(kind, kind.release), "w")


def _counting(kind: type[Object], change: Callable[[Any], None]) -> Callable[[int], int]:
    def call(handle: int) -> int:
        try:
            change(kind.of(handle))
        except Exception as error:
            return code_for(error)
        return CL.SUCCESS

    return call
