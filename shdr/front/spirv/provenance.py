"""What is known of a module's source where shdr itself had it compiled, and the module does not say."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from shdr.front.spirv.reading.debug import Sources
from shdr.ir.program import Language


@dataclass(frozen=True)
class Provenance:
    language: Language = "spirv"
    source_of: Sources = lambda name: None
    order: Sequence[str] = ()  # the names of the resources, as they were declared
    semantics: Mapping[tuple[str, str, int], str] = field(default_factory=dict)  # by entry, direction and location
    subgroup_sizes: Mapping[str, int] = field(default_factory=dict)  # by entry, where the source requires one
    is_precise: bool = False  # nothing may fuse, though no instruction says so
