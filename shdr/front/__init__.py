"""The front ends: one package for each language, from source to IR."""

from shdr.ir.nodes import Function
from shdr.library import Overload
from shdr.lower import builtins


def _compile_body(overload: Overload) -> Function:
    """The library is written in GLSL, whose parser many kernels in other languages never need."""
    from shdr.front.glsl import library_body

    return library_body(overload)


builtins.compile_body = _compile_body
