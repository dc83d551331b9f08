import pickle

import numpy as np
import pytest

import shdr

LIBRARY = """
    struct Ray { vec3 origin; float reach; };
    uniform float gain;
    float twice(float x) { return 2.0 * x; }
    int twice(int x) { return 2 * x + 100; }
    vec2 twice(vec2 x) { return -2.0 * x; }
    float amplified(float x) { return gain * x; }
    bool split(float x, out int whole, inout vec2 total) { whole = int(x); total += x; return x > 1.0; }
    vec3 column(mat2x3 m, int which) { return m[which]; }
    Ray advanced(Ray ray, float by[2]) { return Ray(ray.origin + by[0], ray.reach - by[1]); }"""


@pytest.fixture(scope="module")
def functions():
    return shdr.compile(LIBRARY, engine="python").functions


def test_overloads_go_by_type_and_then_by_shape(functions):
    assert (functions.twice(1.5), functions.twice(3)) == (3, 106)
    assert functions.twice((1.0, 2.0)).tolist() == [-2, -4]
    assert functions.twice(np.float64([1, 2, 3])).tolist() == [2, 4, 6]
    assert functions.twice(np.int32([[1], [2]])).tolist() == [[102], [104]]


def test_out_parameters_follow_the_result_and_arrays_broadcast(build):
    above, whole, total = build(LIBRARY).functions.split(np.float32([0.5, 2.5]), total=(10, 20))
    assert (above.tolist(), whole.tolist(), total.tolist()) == ([False, True], [0, 2], [[10.5, 20.5], [12.5, 22.5]])


def test_matrices_structs_and_arrays(functions):
    assert functions.column([[1, 2, 3], [4, 5, 6]], [1, 0]).tolist() == [[4, 5, 6], [1, 2, 3]]
    ray = functions.advanced({"origin": (1, 2, 3), "reach": 9}, [1, 2])
    assert (ray["origin"].tolist(), ray["reach"]) == ([2, 3, 4], 7)
    assert functions.advanced(ray, [[0, 1], [0, 2]])["reach"].tolist() == [6, 5]


def test_other_keywords_are_the_shader_s_resources(functions):
    assert pickle.loads(pickle.dumps(functions.amplified))(3, gain=2) == 6
    with pytest.raises(shdr.BindingError, match="gain"):
        functions.amplified(3)


def test_an_opencl_function():
    functions = shdr.compile(
        "float3 flip(float3 v, int n) { return v.zyx * n; }", kind="opencl", engine="python"
    ).functions
    assert functions.flip([[1, 2, 3], [4, 5, 6]], 2).tolist() == [[6, 4, 2], [12, 10, 8]]


def test_mistakes(functions):
    with pytest.raises(AttributeError, match="did you mean 'twice'"):
        functions.twise(1)
    with pytest.raises(shdr.BindingError, match="'total' was not given"):
        functions.split(1.0)
    with pytest.raises(shdr.BindingError, match="do not broadcast"):
        functions.split(np.ones(3), np.ones((2, 2)))
    with pytest.raises(shdr.BindingError, match="no entry point"):
        shdr.compile(LIBRARY)[1]()
