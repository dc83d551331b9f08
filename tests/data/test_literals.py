import pytest

from shdr.tools.data import DataError
from shdr.tools.data.literals import literal


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("3u", 3),
        ("1.5f", 1.5),
        ("0x1F", 31),
        ("-1e3", -1000.0),
        ("True", True),
        ("1,2,3", [1, 2, 3]),
        ("1 2 3", [1, 2, 3]),
        ("vec3(1, 2.5, 3)", [1, 2.5, 3]),
        ("ivec2(7)", [7, 7]),
        ("vec4(vec2(1, 2), 3, 4)", [1, 2, 3, 4]),
        ("float2(1, 2)", [1, 2]),
        ("mat2(3)", [3, 0, 0, 3]),
        ("[[1, 2], [3, 4]]", [[1, 2], [3, 4]]),
        ('{"w": 3, tint = vec2(0)}', {"w": 3, "tint": [0, 0]}),
    ],
)
def test_a_literal(text, value):
    assert repr(literal(text)) == repr(value)


@pytest.mark.parametrize(
    "text", ["", "abc", "1,,2", "(1, 2", "1)", "vec3(1, 2)", "exit(1)", "ivec2(1.5)", "1e999", "(" * 5000, "a="]
)
def test_a_faulty_literal(text):
    with pytest.raises(DataError):
        literal(text)
