"""IR to plain Python that keeps the shader's names, lines and control flow."""

from shdr.emit.python.listing import source_text
from shdr.emit.python.statements import translate

__all__ = ["source_text", "translate"]
