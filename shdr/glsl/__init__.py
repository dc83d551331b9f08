"""The GLSL front end: from a source file to the IR."""

from shdr.glsl.builtins import library_function
from shdr.glsl.translation import Translation, translate

__all__ = ["Translation", "library_function", "translate"]
