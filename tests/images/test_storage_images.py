import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import shdr

HEAD = "#version 450\nlayout(local_size_x = 1) in;\n"
AT = "ivec2(gl_GlobalInvocationID)"


def convert(build, pairs, prefix=""):
    """Copies each source to its target, through images with no declared format."""
    names = range(len(pairs))
    declarations = "".join(f"uniform {prefix}image2D from{n}, to{n};" for n in names)
    copies = "".join(f"imageStore(to{n}, {AT}, imageLoad(from{n}, {AT}));" for n in names)
    arguments = {f"{end}{n}": array for n in names for end, array in zip(("from", "to"), pairs[n], strict=True)}
    build(f"{HEAD}{declarations} void main() {{ {copies} }}").over(*pairs[0][0].shape[1::-1])(**arguments)


def test_every_float_format_reads_its_range_and_fills_in_channels(build):
    pairs, expected = [], []
    for dtype in np.uint8, np.int8, np.uint16, np.int16, np.float16, np.float32:
        low, high = (np.iinfo(dtype).min, np.iinfo(dtype).max) if np.issubdtype(dtype, np.integer) else (-3, 1)
        for channels in 1, 2, 3, 4:
            source = np.linspace(low, high, 6 * channels).astype(dtype).reshape(2, 3, channels)
            pairs.append((source, np.full((2, 3, 4), 9, np.float32)))
            expected.append(np.tile([0.0, 0, 0, 1], (2, 3, 1)))
            expected[-1][..., :channels] = np.maximum(source / np.float64(high), -1 if high > 1 else -3)
    convert(build, pairs)
    for (source, got), want in zip(pairs, expected, strict=True):
        assert_allclose(got, want, rtol=2e-7)
        assert got[-1, -1, source.shape[2] - 1] == 1


def test_stores_clamp_and_round_to_nearest(build):
    source = np.float32([-2, -0.3, 0.2, 0.501, 1, 7, np.nan, np.inf]).reshape(1, 2, 4)
    dtypes = np.uint8, np.int8, np.uint16, np.int16
    targets = [np.ones((1, 2, channels), dtype) for dtype in dtypes for channels in (1, 2, 3, 4)]
    convert(build, [(source, target) for target in targets])
    for target in targets:
        info = np.iinfo(target.dtype)
        want = np.rint(np.nan_to_num(source.astype(float)).clip(max(info.min, -1), 1) * info.max)
        assert_array_equal(target, want[..., : target.shape[2]])


@pytest.mark.parametrize(("prefix", "stem"), [("i", "int"), ("u", "uint")])
def test_integer_formats_saturate_and_widen(build, prefix, stem):
    source = np.array([[[-40000, -200, -1, 0], [100, 200, 40000, 70000]]]).astype(f"{stem}32")
    narrow = [np.zeros((1, 2, channels), f"{stem}{bits}") for bits in (8, 16, 32) for channels in (2, 4)]
    wide = [np.zeros_like(source) for _ in narrow]
    convert(build, [(source, array) for array in narrow] + list(zip(narrow, wide, strict=True)), prefix)
    for array, back in zip(narrow, wide, strict=True):
        info, channels = np.iinfo(array.dtype), array.shape[2]
        assert_array_equal(array, source.clip(info.min, info.max)[..., :channels])
        assert_array_equal(back, array if channels == 4 else np.dstack([array, [[0, 0]], [[1, 1]]]))


def test_packed_formats(build):
    kernel = build(f"""{HEAD}
        layout(rgb10_a2) uniform image2D ten; layout(r11f_g11f_b10f) uniform image2D eleven;
        layout(rgb10_a2ui) uniform uimage2D whole; buffer Out {{ vec4 back[]; }};
        void main() {{
            imageStore(ten, ivec2(0), vec4(1, 0, 1.0 / 1023.0, 2.0 / 3.0));
            imageStore(eleven, ivec2(0), vec4(1, -5, 0.75, 0));
            imageStore(whole, ivec2(0), uvec4(1, 2, 5000, 3));
            back[0] = imageLoad(ten, ivec2(0));
            back[1] = imageLoad(eleven, ivec2(0));
            back[2] = vec4(imageLoad(whole, ivec2(0)));
        }}""")
    ten, eleven, whole = np.zeros((3, 1, 1), np.uint32)
    back = np.zeros((3, 4), np.float32)
    kernel[1](ten=ten, eleven=eleven, whole=whole, back=back)
    assert ten == 1023 | 1 << 20 | 2 << 30
    assert eleven == 15 << 6 | (14 << 5 | 16) << 22
    assert_allclose(back, [[1, 0, 1 / 1023, 2 / 3], [1, 0, 0.75, 1], [1, 2, 1023, 3]], rtol=2e-7)


def test_unsigned_small_floats_keep_nan_and_infinity_and_clamp_the_rest(build):
    kernel = build(f"""{HEAD}
        layout(r11f_g11f_b10f) uniform image1D eleven; buffer Values {{ vec4 values[]; }};
        void main() {{
            int i = int(gl_GlobalInvocationID.x);
            imageStore(eleven, i, values[i]);
            values[i] = imageLoad(eleven, i);
        }}""")
    values = np.float32([[1e9, np.inf, 1e9, 0], [np.nan, -np.inf, -np.nan, 0]])
    kernel[2](eleven=np.zeros(2, np.uint32), values=values)
    np.testing.assert_array_equal(values, [[65024, np.inf, 64512, 1], [np.nan, 0, np.nan, 1]])


def test_every_dimension_has_its_size_and_its_order(build):
    shapes = {
        "1D": ((5,), "3", "imageSize(i1D), 0, 0"),
        "Buffer": ((5,), "3", "imageSize(iBuffer), 0, 0"),
        "1DArray": ((3, 5), "ivec2(3, 1)", "imageSize(i1DArray), 0"),
        "2DRect": ((3, 5), "ivec2(3, 1)", "imageSize(i2DRect), 0"),
        "2DArray": ((2, 3, 5), "ivec3(3, 2, 1)", "imageSize(i2DArray)"),
        "3D": ((2, 3, 5), "ivec3(3, 2, 1)", "imageSize(i3D)"),
        "Cube": ((6, 5, 5), "ivec3(3, 2, 4)", "imageSize(iCube), 0"),
        "CubeArray": ((2, 6, 5, 5), "ivec3(3, 2, 7)", "imageSize(iCubeArray)"),
    }
    declarations = "".join(f"layout(r32i) uniform iimage{kind} i{kind};" for kind in shapes)
    lines = "".join(
        f"got[{n}] = ivec4({size}, imageLoad(i{kind}, {at}).r);"
        for n, (kind, (_, at, size)) in enumerate(shapes.items())
    )
    arrays = {f"i{kind}": np.arange(np.prod(s), dtype=np.int32).reshape(s) for kind, (s, _, _) in shapes.items()}
    got = np.zeros((8, 4), np.int32)
    build(f"{HEAD}{declarations} buffer Out {{ ivec4 got[]; }}; void main() {{ {lines} }}")[1](got=got, **arrays)
    assert got.tolist() == [
        *[[5, 0, 0, 3]] * 2,
        *[[5, 3, 0, 8]] * 2,
        *[[5, 3, 2, 28]] * 2,
        [5, 5, 0, 113],
        [5, 5, 2, 188],
    ]


def test_access_past_an_edge_does_not_reach_the_next_row(build):
    kernel = build(f"""{HEAD}
        layout(r32f) uniform image2D picture; buffer Out {{ vec4 got[]; }};
        const ivec2 outside[4] = ivec2[](ivec2(2, 0), ivec2(-1, 1), ivec2(0, 2), ivec2(1, -2147483647 - 1));
        void main() {{
            got[gl_WorkGroupID.x] = imageLoad(picture, outside[gl_WorkGroupID.x]);
            imageStore(picture, outside[gl_WorkGroupID.x], vec4(7));
        }}""")
    picture, got = np.ones((2, 2), np.float32), np.ones((4, 4), np.float32)
    kernel[4](picture=picture, got=got)
    assert not got.any() and (picture == 1).all()


def test_the_checker_names_the_image_and_the_texel(build):
    kernel = build(f"{HEAD}uniform image2D picture;\nvoid main() {{ imageStore(picture, {AT}, vec4(1)); }}", check=True)
    with pytest.raises(shdr.CheckError) as raised:
        kernel[3, 2](np.zeros((2, 2, 4), np.uint8))
    (finding,) = raised.value.findings
    assert (finding.kind, finding.resource, finding.line, finding.count) == ("bounds", "picture", 4, 2)
    assert tuple(finding.index) == (2, 0)


def test_atomics(build):
    kernel = build("""#version 450
        #extension GL_EXT_shader_atomic_float : require
        #extension GL_EXT_shader_image_int64 : require
        #extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
        layout(local_size_x = 8) in;
        layout(r32i) uniform iimage1D whole; layout(r32f) uniform image1D real; layout(r64ui) uniform u64image1D wide;
        void main() {
            int i = int(gl_GlobalInvocationID.x);
            imageAtomicAdd(whole, 0, i); imageAtomicMin(whole, 1, -i); imageAtomicMax(whole, 2, i);
            imageAtomicAnd(whole, 3, ~(1 << i)); imageAtomicOr(whole, 4, 1 << i); imageAtomicXor(whole, 5, i + 1);
            if (imageAtomicCompSwap(whole, 6, 0, 9) == 0)
                imageAtomicAdd(whole, 7, 1 + imageAtomicExchange(whole, 8, 4));
            imageAtomicAdd(whole, 9 + i, 1);
            imageAtomicAdd(real, 0, 0.5);
            imageAtomicMax(wide, 0, uint64_t(i) << 40);
        }""")
    whole, real, wide = np.int32([0, 0, 0, -1, 0, 0, 0, 0, 2]), np.zeros(1, np.float32), np.zeros(1, np.uint64)
    kernel[2](whole, real, wide)
    assert whole.tolist() == [120, -15, 15, -65536, 65535, 16, 9, 3, 4]
    assert (real[0], wide[0]) == (8, 15 << 40)


def test_arrays_of_images_pass_through_functions(build):
    kernel = build(f"""{HEAD}
        uniform writeonly image1D targets[3];
        void paint(writeonly image1D target, float value) {{ imageStore(target, 0, vec4(value)); }}
        void main() {{ paint(targets[gl_WorkGroupID.x], 0.2 * float(gl_WorkGroupID.x + 1u)); }}""")
    targets = [np.zeros(1, np.uint8), np.zeros(1, np.float32), np.zeros(1, np.uint8)]
    kernel[5](targets=targets)
    assert_allclose(np.concatenate(targets), [51, 0.4, 153])


@pytest.mark.parametrize(
    ("declaration", "given", "message"),
    [
        ("layout(rgba8) uniform image2D", np.zeros((2, 2, 4), np.float32), "uint8.*float32"),
        ("layout(rgba8) uniform image2D", np.zeros((2, 2, 3), np.uint8), r"\(height, width, 4\).*\(2, 2, 3\)"),
        ("uniform image2D", np.zeros((2, 2)), "float32.*float64"),
        ("uniform image2D", np.zeros(4, np.float32), "height, width"),
        ("uniform image2D", np.zeros((2, 2, 5), np.float32), "four channels"),
        ("uniform image2D", np.zeros((2, 4), np.float32)[:, ::2], "strided"),
        ("uniform image2D", 3, "takes an array"),
    ],
)
def test_a_wrong_array_is_refused_with_what_is_wanted(declaration, given, message):
    source = f"{HEAD}{declaration} picture; void main() {{ imageStore(picture, ivec2(0), vec4(1)); }}"
    with pytest.raises(shdr.BindingError, match=f"(?s)picture.*{message}"):
        shdr.compile(source, engine="python")[1](picture=given)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("uniform readonly image2D i; void main() { imageStore(i, ivec2(0), vec4(0)); }", "readonly"),
        ("uniform writeonly image2D i; void main() { imageLoad(i, ivec2(0)); }", "writeonly"),
        ("layout(rgba8ui) uniform uimage2D i; void main() { imageAtomicAdd(i, ivec2(0), 1u); }", "r32ui"),
        ("layout(r32f) uniform iimage2D i; void main() {}", "r32f"),
        ("layout(r32f) uniform sampler2D i; void main() {}", "r32f"),
    ],
)
def test_misuse_is_a_compile_error(source, message):
    with pytest.raises(shdr.CompileError, match=message):
        shdr.compile(HEAD + source)
