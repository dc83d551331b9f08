"""Switches for testing and debugging the compiler. They hold for the whole process, and key the compile cache."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any


@dataclass(frozen=True, slots=True)
class Switches:
    off: tuple[str, ...] = ()  # optimisations to skip, by name
    force: tuple[str, ...] = ()  # choices to make whatever the size of the shader or of the launch
    validate: bool = False  # check the lane IR after each pass
    assert_bounds: bool = False  # abort the process at any raw load or store outside its stated extent


_stack = [Switches()]


def current() -> Switches:
    return _stack[-1]


def enabled(optimisation: str) -> bool:
    """Each pass in `pipeline` is asked for by its name. What is part of a larger pass asks for itself."""
    return optimisation not in _stack[-1].off


def forced(choice: str) -> bool:
    return choice in _stack[-1].force


@contextmanager
def switched(off: Iterable[str] = (), force: Iterable[str] = (), **others: Any) -> Iterator[None]:
    """Applies to the kernels that are loaded and launched inside it."""
    old = current()
    _stack.append(replace(old, off=(*old.off, *off), force=(*old.force, *force), **others))
    try:
        yield
    finally:
        _stack.pop()
