"""The load options that decide what a source means."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from shdr.ir.frame import DEFAULT_SUBGROUP_SIZE


@dataclass(frozen=True, slots=True)
class Settings:
    defines: Mapping[str, str] = field(default_factory=dict)  # a name may be function-like: "SQ(x)"
    include_dirs: tuple[str, ...] = ()
    constants: Mapping[str | int, bool | int | float] = field(default_factory=dict)
    local_size: tuple[int, int, int] | None = None
    entry: str | None = None
    # Included files by path. Reading adds to it and prefers it to the disk, so a pickled kernel needs no files.
    includes: dict[str, str] = field(default_factory=dict)
    absent: set[str] = field(default_factory=set)  # the paths where an include was looked for in vain
    prelude: tuple[str, ...] = ()  # the paths of files to read ahead of the source, after its `#version`
    excerpts: Mapping[str, str] = field(default_factory=dict)  # by file name: its text with some parts blanked out
    subgroup_size: int = DEFAULT_SUBGROUP_SIZE
