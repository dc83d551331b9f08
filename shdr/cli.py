"""The `shdr` command."""

from shdr.tools.cli import main

__all__ = ["main"]
