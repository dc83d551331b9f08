import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest


@pytest.fixture(scope="module")
def example(request):
    """The program that the test module is named for."""
    name = request.path.stem.removeprefix("test_")
    return SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[2] / "examples" / name / f"{name}.py")))
