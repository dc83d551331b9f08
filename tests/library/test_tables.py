from importlib import import_module

from shdr import library
from shdr.front.glsl import library_body
from shdr.library.table import Builtin

FAMILIES = ("common", "geometric", "integer", "matrix", "packing", "relational", "subgroups", "transcendental")


def test_a_row_stands_for_each_type_and_size():
    row = Builtin("T split(T x, S by, out I count)", N=(1, 3), body="count = I(x / by); return x - T(count) * by;")
    scalar, vector = row.overloads()
    assert repr(vector) == "vec3 split(vec3 x, float by, out ivec3 count)"
    assert vector.scalar is scalar
    assert "count = int(x / by); return x - float(count) * by;" in scalar.source


def test_private_names_are_hidden_from_shaders():
    assert library.overloads("_c_sin", private=True)
    assert not library.overloads("_c_sin")
    assert not [name for name in library.public_names() if name.startswith("_")]


def test_every_body_compiles():
    rows = [row for family in FAMILIES for row in import_module(f"shdr.library.{family}").BUILTINS if row.body]
    for overload in (overload for row in rows for overload in row.overloads() if not overload.scalar):
        function = library_body(overload)
        assert function.results or overload.result == "void", overload
