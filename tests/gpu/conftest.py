"""These tests need a driver or glslangValidator. They are skipped without, unless SHDR_REQUIRE_GPU is set."""

import functools
import os
import shutil
import subprocess

import pytest

import shdr
from shdr.engines.gpu import device_name


def _missing(reason):
    (pytest.fail if os.environ.get("SHDR_REQUIRE_GPU") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def driver():
    os.environ.setdefault("GALLIVM_PERF", "no_aos_sampling")  # else llvmpipe filters 8-bit textures in 8 bits
    try:
        return device_name()
    except shdr.ShdrError as error:
        _missing(str(error))


@pytest.fixture
def gpu(driver):
    """`shdr.compile` for the GPU engine."""
    return functools.partial(shdr.compile, engine="gpu")


@pytest.fixture
def validate(tmp_path):
    """Has glslangValidator compile some exports, given as (text, kind)."""
    program = shutil.which("glslangValidator") or _missing("glslangValidator is not installed")

    def run(target, *shaders):
        paths = [tmp_path / f"{number}.{kind[:4]}" for number, (_, kind) in enumerate(shaders)]
        for path, (text, _) in zip(paths, shaders, strict=True):
            path.write_text(text)
        # For Vulkan it would link the files of one command.
        vulkan = [["--target-env", "vulkan1.2", "-o", tmp_path / "out.spv", path] for path in paths]
        for arguments in vulkan if target == "glsl-vulkan" else [paths]:
            result = subprocess.run([program, *arguments], capture_output=True, text=True)
            assert result.returncode == 0, result.stdout

    return run
