"""Reading source files as people save them."""

from __future__ import annotations

import os
import re

from shdr.support import limits
from shdr.support.errors import CompileError
from shdr.support.span import SourceFile, Span
from shdr.support.text import decode

_SPIRV = "a SPIR-V binary", 'load it by itself, with language="spirv" or no language'
_BINARIES = {
    b"\x03\x02\x23\x07": _SPIRV,
    b"\x07\x23\x02\x03": _SPIRV,
    b"DXBC": ("a DirectX binary", None),
    b"BC\xc0\xde": ("LLVM bitcode", None),
    b"{\\rtf": ("a rich text document", "save it as plain text"),
}
_COMMENT = re.compile(r"//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)


def read_source(path: str | os.PathLike[str]) -> SourceFile:
    """The file at `path`, whatever its encoding and line ends. Raises `OSError` if it cannot be read."""
    name = os.fspath(path)
    with open(path, "rb") as stream:
        return source_from_bytes(name, stream.read(limits.SOURCE_BYTES + 1))


def source_from_bytes(name: str, content: bytes) -> SourceFile:
    _check_size(name, len(content))
    for magic, (what, hint) in _BINARIES.items():
        if content.startswith(magic):
            raise CompileError(_start_of(name), f"this is {what}, not shader source", hint)
    return source_from_text(name, decode(content))


def source_from_text(name: str, text: str) -> SourceFile:
    _check_size(name, len(text))
    text = text.removeprefix("\ufeff").rstrip("\0\x1a")  # C strings and DOS files end so
    if "\0" in without_comments(text):
        raise CompileError(_start_of(name), "this is a binary file, not shader source")
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if text.count("\n") > limits.SOURCE_LINES:
        raise CompileError(_start_of(name), f"the source is longer than the limit of {limits.SOURCE_LINES:,} lines")
    return SourceFile(name, text)


def without_comments(text: str) -> str:
    """Good enough for guessing what a text is; it takes no notice of strings. Lines keep their numbers."""
    return _COMMENT.sub(lambda comment: " " + "\n" * comment[0].count("\n"), text)


def _check_size(name: str, size: int) -> None:
    if size > limits.SOURCE_BYTES:
        raise CompileError(_start_of(name), f"the source is larger than the limit of {limits.SOURCE_BYTES >> 20} MiB")


def _start_of(name: str) -> Span:
    return Span(SourceFile(name, ""), 1, 1)
