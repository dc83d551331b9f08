"""Where an array's bytes are.

NumPy's own `array.ctypes.data` builds an object for each call, which would add half to the time of a small launch. So
this reads the pointer where NumPy's C ABI keeps it, first after the object's header, and relies on CPython's `id`.
"""

from __future__ import annotations

import ctypes

import numpy as np

_DATA_FIELD = object.__basicsize__
_word_at = ctypes.c_size_t.from_address


def address_of(array: np.ndarray) -> int:
    return _word_at(id(array) + _DATA_FIELD).value
