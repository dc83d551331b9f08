import pytest

import shdr
from shdr.front import modules
from shdr.front.glsl.parsing import parser
from shdr.front.text import parsing


@pytest.mark.parametrize("damage", [lambda data: data, lambda data: data[:-40] + bytes(40)], ids=["whole", "corrupt"])
def test_cached_tables_are_used_only_if_whole(tmp_path, monkeypatch, damage):
    monkeypatch.setenv("SHDR_CACHE_DIR", str(tmp_path))
    build_tables = parsing._lark.__wrapped__
    build_tables(parser._GRAMMAR)
    (path,) = (tmp_path / "kernels").iterdir()
    stored = path.read_bytes()
    path.write_bytes(damage(stored))
    monkeypatch.setattr(parsing, "_lark", build_tables)
    monkeypatch.setattr(modules, "_recent", {})
    assert "x" in shdr.compile("uniform float x; void main() {}", kind="compute").interface
    assert (path.read_bytes() == damage(stored)) == (damage(stored) == stored)
