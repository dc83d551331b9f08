"""Attributes that are computed at first use, safely beside other threads and over a fork."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Generic, TypeVar, cast

T = TypeVar("T")


class cached_property(Generic[T]):
    """As that of `functools`, except that threads which race all get the first result, and no lock is held.

    In Python 3.11 a forked child could inherit that one's lock. From 3.12 on, a late thread replaces the result.
    """

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self._compute, self.__doc__ = compute, compute.__doc__

    def __get__(self, instance: object, owner: type | None = None) -> T:
        if instance is None:
            return cast(T, self)
        return cast(T, vars(instance).setdefault(self._compute.__name__, self._compute(instance)))
