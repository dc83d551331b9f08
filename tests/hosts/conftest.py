import ctypes
import os
import subprocess
import sys
import textwrap

import numpy as np
import pytest

from shdr.hosts.opencl import library


@pytest.fixture(scope="session")
def vendors(tmp_path_factory, private_cache):
    """A folder with the platform's library, for this process."""
    folder = tmp_path_factory.mktemp("vendors")
    try:
        library.install(folder)
    except library.NoPlatform as error:
        if "did not build" in str(error):
            raise
        pytest.skip(str(error))
    return folder


@pytest.fixture(scope="session")
def cl(vendors):
    """PyOpenCL, which goes through a real loader and has the real headers' numbers."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OCL_ICD_VENDORS", f"{vendors}{os.sep}")
        patch.setenv("PYOPENCL_NO_CACHE", "1")
        pyopencl = pytest.importorskip("pyopencl")
        pyopencl.get_platforms()
    return pyopencl


@pytest.fixture
def context(cl):
    (platform,) = (each for each in cl.get_platforms() if each.name == "shdr")
    return cl.Context(platform.get_devices())


@pytest.fixture
def queue(cl, context):
    return cl.CommandQueue(context, properties=cl.command_queue_properties.PROFILING_ENABLE)


@pytest.fixture(scope="session")
def raw(vendors):
    """Calls a function in the dispatch table, so that neither a loader nor PyOpenCL checks the arguments first."""
    from shdr.hosts.opencl.table import NAMES

    platform = ctypes.c_void_p()
    ctypes.CDLL(str(vendors / "libshdr-opencl.so")).clIcdGetPlatformIDsKHR(1, ctypes.byref(platform), None)
    table = (ctypes.c_size_t * len(NAMES)).from_address(ctypes.c_size_t.from_address(platform.value).value)
    names = [name.partition(":")[0] for name in NAMES]

    def call(name, *args):
        """A list is an array of words. With `...` for the place of the error code, it gives that."""
        code = np.int32([1])
        args = [code if arg is ... else np.array(arg, np.uint64) if isinstance(arg, list) else arg for arg in args]
        args = [np.frombuffer(arg + b"\0", np.uint8) if isinstance(arg, bytes) else arg for arg in args]
        words = [arg.ctypes.data if isinstance(arg, np.ndarray) else getattr(arg, "int_ptr", arg) for arg in args]
        result = ctypes.CFUNCTYPE(ctypes.c_ssize_t, *[ctypes.c_size_t] * len(args))(table[names.index(name)])(*words)
        call.result = result
        return int(code[0]) if any(arg is code for arg in args) else ctypes.c_int32(result).value

    return call


@pytest.fixture
def run_exec(tmp_path):
    """Runs `shdr exec`, on a command or on the text of a Python program."""

    def run(options, program):
        command = [sys.executable, "-c", textwrap.dedent(program)] if isinstance(program, str) else program
        words = [sys.executable, "-m", "shdr", "exec", *options.split(), "--", *command]
        environment = os.environ | {"PYOPENCL_NO_CACHE": "1"}
        return subprocess.run(words, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=280)

    return run
