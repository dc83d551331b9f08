"""GLSL's qualifiers, by family."""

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
