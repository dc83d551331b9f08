import pytest
from random_programs.settings import CPUS, standing_in_for


@pytest.fixture(params=CPUS)
def cpu(request):
    """Makes code for each kind of CPU that this one can stand in for."""
    with standing_in_for(request.param):
        yield request.param
