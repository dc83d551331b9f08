"""The errors of this front end."""

from __future__ import annotations

from shdr.ir.builder import Builder
from shdr.support.errors import CompileError


class Unsupported(CompileError):
    """Valid OpenCL that shdr cannot run. It is reported only if the chosen kernel reaches it."""


def error_at(b: Builder, message: str, hint: str | None = None) -> CompileError:
    """An error at the construct that is being translated."""
    assert b.span
    return CompileError(b.span, message, hint)


def unsupported(b: Builder, features: str) -> Unsupported:
    assert b.span
    return Unsupported(b.span, f"{features} are not supported")
