"""Functions of matrices. `m[i]` is a column."""

from collections.abc import Callable
from itertools import product

from shdr.library.table import FLOATS, VECTORS, Builtin, Needs, type_name
from shdr.library.versions import GLSL_120


def _by_elements(signature: str, element: Callable[[int, int], str], needs: Needs) -> list[Builtin]:
    """A row for each shape of result, from the text of the result's element at a column and a row."""
    return [
        Builtin(
            signature,
            T=FLOATS,
            N=(columns,),
            rows=rows,
            needs=needs,
            body=f"return M({', '.join(element(*at) for at in product(range(columns), range(rows)))});",
        )
        for columns, rows in product(VECTORS, VECTORS)
    ]


# A 4x4 matrix's determinant and cofactors all follow from ab, cd, u and v: the 2x2 minors of its left and right halves.
_MINORS = """
    COLUMN last = COLUMN(m[0].w, m[1].w, m[2].w, m[3].w);
    TRIPLE a = m[0].xyz, b = m[1].xyz, c = m[2].xyz, d = m[3].xyz;
    TRIPLE ab = cross(a, b), cd = cross(c, d), u = a * last.y - b * last.x, v = c * last.w - d * last.z;
    S volume = dot(ab, v) + dot(cd, u);"""
_TRIPLES = {type: {"TRIPLE": type_name(type, 3)} for type in FLOATS}

_DETERMINANTS = {
    2: "S forward = m[0].x * m[1].y, backward = m[1].x * m[0].y; return forward - backward;",
    3: "return dot(m[0], cross(m[1], m[2]));",
    4: _MINORS + "return volume;",
}

_INVERSES = {
    2: "return M(m[1].y, -m[0].y, -m[1].x, m[0].x) / determinant(m);",
    3: """
    COLUMN first = cross(m[1], m[2]);
    return transpose(M(first, cross(m[2], m[0]), cross(m[0], m[1]))) * (S(1) / dot(m[0], first));""",
    4: _MINORS
    + """
    M cofactors = M(
        cross(b, v) + cd * last.y, -dot(b, cd),
        cross(v, a) - cd * last.x, dot(a, cd),
        cross(d, u) + ab * last.w, -dot(d, ab),
        cross(u, c) - ab * last.z, dot(c, ab));
    return transpose(cofactors) * (S(1) / volume);""",
}

BUILTINS = [
    *_by_elements("M matrixCompMult(M x, M y)", lambda i, j: f"x[{i}][{j}] * y[{i}][{j}]", Needs()),
    *_by_elements("M outerProduct(COLUMN c, ROW r)", lambda i, j: f"c[{j}] * r[{i}]", GLSL_120),
    *_by_elements("M transpose(MT m)", lambda i, j: f"m[{j}][{i}]", GLSL_120),
    *(
        Builtin(signature, T=FLOATS, N=(size,), needs=needs, constants=_TRIPLES, body=body)
        for signature, needs, bodies in (
            ("S determinant(M m)", Needs(150, 300), _DETERMINANTS),
            ("M inverse(M m)", Needs(140, 300), _INVERSES),
        )
        for size, body in bodies.items()
    ),
]
