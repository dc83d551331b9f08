"""Programs: creating, building, compiling and linking them."""

from __future__ import annotations

import ctypes
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np

from shdr.hosts.opencl import building
from shdr.hosts.opencl.api.contexts import Context
from shdr.hosts.opencl.api.device import Device
from shdr.hosts.opencl.building import BadOptions, Build, Unit
from shdr.hosts.opencl.calls import Answers, Uint, Word, counted, creator, entry, query, register
from shdr.hosts.opencl.cdata import answer, text, text_at, uints, words, words_at, write
from shdr.hosts.opencl.constants import CL
from shdr.hosts.opencl.errors import Error, require
from shdr.hosts.opencl.objects import Object, call_back, listed
from shdr.ir.nodes import Memory
from shdr.support.errors import ShdrError
from shdr.support.text import decode

_KINDS = (CL.PROGRAM_BINARY_TYPE_COMPILED_OBJECT, CL.PROGRAM_BINARY_TYPE_LIBRARY, CL.PROGRAM_BINARY_TYPE_EXECUTABLE)


class Program(Object):
    invalid = CL.INVALID_PROGRAM

    def __init__(self, context: Context, source: bytes | None = None) -> None:
        self.context, self.source = context, source
        self.kind = CL.PROGRAM_BINARY_TYPE_NONE
        self.unit: Unit | None = None  # what its binary holds
        self.build: Build | None = None  # once it is an executable that has been built
        self.status, self.options, self.log = CL.BUILD_NONE, "", ""
        self.kernels: weakref.WeakSet[Any] = weakref.WeakSet()
        self.variables: dict[Memory, np.ndarray] = {}  # those at program scope, which all its launches share

    @property
    def executable(self) -> Build:
        if self.build is None:
            raise Error(CL.INVALID_PROGRAM_EXECUTABLE)
        return self.build

    def make(self, kind: int, options: str, unit: Callable[[], Unit], bad_options: int, failure: int) -> int:
        """Builds, compiles or links, and gives the code that the call is to return."""
        require(not any(kernel.references for kernel in self.kernels), CL.INVALID_OPERATION)
        self.build, self.options, self.status, self.variables = None, options, CL.BUILD_ERROR, {}
        try:
            build = building.build(unit())
            if kind == CL.PROGRAM_BINARY_TYPE_EXECUTABLE and (
                len(build.names) == 1 or failure == CL.LINK_PROGRAM_FAILURE
            ):
                for name in build.names:
                    build.kernel(name)
        except ShdrError as error:
            self.log = f"{error}\n"
            return bad_options if isinstance(error, BadOptions) else failure
        self.kind, self.unit, self.status, self.log = kind, build.unit, CL.BUILD_SUCCESS, ""
        self.build = build if kind == CL.PROGRAM_BINARY_TYPE_EXECUTABLE else None
        return CL.SUCCESS

    def compiled(self, options: str, headers: dict[str, str]) -> Unit:
        """Options can no longer change a binary, but they are still checked."""
        unit = building.unit_of(decode(self.source or b""), options, headers)
        return self.unit if self.source is None and self.unit else unit


counted(Program, "Program")


@creator
def clCreateProgramWithSource(context: Context, count: Uint, strings: Word, lengths: Word) -> Program:
    addresses = words_at(strings, count)
    require(count and all(addresses))
    sizes = words_at(lengths, count) if lengths else [0] * count
    require(max(sizes) < 1 << 31)
    parts = (ctypes.string_at(address, size or -1) for address, size in zip(addresses, sizes, strict=True))
    return Program(context, b"".join(part.rstrip(b"\0") for part in parts))


@creator
def clCreateProgramWithBinary(
    context: Context, count: Uint, devices: Word, lengths: Word, binaries: Word, statuses: Word
) -> Program:
    require(listed(Device, count, devices))
    (size, *_), (address, *_) = words_at(lengths, count), words_at(binaries, count)
    require(address and 0 < size < 1 << 31)
    found = building.from_binary(ctypes.string_at(address, size))
    write(statuses, uints(CL.SUCCESS if found and found[0] in _KINDS else CL.INVALID_BINARY) * count)
    if not found or found[0] not in _KINDS:
        raise Error(CL.INVALID_BINARY)
    program = Program(context)
    program.kind, program.unit = found
    return program


@creator
def clCreateProgramWithBuiltInKernels(context: Context, count: Uint, devices: Word, names: Word) -> Program:
    raise Error(CL.INVALID_VALUE)  # the device has none


def _check_build_call(count: int, devices: int, callback: int, data: int) -> None:
    listed(Device, count, devices)
    require(callback or not data)


@entry
def clBuildProgram(program: Program, count: Uint, devices: Word, options: Word, callback: Word, data: Word) -> int:
    _check_build_call(count, devices, callback, data)
    require(program.source is not None or program.unit, CL.INVALID_OPERATION)
    given, codes = text_at(options), (CL.INVALID_BUILD_OPTIONS, CL.BUILD_PROGRAM_FAILURE)
    code = program.make(CL.PROGRAM_BINARY_TYPE_EXECUTABLE, given, lambda: program.compiled(given, {}), *codes)
    call_back(callback, program.handle, data)
    return code


@entry
def clCompileProgram(
    program: Program,
    count: Uint,
    devices: Word,
    options: Word,
    header_count: Uint,
    headers: Word,
    names: Word,
    callback: Word,
    data: Word,
) -> int:
    _check_build_call(count, devices, callback, data)
    require(program.source is not None, CL.INVALID_OPERATION)
    pairs = list(zip(words_at(names, header_count), listed(Program, header_count, headers), strict=True))
    texts = {
        text_at(name): decode(header.source or b"") for name, header in reversed(pairs)
    }  # the first of a name wins
    given, codes = text_at(options), (CL.INVALID_COMPILER_OPTIONS, CL.COMPILE_PROGRAM_FAILURE)
    code = program.make(CL.PROGRAM_BINARY_TYPE_COMPILED_OBJECT, given, lambda: program.compiled(given, texts), *codes)
    call_back(callback, program.handle, data)
    return code


def clLinkProgram(
    context: Context,
    count: Uint,
    devices: Word,
    options: Word,
    input_count: Uint,
    inputs: Word,
    callback: Word,
    data: Word,
) -> tuple[Program, int]:
    _check_build_call(count, devices, callback, data)
    require(parts := listed(Program, input_count, inputs))
    require(all(part.kind in _KINDS[:2] for part in parts), CL.INVALID_OPERATION)
    try:
        is_library = building.makes_library(given := text_at(options))
    except BadOptions:
        raise Error(CL.INVALID_LINKER_OPTIONS) from None
    program, units = Program(context), [part.unit for part in parts]
    kind = CL.PROGRAM_BINARY_TYPE_LIBRARY if is_library else CL.PROGRAM_BINARY_TYPE_EXECUTABLE
    code = program.make(kind, given, lambda: building.link(units), CL.INVALID_LINKER_OPTIONS, CL.LINK_PROGRAM_FAILURE)
    call_back(callback, program.published(), data)
    return program, code


def _link(*args: Any) -> int:
    """Unlike other functions, it gives its object even if it fails, so that the host can read the log."""
    program, code = clLinkProgram(*args[:-1])
    write(args[-1], uints(code))
    return program.handle


register(clLinkProgram, "e", _link)


@entry
def clGetProgramInfo(program: Program, name: Uint, capacity: Word, out: Word, size_out: Word) -> None:
    binary = building.to_binary(program.kind, program.unit) if program.unit else b""
    if name == CL.PROGRAM_BINARIES:  # the answer goes where the host's own pointer leads
        write(size_out, words(8))
        require(capacity >= 8 or not out)
        write(words_at(out, 1)[0] if out else 0, binary)
        return
    names = program.executable.names if name in (CL.PROGRAM_NUM_KERNELS, CL.PROGRAM_KERNEL_NAMES) else ()
    answers = {
        CL.PROGRAM_REFERENCE_COUNT: uints(program.references),
        CL.PROGRAM_CONTEXT: words(program.context.handle),
        CL.PROGRAM_NUM_DEVICES: uints(1),
        CL.PROGRAM_DEVICES: words(program.context.device.handle),
        CL.PROGRAM_SOURCE: (program.source or b"") + b"\0",
        CL.PROGRAM_BINARY_SIZES: words(len(binary)),
        CL.PROGRAM_NUM_KERNELS: words(len(names)),
        CL.PROGRAM_KERNEL_NAMES: text(";".join(names)),
        CL.PROGRAM_IL: b"",
        CL.PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT: uints(False),
        CL.PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT: uints(False),
    }
    answer(answers.get(name), capacity, out, size_out)


@query
def clGetProgramBuildInfo(program: Program, device: Device) -> Answers:
    return {
        CL.PROGRAM_BUILD_STATUS: uints(program.status),
        CL.PROGRAM_BUILD_OPTIONS: text(program.options),
        CL.PROGRAM_BUILD_LOG: text(program.log),
        CL.PROGRAM_BINARY_TYPE: uints(program.kind),
        CL.PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE: words(sum(each.size for each in program.variables.values())),
    }
