"""Arguments by set and binding."""

import numpy as np
import pytest

import shdr

SOURCE = """#version 450
    layout(set = 1, binding = 2) buffer Ints { int ints[]; };
    layout(set = 1, binding = 2) buffer Floats { float floats[]; };
    layout(binding = 3) uniform Line { float start, slope; } line;
    layout(binding = 3) uniform sampler2D picture;
    layout(binding = 4) uniform Lift { float lift; };
    layout(push_constant) uniform Pushed { float gain; };
    void main() { floats[0] = gain + lift; }"""


def test_resources_answer_to_their_bindings():
    floats = np.zeros(1, np.float32)
    shdr.compile(SOURCE, engine="python")[1](**{"@1.2": floats, "@push": {"gain": 2}, "@0.4.lift": 0.5})
    assert floats.tolist() == [2.5]


@pytest.mark.parametrize(("place", "message"), [("@0.3", "say 'Line' or 'picture'"), ("@2.0", "it has @1.2, @0.3")])
def test_a_place_must_hold_one_resource(place, message):
    with pytest.raises(shdr.BindingError, match=message):
        shdr.compile(SOURCE, engine="python")[1](**{place: np.zeros(2, np.float32)})


def test_opencl_parameters_count_from_zero():
    kernel, out = shdr.compile("kernel void f(int x, global int *p) { *p = x; }", engine="python"), np.int32([0])
    kernel[1](**{"@0.0": 7, "@0.1": out})
    assert out.tolist() == [7]
