"""Names, positions and values of arguments. Binding is the same on every engine, so most of this uses the quick one."""

import array
import functools
import mmap

import numpy as np
import pytest

import shdr

compile = functools.partial(shdr.compile, engine="python")

SCALE = """
    layout(local_size_x = 4) in;
    layout(std430, binding = 1) writeonly buffer Out { float scaled[]; } result;
    layout(std430, binding = 0) readonly buffer In { float samples[]; };
    layout(std430, binding = 2) buffer Spare { int spare[]; };
    uniform float gain;
    uniform float lift = 0.5;
    uniform float unused;
    void main() { uint i = gl_GlobalInvocationID.x; result.scaled[i] = gain * samples[i] + lift; }"""

LIGHTS = """
    struct Light { vec3 color; float power; int unused; };
    layout(std140, binding = 0) uniform Scene { Light lights[2]; float taps[2]; } scene;
    layout(std430, binding = 1) buffer Out { vec4 seen[]; };
    void main() {
        uint i = gl_GlobalInvocationID.x;
        Light light = scene.lights[i];
        seen[i] = vec4(light.color * light.power, scene.taps[i]);
    }"""
TWO_LIGHTS = [{"color": (1, 2, 3), "power": 2}, {"color": [4, 5, 6], "power": 10}]
LIT = [[2, 4, 6, 7], [40, 50, 60, 8]]

WORLD = """
    struct Body { vec3 at; float mass; };
    layout(std430) buffer World { uint count; mat3 turn; Body bodies[]; };
    void main() { count = uint(bodies.length()); turn[1][2] += 1.0; bodies[1].at = turn[2] * bodies[1].mass; }"""


@pytest.fixture(scope="module")
def scale():
    return compile(SCALE)


@pytest.fixture(scope="module")
def lights():
    return compile(LIGHTS)


@pytest.fixture(scope="module")
def world():
    return compile(WORLD)


def ramp():
    return np.arange(4, dtype=np.float32)


@pytest.mark.parametrize("name", ["Out", "result", "result.scaled", "Out.scaled", "scaled"])
def test_a_buffer_has_several_names(scale, name):
    scaled = np.zeros(4, np.float32)
    scale[1](samples=ramp(), gain=2, **{name: scaled})
    assert scaled.tolist() == [0.5, 2.5, 4.5, 6.5]


def test_positions_follow_the_bindings(scale):
    scaled = np.zeros((2, 2), np.float32)
    scale[1](ramp(), scaled, gain=1, lift=0, unused=3)
    assert scaled.tolist() == [[0, 1], [2, 3]]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"gian": 1}, "no parameter 'gian'; did you mean 'gain'"),
        ({"samples": np.ones(4)}, "'samples'.*float32.*float64 array"),
        ({"samples": np.ones(4, ">f4")}, ">f4"),
        ({"samples": np.array([None] * 4)}, "object"),
        ({"samples": None}, "samples.*not given"),
        ({"scaled": [0, 0, 0, 0]}, "since the shader writes it"),
        ({"scaled": np.zeros(8, np.float32)[::2]}, "strided"),
        ({"scaled": bytes(16)}, "read-only"),
        ({"In": np.ones(4, np.float32)}, "given twice"),
        ({"result": {"scald": 1}}, "no member 'scald'; did you mean 'scaled'"),
        ({"gain": "2"}, "takes numbers, but was given '2'"),
        ({"gain": (1, 2)}, "takes one number"),
        ({"gain": 1e300}, "too large for float32"),
        ({"gain": 1j}, "takes numbers"),
        ({"spare": np.zeros(4, np.float32)}, "int32"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_written(scale, changes, message):
    scaled = np.zeros(4, np.float32)
    with pytest.raises(shdr.BindingError, match=message):
        scale[1](**{"scaled": scaled, "samples": ramp(), "gain": 1} | changes)
    assert not scaled.any()


def test_all_missing_arguments_are_named(scale):
    with pytest.raises(shdr.BindingError, match=r"'In.samples'.*'gain'.*were not given"):
        scale[1](scaled=ramp())
    with pytest.raises(shdr.BindingError, match="takes 3 positional arguments"):
        scale[1](ramp(), ramp(), ramp(), 2.0)


def test_only_a_strided_input_is_copied(scale):
    scaled = np.zeros(4, np.float32)
    scale[1](np.arange(8, dtype=np.float32)[::-2], scaled, gain=1, lift=0)
    assert scaled.tolist() == [7, 5, 3, 1]


class OlderTensor:
    def __init__(self, array):
        self.__array__ = lambda *args, **options: array
        self.__dlpack__ = lambda **options: array.__dlpack__()


class OnlyDLPack:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


@pytest.mark.parametrize(
    "wrap", [OlderTensor, OnlyDLPack, memoryview, shdr.Raw, lambda each: shdr.Raw(each.view(np.int16))]
)
def test_other_views_are_written_in_place(scale, wrap):
    scaled = np.zeros(4, np.float32)
    scale[1](wrap(ramp()), wrap(scaled), gain=1, lift=1)
    assert scaled.tolist() == [1, 2, 3, 4]


@pytest.mark.parametrize("memory", [array.array("f", [0] * 4), bytearray(18), mmap.mmap(-1, 16)], ids=type)
def test_the_standard_library_s_memory_is_written_in_place(scale, memory):
    scale[1](ramp().tobytes(), memory, gain=1, lift=1)
    assert np.frombuffer(memory, np.float32, 4).tolist() == [1, 2, 3, 4]
    memory.close() if isinstance(memory, mmap.mmap) else memory.append(0)  # refused if a view of it were still held


def test_a_pillow_picture_is_an_array():
    from PIL import Image

    kernel = compile("""layout(rgba8) readonly uniform image2D picture; buffer Out { vec4 seen; };
        void main() { seen = imageLoad(picture, ivec2(1, 0)); }""")
    seen = np.zeros(4, np.float32)
    kernel[1](Image.new("RGBA", (2, 1), (255, 0, 0, 255)), seen)
    assert seen.tolist() == [1, 0, 0, 1]
    with pytest.raises(shdr.BindingError, match="'picture' was given a picture with a palette"):
        kernel[1](Image.new("P", (2, 1)), seen)


def test_a_lazily_negated_tensor_is_refused():
    class Negated:
        """As PyTorch's `tensor.conj().imag`."""

        __dlpack__ = np.ones(4, np.float32).__dlpack__
        resolve_neg = None

        def is_neg(self):
            return True

    with pytest.raises(shdr.BindingError, match="resolve_neg"):
        compile("buffer Data { float data[]; }; void main() { data[0]++; }")[1](Negated())


def test_uniforms_as_dicts_paths_and_records(lights):
    record = lights.zeros("Scene")
    record["lights"]["color"], record["lights"]["power"], record["taps"] = [[1, 2, 3], [4, 5, 6]], [2, 10], [7, 8]
    paths = {"lights[0]": TWO_LIGHTS[0], "scene.lights[1].color": (4, 5, 6), "Scene.lights[1].power": 10}
    for arguments in (
        {"scene": {"lights": TWO_LIGHTS, "taps": [7, 8]}},
        {"lights": TWO_LIGHTS, "taps": np.array([7.0, 8.0])},
        paths | {"taps[0]": 7, "taps[1]": 8},
        {"Scene": record},
        {"Scene": record.tobytes() + b"more"},
        {"lights": record["lights"], "taps": (7, 8)},
    ):
        seen = np.zeros((2, 4), np.float32)
        lights[2](seen=seen, **arguments)
        assert seen.tolist() == LIT


def test_a_missing_member_is_named_unless_unset_is_zero(lights):
    seen, dark = np.zeros((2, 4), np.float32), [TWO_LIGHTS[0], {"color": (4, 5, 6)}]
    with pytest.raises(shdr.BindingError, match=r"uses 'Scene.lights\[1\].power' \(float32\), which was not given"):
        lights[2](seen=seen, lights=dark, taps=(7, 8))
    lights.with_options(unset="zero")[2](seen=seen, lights=dark, taps=[7])
    assert seen.tolist() == [[2, 4, 6, 7], [0, 0, 0, 0]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"lights[2].power": 1}, "has 2 elements"),
        ({"lights[0].color": (1, 2)}, "takes 3 numbers"),
        ({"lights[0].unused": 1.5}, "whole numbers"),
        ({"lights[0].unused": 2**31}, "whole numbers from -2147483648 to 2147483647"),
        ({"lights[": 1}, "not a path"),
        ({"taps": [1, 2, 3]}, "takes 2 numbers"),
        ({"Scene": bytes(8)}, "takes 84 bytes or more"),
        ({"Scene": np.zeros(24, np.float32)}, "shdr.Raw"),
    ],
)
def test_a_wrong_uniform(lights, arguments, message):
    with pytest.raises(shdr.BindingError, match=message):
        lights[1](**arguments)


@pytest.mark.parametrize("order", ["row_major", "column_major"])
def test_matrices_are_indexed_as_in_the_shader(order):
    kernel = compile(f"""layout(std140, {order}) uniform Pose {{ mat2x3 m; }};
        buffer Out {{ float seen[3]; }};
        void main() {{ seen = float[](m[0][1], m[1][0], m[1][2]); }}""")
    columns = {"m[0]": (1, 2, 3), "m[1]": (4, 5, 6)}
    for given in ({"m": [[1, 2, 3], [4, 5, 6]]}, {"m": (1, 2, 3, 4, 5, 6)}, {"m": np.arange(1, 7)}, columns):
        seen = np.zeros(3, np.float32)
        kernel[1](seen=seen, **given)
        assert seen.tolist() == [2, 4, 6]
    with pytest.raises(shdr.BindingError, match=r"shape \(2, 3\)"):
        kernel[1](seen=seen, m=np.ones((3, 2)))


def test_bools_and_wide_integers():
    kernel = compile("""#version 450
        #extension GL_ARB_gpu_shader_int64 : require
        uniform bvec2 on; uniform u64vec2 big; uniform int lambda, self;
        buffer Out { uint64_t seen; };
        void main() { seen = (on.x ? big.x : 0ul) + (on.y ? big.y : 0ul) + uint64_t(lambda + self); }""")
    seen, keywords = np.zeros(1, np.uint64), {"lambda": 1, "self": np.int8(-1)}
    kernel[1](seen, on=(2, False), big=[2**64 - 1, 5], **keywords)
    assert seen[0] == 2**64 - 1
    with pytest.raises(shdr.BindingError, match="takes numbers"):
        kernel[1](seen, on=("yes", 0), big=(0, 0), **keywords)


def test_a_member_of_two_blocks_is_ambiguous():
    kernel = compile("buffer A { int x[]; } a; buffer B { int x[]; } b; void main() { a.x[0] = b.x[0]; }")
    with pytest.raises(shdr.BindingError, match=r"say 'a.x' or 'b.x'"):
        kernel[1](x=np.zeros(1, np.int32))


def test_a_block_as_one_record(world):
    record = world.zeros("World", 3)
    record["turn"][2, :3], record["bodies"]["mass"] = (1, 2, 3), 2
    world[1](record)
    assert (record["count"], record["turn"][1, 2], record["bodies"]["at"][1].tolist()) == (3, 1, [2, 4, 6])


def test_writes_reach_members_that_are_given_apart(world):
    count, turn, bodies = np.zeros(1, np.uint32), np.eye(3, dtype=np.float32), world.zeros("bodies", 2)
    bodies["mass"] = 5
    world[1](World={"count": count, "turn": turn, "bodies": bodies})
    assert (count[0], turn[1].tolist(), bodies["at"][1].tolist()) == (2, [0, 1, 1], [0, 0, 5])


def test_records_are_not_reinterpreted(world):
    members = {"count": 0, "turn": np.eye(3, dtype=np.float32)}
    for wrong in (np.zeros((2, 4), np.float32), np.zeros(2, [("mass", "f4"), ("at", "f4", 3)])):
        with pytest.raises(shdr.BindingError, match=r"kernel\.zeros"):
            world[1](bodies=wrong, **members)
    world[1](bodies=np.zeros(2, [("at", "f4", 3), ("mass", "f4")]), **members)


@pytest.mark.parametrize(
    ("element", "packing", "good", "bad"),
    [
        ("vec3", "std430", [(8,), (2, 4), (2, 1, 4), (1, 8)], [(4, 3), (2, 4, 3), (6,)]),
        ("vec2", "std430", [(2, 2), (2, 4), (4, 1)], [(2, 3), (3,)]),
        ("mat3", "std430", [(2, 3, 4), (2, 12)], [(4, 3, 3), (4, 9)]),
        ("float", "std140", [(2, 4)], [(8,), (4, 2)]),
    ],
)
def test_a_shape_must_not_contradict_the_element(element, packing, good, bad):
    kernel = compile(f"layout({packing}) buffer Data {{ {element} data[]; }}; void main() {{ data[0] += 1.0; }}")
    for shape in good:
        kernel[1](data := np.zeros(shape, np.float32))
        assert data.flat[0] == 1
    for shape in bad:
        with pytest.raises(shdr.BindingError, match=r"Data|data"):
            kernel[1](np.zeros(shape, np.float32))


def test_blocks_with_one_binding_share_memory():
    kernel = compile("""layout(binding = 0) buffer Floats { float floats[]; };
        layout(binding = 0) buffer Words { uint head; uint words[]; };
        layout(binding = 1) buffer Out { uint seen[]; };
        void main() { floats[1] = 2.0; seen[0] = words[0]; seen[1] = head; }""")
    floats, seen = np.float32([1, 0]), np.zeros(2, np.uint32)
    kernel[1](floats, seen)
    assert seen.view(np.float32).tolist() == [2, 1]
    kernel[1](Words=shdr.Raw(floats), Floats=floats, seen=seen)
    with pytest.raises(shdr.BindingError, match="one binding"):
        kernel[1](Words=bytearray(8), Floats=floats, seen=seen)


def test_arrays_of_blocks_and_counters():
    kernel = compile("""buffer Part { int x[]; } parts[2];
        layout(binding = 0) uniform atomic_uint tally;
        void main() { uint i = atomicCounterIncrement(tally); parts[i].x[0] = int(i) + 1; }""")
    one, two, tally = np.zeros(1, np.int32), np.zeros(1, np.int32), np.zeros(1, np.uint32)
    kernel[2](parts=[one, {"x": two}], tally=tally)
    assert (one[0], two[0], tally[0]) == (1, 2, 2)
    with pytest.raises(shdr.BindingError, match=r"Part\[1\]"):
        kernel[2](**{"parts[0].x": one}, tally=tally)
    with pytest.raises(shdr.BindingError, match="tally"):
        kernel[2](parts=[one, two], tally=0)


def test_an_array_of_textures_as_a_list_or_one_by_one():
    kernel = compile("""uniform sampler2D maps[2]; buffer Out { float seen; };
        void main() { seen = texture(maps[0], vec2(0)).r - texture(maps[1], vec2(0)).r; }""")
    seen, five, two = np.zeros(1, np.float32), np.float32([[5]]), np.float32([[2]])
    step = kernel[1].bind(seen=seen, **{"maps[1]": two, "maps[0]": five})
    step()
    assert seen[0] == 3
    step.update(maps=[two, two])
    step.update(**{"maps[1]": five})
    step()
    assert seen[0] == -3


def test_dicts_reach_samplers_in_structs_and_blocks_of_inputs():
    kernel = compile("""#version 430
        struct Layer { float gain; sampler2D map; }; struct Maps { sampler2D map; };
        uniform Layer layers[2]; uniform Maps only;
        in Vertex { float lift; } vertex; out float color;
        void main() {
            color = layers[1].gain * texture(layers[1].map, vec2(0)).r + texture(only.map, vec2(0)).r + vertex.lift;
        }""")
    color, three = np.zeros((1, 1), np.float32), np.float32([[3]])
    layers = [{"map": three}, {"gain": 10, "map": three}]
    kernel(color=color, layers=layers, only={"map": three}, vertex={"lift": 100})
    assert color[0, 0] == 133
    kernel(color=color, layers=layers, only={"map": three}, lift=0)
    assert color[0, 0] == 33


def test_members_of_a_storage_block_as_values():
    kernel = compile("""struct Body { vec3 at; float mass; };
        readonly buffer World { float gain; Body bodies[]; }; buffer Out { float seen; };
        void main() { seen = gain * bodies[1].mass + float(bodies.length()); }""")
    seen = np.zeros(1, np.float32)
    kernel[1](World={"gain": 10, "bodies": [{}, {"mass": 3}]}, seen=seen)
    assert seen[0] == 32
    with pytest.raises(shdr.BindingError, match=r"bodies\[1\]\.mass"):
        kernel[1](gain=1, seen=seen, **{"bodies[1].at": (1, 2, 3)})


def test_a_void_pointer_takes_any_dtype_and_an_unused_one_none():
    kernel = compile("kernel void k(global int *unused, global void *out) { *(global float *)out = 2; }")
    kernel.over(1)(None, out := ramp())
    assert out[0] == 2


def test_opencl_parameters():
    kernel = compile("""typedef struct { float scale; int shift; } Knobs;
        kernel void k(global float3 *out, global const float *in, Knobs knobs, float3 v, local float *tile) {
            tile[0] = in[knobs.shift];
            out[0] = v * tile[0] * knobs.scale;
        }""")
    out, frozen = np.zeros(4, np.float32), np.frombuffer(ramp().tobytes(), np.float32)
    kernel.over(1)(out, frozen, {"scale": 10, "shift": 2}, (1, 2, 3), shdr.Local(4))
    assert out[:3].tolist() == [20, 40, 60]
    with pytest.raises(shdr.BindingError, match="Local"):
        kernel.over(1)(out, frozen, (1, 0), (1, 2, 3), 4)
    with pytest.raises(shdr.BindingError, match=r"'tile'.*not given"):
        kernel.over(1)(out, frozen, (1, 0), (1, 2, 3, 0))


REFERENCES = """#version 450
    #extension GL_EXT_buffer_reference : require
    layout(buffer_reference) buffer Node;
    layout(buffer_reference, std430) buffer Node { Node next; int value; };
    layout(buffer_reference, std430) buffer Total { int total[]; };
    layout(push_constant) uniform Roots { Node first; Total sum; };
    void main() { sum.total[0] = first.value + first.next.value + first.next.next.value; sum.total[1] = 9; }"""


def test_buffer_references_are_arrays_or_addresses(build):
    kernel, nodes = build(REFERENCES), np.zeros(2, [("next", "u8"), ("value", "i4"), ("", "i4")])
    nodes["value"], nodes["next"][0], totals = [1, 20], shdr.address(nodes) + nodes.itemsize, np.zeros(2, np.int32)
    kernel[1](first=nodes.tobytes(), sum=totals[:1])
    assert totals.tolist() == [21, 0]  # a null reference reads zero, and a reference stays within its array
    kernel[1](first=shdr.address(nodes), sum=totals)
    assert totals.tolist() == [21, 9]
    with pytest.raises(shdr.BindingError, match="read-only"):
        kernel[1](first=nodes, sum=bytes(8))
