"""The OpenCL parser leans on pycparser's internals, and says so when a release lacks them."""

import pytest
from pycparser import c_parser

import shdr
from shdr.front.opencl.parsing.parser import missing_internals


def test_the_installed_release_has_them_all():
    assert missing_internals() == []


@pytest.mark.parametrize(
    "name", ["_parse_attribute_specifier_sequence", "_starts_declaration"], ids=["overridden", "called"]
)
def test_a_release_that_lacks_one_is_named(name, monkeypatch):
    monkeypatch.delattr(c_parser.CParser, name)
    with pytest.raises(shdr.CompileError, match=f"(?s)lacks {name}.*install pycparser==3.12"):
        shdr.compile(f"kernel void k{name}() {{}}")
