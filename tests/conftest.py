import ctypes
import functools
import gc
import os
import runpy
import sys
from pathlib import Path

import pytest

import shdr
from shdr.lanes import switches

os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each of a hundred subprocesses would compile shdr's source again

if sys.platform == "win32" and hasattr(ctypes.windll.ntdll, "wine_get_version"):
    WINE = Path(__file__).with_name("wine")
    runpy.run_path(str(WINE / "sitecustomize.py"))
    os.environ["PYTHONPATH"] = os.pathsep.join([str(WINE), os.environ.get("PYTHONPATH", "")])  # for subprocesses


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Keeps the tests out of the user's own cache, unless one was asked for."""
    os.environ.setdefault("SHDR_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture(scope="module", autouse=True)
def frozen_heap():
    """Imports and caches come to millions of objects, which each full collection would take a second to walk."""
    gc.collect()
    gc.freeze()


def pytest_sessionfinish():
    gc.unfreeze()  # or PyOpenCL reports its objects as leaked


@pytest.fixture(params=["python", "numba"])
def engine(request):
    return request.param


@pytest.fixture
def build(engine):
    """`shdr.compile`, once for each CPU engine."""
    return functools.partial(shdr.compile, engine=engine)


@pytest.fixture(scope="session", autouse=True)
def validated_lane_ir():
    with switches.switched(validate=True):
        yield
