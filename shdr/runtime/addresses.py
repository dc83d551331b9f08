"""Addresses of arrays that can be stored in buffers, for shaders that use buffer references."""

from __future__ import annotations

import itertools
import threading
import weakref
from typing import Any, NamedTuple

import numpy as np

from shdr.ir.frame import FIRST_ENGINE_REGION
from shdr.ir.nodes import REGION_SHIFT
from shdr.runtime.arrays import describe, flat_bytes
from shdr.runtime.device.pointers import address_of
from shdr.support.errors import BindingError

_REGIONS = range(512, FIRST_ENGINE_REGION)  # a kernel's own buffers come first


class _Entry(NamedTuple):
    owner: weakref.ref[np.ndarray]  # the array that the addressed one is a view of
    start: int
    size: int
    writable: bool


class _Window:
    """Shows NumPy a run of an owner's bytes, and keeps the owner alive."""

    def __init__(self, owner: np.ndarray, entry: _Entry) -> None:
        self.owner = owner
        data = (entry.start, not entry.writable)
        self.__array_interface__ = {"version": 3, "typestr": "|u1", "shape": (entry.size,), "data": data}


_entries: dict[int, _Entry] = {}
# Regions are given out in turn. A dead array's address thus leads nowhere until all the others have been used.
_turns = itertools.cycle(_REGIONS)
_lock = threading.Lock()


def address(array: np.ndarray) -> int:
    """The 64-bit number by which a shader reaches a contiguous NumPy array, for as long as its memory lives.

    Store it wherever a `buffer_reference` is declared. Adding to it moves by bytes, and accesses through it stay
    within the array.
    """
    if not isinstance(array, np.ndarray) or not array.flags.c_contiguous or array.dtype.hasobject:
        raise BindingError(f"only a contiguous NumPy array has an address, not {describe(array)}")
    owner: Any = array
    while isinstance(owner.base, np.ndarray):
        owner = owner.base
    entry = _Entry(weakref.ref(owner), address_of(flat_bytes(array)), array.nbytes, array.flags.writeable)
    with _lock:
        for region, known in list(_entries.items()):
            if known.owner() is None:
                del _entries[region]
            elif known.owner() is owner and known[1:] == entry[1:]:
                return region << REGION_SHIFT
        if len(_entries) == len(_REGIONS):
            raise BindingError(f"at most {len(_REGIONS)} arrays can have an address at one time")
        region = next(number for number in _turns if number not in _entries)
        _entries[region] = entry
    return region << REGION_SHIFT


def in_use() -> bool:
    """Whether any array may have an address."""
    return bool(_entries)


def addressed() -> list[tuple[int, np.ndarray]]:
    """The bytes of each living array that has an address, in the order of their regions."""
    living = [(region, entry, entry.owner()) for region, entry in sorted(_entries.copy().items())]
    return [(region, np.asarray(_Window(owner, entry))) for region, entry, owner in living if owner is not None]
