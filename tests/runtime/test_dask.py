import os
import subprocess
import sys

import numpy as np
import pytest

import shdr

da = pytest.importorskip("dask.array")
distributed = pytest.importorskip("distributed")

STENCIL = """layout(local_size_x = 8, local_size_y = 8) in;
    layout(r32f) readonly uniform image2D picture;
    layout(rg32f) writeonly uniform image2D slopes;
    float at(ivec2 p) { return imageLoad(picture, clamp(p, ivec2(0), imageSize(picture) - 1)).r; }
    void main() {
        ivec2 p = ivec2(gl_GlobalInvocationID.xy);
        imageStore(slopes, p, vec4(at(p + ivec2(2, 1)) - at(p), at(p - ivec2(1, 2)) - at(p), 0, 0));
    }"""

ROWS = """buffer Data { int data[]; }; uniform uint width;
    void main() { uvec3 id = gl_GlobalInvocationID; data[id.y * width + id.x] += int(id.x); }"""


def test_a_stencil_on_worker_processes_equals_the_single_call(tmp_path):
    path = tmp_path / "stencil.comp"
    path.write_text(STENCIL)
    kernel = shdr.load(path)
    path.unlink()
    picture, whole = np.random.default_rng(0).random((41, 50), np.float32), np.zeros((41, 50, 2), np.float32)
    kernel(picture, whole)
    arguments = {"picture": da.from_array(picture, (20, 16)), "slopes": da.zeros_like(whole)}
    slopes = shdr.dask.map_blocks(kernel, arguments, "slopes", halo=2)
    with distributed.LocalCluster(n_workers=2, dashboard_address=None) as cluster, cluster.get_client():
        np.testing.assert_array_equal(slopes.compute(), whole)


def test_uniforms_and_the_launch_may_follow_the_block():
    data = np.zeros((2, 5), np.int32)
    arguments = {"data": da.from_array(data, (1, 3)), "width": lambda shape: shape[1]}
    result = shdr.dask.map_blocks(
        shdr.compile(ROWS, engine="python"), arguments, "data", over=lambda shape: shape[::-1]
    )
    assert result.compute().tolist() == [[0, 1, 2, 0, 1]] * 2
    assert not data.any()


def test_an_output_that_is_left_out_starts_as_zeros():
    source = """buffer In { int x[]; }; buffer Out { float y[]; };
        void main() { uint i = gl_GlobalInvocationID.x; y[i] += float(x[i + 1u]) / 2.0; }"""
    kernel, x = shdr.compile(source, engine="python"), da.arange(6, chunks=2, dtype=np.int32)
    y = shdr.dask.map_blocks(kernel, {"x": x}, "y", halo=1, boundary="periodic")
    assert y.compute().tolist() == [0.5, 1, 1.5, 2, 2.5, 0]
    with pytest.raises(shdr.BindingError, match="no parameter 'z'"):
        shdr.dask.map_blocks(kernel, {"x": x}, "z")


@pytest.mark.parametrize("chunks", [(3, 3), (3, 6), (6, 6)])
def test_padding_does_not_depend_on_the_chunks(chunks):
    picture = np.arange(36, dtype=np.float32).reshape(6, 6) ** 2
    arguments = {"picture": da.from_array(picture, chunks), "slopes": da.zeros((6, 6, 2), dtype=np.float32)}
    kernel = shdr.compile(STENCIL, engine="python")
    slopes = shdr.dask.map_blocks(kernel, arguments, "slopes", halo=(2, 2), boundary="periodic").compute()
    assert (slopes[..., 0] == np.roll(picture, (-1, -2), (0, 1)) - picture).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"halo": 1, "boundary": "periodic"}, "give a halo for each"),
        ({"halo": (1,)}, "up to the last that is cut"),
        ({"halo": 1.5}, "is a count"),
        ({"halo": 7}, "wider than the array"),
        ({"boundary": "wrap"}, "'periodic'"),
    ],
)
def test_a_halo_that_cannot_be_honoured(options, message):
    arguments = {"picture": da.ones((6, 6), chunks=(6, 3), dtype=np.float32)}
    with pytest.raises(shdr.BindingError, match=message):
        shdr.dask.map_blocks(shdr.compile(STENCIL), arguments, "slopes", **options)


def test_blocks_under_query_planning():
    """Dask reads that setting once, when it is imported."""
    script = """if True:
        import dask.array as da, numpy as np, shdr.dask
        source = "buffer X { float x[]; }; buffer Y { float y[]; }; void main() { int i = int(gl_GlobalInvocationID.x);"
        blur = shdr.compile(source + "y[i] = x[i - 1] + x[i] + x[i + 1]; }", engine="python")
        x = da.arange(6, dtype=np.float32, chunks=2)
        for options in {}, {"halo": 1}, {"halo": 1, "boundary": "periodic"}:
            print(*shdr.dask.map_blocks(blur, {"x": x}, "y", **options).compute().astype(int))"""
    environment = os.environ | {"DASK_ARRAY__QUERY_PLANNING": "True"}
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, env=environment)
    assert done.stdout.splitlines() == ["1 1 5 5 9 9", "1 3 6 9 12 9", "6 3 6 9 12 9"], done.stderr
