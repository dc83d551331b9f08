"""IR to plain Python that keeps the shader's names, lines and control flow."""

from shdr.engines.python.emit.listing import source_text
from shdr.engines.python.emit.statements import translate

__all__ = ["source_text", "translate"]
