import numpy as np
import pytest

import shdr


@pytest.fixture
def results(build):
    """Runs some statements once, and gives each value that they `put`. `zero` and `one` are not constants."""

    def run(statements, declarations="", version="460", options=None, **arguments):
        source = f"""#version {version}
            layout(std430) buffer Results {{ int count; double seen[]; }};
            uniform int zero = 0, one = 1;
            void put(double value) {{ seen[count++] = value; }}
            void put(bool value) {{ put(double(value)); }}
            void put(dvec2 v) {{ put(v.x); put(v.y); }}
            void put(dvec3 v) {{ put(v.xy); put(v.z); }}
            void put(dvec4 v) {{ put(v.xy); put(v.zw); }}
            {declarations}
            void main() {{ {statements} }}"""
        count, seen = np.zeros(1, np.int32), np.zeros(100)
        build(source, **options or {})[1](count=count, seen=seen, **arguments)
        return seen[: count[0]].tolist()

    return run


@pytest.fixture
def refusal():
    """The error that a source is refused with."""

    def compile_error(source, **options):
        with pytest.raises(shdr.CompileError) as caught:
            shdr.compile(source, **{"kind": "compute", **options})
        return caught.value

    return compile_error
