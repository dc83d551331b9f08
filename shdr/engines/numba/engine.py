"""Finds or makes the machine code for each launch of a program."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace

import llvmlite

from shdr.engines.dispatch import Dispatch, Repeat
from shdr.engines.numba.chains import Chain
from shdr.engines.numba.jobs import Compiled, Job
from shdr.engines.numba.locking import llvm_lock
from shdr.engines.numba.machine_code import MachineCode
from shdr.engines.numba.target import host
from shdr.engines.numba.threads import usable_cores
from shdr.engines.stopping import Stop
from shdr.engines.variants import Variants
from shdr.ir.frame import Variant
from shdr.ir.printer import program_text
from shdr.ir.program import Program
from shdr.lanes import switches
from shdr.support import cache, limits
from shdr.support.lazy import cached_property

Place = tuple[int, int]  # an offset in the frame, and a size

# A large launch gets code for its sizes and the values of its integer uniforms, and for buffers that do not overlap.
_MANY_INVOCATIONS = 50_000
_MANY_BYTES = 1 << 18
_SOME_INVOCATIONS = 256  # so many may have long loops over that much data
_LONG_ROW = 512
_FEW_INVOCATIONS = 1000  # up to here any code that is right will do
_MOST_REMEMBERED = 1024
_COMPILER = ("ir", "lanes", "engines/numba")  # all that stands between a program and its machine code


class NumbaEngine:
    def __init__(self, variants: Variants, threads: int | None) -> None:
        self._variants = variants
        self._threads = 1 if variants.ordered else min(threads or usable_cores(), usable_cores())
        self._compiled: dict[Variant, Compiled] = {}
        self._by_launch: dict[Hashable, Compiled] = {}
        self._specialisable: dict[Variant, list[Place]] = {}
        self._places: list[Place] = []  # those of all variants
        self._values: dict[Place, bytes | None] = {}  # None for a uniform that has had two

    def job(self, dispatch: Dispatch) -> Job:
        key = self._key(dispatch)
        compiled = self._by_launch.get(key)
        if compiled is None:
            with llvm_lock():
                variant = self.variant(dispatch)
                if variant not in self._compiled:
                    self._compiled[variant] = Compiled(self._machine_code(variant))
                if len(self._by_launch) >= _MOST_REMEMBERED:
                    self._by_launch.clear()
                compiled = self._by_launch[self._key(dispatch)] = self._compiled[variant]
        return Job(compiled, dispatch, self._threads)

    @staticmethod
    def chain(jobs: Sequence[Job | Repeat[Job]]) -> Callable[[Stop], None]:
        return jobs[0].run if len(jobs) == 1 and isinstance(jobs[0], Job) else Chain(jobs)

    def _key(self, dispatch: Dispatch) -> Hashable:
        key = self._variants.key(dispatch)
        if not _is_large(dispatch):
            return key
        places, frame = self._places, dispatch.frame
        values = b"".join([frame[start : start + size] for start, size in places])
        return key, self._variants.has_no_alias(dispatch), len(places), values

    def variant(self, dispatch: Dispatch) -> Variant:
        variant, few = self._variants.variant(dispatch), dispatch.grid.invocations <= _FEW_INVOCATIONS
        with llvm_lock():
            if _is_large(dispatch):
                no_alias = self._variants.has_no_alias(dispatch)
                long_rows = dispatch.grid.size[0] >= _LONG_ROW or switches.forced("long_rows")
                return self._specialised(replace(variant, no_alias=no_alias, long_rows=long_rows), dispatch.frame)
            serving = (each for each in self._compiled if few and _serves(each, variant))
            return next(serving, variant)

    def _specialised(self, variant: Variant, frame: bytearray) -> Variant:
        """Compiles in integer uniforms and sizes, apart from those that have changed before: so recompiles are few."""
        if variant not in self._specialisable:
            found = self._stored("specialisable", variant, _find_specialisable)
            self._specialisable[variant] = [(start, size) for start, size in json.loads(found)]
            self._places = sorted({*self._places, *self._specialisable[variant]})
        values = {(start, size): bytes(frame[start : start + size]) for start, size in self._specialisable[variant]}
        geometry = self._variants.layout.geometry()  # sizes tend to change together
        for place, value in values.items():
            if self._values.setdefault(place, value) != value:
                self._values.update(dict.fromkeys(geometry if place in geometry else [place]))
        fixed = [(place[0], value) for place, value in values.items() if self._values[place] is not None]
        return replace(variant, known=(*variant.known, *fixed))

    def _machine_code(self, variant: Variant) -> MachineCode:
        stored = self._stored("code", variant, _compile)
        description, _, object_file = stored.partition(b"\n")
        (x, y, z), scratch_size, cost = json.loads(description)
        return MachineCode(object_file, (x, y, z), scratch_size, cost)

    def _stored(self, what: str, variant: Variant, make: Callable[[Program, Variant], bytes]) -> bytes:
        with limits.deep_recursion():
            parts = what, self._digest, repr(variant), repr(host()), repr(switches.current()), llvmlite.__version__
            return cache.cached(parts, lambda: make(self._variants.program, variant), _COMPILER)

    @cached_property
    def _digest(self) -> str:
        return hashlib.sha256(program_text(self._variants.program).encode(errors="backslashreplace")).hexdigest()


def _is_large(dispatch: Dispatch) -> bool:
    invocations = dispatch.grid.invocations
    if switches.forced("large_launch"):
        return True
    if not _SOME_INVOCATIONS <= invocations < _MANY_INVOCATIONS:
        return invocations >= _MANY_INVOCATIONS
    return sum([array.nbytes for array in dispatch.arrays.values()]) >= _MANY_BYTES


def _find_specialisable(program: Program, variant: Variant) -> bytes:
    from shdr.engines.numba import compiler  # with a warm cache it is never imported

    return json.dumps(compiler.specialisable_uniforms(program, variant)).encode()


def _compile(program: Program, variant: Variant) -> bytes:
    from shdr.engines.numba import compiler

    code = compiler.compile_variant(program, variant)
    return json.dumps([code.tile, code.scratch_size, code.cost]).encode() + b"\n" + code.object_file


def _serves(compiled: Variant, wanted: Variant) -> bool:
    """The extent is only a hint, and code for uneven or huge launches runs the others too."""
    general = replace(wanted, uneven=wanted.uneven or compiled.uneven, huge=wanted.huge or compiled.huge)
    return compiled == replace(general, extent=compiled.extent)
