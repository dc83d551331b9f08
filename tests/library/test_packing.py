import numpy as np
import pytest
from library.harness import check, mixed

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def joined(parts, dtype):
    return np.ascontiguousarray(parts).view(dtype)[:, 0]


def split(whole, dtype):
    return whole[:, None].view(dtype)


def test_floats_are_packed_to_the_nearest_step(build):
    v = np.random.default_rng(0).uniform(-1.2, 1.2, (32, 4)).astype(np.float32)
    v[:2] = [[0, 1, -1, 0.5], [np.inf, -np.inf, 1e-9, -0.5]]
    word, real = mixed("uint32", 32, 0), mixed("float64", 32, 1)
    word[0] = 0x80008080  # the lowest steps, which lie below -1
    expected = {
        "packHalf2x16(v.xy)": joined(np.float16(v[:, :2]), "uint32"),
        "packFloat2x16(f16vec2(v.zw))": joined(np.float16(v[:, 2:]), "uint32"),
        "unpackHalf2x16(word)": np.float32(split(word, "float16")),
        "unpackFloat2x16(word)": split(word, "float16"),
        "unpackDouble2x32(real)": split(real, "uint32"),
        "packDouble2x32(unpackDouble2x32(real))": real,
    }
    for name, dtype in ("Unorm2x16", "uint16"), ("Snorm2x16", "int16"), ("Unorm4x8", "uint8"), ("Snorm4x8", "int8"):
        size, highest, lowest = int(name[5]), np.float32(np.iinfo(dtype).max), -1 if name[0] == "S" else 0
        steps = np.rint(np.clip(v[:, :size], lowest, 1) * highest).astype(dtype)
        expected[f"pack{name}(v.{'xyzw'[:size]})"] = joined(steps, "uint32")
        expected[f"unpack{name}(word)"] = np.maximum(split(word, dtype) / highest, -1)
    check(build, expected, v=v, word=word, real=real)


@pytest.mark.parametrize("sign", ["int", "uint"])
def test_integers_are_packed_lowest_first(build, sign):
    inputs, expected = {}, {}
    for part, whole in (8, 16), (8, 32), (16, 32), (16, 64), (32, 64):
        count, name = whole // part, f"parts{part}of{whole}"
        parts = inputs[name] = mixed(f"{sign}{part}", (16, count), whole)
        named = f"{sign.title()}{count}x{part}"
        for pack, unpack in [(whole, part), (named, named)][: 1 if part == 8 else 2]:
            expected[f"pack{pack}({name})"] = joined(parts, f"{sign}{whole}")
            expected[f"unpack{unpack}(pack{pack}({name}))"] = parts
    check(build, expected, **inputs)
