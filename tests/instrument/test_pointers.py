import numpy as np
import pytest

import shdr


def summary(findings):
    return [(each.kind, each.line) for each in findings]


def test_an_access_must_be_as_aligned_as_its_pointers_type(check):
    source = """typedef struct __attribute__((packed)) { char tag; int word, words[2]; } Packed;
        typedef float4 __attribute__((aligned(4))) Loose;
        float first(__global float4 *p) { return p->x; }
        __kernel void k(__global float *x, int one) {
            __global char *bytes = (__global char *)x;
            x[0] = vload4(0, x + one).w + ((__global Loose *)(x + one))->x + first((__global float4 *)(x + 4 * one));
            x[0] += ((__global Packed *)bytes)->word + ((__global Packed *)bytes)->words[one];
            x[0] += first((__global float4 *)(x + one));
            *(__global int *)(bytes + 2 * one) = 1;
            x[0] += vload2(0, (__global short *)(bytes + one)).x;
            x[0] += vloada_half4(0, (__global half *)(x + one)).x;
        }"""
    findings = check(source, 1, x=np.zeros(8, np.float32), one=1)
    assert summary(findings) == [("alignment", line) for line in (3, 9, 10, 11)]
    assert findings[0].message.endswith("reads x at byte 4, but its type needs a multiple of 16")


@pytest.mark.parametrize(("alignment", "expected"), [(16, [("alignment", 5)]), (4, [])])
def test_a_reference_must_be_as_aligned_as_it_is_declared(check, alignment, expected):
    source = f"""#version 450
        #extension GL_EXT_buffer_reference : enable
        layout(buffer_reference, buffer_reference_align = {alignment}) buffer Quads {{ vec4 at[]; }};
        layout(push_constant) uniform Given {{ Quads quads; }};
        void main() {{ quads.at[gl_GlobalInvocationID.x] = vec4(1); }}"""
    array = np.zeros(8, np.float32)
    assert summary(check(source, 1, quads=shdr.address(array) + 4)) == expected


def test_a_pointer_must_not_outlive_the_function_that_it_points_into(check):
    source = """void fill(int *p) { *p = 1; }
        int *own(int i) { int kept[2]; fill(kept + i); return kept + i; }
        int *same(int *p) { return p; }
        __kernel void k(__global int *x) {
            int mine = 1;
            x[0] = *same(&mine);
            x[0] += *own(x[1]);
        }"""
    (finding,) = check(source, 1, x=np.zeros(2, np.int32))
    assert (finding.kind, finding.line, finding.resource) == ("bounds", 7, "kept")
    assert "own() has returned" in finding.message


@pytest.mark.parametrize(
    ("index", "skip", "expected"), [("i", 0, []), ("i / 2", 0, [("race", 4)]), ("i", 1, [("alignment", 4)])]
)
def test_vectors_behind_a_moved_pointer_race_as_wholes(check, inline_if_compiled, index, skip, expected):
    source = f"""__kernel void k(__global float *x, int skip) {{
        int i = get_global_id(0);
        __global float4 *p = (__global float4 *)((__global char *)x + 4 * skip) + {index};
        *p = (float4)(i + 1);
    }}"""
    assert summary(check(source, 4, x=np.zeros(20, np.float32), skip=skip)) == expected
