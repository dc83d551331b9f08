import functools
import os

import pytest

import shdr
from shdr.lanes import switches


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Keeps the tests out of the user's own cache, unless one was asked for."""
    os.environ.setdefault("SHDR_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))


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
