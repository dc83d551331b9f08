import numpy as np
import pytest

import shdr
from shdr.instrument.probes import printing
from shdr.instrument.probes.formats import formatted
from shdr.ir.types import F32, I8, I32, U64

DEBUG_PRINTF = "#version 450\n#extension GL_EXT_debug_printf : enable\n"


def test_messages_come_in_the_order_of_invocations(build, capsys):
    build(
        DEBUG_PRINTF
        + """layout(local_size_x = 1, local_size_y = 2) in;
        void main() {
            uvec2 id = gl_GlobalInvocationID.xy;
            debugPrintfEXT("at %v2u", id);
            if (id.x == 1u) debugPrintfEXT("half is %.1f\\n", float(id.y) / 2.0);
        }"""
    ).over(2, 2)()
    assert capsys.readouterr().out.splitlines() == [
        "at 0, 0",
        "at 1, 0",
        "half is 0.0",
        "at 0, 1",
        "at 1, 1",
        "half is 0.5",
    ]


def test_opencl_prints_exactly_what_it_is_told(build, capsys):
    build("""__kernel void k(__global int *x) {
            printf("%s%2v2hld|%c ", "v=", (int2)(x[get_global_id(0)], -1), 'a' + (int)get_global_id(0));
        }""").over(2)(np.int32([7, 10]))
    assert capsys.readouterr().out == "v= 7,-1|a v=10,-1|b "


def test_output_is_capped(build, capsys, monkeypatch):
    monkeypatch.setattr(printing, "MOST_MESSAGES", 3)
    build('__kernel void k() { printf("%d ", (int)get_global_id(0)); }').over(10, local_size=1)()
    captured = capsys.readouterr()
    assert captured.out == "0 1 2 "
    assert "7 more messages were dropped" in captured.err


def test_what_was_printed_survives_a_timeout(build, capsys):
    kernel = build('__kernel void k(int n) { printf("\\033[2Jstuck"); while (n) {} }', timeout=0.5)
    with pytest.raises(shdr.Timeout):
        kernel.over(1)(n=1)
    assert capsys.readouterr().out == "\\x1b[2Jstuck"


@pytest.mark.parametrize(
    ("format", "type", "value", "expected"),
    [
        ("%05d", I32, -42, "-0042"),
        ("%-+5d|", I32, 42, "+42  |"),
        ("%8.3x", I32, 10, "     00a"),
        ("%u", I32, -1, "4294967295"),
        ("%hhx", I8, -1, "ff"),
        ("%#X", I32, 255, "0XFF"),
        ("%#o", I32, 8, "010"),
        ("%.0d", I32, 0, ""),
        ("%lu", U64, 2**64 - 1, "18446744073709551615"),
        ("%f", F32, -0.0, "-0.000000"),
        ("%08.2f", F32, float("inf"), "     inf"),
        ("%E", F32, 1234.5, "1.234500E+03"),
        ("%g", F32, 1e-5, "1e-05"),
        ("%a", F32, 0.75, "0x1.8p-1"),
        ("%.2a", F32, 1.0, "0x1.00p+0"),
        ("%d%% %d {0} %y", I32, 5, "5% %d {0} %y"),
    ],
)
def test_formats_follow_c(format, type, value, expected):
    assert formatted(format, [(type, [value])], ",") == expected
