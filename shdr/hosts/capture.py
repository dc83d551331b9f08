"""Records a launch, so that `shdr exec --capture` can make a golden test of it."""

from __future__ import annotations

import itertools
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from shdr.engines.dispatch import Grid
from shdr.ir.program import Port
from shdr.ir.shapes import Struct, Vector
from shdr.runtime import pickles
from shdr.runtime.binding.dtypes import element_dtype, sole_array
from shdr.runtime.binding.names import Names
from shdr.runtime.device.arguments import Arguments
from shdr.runtime.device.executable import Executable
from shdr.runtime.device.pointers import address_of
from shdr.runtime.device.storage import Storage
from shdr.runtime.images.texture import Texture

MOST_BYTES = 64 << 20  # in the arrays of one launch

_SETTINGS = ("filter", "min_filter", "mag_filter", "mip_filter", "wrap", "normalised", "srgb")  # those that hosts have


class CapturedSource(NamedTuple):
    """A kernel's source as one file, and the options of `shdr.load` that give the kernel again."""

    suffix: str
    content: bytes
    options: dict[str, Any]


@dataclass
class Capture:
    """A launch in the shader's own names. Names that were given one memory share the array of the first of them."""

    kernel: str
    grid: Grid
    identity: str = ""  # equal for all launches of one kernel
    source: CapturedSource | None = None
    findings: list[Hashable] = field(default_factory=list)  # the keys of those that it was the first to have
    obstacle: str | None = None  # why it could not be recorded
    uniforms: dict[str, Any] = field(default_factory=dict)
    local_sizes: dict[str, int] = field(default_factory=dict)
    samplers: dict[str, dict[str, Any]] = field(default_factory=dict)
    aliases: dict[str, str] = field(default_factory=dict)
    inputs: dict[str, np.ndarray] = field(default_factory=dict)
    outputs: dict[str, np.ndarray] = field(default_factory=dict)


class Recorder:
    """Copies a launch's inputs when it is made, and its outputs in `finished`."""

    def __init__(self, name: str, kernel: Executable, arguments: Arguments, grid: Grid) -> None:
        self._capture = capture = Capture(name, grid)
        self._arrays: dict[str, np.ndarray] = {}
        self._written: set[str] = set()
        for port, target in Names(kernel.program).ports.items():
            if port in arguments.values and kernel.usage.uses(port):
                self._add(target.name, port, arguments.values[port])
                if kernel.usage.writes(port):
                    self._written.add(capture.aliases.get(target.name, target.name))
        capture.obstacle = capture.obstacle or self._obstacle()
        if not capture.obstacle:
            capture.inputs = {name: array.copy() for name, array in self._arrays.items()}

    def finished(self, source: CapturedSource, identity: str, findings: list[Hashable]) -> Capture:
        capture = self._capture
        capture.source, capture.identity, capture.findings = source, identity, findings
        capture.outputs = {name: self._arrays[name] for name in capture.inputs if name in self._written}
        return capture

    def _add(self, name: str, port: Port, value: Storage | Texture | bytes | int) -> None:
        capture = self._capture
        if isinstance(value, int):
            capture.local_sizes[name] = value
        elif isinstance(value, bytes) and isinstance(port.shape, Vector):
            numbers = np.frombuffer(value, port.shape.scalar.value, port.shape.count).tolist()
            capture.uniforms[name] = numbers if port.shape.count > 1 else numbers[0]
        elif isinstance(value, bytes):
            self._arrays[name] = np.frombuffer(value, np.uint8)
        elif isinstance(value, Storage):
            self._add_array(name, _typed(value.data, port))
        else:
            capture.samplers[name] = {key: each for key, each in pickles.fields_of(value).items() if key in _SETTINGS}
            if value.mipmaps:
                capture.obstacle = f"a test cannot state the mipmap levels of '{name}'"
            if value.array is not None:
                self._add_array(name, value.array)

    def _add_array(self, name: str, array: np.ndarray) -> None:
        for other, known in self._arrays.items():
            if array.nbytes and (address_of(known), known.nbytes) == (address_of(array), array.nbytes):
                self._capture.aliases[name] = other
                return
        self._arrays[name] = array

    def _obstacle(self) -> str | None:
        if (size := sum(array.nbytes for array in self._arrays.values())) > MOST_BYTES:
            return f"its arrays have {size / (1 << 20):,.0f} MiB, and the limit is {MOST_BYTES >> 20} MiB"
        for (one, first), (other, second) in itertools.combinations(self._arrays.items(), 2):
            if self._written & {one, other} and np.may_share_memory(first, second):
                return f"a test cannot state that '{one}' and '{other}' overlap in part"
        return None


def _typed(memory: np.ndarray, port: Port) -> np.ndarray:
    """As numbers where the shader declares an open array of them, so that a test's report makes sense."""
    array = sole_array(port.shape) if port.shape else None
    if array is None or array.length is not None or isinstance(array.element, Struct) or memory.size % array.stride:
        return memory
    dtype = element_dtype(array)
    return memory if dtype.base.names else memory.view(dtype.base).reshape(-1, *dtype.shape)
