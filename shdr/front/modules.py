"""Reads a source in any language, once: later loads of it get the same module, while its includes stay as they were."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import fields, replace
from importlib import import_module

from shdr.front.languages import Source
from shdr.front.text.includes import are_unchanged
from shdr.front.text.settings import Settings
from shdr.ir.module import Module
from shdr.ir.program import Language, Program, Stage
from shdr.support import limits
from shdr.support.span import SourceFile

Reader = Callable[[SourceFile, Settings, Stage | None], Module]

_MOST_KEPT = 16

_recent: dict[Hashable, tuple[Module, Settings]] = {}  # the least recently used first
_lock = threading.RLock()


def load(source: Source, settings: Settings, reader: Reader | None = None) -> tuple[Module, Program]:
    """The module, and the program of `settings.entry`."""
    file, language, kind = source
    names_the_literal = file.embedded is not None and settings.entry == file.embedded.name
    with translating():
        module = read(file, settings, language, "compute" if kind == "opencl" else kind, reader)
        return module, module.program(None if names_the_literal else settings.entry)


def read(
    file: SourceFile, settings: Settings, language: Language, stage: Stage | None, reader: Reader | None = None
) -> Module:
    """Adds the files that were included to `settings.includes`. A `stage` of None leaves that to each entry point.

    `reader` stands in for the front end's own `read`.
    """
    own = replace(settings, entry=None, includes=dict(settings.includes), absent=set())
    key = language, stage, reader, repr(own), *(getattr(file, each.name) for each in fields(file))
    with translating():
        found = _recent.pop(key, None)
        if found is None or not are_unchanged(found[1], pinned=settings.includes):
            reader = reader or import_module(f"shdr.front.{language}").read
            found = reader(file, own, stage), own
        _recent[key] = found
        if len(_recent) > _MOST_KEPT:
            del _recent[next(iter(_recent))]
    settings.includes.update(found[1].includes)
    settings.absent.update(found[1].absent)
    return found[0]


@contextmanager
def translating() -> Iterator[None]:
    """To be held while a module is asked for anything."""
    with _lock, limits.deep_recursion():
        yield


def _after_fork() -> None:
    """The thread that held the lock is not in the child."""
    global _lock
    _lock = threading.RLock()
    _recent.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
