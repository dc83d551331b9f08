"""The host's memory: seeing other libraries' arrays through NumPy, without copying them."""

from __future__ import annotations

import mmap
import operator
import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from shdr.runtime import pickles, tensors
from shdr.runtime.device.pointers import address_of
from shdr.support import limits
from shdr.support.errors import BindingError

_UNTYPED = (bytes, bytearray, mmap.mmap)
_DLPACK_CPU = 1
_NEVER_ARRAYS = (int, float, str, list, tuple, dict, np.generic)


@dataclass(frozen=True, slots=True, eq=False)
class Raw:
    """An array's bytes, to be read as the shader declares them, whatever the array's own dtype and shape."""

    array: Any

    def __reduce__(self) -> tuple[Any, ...]:
        return pickles.reduced("Raw", array=self.array)


@dataclass(frozen=True, slots=True)
class Local:
    """The size in bytes of the workgroup memory behind an OpenCL `__local` pointer."""

    nbytes: int

    def __post_init__(self) -> None:
        try:
            valid = 0 <= operator.index(self.nbytes) <= limits.SHARED_BYTES
        except TypeError:
            valid = False
        if not valid:
            raise BindingError(f"Local takes a number of bytes from 0 to {limits.SHARED_BYTES}, not {self.nbytes!r}")

    def __reduce__(self) -> tuple[Any, ...]:
        return pickles.reduced("Local", nbytes=self.nbytes)


class Copy(np.ndarray):
    """Marks an array as a copy of the caller's, which a bound step must therefore make afresh for each run."""


def is_array(value: object) -> bool:
    if isinstance(value, np.ndarray):
        return True
    if isinstance(value, _NEVER_ARRAYS):
        return False
    return hasattr(value, "__dlpack__") or _has_array_interface(value) or _buffer_of(value) is not None


def is_raw(value: object) -> bool:
    """Whether a value is memory of no particular type."""
    if isinstance(value, memoryview):
        return value.format == "B" and isinstance(value.obj, _UNTYPED)
    return isinstance(value, (Raw, *_UNTYPED))


def as_array(value: Any, name: str, *, raw: bool = False) -> np.ndarray:
    """A view of the value's own memory, where its library allows one. With `raw`, the view's dtype may be any."""
    if isinstance(value, np.ndarray):
        return value
    if isinstance(value, Raw):
        return as_array(value.array, name, raw=True)
    if isinstance(value, np.void):  # one record, which may lie in an array
        return np.asarray(value)
    if not isinstance(value, _NEVER_ARRAYS):
        _refuse_misleading(value, name)
        try:
            if tensors.is_tensor(value):
                return tensors.view(value, name, _through_dlpack, raw=raw)
            if raw and _has_narrow_floats(value) and value.__dlpack_device__()[0] == _DLPACK_CPU:
                return np.asarray(value)  # JAX gives a view, with a dtype of ml_dtypes'
            if (buffer := _buffer_of(value)) is not None:
                return np.asarray(buffer)
            if hasattr(value, "__dlpack__"):
                return _through_dlpack(value)
            if _has_array_interface(value):
                return np.asarray(value)
        except (BufferError, RuntimeError, TypeError, ValueError, NotImplementedError) as error:
            if not raw and _has_narrow_floats(value):
                advice = "pass shdr.Raw of it for its bytes"
                raise BindingError(f"'{name}' has the dtype {value.dtype}, which no shader has; {advice}") from error
            raise BindingError(f"'{name}' is {describe(value)} whose memory the CPU cannot share: {error}") from error
    raise BindingError(f"'{name}' takes an array, but was given {describe(value)}")


def _refuse_misleading(value: Any, name: str) -> None:
    """Some objects export memory that holds other numbers than they stand for."""
    if hasattr(value, "getpalette") and value.mode in ("P", "PA"):
        advice = "pass its .convert('RGBA') for the colours, or numpy.asarray of it for the indices"
        raise BindingError(f"'{name}' was given a picture with a palette; {advice}")
    if hasattr(value, "resolve_neg") and value.is_neg():
        raise BindingError(f"'{name}' was given a tensor whose memory has the opposite sign; pass its .resolve_neg()")


def _has_narrow_floats(value: Any) -> bool:
    """Whether another library's array has bfloat16 or 8-bit floats, which NumPy cannot take through DLPack."""
    return hasattr(value, "__dlpack_device__") and bool(re.search("bfloat16|float8", str(getattr(value, "dtype", ""))))


def _through_dlpack(value: Any) -> np.ndarray:
    """Older DLPack cannot say that memory is writable. The `__array__` of an older PyTorch can."""
    array = np.from_dlpack(value)
    if not array.flags.writeable and hasattr(value, "__array__"):
        other = np.asarray(value)
        if other.flags.writeable and address_of(other) == address_of(array):
            return other
    return array


def _has_array_interface(value: object) -> bool:
    return hasattr(type(value), "__array_interface__") or "__array_interface__" in getattr(value, "__dict__", ())


def _buffer_of(value: Any) -> memoryview | None:
    try:
        return memoryview(value)
    except (TypeError, ValueError, BufferError):
        return None


def contiguous(array: np.ndarray, name: str, written: bool) -> np.ndarray:
    """The array itself, or a `Copy` if it is strided and only read."""
    flags = array.flags
    if written and not flags.writeable:
        raise BindingError(f"the shader writes '{name}', but was given a read-only array; pass a copy of it")
    if flags.c_contiguous:
        if written and (lender := tensors.lender_of(array)):
            lender.is_written = True
        return array
    if written:
        raise BindingError(
            f"the shader writes '{name}' in place, but was given a strided array of shape {array.shape}; "
            "pass np.ascontiguousarray of it, and read the result from that"
        )
    return np.array(array, order="C").view(Copy)


def raw_bytes(value: object, name: str, written: bool) -> np.ndarray:
    """The memory of an array of any dtype, as a flat array of bytes."""
    array = as_array(value, name)
    if array.dtype.hasobject:
        raise BindingError(f"'{name}' was given an array of Python objects, which is not memory that a shader can use")
    return flat_bytes(contiguous(array, name, written))


def flat_bytes(array: np.ndarray) -> np.ndarray:
    """A view of a contiguous array's bytes. That of a `Copy` is one too."""
    plain = array if isinstance(array, Copy) else np.asarray(array)
    return plain.reshape(-1).view(np.uint8) if array.nbytes else np.empty(0, np.uint8)


def describe(value: object) -> str:
    """What was given, for a message."""
    if isinstance(value, np.ndarray):
        return f"a {value.dtype} array of shape {value.shape}"
    if isinstance(value, list | tuple):
        return f"a {type(value).__name__} of {len(value)}"
    if value is None or isinstance(value, int | float | str | np.number | np.bool_):
        too_long = isinstance(value, int) and value.bit_length() > 128
        return "an enormous integer" if too_long else f"{value!r:.60}"
    return f"an object of type {type(value).__name__}"
