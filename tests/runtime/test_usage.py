"""What a kernel is found to use decides which arguments it needs, and which may be read-only."""

import pytest

import shdr


def uses(source, **options):
    resources = shdr.compile(source, **options).interface.values()
    return {each.name: "written" if each.written else "read" for each in resources if each.used}


def test_only_reachable_code_counts():
    source = """layout(constant_id = 0) const bool BIASED = false;
        buffer Out { float y[]; }; buffer Bias { float bias[]; }; buffer Other { float other[]; };
        uniform float dead, alive;
        void never() { other[0] = 1.0; }
        float second(float a, float b) { return b; }
        void main() { y[0] = second(dead, alive); if (BIASED) y[0] += bias[0]; }"""
    assert uses(source) == {"Out": "written", "alive": "read"}
    assert uses(source, constants={0: True}) == {"Out": "written", "Bias": "read", "alive": "read"}


def test_a_length_is_a_use():
    source = "buffer A { int a[]; }; buffer B { int b[]; }; void main() { a[0] = b.length(); }"
    assert uses(source) == {"A": "written", "B": "read"}


@pytest.mark.parametrize(
    "body",
    [
        "*at(y, 1) = *at(x, 2);",
        "View a = {x, 1}, b = {y, 2}; *inside(&b) = *inside(&a);",
        "struct { global int *from, *to; } both = {x, y}; *both.to = *both.from;",
        "global int *p = 0; for (int i = 0; i < x[0]; i++) { if (p) *p = 1; p = y + i; }",
        "global int *table[2] = {y, y + 1}; *table[x[0]] = 1;",
        "*(global int *)((ulong)y + 4) = x[0];",
    ],
)
def test_an_input_pointer_is_not_taken_as_written(body):
    source = f"""typedef struct {{ global int *data; int step; }} View;
        global int *at(global int *p, int i) {{ return p + i; }}
        global int *inside(View *view) {{ return view->data + view->step; }}
        kernel void k(global int *x, global int *y) {{ {body} }}"""
    assert uses(source) == {"x": "read", "y": "written"}


def test_a_pointer_chosen_at_run_time_may_write_either():
    source = "kernel void k(global int *x, global int *y, int which) { *(which ? x : y) = 1; }"
    assert uses(source) == {"x": "written", "y": "written", "which": "read"}
