"""Reading what a host's pointers lead to, and writing results there."""

from __future__ import annotations

import ctypes
import struct
import sys
from typing import Any

from shdr.hosts.opencl.constants import CL
from shdr.hosts.opencl.errors import Error, require

word_at = ctypes.c_size_t.from_address
# A slice of it is the bytes between two addresses, in a fifth of the time that `ctypes.string_at` takes.
MEMORY: Any = (ctypes.c_char * sys.maxsize).from_address(0)


def words_at(address: int, count: int) -> tuple[int, ...]:
    require(address or not count)
    return struct.unpack(f"={count}Q", ctypes.string_at(address, 8 * count)) if count else ()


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
