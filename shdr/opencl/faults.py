"""The errors of this front end."""

from __future__ import annotations

from shdr.errors import CompileError
from shdr.ir.builder import Builder
from shdr.source.span import Span


class Unsupported(CompileError):
    """Valid OpenCL that shdr cannot run. It is reported only if the chosen kernel reaches it."""


class SeveralKernels(CompileError):
    """The source is valid, but `entry` must choose among the kernels `names`."""

    def __init__(self, span: Span, names: list[str]) -> None:
        super().__init__(span, f"there are several kernels: {', '.join(names)}", "choose one with entry= or --entry")
        self.names = names


def fault(b: Builder, message: str, hint: str | None = None) -> CompileError:
    """An error at the construct that is being translated."""
    assert b.span
    return CompileError(b.span, message, hint)


def unsupported(b: Builder, features: str) -> Unsupported:
    assert b.span
    return Unsupported(b.span, f"{features} are not supported")
