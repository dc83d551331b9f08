import pytest

from shdr.engines.numba import target

CPUS = {"native": {}, "generic": {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}}
if target.host().avx512:
    CPUS["avx2"] = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma,+f16c"}


@pytest.fixture(params=CPUS)
def cpu(request):
    """Makes code for each kind of CPU that this one can stand in for."""
    import numba  # noqa: F401  It reads the same variables, and must see the real ones.

    with pytest.MonkeyPatch.context() as patch:
        for name, value in CPUS[request.param].items():
            patch.setenv(name, value)
        target.host.cache_clear()
        target.host()
    yield request.param
    target.host.cache_clear()
