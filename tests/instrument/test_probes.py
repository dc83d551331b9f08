import numpy as np

from shdr.cli import main
from shdr.instrument.probes.coverage import Coverage
from shdr.instrument.probes.trace import Trace
from shdr.runtime.kernel import with_probes

SHADER = """#version 430
layout(local_size_x = 4) in;
layout(std430, binding = 0) buffer Data { float data[]; };
float halved(float x) {
    return x / 2.0;
}
void main() {
    uint i = gl_GlobalInvocationID.x;
    vec2 v = vec2(data[i], 1.0);
    for (int n = 0; n < 2; n++)
        v.x = halved(v.x);
    if (v.x < 0.0) {
        v.x = -v.x;
    }
    data[i] = v.x;
}
"""


def test_coverage_adds_up_over_launches(build):
    coverage = Coverage()
    kernel = with_probes(build(SHADER), coverage)
    kernel[1](np.ones(4, np.float32))
    assert coverage.report().splitlines()[1:] == [
        "    12: never true: if (v.x < 0.0) {",
        "    13: never ran: v.x = -v.x;",
    ]
    assert {"DA:5,8", "DA:13,0", "BRDA:10,0,0,8", "BRDA:10,0,1,4", "BRDA:12,0,0,0", "LF:8", "LH:7"} <= {
        *coverage.lcov().split()
    }

    kernel[1](np.float32([1, -1, 1, 1]))
    assert coverage.report().endswith(": 8 of 8 lines, 4 of 4 branches")
    assert {"DA:5,16", "DA:13,1"} <= {*coverage.lcov().split()}


def test_a_function_that_nothing_calls_never_ran(build):
    coverage = Coverage()
    with_probes(build(SHADER.replace("halved(v.x)", "-v.x")), coverage)[1](np.float32([1, -1, 1, 1]))
    assert coverage.report().splitlines()[1:] == ["    5: never ran: return x / 2.0;"]


def test_trace_follows_one_invocation(tmp_path, capsys, engine):
    (path := tmp_path / "half.comp").write_text(SHADER)
    assert (
        main(
            [
                "trace",
                str(path),
                "--at",
                "5,0,0",
                "--buffer",
                "data=0,1,2,3,4,5,6,7",
                "--groups",
                "2",
                "--engine",
                engine,
            ]
        )
        == 0
    )
    steps = [
        (int(line.split()[0].split(":")[1]), line.partition("| ")[2]) for line in capsys.readouterr().out.splitlines()
    ]
    assert [step for step in steps if step[1]] == [
        (8, "i = 5"),
        (9, "v.xy = (5.0, 1.0)"),
        (10, "n = 0"),
        (4, "x = 5.0"),
        (11, "v.x = 2.5"),
        (10, "n = 1"),
        (4, "x = 2.5"),
        (11, "v.x = 1.25"),
        (10, "n = 2"),
        (15, "data[5] = 1.25"),
    ]
    assert {line for line, _ in steps} == {4, 5, 7, 8, 9, 10, 11, 12, 15}


def test_trace_names_pointers_and_the_parts_of_an_element(build):
    kernel = build("""typedef struct { int id; float4 at; short marks[2]; } Body;
        void mark(global short *slot, int *count) { *slot = ++*count; }
        kernel void k(global Body *bodies) {
            int count = 0;
            bodies[1].at.yz = (float2)(1, 2);
            mark(&bodies[1].marks[1], &count);
        }""")
    with_probes(kernel, trace := Trace((0, 0, 0))).over(1)(kernel.zeros("bodies", 2))
    assert [step.values() for step in trace.launches[0] if step.assigned] == [
        "count = 0",
        "bodies[1].at.yz = (1.0, 2.0)",
        "slot = &bodies + 82 bytes, count = &count, count = 1, bodies[1].marks[1] = 1",
    ]
