import numpy as np


def places(findings):
    assert {each.kind for each in findings} <= {"uninitialised"}
    return [(each.line, each.resource, each.index) for each in findings]


def test_unset_values_are_reported_where_they_are_read(check):
    findings = check("""shared int tile[8], total;
        void main() {
            int x, own[4];
            ivec2 pair;
            if (ME > 0) x = 1;
            own[ME % 3] = pair.x = 1;
            if (ME < 7) tile[ME] = 1;
            barrier();
            int copy = x;
            copy += own[3];
            copy += tile[ME];
            copy += pair.x + pair.y;
            atomicAdd(total, 1);
            data[ID] = copy;
        }""")
    assert places(findings) == [
        (9, "x", None),
        (10, "own", 3),
        (11, "tile", 7),
        (12, "pair.y", None),
        (13, "total", None),
    ]


def test_a_declaration_in_a_loop_is_unset_each_time_round(check):
    findings = check("""void main() {
            for (int i = 0; i < 2; i++) {
                int x, own[2];
                if (i == 0) x = own[ME % 2] = 1;
                data[ID] += x;
                data[ID] += own[ME % 2];
            }
        }""")
    assert places(findings) == [(5, "x", None), (6, "own", 0)]


PARTLY_SET = """struct Hit { int kind; vec3 normal; float weights[2]; };
    shared Hit hits[8];
    bool find(int i, out float distance) { if (i < 4) return false; distance = 1.0; return true; }
    void start(inout int x) { x = 1; }
    Hit same(Hit hit) { return hit; }
    void main() {
        Hit hit; hit.kind = ME; hit.normal.x = 1.0;
        hits[ME] = same(hit);
        barrier();
        Hit other = hits[7 - ME];
        vec3 normal = other.normal;
        float distance; int x;
        start(x);
        bool found = find(ME, distance);
        if (found && distance < 2.0) x += int(found ? distance : normal[ME / 8]);
        data[ID] = x + other.kind + int(LAST);
    }"""


def test_copying_what_is_partly_set_is_no_finding(check):
    assert check(PARTLY_SET.replace("LAST", "normal.x")) == []


def test_the_unset_part_of_a_copy_is_still_unset(check):
    assert [line for line, *_ in places(check(PARTLY_SET.replace("LAST", "normal.y")))] == [16]


def test_a_function_that_returns_an_unset_value_is_blamed_itself(check):
    findings = check(
        "int pick(int i) {\n int x;\n if (i > 0) x = i;\n return x;\n}\nvoid main() { data[ID] = pick(ME); }"
    )
    assert places(findings) == [(4, "x", None)]


def test_opencl_pointers_and_initialisers(check):
    source = """typedef struct { int a; char b; float4 c; } S;
        void fill(int *p) { *p = 1; }
        __kernel void k(__global int *out) {
            int zeros[40] = {1}, x, y;
            S s, t; s.a = 1; t = s;
            fill(&x);
            int *p = get_global_id(0) == 2 ? &y : &x;
            out[get_global_id(0)] = t.a + zeros[get_global_id(0) + 9] + *p;
        }"""
    assert places(check(source, 4, out=np.zeros(4, np.int32))) == [(8, "y", None)]


def test_a_broadcast_reads_only_the_lane_that_it_comes_from(check):
    findings = check("""#extension GL_KHR_shader_subgroup_ballot : enable
        void main() {
            int x;
            if (subgroupElect()) x = 1;
            data[ID] = subgroupBroadcastFirst(x);
            data[ID] += subgroupBroadcast(x, 1u);
        }""")
    assert places(findings) == [(6, "x", None)]


def test_a_function_that_ends_without_its_result_is_reported_where_that_is_used(check):
    (finding,) = check("""int positive(int x) { if (x > 2) return 1; }
        int either(int x) { if (x > 2) return 1; else return 0; }
        void main() {
            data[ID] = either(ID); positive(ID);
            data[ID] += positive(ID);
        }""")
    assert (finding.kind, finding.line, finding.count) == ("uninitialised", 5, 3)
    assert "the result of positive()" in finding.message


def test_a_partly_set_union_may_be_copied(check):
    source = """__kernel void k(__global int *seen) {
            union { int word; char bytes[4]; } a[2], b;
            int i = get_global_id(0);
            a[i].bytes[0] = 1;
            b = a[i];
            seen[i] = b.bytes[0];
            seen[i] += a[i].word;
        }"""
    assert [each.line for each in check(source, 2, seen=np.zeros(2, np.int32))] == [7]
