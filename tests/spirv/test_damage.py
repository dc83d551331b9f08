"""Whatever is wrong with a module, loading it raises a `CompileError` that says what."""

import random
import struct

import numpy as np
import pytest
from spirv import mutation

import shdr
from shdr.support import limits

COPY = "%result = OpCopyObject %Row %row"


def with_word(module, position, word):
    return module[: 4 * position] + struct.pack("<I", word) + module[4 * position + 4 :]


def test_either_byte_order_is_read(assembled):
    swapped = np.frombuffer(assembled("%result = OpVectorShuffle %Row %row %row 3 2 1 0"), "<u4").astype(">u4")
    rows = np.arange(16, dtype=np.uint32).reshape(4, 4)
    shdr.compile(swapped.tobytes(), engine="python", entry="main")[1](rows)
    assert rows[0].tolist() == [3, 2, 1, 0]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda good: good[:-1], "cut short"),
        (lambda good: good[:-4], "no OpFunctionEnd"),
        (lambda good: good[:-12], "the module ends inside it"),
        (lambda good: good[:20], "no entry point"),
        (lambda good: with_word(good, 1, 0x10700), "1.0 to 1.6, not 1.7"),
        (lambda good: with_word(good, 3, limits.SPIRV_IDS + 1), "id bound"),
        (lambda good: with_word(good, 3, 3), "the module's bound of 3"),
        (lambda good: with_word(good, 8, 2), "OpenCL's flavour"),
        (lambda good: good.replace(struct.pack("<2I", 6, 16), struct.pack("<2I", 6, 2**31)), "strides that skip"),
        (lambda good: b"; SPIR-V\nOpCapability Shader", "spirv-as"),
    ],
)
def test_a_broken_container_is_named(assembled, damage, message):
    with pytest.raises(shdr.CompileError, match=message):
        shdr.compile(damage(assembled(COPY)), language="spirv")


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("%result = OpFAdd %Row %row %row", "OpFAdd: it needs floats"),
        ("%result = OpIAdd %Row %x %y", "OpIAdd: its operands give no uvec4"),
        ("%result = OpIAdd %Row %row %result", "not a value that is defined here"),
        ("%bad = OpFunctionCall %void %main\n" + COPY, "calls itself"),
        ("OpBranch %back\n%back = OpLabel\nOpBranch %back\n%end = OpLabel\n" + COPY, "not structured"),
    ],
)
def test_a_broken_instruction_is_named(assembled, body, message):
    with pytest.raises(shdr.CompileError, match=message):
        shdr.compile(assembled(body))


def test_a_type_that_doubles_at_each_level_is_refused(assembled):
    types = "%S0 = OpTypeStruct\n" + "".join(f"%S{n + 1} = OpTypeStruct %S{n} %S{n}\n" for n in range(60))
    with pytest.raises(shdr.CompileError, match="members"):
        shdr.compile(assembled("%huge = OpUndef %S60\n" + COPY, declarations=types))


@pytest.mark.parametrize("passes", [(), ("-O",)])
def test_mutants_load_or_are_refused(compiled, passes):
    module, rng = compiled(mutation.SEED, "-g", passes=passes).read_bytes(), random.Random(1)
    outcomes = [mutation.loads(mutation.mutant(module, rng)) for _ in range(60)]
    assert any(outcomes) and not all(outcomes)
