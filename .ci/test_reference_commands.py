"""The five shaders in ../shared/reference, unedited, through `shdr run` on both CPU engines."""

from pathlib import Path

import numpy as np
import pytest

from shdr.tools.cli import main

REFERENCE = Path(__file__).resolve().parents[2] / "shared" / "reference"


@pytest.fixture(params=["numba", "python"])
def run(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(shader, line, uniforms=None, defines=None):
        words = [f"--uniform={name}={value}" for name, value in (uniforms or {}).items()]
        words += [f"-D{name}={text}" for name, text in (defines or {}).items()]
        assert main(["run", str(REFERENCE / shader), "--engine", request.param, *line.split(), *words]) == 0
        return np.load("out.npy")

    return run


def test_lenet_conv(run):
    sizes = {"batch_count": 1, "input_channels": 1, "input_height": 3, "input_width": 3, "output_channels": 1}
    uniforms = sizes | {"kernel_size": 2, "padding": 0, "weight_offset": 0, "bias_offset": 4}
    line = "--buffer input_values=1,2,3,4,5,6,7,8,9 --buffer parameters=1,0,0,1,-7 --groups 1"
    assert run("lenet_conv.cpp", f"{line} --out output_values=out.npy:4", uniforms).tolist() == [0, 1, 5, 7]


def test_lenet_pool(run):
    uniforms = {"batch_count": 1, "channels": 1, "input_height": 2, "input_width": 4}
    line = "--buffer input_values=1,2,3,4,5,6,7,8 --out output_values=out.npy:2"
    assert run("lenet_pool.cpp", line, uniforms).tolist() == [3.5, 5.5]


def test_batchnorm(run):
    line = "--buffer bottom_top_blob=1,2,3,4 --buffer a=0.5,0 --buffer b=1,10 --size 2x2 --constant 233=2"
    uniforms = {"p.dims": 2, "w": 2, "h": 2, "c": 1, "cstep": 4}
    got = run("batchnorm.comp", f"{line} --out bottom_top_blob_data=out.npy", uniforms)
    assert got.tolist() == [1.5, 2.5, 30, 40]


def test_concat(run):
    texels = np.arange(24, dtype=np.float16).reshape(2, 3, 4)
    np.save("in.npy", texels)
    defines = {
        "TEXTURE_INPUT(v)": "uniform mediump sampler2D v",
        "TEXTURE_OUTPUT(n, v)": "layout(location = n) out mediump vec4 v",
        "TEXTURE_LOAD(t, p)": "texelFetch(t, p, 0)",
        "TEXTURE_STORE(x)": "(x)",
    } | {"TILING": 1, "OUTPUT_TILES": 2, "OUTPUT_TILE_X": 2, "OUTPUT_TILE_WIDTH": 3, "OUTPUT_TILE_HEIGHT": 2}
    uniforms = {"outputSize": "ivec2(6,2)", "inputTileRange": "1,2", "input_tile_x": 1}
    line = "--texture inputData=in.npy --out outputData=out.npy:float16 --size 6x2"
    expected = np.concatenate([np.zeros_like(texels), texels], axis=1)
    np.testing.assert_array_equal(run("GLConcat.cc", line, uniforms, defines), expected, strict=True)


def test_interp(run):
    defines = {"pad_beg_": 0, "pad_end_": 0, "align_corners_": 1}
    for port, side in ("INPUT0", 2), ("OUTPUT0", 3):
        defines |= {f"{port}_TYPE": "float", f"{port}_FORMAT_BFYX": "", f"{port}_OFFSET": 0}
        defines[f"{port}_DIMS"] = f"(int []){{ 1,1,{side},{side}, }}"
        defines[f"{port}_PITCHES"] = f"(int []){{ {side**2},{side**2},{side},1, }}"
    line = "--buffer input=0,2,4,6 --out output=out.npy:9 --size 3x32 --local-size 1x32"
    assert run("interp.cl", line, defines=defines).tolist() == [0, 1, 2, 2, 3, 4, 4, 5, 6]
