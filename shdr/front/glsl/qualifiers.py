"""A declaration's qualifiers, merged and with their layout values computed."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

STORAGE = frozenset({"in", "out", "inout", "uniform", "buffer", "shared", "attribute", "varying"})
INTERPOLATION = frozenset({"flat", "smooth", "noperspective"})
AUXILIARY = frozenset({"centroid", "sample", "patch"})
PRECISION = frozenset({"lowp", "mediump", "highp"})
COHERENCE = frozenset(
    f"{scope}coherent" for scope in ("", "device", "queuefamily", "workgroup", "subgroup", "shadercall")
)
MEMORY = COHERENCE | {"volatile", "restrict", "readonly", "writeonly", "nonprivate", "nontemporal"}
PACKINGS = frozenset({"std140", "std430", "scalar", "shared", "packed"})
MATRIX_ORDERS = frozenset({"row_major", "column_major"})


@dataclass(frozen=True, eq=False, slots=True)
class Qualifiers:
    storage: str | None = None  # "in" also for `varying`, and "inout" for `in out`
    words: frozenset[str] = frozenset()  # all that stand outside `layout`, the storage too
    layout: Mapping[str, int | None] = field(default_factory=dict)  # names in lower case; None where no value is taken

    def __contains__(self, word: str) -> bool:
        return word in self.words

    def option(self, names: frozenset[str]) -> str | None:
        """The last of some layout names that exclude one another."""
        return next((name for name in reversed(list(self.layout)) if name in names), None)

    @property
    def text(self) -> str:
        """What a caller needs to know of them: "readonly buffer"."""
        return " ".join([*sorted(self.words & {"readonly", "writeonly"}), self.storage or ""]).strip()


UNQUALIFIED = Qualifiers()
