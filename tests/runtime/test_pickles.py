import pickle
import pickletools
from pathlib import Path

import pytest

import shdr
from shdr.runtime import pickles

SOURCE = "buffer B { uint x[]; }; uint twice(uint v) { return 2u * v; } void main() { x[0] += STEP; }"


def objects():
    """What each of the stored pickles holds."""
    kernel, memory = shdr.compile(SOURCE, defines={"STEP": "3u"}, engine="python", timeout=5), bytearray(4)
    step = kernel[1].bind(shdr.Raw(memory))
    return (
        memory,
        kernel[1],
        step >> step.repeat(2),
        kernel.functions.twice,
        shdr.Local(8),
        shdr.Texture(None, "nearest"),
    )


@pytest.mark.parametrize("name", ["0.1", "format-1", None])
def test_pickles_of_every_version_load(name):
    stored = (Path(__file__).parent / f"pickles/{name}.pickle").read_bytes() if name else pickle.dumps(objects())
    memory, launch, pipeline, twice, local, texture = pickle.loads(stored)
    launch(memory)
    pipeline()
    assert (memory[0], twice(4), local.nbytes, texture.filter) == (12, 8, 8, "nearest")
    assert launch.kernel.runner.options.timeout == 5


def test_a_pickle_names_one_function_of_shdr():
    names = [name for code, name, _ in pickletools.genops(pickle.dumps(objects(), 2)) if code.name == "GLOBAL"]
    assert [name for name in names if "shdr" in name] == ["shdr.runtime.pickles restore"]


def test_a_later_format_is_an_error(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(pickles, "VERSION", 99)
        stored = pickle.dumps(shdr.Local(4))
    with pytest.raises(pickle.UnpicklingError, match="has format 99"):
        pickle.loads(stored)
