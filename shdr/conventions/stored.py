"""Programs in the cache on disk, so that a warm start neither imports a front end nor runs one."""

from __future__ import annotations

import pickle
import sys
from dataclasses import replace
from typing import Generic, NamedTuple, TypeVar

from shdr.front.text.includes import are_unchanged
from shdr.front.text.settings import Settings
from shdr.ir import nodes as n
from shdr.ir import walk
from shdr.ir.analysis.usage import Usage
from shdr.ir.program import Program
from shdr.support import cache
from shdr.support.span import SourceFile

_SOURCES = ("conventions", "front", "ir", "library", "lower", "support", "grammar", "../grammar")
_DEEPEST = 200  # of what is stored. `pickle` recurses on the C stack, which a thread may have little of

T = TypeVar("T")


class CachedProgram(NamedTuple):
    file: SourceFile
    program: Program
    usage: Usage


class CacheEntry(Generic[T]):
    """The place of one load. It holds the latest outcome, which serves while the included files stay as they were."""

    def __init__(self, settings: Settings, *request: object) -> None:
        """`request` is all else that the outcome depends on."""
        self._settings, self._pinned = settings, set(settings.includes)
        self._key = ("program", ascii((settings, request)), sys.version)

    def read(self) -> T | None:
        """Adds the files that were included to the settings, as loading does."""
        if (content := cache.stored(self._key, _SOURCES)) is None:
            return None
        includes, absent, pickled = pickle.loads(content)
        if not are_unchanged(replace(self._settings, includes=includes, absent=absent), self._pinned):
            return None
        self._settings.includes.update(includes)
        return pickle.loads(pickled)

    def write(self, outcome: T) -> None:
        """To be called once the settings have been used for loading."""
        content = self._settings.includes, self._settings.absent, pickle.dumps(outcome)
        cache.store(self._key, pickle.dumps(content), _SOURCES)


def is_storable(program: Program) -> bool:
    is_slangs = program.language in ("hlsl", "slang")  # cached there, for each version of its compiler
    return not is_slangs and _depth(program) <= _DEEPEST


def _depth(program: Program) -> int:
    """How deep statements, expressions and calls nest, taken together."""
    depths: dict[n.Function, int] = {}

    def of_function(function: n.Function, around: int) -> int:
        if function not in depths:
            depths[function] = of_body(function.body, around) - around
        return around + depths[function]

    def of_body(body: n.Body, around: int) -> int:
        deepest = around
        for statement in body if around <= _DEEPEST else ():
            inner = [around + each.depth for each in walk.operands(statement) if isinstance(each, n.Apply)]
            inner += [of_body(each, around + 1) for each in walk.bodies(statement)]
            inner += [of_function(statement.function, around + 1)] if isinstance(statement, n.Call) else []
            deepest = max([deepest, *inner])
        return deepest

    return max([of_function(each, 0) for each in (program.entry, *program.functions) if each], default=0)
