import numpy as np
import pytest

import shdr

MEMBERS = "float a; vec3 b; float c; vec2 d[2]; mat3x2 e; Pair f; double g; bool h;"


def offsets(block):
    dtype = (
        shdr.compile(f"struct Pair {{ float x, y; }}; {block}; void main() {{}}", kind="compute").interface["B"].dtype
    )
    return [dtype.fields[name][1] for name in dtype.names]


@pytest.mark.parametrize(
    ("qualifiers", "expected"),
    [
        ("layout(std140) buffer", [0, 16, 28, 32, 64, 112, 128, 136]),
        ("layout(std430) buffer", [0, 16, 28, 32, 48, 72, 80, 88]),
        ("layout(scalar) buffer", [0, 4, 16, 20, 36, 60, 72, 80]),
        ("layout(std430, row_major) buffer", [0, 16, 28, 32, 48, 80, 88, 96]),
        ("layout(std430, align = 32) buffer", [0, 32, 64, 96, 128, 160, 192, 224]),
        ("uniform", [0, 16, 28, 32, 64, 112, 128, 136]),
        ("buffer", [0, 16, 28, 32, 48, 72, 80, 88]),
        ("layout(push_constant) uniform", [0, 16, 28, 32, 48, 72, 80, 88]),
        ("layout(scalar) buffer; buffer", [0, 4, 16, 20, 36, 60, 72, 80]),
        ("layout(scalar) buffer; layout(std430, std140) buffer", [0, 16, 28, 32, 64, 112, 128, 136]),
    ],
)
def test_member_offsets(qualifiers, expected):
    assert offsets(f"{qualifiers} B {{ {MEMBERS} }}") == expected


def test_explicit_offsets_and_narrow_types():
    members = "layout(offset = 8) uint8_t a; f16vec3 b; i8vec2 c; layout(offset = 28, align = 16) int d; int e;"
    assert offsets(f"buffer B {{ {members} }}") == [8, 16, 22, 32, 36]


def test_a_row_major_column_is_scattered(build):
    memory = np.zeros(8, np.float32)
    build("""layout(std430, row_major) buffer B { mat3x2 m; };
        uniform int one = 1;
        void main() { m[2] = vec2(1, 2); m[one][one] = 3.0; m[0].yx = m[one + 1] * 10.0; }""")[1](B=shdr.Raw(memory))
    assert memory.tolist() == [20, 0, 1, 0, 10, 3, 2, 0]
