import numpy as np
import pytest

import shdr
from shdr.ir import walk
from shdr.ir.nodes import Load


def test_uniform_initialisers(results):
    declarations = "struct S { bool on; mat2 m; }; uniform S s[] = S[](S(false, mat2(1)), S(true, mat2(1, 2, 3, 4)));"
    assert results("put(s[one].on); put(s[one].m[1]);", declarations) == [1, 3, 4]


def test_an_unsized_array_is_as_long_as_its_subscripts_need(results):
    declarations = "uniform float taps[]; int later[]; int first() { return later[0]; } int later[4];"
    statements = "later[one + 2] = 5; put(taps[2]); put(taps[0]); put(later[3] + first());"
    statements += "int again[]; int again[] = int[](6, 7); put(again[one]);"
    assert results(statements, declarations, taps=[1, 2, 3]) == [3, 1, 5, 7]


@pytest.mark.parametrize("length", ["3", ""])
def test_an_array_of_blocks_takes_a_variable_subscript(build, length):
    buffers = [np.zeros(size, np.int32) for size in (1, 2, 3)]
    build(f"""layout(local_size_x = 4) in;
        buffer B {{ int v[]; }} b[{length}];
        void main() {{
            uint i = gl_LocalInvocationID.x;
            b[nonuniformEXT(i)].v[i] = b[i].v.length();
            atomicAdd(b[i].v[0], 10);
        }}""")[1](B=buffers)
    assert [each.tolist() for each in buffers] == [[11], [10, 2], [10, 0, 3]]


def test_a_long_array_of_blocks_has_each_access_once(build):
    kernel = build("""layout(local_size_x = 8) in;
        readonly buffer In { ivec2 pair; int rest[]; } given[2][7];
        buffer Out { ivec2 seen[]; };
        void main() {
            uint i = gl_LocalInvocationID.x, at = 7u - i;
            seen[i] = given[1][at].pair.yx + given[i & 1u][at].rest[0];
        }""")
    blocks = [{"pair": np.int32([n, -n]), "rest": np.int32([100 * n])} for n in range(14)]
    seen = np.ones((8, 2), np.int32)
    kernel[1](In=[blocks[:7], blocks[7:]], seen=seen)
    assert seen[[0, 1, 2, 7]].tolist() == [[0, 0], [1287, 1313], [488, 512], [693, 707]]
    assert sum(isinstance(each, Load) for each in walk.statements(kernel.program.entry.body)) == 3


def test_a_uniform_struct_may_hold_a_sampler(results):
    declarations = """struct Layer { float gain; sampler2D map; }; uniform Layer layer;
        float peek(Layer l) { return l.gain * texelFetch(l.map, ivec2(1, 0), 0).x; }"""
    given = {"layer.gain": 2, "layer.map": np.float32([[1, 3]])}
    assert results("put(peek(layer));", declarations, **given) == [6]


def test_atomics_give_the_old_value(results):
    declarations = "shared int i; shared uint64_t wide; shared float f; layout(binding = 0) uniform atomic_uint c;"
    statements = """
        i = 5; put(atomicMin(i, -2)); put(atomicCompSwap(i, 0, 9)); put(atomicCompSwap(i, -2, 9));
        put(atomicLoad(i, gl_ScopeWorkgroup, gl_StorageSemanticsShared, gl_SemanticsAcquire));
        wide = 1ul << 40; atomicOr(wide, 1); put(wide); f = 1.0; atomicAdd(f, 0.5); put(f);
        put(atomicCounterIncrement(c)); put(atomicCounterDecrement(c));
        atomicCounterSubtract(c, 3u); put(atomicCounter(c));"""
    assert results(statements, declarations, c=np.uint32([7])) == [5, -2, -2, 9, 2**40 + 1, 1.5, 7, 7, 4]


def test_shared_blocks_lie_over_one_another(results):
    declarations = "shared Floats { float f; }; shared Bits { uint u; }; shared int cleared[100] = {};"
    assert results("f = 1.0; put(u); put(cleared[99]);", declarations) == [0x3F800000, 0]


def test_references_are_bounds_checked(results):
    declarations = """
        layout(buffer_reference, buffer_reference_align = 4) buffer Cell { int value; };
        layout(buffer_reference) buffer Row { int cells[]; };
        layout(push_constant) uniform Push { Cell first; };"""
    statements = """
        put(first.value); put(first[2].value); (first + one).value = 9; put(Row(first).cells[1]);
        put(Cell(uint64_t(first) + 8).value); put(Cell(uvec2(first)).value); put((first + 2) - first);
        put(first[3].value); put(first[-one].value); put(Cell(uint64_t(12345)).value); put((first - 1)[1].value);"""
    memory = np.int32([0, 1, 2, 3, 4])
    assert results(statements, declarations, first=memory[1:4]) == [1, 3, 9, 3, 1, 2, 0, 0, 0, 1]


def test_a_readonly_reference_can_be_written_through_as_with_glslang(results):
    declarations = "layout(buffer_reference) readonly buffer Cell { int value; }; uniform U { Cell cell; };"
    memory = np.int32([4])
    assert results("put(++cell.value);", declarations, cell=memory) == [5] == memory.tolist()


def test_subgroup_variables(build):
    seen = np.zeros((6, 4), np.uint32)
    source = """layout(local_size_x = 6) in; buffer B { uvec4 seen[]; };
        void main() {
            seen[gl_LocalInvocationIndex] = uvec4(gl_NumSubgroups, gl_SubgroupID, gl_SubgroupSize, gl_SubgroupLtMask);
        }"""
    build(source, subgroup_size=4)[1](seen=seen)
    assert seen[[3, 5]].tolist() == [[2, 0, 4, 7], [2, 1, 4, 1]]


CONSTANT = "layout(constant_id = 0) const uint WIDTH = 32;"
LAYOUT = "layout(local_size_x_id = 0) in; const uint SIZE = gl_WorkGroupSize.x;"


@pytest.mark.parametrize("declarations", [CONSTANT + LAYOUT, LAYOUT + CONSTANT])
@pytest.mark.parametrize(
    ("options", "width"),
    [({}, 32), ({"constants": {"WIDTH": 8}}, 8), ({"constants": {0: 4}}, 4), ({"local_size": 2}, 2)],
)
def test_a_constant_and_the_workgroup_size_may_share_an_id(declarations, options, width):
    kernel = shdr.compile(declarations + "buffer B { int a[WIDTH], b[SIZE]; }; void main() {}", **options)
    assert kernel.local_size == (width, 1, 1)
    assert kernel.interface["B"].dtype.itemsize == 8 * width


def test_constants_may_rule_a_subscript_out(results):
    declarations = "layout(constant_id = 3) const int N = 8;"
    statements = "int a[N]; a[0] = N; if (N > 4) a[0] = a[4]; put(a[0]);"
    assert results(statements, declarations, options={"constants": {"N": 2}}) == [2]


@pytest.mark.parametrize(
    ("constants", "words"),
    [
        ({"WIDHT": 1}, "did you mean 'WIDTH'"),
        ({0: -1}, "cannot hold -1"),
        ({0: 1.5}, "cannot hold"),
        ({0: 1, "WIDTH": 2}, "two values"),
    ],
)
def test_wrong_constants(constants, words):
    with pytest.raises(shdr.BindingError, match=words):
        shdr.compile(CONSTANT + "void main() {}", kind="compute", constants=constants)
