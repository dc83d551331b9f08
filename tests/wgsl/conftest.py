import numpy as np
import pytest

import shdr


@pytest.fixture
def wgsl():
    """`shdr.compile` for WGSL, by default on the engine that starts soonest."""

    def build(source, engine="python", **options):
        return shdr.compile(source, language="wgsl", engine=engine, **options)

    return build


@pytest.fixture
def outputs(wgsl):
    """Runs statements in one invocation, and gives the integers that they passed to `put`."""

    def run(statements, declarations="", directives="", **options):
        source = f"""{directives}
            struct Log {{ count: u32, values: array<i32> }}
            @group(3) @binding(0) var<storage, read_write> logged: Log;
            fn put(value: i32) {{ logged.values[logged.count] = value; logged.count++; }}
            {declarations}
            @compute @workgroup_size(1) fn main() {{ {statements} }}"""
        count, values = np.zeros(1, np.uint32), np.zeros(100, np.int32)
        wgsl(source, **options)[1](count=count, values=values)
        return values[: count[0]].tolist()

    return run
