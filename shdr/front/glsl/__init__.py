"""The GLSL front end: from a source file to the IR."""

from shdr.front.glsl.builtins import library_function
from shdr.front.glsl.translation import Translation, translate

__all__ = ["Translation", "library_function", "translate"]
