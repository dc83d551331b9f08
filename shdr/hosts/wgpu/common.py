"""Reading wgpu-py's flags, structs and sizes, and answering as its own back end does."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NoReturn, TypeVar

import numpy as np
import wgpu

from shdr.ir.program import Size

T = TypeVar("T")


def validate(condition: object, message: str) -> None:
    if not condition:
        raise wgpu.GPUValidationError(message)


def no_rendering(*args: object, **kwargs: object) -> NoReturn:
    raise NotImplementedError("render pipelines are not supported: shdr's back end of wgpu-py runs only compute")


def kept(title: str, result: object = None) -> wgpu.GPUPromise:
    """A promise that has its result."""
    promise = wgpu.GPUPromise(title, None)
    promise._wgpu_set_input(result)
    return promise


def flags_of(kind: Any, given: int | str) -> int:
    """They may come as text, such as "COPY_SRC | storage"."""
    if not isinstance(given, str):
        return int(given)
    names = {name.strip().upper() for name in given.split("|")}
    known = [name for name in vars(kind) if name.isupper()]
    if not names.issubset(known):
        raise ValueError(f"'{given}' is not made of the flags {', '.join(known)}")
    return sum(kind[name] for name in names)


def struct_of(kind: type[T], given: Any) -> T:
    """One of `wgpu.structs`, with its defaults, from a dict or another struct."""
    try:
        return kind(**{key: value for key, value in given.items() if value is not None})
    except (TypeError, AttributeError) as error:
        raise ValueError(f"this is no {kind.__name__}: {error}") from None


def extent_of(given: Any) -> Size:
    if isinstance(given, Mapping):
        extent = struct_of(wgpu.Extent3D, given)
        given = extent.width, extent.height, extent.depth_or_array_layers
    return _three(given, 1)


def origin_of(given: Any) -> Size:
    if isinstance(given, Mapping):
        origin = struct_of(wgpu.Origin3D, given)
        given = origin.x, origin.y, origin.z
    return _three((0,) if given is None else given, 0)


def _three(numbers: Any, filler: int) -> Size:
    if not 1 <= len(numbers) <= 3 or min(numbers) < 0:
        raise ValueError(f"a size or an origin is one to three numbers, none below zero, not {numbers!r}")
    x, y, z, *_ = *map(int, numbers), filler, filler
    return x, y, z


def bytes_of(data: Any) -> np.ndarray:
    view = memoryview(data)
    if not view.c_contiguous:
        raise ValueError("the data is not contiguous")
    return np.frombuffer(view, np.uint8)


class Resource:
    """A buffer or a texture, which a command may use only in the ways that were declared."""

    usages: Any  # the kind of flags that `usage` has
    usage: int
    is_destroyed = False

    def require_usage(self, name: str) -> None:
        validate(self.usage & self.usages[name], f"{self} was not created with the usage {name}")

    def require_ready(self) -> None:
        """For the queue."""
        validate(not self.is_destroyed, f"{self} has been destroyed")

    def destroy(self) -> None:
        self.is_destroyed = True
