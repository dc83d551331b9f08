"""The GLSL front end: from a source file to the IR."""

from shdr.front.glsl.translation import Translation, library_body, preprocessed, read, translate

__all__ = ["Translation", "library_body", "preprocessed", "read", "translate"]
