import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

build_wheel = pytest.importorskip("hatchling.build").build_wheel

ROOT = Path(__file__).parents[2]


def test_the_wheel_is_whole_and_has_nothing_stray(tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    with zipfile.ZipFile(tmp_path / build_wheel(str(tmp_path))) as wheel:
        names = [name for name in wheel.namelist() if ".dist-info/" not in name]
        wheel.extractall(tmp_path)
    others = {name for name in names if not (name.startswith("shdr/") and name.endswith(".py"))}
    assert others == {
        "shdr/py.typed",
        "shdr/grammar/glsl.lark",
        "shdr/grammar/wgsl.lark",
        "shdr/front/spirv/reading/numbers.txt",
        "shdr/conventions/retroarch_copy.slang",
        "shdr/engines/numba/native.ll",
        "shdr/hosts/opencl/icd.c",
    }

    script = "import shdr.cli, sys; print(shdr.__file__); sys.exit(shdr.cli.main())"
    command = [sys.executable, "-c", script, "test", ROOT / "examples/shaders/pool.comp"]
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert Path(done.stdout.splitlines()[0]).samefile(tmp_path / "shdr/__init__.py")
