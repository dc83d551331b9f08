"""The CPU that code is made for: this one, unless Numba's settings name another."""

from __future__ import annotations

import functools
import os
from dataclasses import dataclass

import llvmlite.binding as llvm

from shdr.support.lazy import cached_property


@dataclass(frozen=True)
class Target:
    triple: str
    cpu: str
    features: str

    @cached_property
    def _enabled(self) -> frozenset[str]:
        return frozenset(feature[1:] for feature in self.features.split(",") if feature.startswith("+"))

    @cached_property
    def avx512(self) -> bool:
        return {"avx512f", "avx512bw", "avx512dq", "avx512vl"} <= self._enabled

    @cached_property
    def avx2(self) -> bool:
        return {"avx2", "fma", "f16c"} <= self._enabled

    @property
    def gathers_quickly(self) -> bool:
        """Whether its gather instruction beats a scalar load for each lane."""
        return self.avx512 and self.cpu not in ("znver3", "znver4")

    @property
    def is_modern(self) -> bool:
        """Whether it has instructions to fuse, to round and to convert halves."""
        return self.avx2 or self.triple.startswith(("aarch64", "arm64"))

    @property
    def lanes(self) -> int:
        """32-bit lanes in a register, or in two where registers are narrow."""
        return 16 if self.avx512 else 8

    def machine(self, optimisation: int = 2) -> llvm.TargetMachine:
        """LLVM must have been told of the triple's architecture; `host` does that for this one."""
        reloc, codemodel = ("static", "large") if "windows" in self.triple else ("pic", "small")  # see `loader`
        return llvm.Target.from_triple(self.triple).create_target_machine(
            cpu=self.cpu, features=self.features, opt=optimisation, reloc=reloc, codemodel=codemodel, jit=True
        )


@functools.cache
def host() -> Target:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    cpu, features = os.environ.get("NUMBA_CPU_NAME"), os.environ.get("NUMBA_CPU_FEATURES")
    if features is None:
        features = "" if cpu == "generic" else _host_features()
    triple = llvm.get_process_triple()
    if "windows" in triple:
        triple += "-elf"  # COFF has 32-bit distances between sections, in any code model
    return Target(triple, cpu or llvm.get_host_cpu_name(), features)


def _host_features() -> str:
    try:
        features = llvm.get_host_cpu_features()
    except RuntimeError:  # LLVM cannot ask every system; the CPU's name then implies them
        return ""
    if "avx" in features and os.environ.get("NUMBA_ENABLE_AVX", "").strip() == "0":
        return ",".join(f"+{name}" for name, on in features.items() if on and "sse" in name) + ",-avx"
    return str(features.flatten())
