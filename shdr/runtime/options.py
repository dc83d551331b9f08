"""The options of `load` and `compile`, checked."""

from __future__ import annotations

import math
import operator
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any, Literal, TypedDict, get_args

import numpy as np

from shdr.front.text.settings import Settings
from shdr.ir.frame import DEFAULT_SUBGROUP_SIZE
from shdr.ir.program import Kind, Language, Size
from shdr.runtime.arrays import describe
from shdr.support import limits
from shdr.support.errors import BindingError, did_you_mean


class OptionArguments(TypedDict, total=False):
    language: Language | None
    kind: Kind | None
    defines: Mapping[str, str | int | float] | None
    include_dirs: Iterable[str | os.PathLike[str]] | None
    constants: Mapping[Any, bool | int | float] | None
    local_size: int | tuple[int, ...] | None
    entry: str | None
    prelude: str | os.PathLike[str] | Iterable[str | os.PathLike[str]] | None
    vertex: str | os.PathLike[str] | None
    unset: Literal["error", "zero"]
    check: bool | Literal["nan"]
    ignore: str | Iterable[str] | None
    limits: Literal["webgpu", "vulkan", "opengl", "opencl"] | None
    engine: Literal["numba", "python", "gpu"]
    subgroup_size: int | None
    threads: int | None
    timeout: float | None


@dataclass(frozen=True, slots=True)
class Options:
    kind: Kind | None = None
    defines: Mapping[str, str] = field(default_factory=dict)
    include_dirs: tuple[str, ...] = ()
    constants: Mapping[str | int, bool | int | float] = field(default_factory=dict)
    local_size: Size | None = None
    entry: str | None = None
    unset: str = "error"
    check: bool | Literal["nan"] = False
    engine: str = "numba"
    subgroup_size: int | None = None
    threads: int | None = None
    timeout: float | None = None
    language: Language | None = None
    prelude: tuple[str, ...] = ()
    vertex: str | None = None
    ignore: tuple[str, ...] = ()
    limits: str | None = None

    def changed(self, changes: Mapping[str, Any]) -> Options:
        """These options with others over them. Defines and constants add to those that are there; None resets."""
        checked = {}
        for name, value in changes.items():
            if name not in _CHECKS:
                hint = did_you_mean(name, _CHECKS) or f"the options are {', '.join(_CHECKS)}"
                raise TypeError(f"there is no option '{name}'; {hint}")
            checked[name] = getattr(Options(), name) if value is None else _CHECKS[name](name, value)
            if name in ("defines", "constants") and value is not None:
                kept = {key: old for key, old in getattr(self, name).items() if key not in checked[name]}
                checked[name] = kept | checked[name]
        return replace(self, **checked)

    def settings(self, includes: Mapping[str, str]) -> Settings:
        return Settings(
            self.defines,
            self.include_dirs,
            self.constants,
            self.local_size,
            self.entry,
            dict(includes),
            prelude=self.prelude,
            subgroup_size=self.subgroup_size or DEFAULT_SUBGROUP_SIZE,
        )


def sizes(name: str, value: Any, least: int) -> tuple[int, ...]:
    """One to three counts."""
    try:
        counts = tuple(map(_whole, value if np.iterable(value) else (value,)))
    except TypeError:
        counts = ()
    if not 1 <= len(counts) <= 3 or min(counts) < least:
        raise BindingError(f"{name} is one to three whole numbers, each {least} or more, not {value!r:.80}")
    return counts


def _whole(number: Any) -> int:
    """`np.ceil(n / 64)` is a count too."""
    return int(number) if isinstance(number, float | np.floating) and number.is_integer() else operator.index(number)


def padded(counts: tuple[int, ...], filler: int = 1) -> Size:
    x, y, z = (*counts, filler, filler, filler)[:3]
    return x, y, z


def workgroup_size(name: str, value: Any) -> Size:
    size = padded(sizes(name, value, least=1))
    if math.prod(size) > limits.WORKGROUP_INVOCATIONS:
        raise BindingError(f"a workgroup has at most {limits.WORKGROUP_INVOCATIONS} invocations, but {name} is {value}")
    return size


def _refusal(name: str, wanted: str, value: object) -> BindingError:
    return BindingError(f"the option {name} is {wanted}, not {describe(value)}")


def _one_of(*choices: object) -> Callable[[str, Any], Any]:
    def check(name: str, value: Any) -> Any:
        if not np.isscalar(value) or value not in choices:
            raise _refusal(name, f"one of {', '.join(map(repr, choices))}", value)
        return choices[choices.index(value)]

    return check


def _defines(name: str, value: Any) -> dict[str, str]:
    if not isinstance(value, Mapping) or not all(isinstance(key, str) for key in value):
        raise _refusal(name, "a dict from names to texts or numbers", value)
    return {key: _macro_text(key, text) for key, text in value.items()}


def _macro_text(name: str, value: object) -> str:
    if value is None or isinstance(value, bool | np.bool_):
        return "0" if value is not None and not value else "1"
    if not isinstance(value, str | Real):
        raise BindingError(f"the define {name} is a text or a number, not {describe(value)}")
    return str(value)


def _paths(name: str, value: Any) -> tuple[str, ...]:
    try:
        paths = [value] if isinstance(value, str | os.PathLike) else list(value)
        return tuple(os.path.abspath(os.fsdecode(path)) for path in paths)
    except TypeError:
        raise _refusal(name, "a list of folders" if name == "include_dirs" else "a list of files", value) from None


def _path(name: str, value: Any) -> str:
    if not isinstance(value, str | os.PathLike) or "\n" in os.fsdecode(value):
        raise _refusal(name, "the path of a file", value)
    return os.path.abspath(os.fsdecode(value))


def _constants(name: str, value: Any) -> dict[str | int, bool | int | float]:
    if not isinstance(value, Mapping):
        raise _refusal(name, "a dict from names or ids to numbers", value)
    constants = {_native(key): _native(number) for key, number in value.items()}
    for key, number in constants.items():
        if not isinstance(key, str | int) or not isinstance(number, int | float):
            raise BindingError(f"the constant {key!r} takes a number, not {describe(number)}")
    return constants


def _native(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def _text(name: str, value: Any) -> str:
    if not isinstance(value, str):
        raise _refusal(name, "a name", value)
    return value


def _ignore(name: str, value: Any) -> tuple[str, ...]:
    entries = tuple(value) if np.iterable(value) and not isinstance(value, str) else (value,)
    if not all(isinstance(entry, str) for entry in entries):
        raise _refusal(name, 'a list of "KIND", "KIND:FILE" or "KIND:FILE:LINE"', value)
    from shdr.instrument.ignoring import parse

    for entry in entries:
        parse(entry)
    return entries


def _threads(name: str, value: Any) -> int:
    if not isinstance(value, int | np.integer) or value < 1:
        raise _refusal(name, "a whole number, 1 or more", value)
    return int(value)


def _seconds(name: str, value: Any) -> float:
    if not isinstance(value, Real) or not float(value) > 0:
        raise _refusal(name, "a number of seconds above zero", value)
    return float(value)


_CHECKS: dict[str, Callable[[str, Any], Any]] = {
    "language": _one_of(*get_args(Language)),
    "kind": _one_of("compute", "fragment", "opencl"),
    "defines": _defines,
    "include_dirs": _paths,
    "constants": _constants,
    "local_size": workgroup_size,
    "entry": _text,
    "prelude": _paths,
    "vertex": _path,
    "unset": _one_of("error", "zero"),
    "check": _one_of(False, True, "nan"),
    "ignore": _ignore,
    "limits": _one_of("webgpu", "vulkan", "opengl", "opencl"),
    "engine": _one_of("numba", "python", "gpu"),
    "subgroup_size": _one_of(4, 8, 16, 32, 64),
    "threads": _threads,
    "timeout": _seconds,
}
