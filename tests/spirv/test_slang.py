"""HLSL and Slang, by way of Slang's compiler."""

import pickle
import sys

import numpy as np
import pytest

import shdr
from shdr.front import modules
from shdr.front.slang import compiler

pytestmark = pytest.mark.usefixtures("slang")

ONE = "[numthreads(1, 1, 1)] void"


def test_resources_go_by_their_names_with_direct3d_layouts(build):
    source = f"""
        struct Body {{ float3 place; float mass; }};
        cbuffer Rig : register(b0) {{ float2 taps[2]; float tail; float2x3 turn; }};
        StructuredBuffer<Body> bodies : register(t0);
        ByteAddressBuffer bytes : register(t1);
        RWStructuredBuffer<float4> seen : register(u0);
        AppendStructuredBuffer<int> queue : register(u1);
        float lift;
        {ONE} main() {{
            seen[0] = float4(taps[1].y, tail, turn[1][2], lift);
            seen[1] = float4(bodies[1].mass, asfloat(bytes.Load(4)), bytes.Load<uint16_t>(2), 9);
            queue.Append(7);
        }}"""
    kernel, seen = build(source), np.zeros((2, 4), np.float32)
    bodies, queue = kernel.zeros("bodies", 2), {"elements": np.int32([0, 0]), "counter": np.int32([1])}
    bodies["mass"] = 4, 5
    rig = {"taps": [(0, 0), (0, 1)], "tail": 2, "turn": [[0, 0, 0], [0, 0, 3]]}
    kernel[1](**rig, bodies=bodies, bytes=np.float32([1, 6]), seen=seen, queue=queue, lift=4)
    assert seen.tolist() == [[1, 2, 3, 4], [5, 6, 0x3F80, 9]]
    assert (queue["elements"].tolist(), queue["counter"].tolist()) == ([0, 7], [2])
    with pytest.raises(shdr.BindingError, match=r"^'seen' \(float32x4\[\] in RWStructuredBuffer<float4> seen\)"):
        kernel[1](seen=seen.astype(np.int32))
    assert list(kernel.interface)[:4] == ["Rig", "bodies", "bytes", "seen"]


def test_hlsl_that_slang_alone_refuses_or_gets_wrong():
    source = f"""RWBuffer<unsigned int> data; {ONE} main() {{
        [branch] switch (data[1]) {{ case 5: data[0] = abs(data[0]); data[1] = mad(data[1], 3, data[1]); }} }}"""
    shdr.compile(source, engine="python")[1](data := np.uint32([2**32 - 1, 5]))
    assert data.tolist() == [2**32 - 1, 20]


def test_functions_that_slang_computes_otherwise_than_dxc(build):
    source = """
        RWStructuredBuffer<int> data;
        RWByteAddressBuffer least;
        [numthreads(2, 1, 1)] void main(uint lane : SV_GroupIndex) {
            int2 equal = WaveActiveAllEqual(int2(lane, 7));
            data[lane] = equal[lane];
            data[2 + lane] = countbits(int16_t(data[2 + lane]));
            least.InterlockedMin64(0, uint64_t(5 + lane));
        }"""
    build(source)[1](data := np.int32([9, 9, -1, 6]), least := np.uint64([2**64 - 1]))
    assert (data.tolist(), least.tolist()) == ([0, 1, 16, 2], [5])


@pytest.mark.parametrize(
    "body",
    [
        "int i = 3; for (int i = 0; i < 1; i++) data[i] = 1; for (int i = 1; i < 2; i++) data[i] = 2; data[2] = i;",
        "for (int i = 0; i < 1; i++) data[i] = 1; for (; i < 3; i++) data[i] = i + 1;",
        """float3 v = float4(0, 1, 9, 9); v += float4(1, 1, 1, 1); min16int2 cut = v * float2(1, 1);
        data[0] = v; data[1] = cut.y; data[2] = THREE;""",
    ],
    ids=["loops of HLSL 2021", "loops of FXC", "truncations, least precisions and enums"],
)
def test_hlsl_that_is_not_slang(body):
    source = f"RWStructuredBuffer<int> data; enum Count {{ THREE = 3 }}; {ONE} main() {{ {body} }}"
    shdr.compile(source, engine="python")[1](data := np.int32([0, 0, 0]))
    assert data.tolist() == [1, 2, 3]


def test_included_files_may_use_counters_and_precise(tmp_path):
    (tmp_path / "part.hlsli").write_text(
        "void push() {\n precise float rest = x * x - y;\n queue[queue.IncrementCounter()] = rest; }"
    )
    (tmp_path / "main.hlsl").write_text(
        f'RWStructuredBuffer<float> queue; float x, y;\n#include "/part.hlsli"\n{ONE} main() {{ push(); }}'
    )
    kernel = shdr.load(tmp_path / "main.hlsl", engine="python", check=True)
    queue, counter, x = np.float32([9, 9]), np.int32([1]), np.float32(1.1)
    kernel[1](queue=queue, queue_counter=counter, x=x, y=x * x)
    assert (queue.tolist(), counter.tolist()) == ([9, 0], [2])
    with pytest.raises(shdr.CheckError) as caught:
        kernel[1](queue=queue, queue_counter=counter[:0], x=x, y=x)
    assert (caught.value.findings[0].resource, caught.value.findings[0].line) == ("queue_counter", 3)


def test_an_error_keeps_the_notes_that_explain_it():
    with pytest.raises(shdr.CompileError, match="2:14: note: see using of 'IncrementCounter'"):
        shdr.compile(f"RWStructuredBuffer<int> all[2]; {ONE} main() {{\n      all[0].IncrementCounter(); }}")


def test_lanes_with_equal_keys_scan_together(build):
    source = """
        RWStructuredBuffer<uint2> data;
        [numthreads(6, 1, 1)] void main(uint lane : SV_GroupIndex) {
            uint4 peers = WaveMatch(data[lane].x);
            data[lane] = uint2(peers.x, WaveMultiPrefixSum(data[lane].y, peers));
        }"""
    data = np.uint32([(7, 1), (8, 2), (7, 3), (9, 4), (8, 5), (7, 6)])
    build(source)[1](data)
    assert data.T.tolist() == [[0b100101, 0b10010, 0b100101, 0b1000, 0b10010, 0b100101], [0, 0, 1, 0, 2, 4]]


def test_an_error_in_slangs_own_function_is_reported_at_the_call():
    source = f"RWByteAddressBuffer data; {ONE} main() {{\n coopVecLoad<4, float>(data).store(data, 16); }}"
    with pytest.raises(shdr.CompileError, match="does not support the instruction OpCooperativeVector") as caught:
        shdr.compile(source, language="slang")
    assert caught.value.line == 2


def test_wave_size_sets_the_subgroup_size():
    source = f"RWBuffer<uint> data; [WaveSize(8)] {ONE} main() {{ data[0] = WaveGetLaneCount(); }}"
    shdr.compile(source, engine="python")[1](data := np.uint32([0]))
    assert data.tolist() == [8]


def test_resources_that_are_not_used_may_still_be_given():
    source = f"""
        RWByteAddressBuffer spare;
        Texture2D<float4> picture;
        RWStructuredBuffer<int> data;
        {ONE} main() {{ data[0] = 1; }}"""
    kernel, data = shdr.compile(source, engine="python"), np.int32([0])
    kernel[1](spare=np.zeros(4, np.uint8), picture=np.zeros((1, 1, 4), np.float32), data=data)
    assert data.tolist() == [1] and not kernel.interface["spare"].used


def test_unity_names_its_kernels_and_their_macros(tmp_path):
    path = tmp_path / "Fill.compute"
    path.write_text(f"""
        #pragma kernel Plain
        #pragma kernel Special VALUE=5 // a comment
        #ifndef VALUE
        #define VALUE 1
        #endif
        RWStructuredBuffer<int> data;
        {ONE} Plain() {{ data[0] = VALUE; }}
        {ONE} Special() {{ data[1] = VALUE; }}
        {ONE} Unlisted() {{}}""")
    with pytest.raises(shdr.CompileError) as caught:
        shdr.load(path)
    assert caught.value.names == ["Plain", "Special"]
    data = np.int32([0, 0])
    for name in caught.value.names:
        shdr.load(path, entry=name, engine="python")[1](data)
    assert data.tolist() == [1, 5]
    with pytest.raises(shdr.CompileError, match="did you mean 'Plain'"):
        shdr.load(path, entry="Plian")


def test_includes_defines_and_preludes_survive_in_a_pickle(tmp_path):
    (tmp_path / "lib").mkdir()
    files = {"lib/gain.hlsli": "// é\r\nstatic const int GAIN = 3;", "first.hlsli": "#define LIFT 100"}
    files["main.hlsl"] = (
        f'#include "gain.hlsli"\nRWBuffer<int> data;\n{ONE} main() {{ data[0] = SQ(GAIN) + K + LIFT; }}'
    )
    for name, text in files.items():
        (tmp_path / name).write_text(text, encoding="utf-16")
    options = {"include_dirs": [tmp_path / "lib"], "prelude": [tmp_path / "first.hlsli"], "engine": "python"}
    pickled = pickle.dumps(shdr.load(tmp_path / "main.hlsl", defines={"SQ(x)": "x * x", "K": 20}, **options))
    for name in files:
        (tmp_path / name).unlink()
    pickle.loads(pickled)[1](data := np.int32([0]))
    assert data.tolist() == [129]


def test_slang_runs_again_only_when_a_file_has_changed(tmp_path, monkeypatch):
    def result():
        modules._recent.clear()  # as in a new process
        shdr.load(tmp_path / "main.slang", engine="python")[1](data := np.int32([0]))
        return data[0]

    runs, run = [], compiler._compiled
    monkeypatch.setattr(compiler, "_compiled", lambda *arguments: runs.append(1) or run(*arguments))
    (tmp_path / "main.slang").write_text(f"import other;\nRWBuffer<int> data;\n{ONE} main() {{ data[0] = value(); }}")
    (tmp_path / "other.slang").write_text("int value() { return 1; }")
    assert (result(), result(), len(runs)) == (1, 1, 1)
    (tmp_path / "other.slang").write_text("int value() { return 2; }")
    assert (result(), result(), len(runs)) == (2, 2, 2)


def test_errors_and_findings_point_into_included_files(tmp_path):
    (tmp_path / "main.hlsl").write_text(
        f'RWStructuredBuffer<int> data;\n#include "part.hlsli"\n{ONE} main() {{ f(); }}'
    )
    (tmp_path / "part.hlsli").write_text("void f() {\n    data[INDEX] = 1;\n}")
    with pytest.raises(shdr.CompileError) as error:
        shdr.load(tmp_path / "main.hlsl")
    assert (error.value.file, error.value.line, error.value.column) == (str(tmp_path / "part.hlsli"), 2, 10)
    assert "'INDEX'" in error.value.message and "data[INDEX] = 1;" in str(error.value)
    with pytest.raises(shdr.CheckError) as caught:
        shdr.load(tmp_path / "main.hlsl", defines={"INDEX": 3}, check=True, engine="python")[1](np.int32([0]))
    (finding,) = caught.value.findings
    assert (finding.file, finding.line, finding.resource, finding.index) == (error.value.file, 2, "data", 3)
    assert finding.callers[0].line == 3


def test_what_has_no_line_of_its_own_is_reported_where_it_is_used():
    source = f"""RWBuffer<float> data;
        groupshared float room[5000];
        {ONE} main() {{ room[1] = 1; data[0] = room[uint(data[0])]; }}"""
    for text, options in (source, {"limits": "vulkan"}), (source.replace("[num", "[WaveSize(128)] [num"), {}):
        with pytest.raises(shdr.CompileError) as caught:
            shdr.compile(text, **options)
        assert caught.value.line == 3


def test_a_pixel_shader_takes_its_inputs_by_semantic(build):
    source = """
        struct Passed { float4 position : SV_Position; float2 other : TEXCOORD0; float2 uv : TEXCOORD1; };
        Passed Corner(uint id : SV_VertexID) {
            float2 uv = float2(id & 1, id >> 1);
            Passed passed = { float4(uv * float2(2, -2) + float2(-1, 1), 0, 1), float2(7, 7), uv };
            return passed;
        }
        float4 Shade(float2 uv : TEXCOORD1, float4 at : SV_Position) : SV_Target { return float4(uv, at.xy); }"""
    colour = np.zeros((2, 2, 4), np.float32)
    build(source)(SV_Target=colour)
    assert colour[0, 1].tolist() == [0.75, 0.25, 1.5, 0.5]


def test_a_compute_shader_takes_derivatives_over_quads(build):
    source = """
        RWTexture2D<float2> slopes;
        [numthreads(4, 2, 1)] void main(uint2 id : SV_DispatchThreadID) {
            float height = id.x * id.x + 100 * id.y;
            slopes[id] = float2(ddx(height), ddy(height));
        }"""
    slopes = np.zeros((2, 4, 2), np.float32)
    build(source, subgroup_size=4)[1](slopes)
    assert slopes.tolist() == [[[1, 100], [1, 100], [5, 100], [5, 100]]] * 2


def test_a_crash_of_the_compiler_is_an_error_and_the_next_load_works(monkeypatch):
    source = f"{ONE} main() {{}} // crashes"
    with monkeypatch.context() as patch:
        compiler._stop()
        patch.setattr(compiler, "_WORKER", "missing.py")
        with pytest.raises(shdr.CompileError, match="crashed"):
            shdr.compile(source)
    assert shdr.compile(source).local_size == (1, 1, 1)


def test_without_the_extra_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "slangpy", None)
    with pytest.raises(shdr.CompileError, match=r"shdr\[slang\]"):
        shdr.compile(f"{ONE} main() {{}} // not installed")


def test_cooperative_matrices_multiply_and_add(build):
    source = """
        using namespace linalg;
        typealias Tile<T : __BuiltinArithmeticType, let use : CoopMatMatrixUse> =
            CoopMat<T, MemoryScope.Subgroup, 8, 8, use>;
        StructuredBuffer<half> a, b;
        RWStructuredBuffer<float> c;
        [shader("compute")] [numthreads(8, 1, 1)] void main() {
            let left = Tile<half, CoopMatMatrixUse.MatrixA>.Load<CoopMatMatrixLayout.RowMajor>(a, 0, 8);
            let right = Tile<half, CoopMatMatrixUse.MatrixB>.Load<CoopMatMatrixLayout.ColumnMajor>(b, 0, 8);
            let sum = coopMatMulAdd<float, false>(left, right, Tile<float, CoopMatMatrixUse.MatrixAccumulator>(0.5));
            (sum * 2.0 + sum).Store<CoopMatMatrixLayout.RowMajor>(c, 0, 8);
        }"""
    a, b = np.random.default_rng(1).integers(-9, 9, (2, 8, 8)).astype(np.float16)
    build(source, language="slang", subgroup_size=8)[1](a=a, b=b, c=(c := np.zeros((8, 8), np.float32)))
    assert c.tolist() == (3 * (a.astype(float) @ b.T + 0.5)).tolist()
