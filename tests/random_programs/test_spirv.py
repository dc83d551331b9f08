import shutil

import pytest

from .spirv import TOOLS, SpirvCase


@pytest.mark.skipif(not all(map(shutil.which, TOOLS)), reason="needs glslangValidator and spirv-opt")
@pytest.mark.parametrize("seed", range(4))
def test_spirv_gives_the_same_bits_as_its_source(seed):
    assert SpirvCase(seed).fault() is None
