"""Generated code states why each raw access is in bounds, and a switch makes it test that."""

import re
import subprocess
import sys

import pytest
from random_programs.cases import Case

from shdr.engines.numba import compiler
from shdr.engines.numba.native import whole_lines
from shdr.ir import frame
from shdr.ir.types import I32, U64
from shdr.lanes import tuning
from shdr.lanes.build import storage
from shdr.support import limits

TOUCHES_MEMORY = re.compile(r"^(%\w+ = )?(load|store|atomicrmw|cmpxchg) |call .*@llvm\.(memset|masked\.store)")
GATHERS = re.compile(r"call .*@llvm\.(masked\.(gather|scatter)|x86\.avx2\.gather)")


@pytest.mark.parametrize("seed", [0, 1, 3, 4])
def test_each_raw_access_follows_its_reason(seed, cpu, monkeypatch, tmp_path):
    monkeypatch.setenv("SHDR_CACHE_DIR", str(tmp_path))
    texts, translate = [], compiler.translate
    monkeypatch.setattr(compiler, "translate", lambda *args: texts.append(translate(*args)) or texts[-1])
    case = Case("opencl", seed, "memory")
    with case.settings._replace(assert_bounds=True).applied(cpu):
        case.run("numba")
    accesses, reasons, lane_tests = 0, 0, 0
    for line in texts[0].splitlines():
        if line.startswith("; in bounds: "):
            reasons, lane_tests = reasons + 1, lane_tests + 1
        elif GATHERS.search(line):  # all of a gang's registers are tested first, and then gathered
            accesses, lane_tests = accesses + 1, lane_tests - 1
            assert lane_tests >= 0, line
        elif TOUCHES_MEMORY.search(line) and "zeroinitializer, ptr %s" not in line:  # that one starts a variable
            assert reasons, line
            accesses, reasons, lane_tests = accesses + 1, 0, 0
    assert accesses > 3


SABOTAGE = {
    "the lane passes test": "positions.Position.count = lambda self, g, size: g.const(self.index.type, 999)",
    "staging memory": "registers.Registers.staging = lambda r, rows=1: r.in_scratch(range(4), 'staging memory')",
}


@pytest.mark.parametrize("reason", SABOTAGE)
def test_a_pass_that_breaks_a_promise_is_stopped(reason, tmp_path):
    script = f"""import os, numpy, shdr
os.environ["SHDR_CACHE_DIR"] = {str(tmp_path)!r}
from shdr.engines.numba.codegen import registers
from shdr.lanes import switches
from shdr.lanes.access import positions
{SABOTAGE[reason]}
with switches.switched(assert_bounds=True):
    kernel = shdr.compile("kernel void run(global uchar *x) {{ int i = get_global_id(0); x[i * i] = x[i]; }}")
    kernel.over(16)(numpy.zeros(1000, numpy.uint8)[:9])"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert done.returncode != 0
    assert f"out of bounds, though {reason}" in done.stdout


def test_the_limits_that_are_set_apart_agree():
    assert U64.bits >= frame.WIDEST_GANG  # a ballot has a bit for each lane
    assert whole_lines(1) % storage.ALIGNMENT == 0  # code is promised aligned scratch memory
    assert storage.SLACK % storage.ALIGNMENT == 0
    assert tuning.LARGEST_PRIVATE_COPY % (frame.WIDEST_GANG * U64.size) == 0  # it is filled a gang's worth at a time
    assert I32.highest >= limits.PRIVATE_BYTES * frame.WIDEST_GANG  # the lanes' copies are indexed in 32 bits
    assert I32.highest >= limits.SHARED_BYTES
    assert limits.RESOURCES < frame.FIRST_ENGINE_REGION
