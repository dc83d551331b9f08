import numpy as np
import pytest

import shdr
from shdr.instrument import launch as launches

HEAD = """#version 450
#extension GL_KHR_shader_subgroup_basic : enable
layout(local_size_x = 8) in;
layout(std430, binding = 0) coherent buffer Data { int data[]; };
#define ID int(gl_GlobalInvocationID.x)
#define ME int(gl_LocalInvocationID.x)
#line 1
"""


@pytest.fixture
def inline_if_compiled(engine, monkeypatch):
    """Only large launches get the inline race test. With this, one engine runs a test with it and the other without."""
    if engine == "numba":
        monkeypatch.setattr(launches, "MANY_INVOCATIONS", 0)


@pytest.fixture
def check(build):
    """Runs a shader under the checker and gives its findings. A GLSL one gets 8 to a workgroup, and `data`."""

    def run(source, size=8, /, *, options=None, **arguments):
        is_whole = "__kernel" in source or "#version" in source
        kernel = build(source if is_whole else HEAD + source, **{"check": True} | (options or {}))
        if not is_whole:
            arguments.setdefault("data", np.arange(size, dtype=np.int32))
        launch = kernel.over(*np.atleast_1d(size).tolist(), local_size=arguments.pop("local_size", None))
        try:
            launch(**arguments)
        except shdr.CheckError as error:
            return error.findings
        return []

    return run
