"""Giving values the dtype that a shader declares, where they fit it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from shdr.support.errors import did_you_mean
from shdr.tools.data import DataError


def leaves(array: np.ndarray, path: str = "") -> Iterator[tuple[str, np.ndarray]]:
    """Views of the plain arrays in an array of structs, each with its path: `.light.color`."""
    if array.dtype.names is None:
        yield path, array
    for name in array.dtype.names or ():
        yield from leaves(array[name], f"{path}.{name}")


def as_columns(array: np.ndarray) -> np.ndarray:
    """An array of structs as a table of Python numbers, with a row for each struct and a column for each scalar."""
    flat = array.reshape(-1)
    return np.hstack([leaf.reshape(len(flat), -1).astype(object) for _, leaf in leaves(flat)])


def index_text(index: tuple[Any, ...]) -> str:
    return f"[{', '.join(map(str, index))}]" if index else ""


def element_text(name: str, axes: int, path: str, index: tuple[Any, ...]) -> str:
    """`lights[2].color[0]`, for an index into one of the `leaves` of an array that has so many axes."""
    return f"{name}{index_text(index[:axes])}{path}{index_text(index[axes:])}"


def from_values(values: Any, dtype: np.dtype | None = None) -> np.ndarray:
    """An array of numbers that have no type of their own: nested lists, and dicts for structs."""
    records = [values] if isinstance(values, dict) else values
    if dtype is not None and dtype.names and isinstance(records, list) and all(isinstance(r, dict) for r in records):
        array = np.zeros(len(records), dtype)
        for index, record in enumerate(records):
            _assign(array[index, ...], record)
        return array
    boxed = np.atleast_1d(np.array(values, dtype=object))
    kinds = set(map(type, boxed.flat))
    if not kinds <= {bool, int, float}:
        raise DataError("expected numbers, in rows of one length")
    array = _unboxed(boxed, whole=float not in kinds and (dtype is None or dtype.kind != "f"))
    return array if dtype is None else convert(array, dtype)


def _unboxed(boxed: np.ndarray, whole: bool) -> np.ndarray:
    for dtype in (np.int64, np.uint64) if whole else ():
        if np.iinfo(dtype).min <= boxed.min(initial=0) and boxed.max(initial=0) <= np.iinfo(dtype).max:
            return boxed.astype(dtype)
    return boxed.astype(np.float64)


def _assign(struct: np.ndarray, record: dict[str, Any]) -> None:
    """Sets the members that `record` names."""
    for name, values in record.items():
        if name not in (names := struct.dtype.names or ()):
            raise DataError(f"there is no member '{name}'; {did_you_mean(name, names) or 'use ' + ', '.join(names)}")
        member = struct[name]
        given = from_values(values, member.dtype)
        if given.size != member.size:
            raise DataError(f"the member '{name}' takes {member.size} values, not {given.size}")
        member[...] = given.reshape(member.shape)


def convert(array: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """`array` as `dtype`, in C order. Floats may be rounded to narrower floats; any other change is an error."""
    if array.dtype == dtype:
        return array if array.flags.c_contiguous else _copy_of(array)
    if dtype.names:
        return _structs(array, dtype)
    if array.dtype.kind not in "biuf":
        raise DataError(f"it holds {array.dtype} values, but the shader takes {dtype}")
    with np.errstate(all="ignore"):
        converted = array.astype(dtype, order="C")
        misfits = _misfits(array, converted)
    if misfits.any():
        index = np.unravel_index(misfits.argmax(), array.shape)
        raise DataError(f"the value {array[index]} at {index_text(index or (0,))} does not fit in {dtype}")
    return converted


def _copy_of(array: np.ndarray) -> np.ndarray:
    copy = np.zeros(array.shape, array.dtype)  # `array.copy()` would leave the padding of structs unset
    copy[...] = array
    return copy


def _misfits(array: np.ndarray, converted: np.ndarray) -> np.ndarray:
    if array.dtype.kind == converted.dtype.kind == "f":
        return np.isinf(converted) & np.isfinite(array)
    if converted.dtype.kind == "f":
        return np.isinf(converted) | (converted.astype(array.dtype) != array)
    return converted != array


def _structs(array: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """From structs with the same members, or from a table with a column for each scalar."""
    if array.dtype.names is None:
        return _structs_from_columns(array, dtype)
    converted = np.zeros(array.shape, dtype)
    given, wanted = dict(leaves(array)), dict(leaves(converted))
    if {path: leaf.shape for path, leaf in given.items()} != {path: leaf.shape for path, leaf in wanted.items()}:
        raise DataError(f"it has the members {_members(array)}, but the shader has {_members(converted)}")
    for path, leaf in wanted.items():
        leaf[...] = convert(given[path], leaf.dtype)
    return converted


def _structs_from_columns(array: np.ndarray, dtype: np.dtype) -> np.ndarray:
    one = np.zeros(1, dtype)
    widths = [leaf.size for _, leaf in leaves(one)]
    if array.size % sum(widths) or (array.ndim > 1 and array.shape[-1] != sum(widths)):
        raise DataError(f"its shape is {array.shape}, but each struct takes {sum(widths)} values: {_members(one)}")
    table = array.reshape(-1, sum(widths))
    converted = np.zeros(len(table), dtype)
    for (_, leaf), columns in zip(leaves(converted), np.split(table, np.cumsum(widths)[:-1], axis=1), strict=True):
        source = columns.astype(np.float64) if leaf.dtype.kind == "f" else columns
        leaf[...] = convert(source, leaf.dtype).reshape(leaf.shape)
    return converted


def _members(array: np.ndarray) -> str:
    return ", ".join(path[1:] + index_text(leaf.shape[array.ndim :]) for path, leaf in leaves(array))
