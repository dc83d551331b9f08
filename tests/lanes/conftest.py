import pytest
from random_programs.settings import CPUS, standing_in_for

from shdr.lanes.switches import switched


@pytest.fixture(params=CPUS)
def cpu(request):
    """Makes code for each kind of CPU that this one can stand in for."""
    with standing_in_for(request.param):
        yield request.param


@pytest.fixture(autouse=True)
def hot_code():
    """These tests are about the optimiser, which a kernel's first launch would not meet."""
    with switched(off=["quick_tier"]):
        yield
