"""Whether bound steps would compute the same once their arrays have been copied one by one, as pickle does."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from shdr.runtime.arrays import Raw, as_array, is_array
from shdr.runtime.binding.state import Binding
from shdr.runtime.images.texture import Texture
from shdr.support.errors import BindingError


class _Use(NamedTuple):
    name: str
    array: np.ndarray
    written: bool


def require_separable(bindings: Iterable[Binding]) -> None:
    """One array stays one, but two views of it would become two, and neither would see the other's writes."""
    uses: dict[int, _Use] = {}
    for binding in bindings:
        for slot, value in binding.values.items():
            for array in _arrays_in(value):
                if (written := slot.binder.writes(slot.target.port)) or id(array) not in uses:
                    uses[id(array)] = _Use(slot.name, as_array(array, slot.name), written)
    for one, other in itertools.combinations(uses.values(), 2):
        if (one.written or other.written) and np.shares_memory(one.array, other.array):
            raise BindingError(
                f"'{one.name}' and '{other.name}' were given different views of one memory, which pickling would part; "
                "give both the same array object, or pickle the kernels and bind them afterwards"
            )


def _arrays_in(value: object) -> Iterator[object]:
    if is_array(value) or isinstance(value, np.void):
        yield value
    elif isinstance(value, Raw | Texture):
        yield from _arrays_in(value.array)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _arrays_in(item)
