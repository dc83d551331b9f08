"""Launches on the plain Python engine. They run on the calling thread, where pdb and Ctrl-C reach them."""

from __future__ import annotations

import ctypes
import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from shdr.engines.dispatch import Dispatch, Repeat, unrolled
from shdr.engines.python import PythonCode, prepare
from shdr.engines.stopping import Stop
from shdr.engines.variants import Variants
from shdr.ir import frame as frames
from shdr.ir.frame import Variant
from shdr.support import limits


@dataclass(frozen=True, slots=True)
class PythonJob:
    prepared: PythonCode
    dispatch: Dispatch

    def run(self, stop: Stop) -> None:
        frame = bytearray(self.dispatch.frame)
        struct.pack_into("=Q", frame, frames.STOP_FLAG, stop.address)
        with limits.deep_recursion():
            self.prepared.run(ctypes.addressof(ctypes.c_char.from_buffer(frame)))


class PythonEngine:
    """Runs one program, as Python that is generated once for each variant."""

    def __init__(self, variants: Variants) -> None:
        self._variants = variants
        self._prepared: dict[Variant, PythonCode] = {}

    def job(self, dispatch: Dispatch) -> PythonJob:
        variant = replace(self._variants.variant(dispatch), extent=Variant().extent)
        if variant not in self._prepared:
            with limits.deep_recursion():
                self._prepared[variant] = prepare(self._variants.program, variant)
        return PythonJob(self._prepared[variant], dispatch)

    @staticmethod
    def chain(jobs: Sequence[PythonJob | Repeat[PythonJob]]) -> Callable[[Stop], None]:
        def run(stop: Stop) -> None:
            for job in unrolled(jobs):
                if stop.requested:
                    return
                job.run(stop)

        return run
