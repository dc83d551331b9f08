"""Finds or makes the machine code for each launch of a program."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Hashable, Iterable
from dataclasses import replace
from functools import partial

import llvmlite

from shdr.engines.dispatch import Dispatch
from shdr.engines.numba import tiers
from shdr.engines.numba.jobs import Compiled, NativeJob
from shdr.engines.numba.locking import llvm_lock
from shdr.engines.numba.machine_code import MachineCode
from shdr.engines.numba.target import host
from shdr.engines.numba.threads import usable_cores
from shdr.engines.variants import Variants
from shdr.ir import walk
from shdr.ir.analysis.size import sizes
from shdr.ir.frame import Variant
from shdr.ir.nodes import Atomic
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
_CACHE_BYTES = 32 << 20  # of a usual last-level cache; one array of three quarters of that does not stay in it either
_FEW_INVOCATIONS = 1000  # up to here any code that is right will do
_FEW_STATEMENTS = 60  # with its calls inlined. A kernel of this size takes hardly longer to optimise
_MOST_REMEMBERED = 1024
_COMPILER = ("ir", "lanes", "engines/numba")  # all that stands between a program and its machine code


class NumbaEngine:
    """Runs one program. It keeps the code of each variant, and remembers which one serves each kind of launch."""

    def __init__(self, variants: Variants, threads: int | None) -> None:
        self.heat = tiers.Heat()
        self._variants = variants
        self._threads = 1 if variants.ordered else min(threads or usable_cores(), usable_cores())
        self._compiled: dict[Variant, Compiled] = {}
        self._quick: dict[Variant, Compiled] = {}
        self._by_launch: dict[Hashable, Compiled] = {}  # but for quick code
        self._values: dict[Place, bytes | None] = {}  # of `_specialisable`; None for one that has had two

    def job(self, dispatch: Dispatch) -> NativeJob | tiers.Pending:
        compiled = self._by_launch.get(key := self._key(dispatch))
        return (
            NativeJob(compiled, dispatch, self._threads)
            if compiled
            else tiers.Pending(self, dispatch, key, _is_large(dispatch))
        )

    @staticmethod
    def chain(jobs: tiers.Tree) -> tiers.Run:
        return jobs[0].run if len(jobs) == 1 and isinstance(jobs[0], NativeJob) else tiers.Warming(jobs).start()

    def _key(self, dispatch: Dispatch) -> Hashable:
        key = self._variants.key(dispatch)
        if not _is_large(dispatch):
            return key
        places, frame = self._specialisable, dispatch.frame
        values = b"".join([frame[start : start + size] for start, size in places])
        return key, self._variants.has_no_alias(dispatch), _outgrows_cache(dispatch), values

    def note(self, dispatch: Dispatch) -> None:
        """Learns which of a large launch's integer uniforms and sizes change, so that recompiles are few."""
        if not _is_large(dispatch):
            return
        with llvm_lock():
            values = {place: bytes(dispatch.frame[place[0] : sum(place)]) for place in self._specialisable}
            changed = [
                place for place, value in values.items() if self._values.setdefault(place, value) not in (value, None)
            ]
            geometry = self._variants.layout.geometry()  # sizes tend to change together
            if changed and any(variant.large for variant in self._compiled) and None in self._values.values():
                changed = list(values)  # they change one after another, and each time would cost a compilation
            self._values.update(dict.fromkeys([*changed, *geometry] if set(changed) & set(geometry) else changed))

    def variant(self, dispatch: Dispatch) -> Variant:
        """What hot code is compiled for."""
        variant, invocations = self._variants.variant(dispatch), dispatch.grid.invocations
        with llvm_lock():
            if not _is_large(dispatch):
                return _serving(self._compiled, variant) if invocations <= _FEW_INVOCATIONS else variant
            self.note(dispatch)
            fixed = [(place[0], value) for place in self._specialisable if (value := self._values[place]) is not None]
            long_rows = dispatch.grid.size[0] >= _LONG_ROW or switches.forced("long_rows")
            no_alias = self._variants.has_no_alias(dispatch)
            variant = replace(variant, large=True, no_alias=no_alias, known=(*variant.known, *fixed))
            variant = replace(variant, long_rows=long_rows, outgrows_cache=_outgrows_cache(dispatch))
            return _serving(self._compiled, variant) if invocations < _MANY_INVOCATIONS else variant

    def present_job(self, dispatch: Dispatch, *, has_company: bool) -> NativeJob:
        """With hot code if that is at hand or worth making, and else with quick code.

        A launch with company is one of several in a pipeline, and a small one may borrow the code of the large ones.
        """
        with llvm_lock():
            compiled = self._borrowed(dispatch) if has_company and not _is_large(dispatch) else None
            return NativeJob(
                compiled or self._hot_code(dispatch) or self._quick_code(dispatch), dispatch, self._threads
            )

    def _borrowed(self, dispatch: Dispatch) -> Compiled | None:
        wanted, frame = self._variants.variant(dispatch), dispatch.frame
        for variant, compiled in (self._compiled if self.heat.is_hot else self._quick).items():
            is_true = all(frame[at : at + len(content)] == content for at, content in variant.known)
            if is_true and _serves(replace(variant, known=wanted.known, no_alias=False, large=False), wanted):
                return compiled if not variant.no_alias or self._variants.has_no_alias(dispatch) else None
        return None

    def _hot_code(self, dispatch: Dispatch) -> Compiled | None:
        if compiled := self._code(self.variant(dispatch), compile=self._skips_quick_tier(dispatch)):
            if len(self._by_launch) >= _MOST_REMEMBERED:
                self._by_launch.clear()
            self._by_launch[self._key(dispatch)] = compiled
        return compiled

    def _quick_code(self, dispatch: Dispatch) -> Compiled:
        """For the first large launch it has the uniforms compiled in, which shows how long its loops are."""
        variant = self.variant(dispatch) if _is_large(dispatch) else None
        if variant is None or (_serving(self._quick, variant) not in self._quick and any(v.large for v in self._quick)):
            variant = self._variants.variant(dispatch)
        if dispatch.grid.invocations < _MANY_INVOCATIONS:
            variant = _serving(self._quick, variant)
        compiled = self._code(variant, quick=True, compile=True)
        assert compiled
        return compiled

    def _skips_quick_tier(self, dispatch: Dispatch) -> bool:
        if self.heat.is_hot or not switches.enabled("quick_tier"):
            return True
        if switches.forced("quick_tier"):
            return False
        if not self._variants.ordered and self._has_atomics:
            return True  # their order follows the gang's shape, and on one thread it must not change between calls
        return not _is_large(dispatch) and self._size <= _FEW_STATEMENTS

    def _code(self, variant: Variant, *, compile: bool, quick: bool = False) -> Compiled | None:
        """From memory, from the disk, or if `compile` says so from the compiler."""
        kept = self._quick if quick else self._compiled
        if variant not in kept:
            key = self._digest, repr((variant, quick, host(), switches.current())), llvmlite.__version__
            with limits.deep_recursion():
                make = partial(_compile, self._variants.program, variant, quick)
                stored = cache.cached(key, make, _COMPILER) if compile else cache.stored(key, _COMPILER)
            if stored is None:
                return None
            description, _, object_file = stored.partition(b"\n")
            (x, y, z), *numbers = json.loads(description)
            kept[variant] = Compiled(MachineCode(object_file, (x, y, z), *numbers))
        return kept[variant]

    @cached_property
    def _digest(self) -> str:
        with limits.deep_recursion():
            text = program_text(self._variants.program)
        return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()

    @cached_property
    def _size(self) -> int:
        entry = self._variants.program.entry
        assert entry
        with limits.deep_recursion():
            return sizes(entry)[entry].statements

    @cached_property
    def _has_atomics(self) -> bool:
        assert self._variants.program.entry
        with limits.deep_recursion():
            functions = walk.functions(self._variants.program.entry)
        return any(isinstance(each, Atomic) for function in functions for each in walk.statements(function.body))

    @cached_property
    def _specialisable(self) -> list[Place]:
        with llvm_lock(), limits.deep_recursion():
            make = partial(_find_specialisable, self._variants.program)
            return [(start, size) for start, size in json.loads(cache.cached((self._digest,), make, _COMPILER))]


def _is_large(dispatch: Dispatch) -> bool:
    invocations = dispatch.grid.invocations
    if switches.forced("large_launch"):
        return True
    if not _SOME_INVOCATIONS <= invocations < _MANY_INVOCATIONS:
        return invocations >= _MANY_INVOCATIONS
    return sum([array.nbytes for array in dispatch.arrays.values()]) >= _MANY_BYTES


def _outgrows_cache(dispatch: Dispatch) -> bool:
    """An invocation counts for no more than a kilobyte, since a launch may touch only a little of its buffers."""
    sizes, most = [array.nbytes for array in dispatch.arrays.values()], dispatch.grid.invocations << 10
    is_too_much = sum(sizes) >= _CACHE_BYTES or 4 * max(sizes, default=0) >= 3 * _CACHE_BYTES
    return (is_too_much and most >= _CACHE_BYTES) or switches.forced("streaming")


def _find_specialisable(program: Program) -> bytes:
    from shdr.engines.numba import compiler  # with a warm cache it is never imported

    return json.dumps(compiler.specialisable_uniforms(program)).encode()


def _compile(program: Program, variant: Variant, quick: bool) -> bytes:
    from shdr.engines.numba import compiler

    code = compiler.compile_variant(program, variant, quick)
    return json.dumps([code.tile, code.scratch_size, code.cost, code.guess]).encode() + b"\n" + code.object_file


def _serving(compiled: Iterable[Variant], wanted: Variant) -> Variant:
    """One that has been compiled and will do, if there is any."""
    return next((each for each in compiled if _serves(each, wanted)), wanted)


def _serves(compiled: Variant, wanted: Variant) -> bool:
    """Hints need not match, and code for uneven or huge launches runs the others too."""
    general = replace(wanted, uneven=wanted.uneven or compiled.uneven, huge=wanted.huge or compiled.huge)
    hinted = replace(compiled, extent=wanted.extent, long_rows=wanted.long_rows, outgrows_cache=wanted.outgrows_cache)
    return hinted == general
