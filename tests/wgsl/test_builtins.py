"""Each built-in function against values from NumPy or plain Python: at run time, and as a constant expression."""

import math
import re
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from shdr.front.wgsl.builtins import FUNCTIONS

X, Y, Z = np.float32([[0.25, -0.75, 0.5], [1.5, 2.5, 7.25], [2.0, 3.5, 8.0]])
UNIT = np.float32([0, 0.6, 0.8])
MATRIX = np.float32([[2, 0, 1], [1, 3, -1], [0.5, 4, 1]])  # by columns
SIGNED, UNSIGNED = np.int32([-40, 0, 0x1230]), np.uint32([0x80000100, 0, 7])
FOUR, PAIR = np.float32([-1.5, -0.25, 0.2, 2]), np.float32([-0.25, 0.75])
WORD, OTHER_WORD = np.uint32(0x80FF407F), np.uint32(0x02FD0410)


def by_bits(function):
    """Applies a function of a 32-character string, highest bit first."""
    return lambda x: np.int64([function(f"{int(each) & 0xFFFFFFFF:032b}") for each in x]).astype(x.dtype)


def packed(values, dtype):
    return np.asarray(values).astype(dtype).view(np.uint32)[0]


def unpacked(word, dtype):
    return np.uint32([word]).view(dtype)


def smoothstep(low, high, x):
    t = np.clip((x - low) / (high - low), 0, 1)
    return t * t * (3 - 2 * t)


def refract(incident, normal, eta):
    k = 1 - eta**2 * (1 - (normal @ incident) ** 2)
    return 0 * incident if k < 0 else eta * incident - (eta * (normal @ incident) + math.sqrt(k)) * normal


# The name, the reference, and the arguments. These also run in f16 and as abstract floats.
ON_FLOATS = [
    *((name, getattr(np, name), X) for name in ("abs", "sign", "sin", "cos", "tan", "sinh", "cosh", "tanh", "exp")),
    *((name, getattr(np, name), Y) for name in ("exp2", "log", "log2", "sqrt", "degrees", "radians", "round")),
    *((name, getattr(np, name), -Y) for name in ("ceil", "floor", "trunc")),
    *((f"a{name}", getattr(np, f"arc{name}"), X) for name in ("sin", "cos", "tan", "sinh", "tanh")),
    ("acosh", np.arccosh, Y),
    ("atan2", np.arctan2, X, -Y),
    ("pow", np.power, Y, X),
    ("inverseSqrt", lambda x: x**-0.5, Y),
    ("fract", lambda x: x % 1, X),
    ("min", np.minimum, X, -X),
    ("max", np.maximum, X, -X),
    ("clamp", np.clip, 3 * X + 1, X, Y),
    ("saturate", lambda x: np.clip(x, 0, 1), 3 * X),
    ("fma", lambda a, b, c: a * b + c, X, Y, Z),
    ("mix", lambda a, b, t: a + (b - a) * t, Y, Z, X),
    ("mix", lambda a, b, t: a + (b - a) * t, Y, Z, X[0]),
    ("step", lambda edge, x: 1.0 * (edge <= x), X, abs(X) * np.float32([1, 1, -1])),
    ("smoothstep", smoothstep, X, Z, Y),
    ("smoothstep", smoothstep, Z, X, Y),
    ("ldexp", np.ldexp, X, np.int32([-3, 0, 9])),
    ("dot", np.dot, X, Y),
    ("cross", np.cross, X, Y),
    ("length", np.linalg.norm, Y),
    ("length", abs, X[1]),
    ("distance", lambda a, b: np.linalg.norm(a - b), X, Y),
    ("normalize", lambda x: x / np.linalg.norm(x), Y),
    ("faceForward", lambda n, i, r: n if r @ i < 0 else -n, X, Y, Z),
    ("reflect", lambda i, n: i - 2 * (n @ i) * n, X, UNIT),
    ("refract", refract, X, UNIT, X[2]),
    ("refract", refract, X, UNIT, Z[0]),
    ("determinant", np.linalg.det, MATRIX),
    ("transpose", np.transpose, MATRIX[:2]),
    ("select", lambda no, yes, test: np.where(test, yes, no), X, Y, np.array([True, False, True])),
    ("modf(x0).fract", lambda x: np.modf(x)[0], -Y),
    ("modf(x0).whole", lambda x: np.modf(x)[1], -Y),
    ("frexp(x0).fract", lambda x: np.frexp(x)[0], Y),
    ("frexp(x0).exp", lambda x: np.frexp(x)[1], Y),
    ("x0 % x1", np.fmod, -Z, Y),
]

EXACT = [
    ("all", np.all, np.array([True, False])),
    ("all", np.all, np.True_),
    ("any", np.any, np.array([False, True])),
    ("select", lambda no, yes, test: no, SIGNED, -SIGNED, np.False_),
    ("sign", np.sign, SIGNED),
    *(
        case
        for x in (SIGNED, UNSIGNED)
        for case in (
            ("abs", abs, x),
            ("min", np.minimum, x, x[::-1]),
            ("max", np.maximum, x, x[::-1]),
            ("clamp", np.clip, x, 0 * x + 2, 0 * x + 9),
            ("dot", np.dot, x, x),
            ("countOneBits", by_bits(lambda bits: bits.count("1")), x),
            ("countLeadingZeros", by_bits(lambda bits: 32 - len(bits.lstrip("0"))), x),
            ("countTrailingZeros", by_bits(lambda bits: 32 - len(bits.rstrip("0"))), x),
            ("reverseBits", by_bits(lambda bits: int(bits[::-1], 2)), x),
            ("firstTrailingBit", by_bits(lambda bits: bits[::-1].find("1")), x),
            ("extractBits", lambda x, *_: (x << 23) >> 26, x, np.uint32(3), np.uint32(6)),
            ("insertBits", lambda x, new, *_: x ^ ((x ^ (new << 4)) & 0xF0), x, ~x, np.uint32(4), np.uint32(4)),
        )
    ),
    ("firstLeadingBit", by_bits(lambda bits: len(bits.lstrip("0")) - 1), UNSIGNED),
    ("firstLeadingBit", by_bits(lambda bits: len(bits.lstrip(bits[0])) - 1), SIGNED),
    ("quantizeToF16", lambda x: x.astype(np.float16).astype(np.float32), X / 3),
    ("bitcast<vec3u>(x0)", lambda x: x.view(np.uint32), X),
    ("bitcast<vec2h>(x0)", lambda x: unpacked(x, np.float16), np.uint32(0xC0003C00)),
    ("bitcast<vec2i>(x0)", lambda x: x.view(np.int32), FOUR.astype(np.float16)),
    ("pack4x8snorm", lambda x: packed(np.floor(0.5 + 127 * np.clip(x, -1, 1)), np.int8), FOUR),
    ("pack4x8unorm", lambda x: packed(np.floor(0.5 + 255 * np.clip(x, 0, 1)), np.uint8), FOUR),
    ("pack2x16snorm", lambda x: packed(np.floor(0.5 + 32767 * x), np.int16), PAIR),
    ("pack2x16unorm", lambda x: packed(np.floor(0.5 + 65535 * np.clip(x, 0, 1)), np.uint16), PAIR),
    ("pack4x8snorm", lambda _: packed([-63, 64, 0, 0], np.int8), np.float32([-0.5, 0.5, 0, 0])),  # halves go upwards
    ("pack2x16snorm", lambda _: packed([-16383, 16384], np.int16), np.float32([-0.5, 0.5])),
    ("pack4x8unorm", lambda _: packed([77, 128, 0, 0], np.uint8), np.float32([0.3, 0.5, 0, 0])),
    ("pack2x16float", lambda x: packed(x, np.float16), PAIR),
    ("unpack4x8snorm", lambda x: np.maximum(unpacked(x, np.int8) / np.float32(127), -1), WORD),
    ("unpack4x8unorm", lambda x: unpacked(x, np.uint8) / np.float32(255), WORD),
    ("unpack2x16snorm", lambda x: unpacked(x, np.int16) / np.float32(32767), WORD),
    ("unpack2x16unorm", lambda x: unpacked(x, np.uint16) / np.float32(65535), WORD),
    ("unpack2x16float", lambda x: unpacked(x, np.float16).astype(np.float32), WORD),
    ("pack4xI8", lambda x: packed(x, np.int8), np.int32([-1, 300, -200, 5])),
    ("pack4xU8", lambda x: packed(x, np.uint8), np.uint32([1, 300, 200, 5])),
    ("pack4xI8Clamp", lambda x: packed(np.clip(x, -128, 127), np.int8), np.int32([-1, 300, -200, 5])),
    ("pack4xU8Clamp", lambda x: packed(np.clip(x, 0, 255), np.uint8), np.uint32([1, 300, 200, 5])),
    ("unpack4xI8", lambda x: unpacked(x, np.int8).astype(np.int32), WORD),
    ("unpack4xU8", lambda x: unpacked(x, np.uint8).astype(np.uint32), WORD),
    ("dot4I8Packed", lambda a, b: unpacked(a, np.int8).astype(np.int32) @ unpacked(b, np.int8), WORD, OTHER_WORD),
    ("dot4U8Packed", lambda a, b: unpacked(a, np.uint8).astype(np.uint32) @ unpacked(b, np.uint8), WORD, OTHER_WORD),
    ("vec3i(x0)", lambda _: np.int32([2**31 - 128, -(2**31), -2]), np.float32([3e9, -3e9, -2.9])),
    ("vec3u(x0)", lambda _: np.uint32([2**32 - 256, 0, 2]), np.float32([5e9, -1, 2.9])),
]


def type_of(array, abstract=False):
    scalar = "bool" if array.dtype == bool else f"{array.dtype.kind}{array.dtype.itemsize * 8}"
    shape = f"mat{len(array)}x{array.shape[1]}" if array.ndim == 2 else f"vec{array.size}" if array.ndim else ""
    return shape if abstract else f"{shape}<{scalar}>" if shape else scalar


def literal(array, abstract=False):
    return f"{type_of(array, abstract)}({', '.join(str(each).lower() for each in array.ravel().tolist())})"


def evaluated(wgsl, name, arguments, like, abstract=False):
    """The result for arguments that are variables, and for ones that are constants."""
    names = [f"x{n}" for n in range(len(arguments))]
    call, result = f"{name}({', '.join(names)})" if name.isidentifier() else name, type_of(like)
    variables = "".join(f"var {name} = {literal(each)};" for name, each in zip(names, arguments, strict=True))
    constants = "".join(
        f"const {name} = {literal(each, abstract)};" for name, each in zip(names, arguments, strict=True)
    )
    functions = wgsl(f"""enable f16;
        fn late() -> {result} {{ {variables} return {call}; }}
        fn early() -> {result} {{ {constants} const result = {call}; return result; }}""").functions
    return functions.late(), functions.early()


@pytest.mark.parametrize("case", ON_FLOATS, ids=lambda case: case[0])
def test_a_function_of_floats(wgsl, case):
    name, reference, *arguments = case
    expected = np.asarray(reference(*(each.astype(float) if each.dtype.kind == "f" else each for each in arguments)))
    for dtype, tolerance in (np.float32, 1e-6), (np.float16, 4e-3):
        given = [each.astype(dtype) if each.dtype.kind == "f" else each for each in arguments]
        like = expected.astype(dtype if expected.dtype.kind == "f" else np.int32)
        for actual in evaluated(wgsl, name, given, like, abstract=dtype is np.float32):
            assert_allclose(actual, expected, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("case", EXACT, ids=lambda case: case[0])
def test_a_function_with_exact_results(wgsl, case):
    name, reference, *arguments = case
    expected = np.asarray(reference(*arguments))
    for actual in evaluated(wgsl, name, arguments, expected):
        assert_array_equal(actual, expected)


def test_a_bit_field_is_cut_to_the_word(outputs):
    statements = """var far = 28u;
        put(extractBits(0x70000000, far, 8)); put(extractBits(-1, far + 9, 8)); put(insertBits(0, 0xF7, far, far));"""
    assert outputs(statements) == [7, 0, 0x70000000]


def test_an_infinite_half_converts_to_the_largest_finite_one(outputs):
    assert outputs("var h = 60000h; put(i32(h * 2)); put(i32(h * -2));", directives="enable f16;") == [65504, -65504]


@pytest.mark.parametrize("space", ["var<workgroup>", "@group(0) @binding(0) var<storage, read_write>"])
def test_each_atomic_gives_the_old_value(wgsl, engine, space):
    steps = {"Add": 5, "Sub": 20, "Max": -4, "Min": -9, "And": 0x7E, "Or": 1, "Xor": 0x70, "Exchange": 3}
    calls = "".join(f"seen[{n}] = atomic{name}(&cell, {value});" for n, (name, value) in enumerate(steps.items()))
    source = f"""{space} cell: atomic<i32>;
        @group(0) @binding(1) var<storage, read_write> seen: array<i32>;
        @compute @workgroup_size(1) fn main() {{
            atomicStore(&cell, 10); {calls}
            seen[8] = i32(atomicCompareExchangeWeak(&cell, 4, 5).exchanged);
            seen[9] = atomicCompareExchangeWeak(&cell, 3, 6).old_value;
            seen[10] = atomicLoad(&cell);
        }}"""
    seen = np.zeros(11, np.int32)
    wgsl(source, engine)[1](seen=seen, **({"cell": np.zeros(1, np.int32)} if "storage" in space else {}))
    assert seen.tolist() == [10, 15, -5, -4, -9, 0x76, 0x77, 7, 0, 3, 6]


def test_a_gang_loads_and_stores_atomics_up_to_the_end_of_their_array(wgsl, engine):
    source = """
        @group(0) @binding(0) var<storage, read_write> cells: array<atomic<u32>>;
        var<workgroup> tile: array<atomic<u32>, 40>;
        @compute @workgroup_size(40) fn main(@builtin(local_invocation_index) i: u32) {
            atomicStore(&tile[i], atomicLoad(&cells[i]) + 1);
            workgroupBarrier();
            atomicStore(&cells[i], atomicLoad(&tile[i * 7 % 40]));
        }"""
    cells = np.arange(40, dtype=np.uint32)
    wgsl(source, engine)[1](cells[:37])
    assert cells.tolist() == [at + 1 if at < 37 else 1 for at in np.arange(37) * 7 % 40] + [37, 38, 39]


@pytest.mark.parametrize(
    ("barrier", "orders"), [("workgroupBarrier", "tile"), ("storageBarrier", "data"), ("textureBarrier", "data")]
)
def test_a_barrier_orders_only_its_own_memory(wgsl, barrier, orders):
    source = f"""
        @group(0) @binding(0) var<storage, read_write> data: array<u32, 2>;
        var<workgroup> tile: array<u32, 2>;
        @compute @workgroup_size(2) fn main(@builtin(local_invocation_index) i: u32) {{
            tile[i] = i; data[i] = i;
            {barrier}();
            let a = tile[1 - i];
            let b = data[1 - i];
        }}"""
    with pytest.raises(Exception, match="race") as caught:
        wgsl(source, check=True)[1](data=np.zeros(2, np.uint32))
    assert {each.resource for each in caught.value.findings} == {"tile", "data"} - {orders}


def test_a_uniform_load_reads_a_whole_array_and_an_atomic(wgsl, engine):
    source = """
        @group(0) @binding(0) var<storage, read_write> seen: array<u32>;
        var<workgroup> tile: array<u32, 100>;
        var<workgroup> total: atomic<u32>;
        @compute @workgroup_size(4) fn main(@builtin(local_invocation_index) i: u32) {
            tile[i] = i + 1;
            atomicAdd(&total, 10);
            let copy = workgroupUniformLoad(&tile);
            tile[i] = 0;
            seen[i] = copy[3 - i] + workgroupUniformLoad(&total);
        }"""
    seen = np.zeros(4, np.uint32)
    wgsl(source, engine, check=engine == "python")[1](seen=seen)
    assert seen.tolist() == [44, 43, 42, 41]


def test_subgroup_and_quad_functions(wgsl, engine):
    x, lane = np.int32([3, -1, 4, 1, -5, 9, 2, 6]), np.arange(8)
    expected = {
        "subgroupAdd(x)": x.sum(),
        "subgroupMul(x)": x.prod(),
        "subgroupMin(x)": -5,
        "subgroupMax(x)": 9,
        "subgroupAnd(x | 2)": 2,
        "subgroupOr(x & 12)": 12,
        "subgroupXor(x)": np.bitwise_xor.reduce(x),
        "subgroupInclusiveAdd(x)": x.cumsum(),
        "subgroupExclusiveAdd(x)": x.cumsum() - x,
        "subgroupInclusiveMul(x)": x.cumprod(),
        "subgroupExclusiveMul(x)": x.cumprod() // x,
        "subgroupAll(x < 9)": 0,
        "subgroupAny(x > 8)": 1,
        "subgroupBallot(x < 0).x": 0b10010,
        "subgroupElect()": lane == 0,
        "subgroupBroadcast(x, 5)": 9,
        "subgroupBroadcastFirst(vec2(x, 2 * x)).y": 6,
        "subgroupShuffle(x, 7 - i32(i))": x[::-1],
        "subgroupShuffleXor(x, 5)": x[lane ^ 5],
        "select(0, subgroupShuffleUp(x, 2), i > 1)": [0, 0, *x[:6]],
        "select(0, subgroupShuffleDown(x, 2), i < 6)": [*x[2:], 0, 0],
        "quadBroadcast(x, 1)": x[lane & 4 | 1],
        "quadSwapX(x)": x[lane ^ 1],
        "quadSwapY(x)": x[lane ^ 2],
        "quadSwapDiagonal(x)": x[lane ^ 3],
    }
    source = f"""enable subgroup_size_control;
        @group(0) @binding(0) var<storage> given: array<i32>;
        @group(0) @binding(1) var<storage, read_write> seen: array<array<i32, 8>>;
        @compute @workgroup_size(8) @subgroup_size(8) fn main(@builtin(subgroup_invocation_id) i: u32) {{
            let x = given[i];
            {"".join(f"seen[{n}][i] = i32({call});" for n, call in enumerate(expected))}
        }}"""
    seen = np.zeros((len(expected), 8), np.int32)
    wgsl(source, engine)[1](given=x, seen=seen)
    for (call, values), row in zip(expected.items(), seen, strict=True):
        assert_array_equal(row, values, call)


def test_derivatives(wgsl):
    y, x = np.mgrid[:2, :2] + 0.5
    expected = {"dpdxFine": y, "dpdyFine": x, "dpdxCoarse": 0.5, "dpdyCoarse": 0.5, "dpdx": y, "dpdy": x}
    expected |= {"fwidthFine": x + y, "fwidthCoarse": 1, "fwidth": x + y}
    for name, values in expected.items():
        color = np.zeros((2, 2), np.float32)
        source = f"@fragment fn f(@builtin(position) p: vec4f) -> @location(0) f32 {{ return {name}(p.x * p.y); }}"
        wgsl(source).over(2, 2)(fragColor=color)
        assert_array_equal(color, values, name)


def test_every_built_in_is_named_by_a_test_of_its_values():
    files = [Path(__file__).with_name(f"test_{name}.py") for name in ("builtins", "textures", "language")]
    named = {word for path in files for word in re.findall(r"\w+", path.read_text("utf-8"))}
    named |= {case[0] for case in ON_FLOATS} | {f"atomic{word}" for word in named}
    assert FUNCTIONS.keys() - named == set()
