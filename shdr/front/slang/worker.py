"""Runs Slang's library in a process of its own, so that a crash or a hang in it cannot take the caller along.

This is a script that imports nothing of shdr's. It talks in lines of JSON on its standard streams. Sent a list of
Slang's arguments, it asks for each file with {"read": path}, is sent the text or null, and ends with
{"code": SPIR-V in hexadecimal, "diagnostics": text, "reflection": JSON, or nothing if the source has errors}.
"""

from __future__ import annotations

import ctypes
import json
import os
import signal
import sys
from collections.abc import Callable
from ctypes import CFUNCTYPE, POINTER, c_char_p, c_int, c_size_t, c_uint, c_void_p
from typing import Any

_SIGNATURES = {  # the result, then the parameters
    "spCreateSession": (c_void_p, c_char_p),
    "spCreateCompileRequest": (c_void_p, c_void_p),
    "spSetFileSystem": (None, c_void_p, c_void_p),
    "spProcessCommandLineArguments": (c_int, c_void_p, c_void_p, c_int),
    "spCompile": (c_int, c_void_p),
    "spGetDiagnosticOutput": (c_char_p, c_void_p),
    "spGetEntryPointCode": (c_void_p, c_void_p, c_int, c_void_p),
    "spGetCompileRequestCode": (c_void_p, c_void_p, c_void_p),
    "spGetReflection": (c_void_p, c_void_p),
    "spReflection_ToJson": (c_int, c_void_p, c_void_p, c_void_p),
    "spDestroyCompileRequest": (None, c_void_p),
    "slang_createBlob": (c_void_p, c_char_p, c_size_t),
}
_INTERNAL_ERROR = "E99997"
_NO_INTERFACE, _NOT_FOUND = 0x80004002, 0x82000005


class FileSystem:
    """An ISlangFileSystem: a pointer to a table of methods, of which only the last does anything."""

    def __init__(self, slang: ctypes.CDLL, read: Callable[[str], str | None]) -> None:
        def load_file(this: int, path: bytes, blob: Any) -> int:
            text = read(path.decode(errors="replace"))
            if text is None:
                return _NOT_FOUND
            content = f"{text}\n".encode(errors="replace")  # a blob cannot be empty
            blob[0] = slang.slang_createBlob(content, len(content))
            return 0

        self._methods = [
            CFUNCTYPE(c_uint, c_void_p, c_void_p, c_void_p)(lambda *_: _NO_INTERFACE),  # queryInterface
            CFUNCTYPE(c_uint, c_void_p)(lambda _: 1),  # addRef
            CFUNCTYPE(c_uint, c_void_p)(lambda _: 1),  # release
            CFUNCTYPE(c_void_p, c_void_p, c_void_p)(lambda *_: None),  # castAs
            CFUNCTYPE(c_uint, c_void_p, c_char_p, POINTER(c_void_p))(load_file),
        ]
        self._table = (c_void_p * len(self._methods))(*(ctypes.cast(each, c_void_p) for each in self._methods))
        self.object = ctypes.pointer(ctypes.pointer(self._table))


def compiled(slang: ctypes.CDLL, session: int, files: FileSystem, arguments: list[str]) -> dict[str, str]:
    request, size, code = slang.spCreateCompileRequest(session), c_size_t(), b""
    slang.spSetFileSystem(request, files.object)
    words = (c_char_p * len(arguments))(*(each.encode(errors="replace") for each in arguments))
    if slang.spProcessCommandLineArguments(request, words, len(words)) >= 0 and slang.spCompile(request) >= 0:
        start = slang.spGetCompileRequestCode(request, ctypes.byref(size))
        start = start or slang.spGetEntryPointCode(request, 0, ctypes.byref(size))
        code = ctypes.string_at(start, size.value) if start else b""
    diagnostics = (slang.spGetDiagnosticOutput(request) or b"").decode(errors="replace")
    reflection = reflected(slang, request) if code or _INTERNAL_ERROR in diagnostics else ""  # else it would crash
    slang.spDestroyCompileRequest(request)
    return {"code": code.hex(), "diagnostics": diagnostics, "reflection": reflection}


def reflected(slang: ctypes.CDLL, request: int) -> str:
    layout, blob = slang.spGetReflection(request), c_void_p()
    if not layout or slang.spReflection_ToJson(layout, request, ctypes.byref(blob)) < 0 or not blob:
        return ""
    methods = ctypes.cast(blob, POINTER(POINTER(c_void_p)))[0]
    release, start, size = (CFUNCTYPE(c_size_t, c_void_p)(methods[number]) for number in (2, 3, 4))  # of ISlangBlob
    text = ctypes.string_at(start(blob), size(blob)).decode(errors="replace").rstrip("\0")
    release(blob)
    return text


def serve(library: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the caller hears it too, and ends this process if it is busy
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # whatever Slang prints must not be taken for an answer

    def read(path: str) -> str | None:
        print(json.dumps({"read": path}), file=answers, flush=True)
        return json.loads(sys.stdin.readline())

    slang = ctypes.CDLL(library)
    for name, (result, *parameters) in _SIGNATURES.items():
        function = getattr(slang, name)
        function.restype, function.argtypes = result, parameters
    session, files = slang.spCreateSession(None), FileSystem(slang, read)
    while line := sys.stdin.readline():
        print(json.dumps(compiled(slang, session, files, json.loads(line))), file=answers, flush=True)


if __name__ == "__main__":
    serve(sys.argv[1])
