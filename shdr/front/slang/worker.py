"""Runs Slang's library in a process of its own, so that a crash or a hang in it cannot take the caller along.

This is a script that imports nothing of shdr's. It talks in lines of JSON on its standard streams. Sent a list of
Slang's arguments, it asks for each file with {"read": path}, is sent the text or null, and ends with
{"code": SPIR-V in hexadecimal, "diagnostics": text, "reflection": Slang's, empty if the source has errors}.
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
    "spReflection_findEntryPointByName": (c_void_p, c_void_p, c_char_p),
    "spReflectionEntryPoint_getComputeWaveSize": (None, c_void_p, c_void_p),
    "spDestroyCompileRequest": (None, c_void_p),
    "slang_createBlob": (c_void_p, c_char_p, c_size_t),
}
_INTERNAL_ERROR = "E99997"
_EXTENDED = 0x5FB632D2  # the first word of the id of ISlangFileSystemExt
_FILE = 1  # as a type of path
_NO_INTERFACE, _NOT_FOUND = 0x80004002, 0x82000005


class FileSystem:
    """An ISlangFileSystemExt over `read`: a pointer to a table of methods. A file is known by its normalised path."""

    def __init__(self, slang: ctypes.CDLL, read: Callable[[str], str | None]) -> None:
        self._slang, self._read = slang, read
        blob = POINTER(c_void_p)
        self._methods = [  # in the order of slang.h
            CFUNCTYPE(c_uint, c_void_p, POINTER(c_uint), blob)(self._query_interface),
            CFUNCTYPE(c_uint, c_void_p)(lambda this: 1),  # addRef
            CFUNCTYPE(c_uint, c_void_p)(lambda this: 1),  # release
            CFUNCTYPE(c_void_p, c_void_p, POINTER(c_uint))(lambda this, id: this if id[0] == _EXTENDED else None),
            CFUNCTYPE(c_uint, c_void_p, c_char_p, blob)(self._load_file),
            CFUNCTYPE(c_uint, c_void_p, c_char_p, blob)(self._identify),
            CFUNCTYPE(c_uint, c_void_p, c_uint, c_char_p, c_char_p, blob)(self._combine_paths),
            CFUNCTYPE(c_uint, c_void_p, c_char_p, POINTER(c_uint))(self._path_type),
            CFUNCTYPE(c_uint, c_void_p, c_int, c_char_p, blob)(lambda this, _, *rest: self._identify(this, *rest)),
            CFUNCTYPE(None, c_void_p)(lambda this: None),  # clearCache
            CFUNCTYPE(c_uint, c_void_p, c_char_p, c_void_p, c_void_p)(lambda *_: _NOT_FOUND),  # enumeratePathContents
            CFUNCTYPE(c_uint, c_void_p)(lambda this: 0),  # getOSPathKind: none
        ]
        self._table = (c_void_p * len(self._methods))(*(ctypes.cast(each, c_void_p) for each in self._methods))
        self.object = ctypes.pointer(ctypes.pointer(self._table))

    def _query_interface(self, this: int, id: Any, found: Any) -> int:
        found[0] = this if id[0] == _EXTENDED else None
        return 0 if found[0] else _NO_INTERFACE

    def _give(self, blob: Any, text: str, ending: bytes) -> int:
        content = text.encode(errors="replace") + ending
        blob[0] = self._slang.slang_createBlob(content, len(content))
        return 0

    def _load_file(self, this: int, path: bytes, blob: Any) -> int:
        text = self._read(_normalised(path))
        return _NOT_FOUND if text is None else self._give(blob, text, b"\n")  # a blob cannot be empty

    def _identify(self, this: int, path: bytes, blob: Any) -> int:
        return self._give(blob, _normalised(path), b"\0")

    def _combine_paths(self, this: int, kind: int, start: bytes, path: bytes, blob: Any) -> int:
        folder = os.path.dirname(_normalised(start)) if kind == _FILE else _normalised(start)
        return self._give(blob, os.path.normpath(os.path.join(folder, _normalised(path))), b"\0")

    def _path_type(self, this: int, path: bytes, kind: Any) -> int:
        kind[0] = _FILE
        return _NOT_FOUND if self._read(_normalised(path)) is None else 0


def _normalised(path: bytes) -> str:
    """HLSL is mostly written on Windows, with backslashes."""
    return os.path.normpath(path.decode(errors="replace").replace("\\", "/"))


def compiled(slang: ctypes.CDLL, session: int, files: FileSystem, arguments: list[str]) -> dict[str, Any]:
    request, size, code = slang.spCreateCompileRequest(session), c_size_t(), b""
    slang.spSetFileSystem(request, files.object)
    words = (c_char_p * len(arguments))(*(each.encode(errors="replace") for each in arguments))
    if slang.spProcessCommandLineArguments(request, words, len(words)) >= 0 and slang.spCompile(request) >= 0:
        start = slang.spGetCompileRequestCode(request, ctypes.byref(size))
        start = start or slang.spGetEntryPointCode(request, 0, ctypes.byref(size))
        code = ctypes.string_at(start, size.value) if start else b""
    diagnostics = (slang.spGetDiagnosticOutput(request) or b"").decode(errors="replace")
    reflection = reflected(slang, request) if code or _INTERNAL_ERROR in diagnostics else {}  # else it would crash
    slang.spDestroyCompileRequest(request)
    return {"code": code.hex(), "diagnostics": diagnostics, "reflection": reflection}


def reflected(slang: ctypes.CDLL, request: int) -> dict[str, Any]:
    layout, blob = slang.spGetReflection(request), c_void_p()
    if not layout or slang.spReflection_ToJson(layout, request, ctypes.byref(blob)) < 0 or not blob:
        return {}
    methods = ctypes.cast(blob, POINTER(POINTER(c_void_p)))[0]
    release, start, size = (CFUNCTYPE(c_size_t, c_void_p)(methods[number]) for number in (2, 3, 4))  # of ISlangBlob
    reflection = json.loads(ctypes.string_at(start(blob), size(blob)).decode(errors="replace").rstrip("\0"))
    release(blob)
    for each in reflection.get("entryPoints", ()):
        if entry := slang.spReflection_findEntryPointByName(layout, each["name"].encode()):
            slang.spReflectionEntryPoint_getComputeWaveSize(entry, ctypes.byref(wave_size := c_size_t()))
            each["waveSize"] = wave_size.value
    return reflection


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
