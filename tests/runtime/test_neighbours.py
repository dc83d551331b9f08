"""shdr leaves its host's process as it found it. Each test has a process of its own."""

import os
import signal
import subprocess
import sys
import textwrap

import pytest

from shdr.engines.numba import target

PRELUDE = """
import multiprocessing, os, signal, numpy as np, shdr

slow = shdr.compile('''layout(local_size_x = 64) in; buffer B { float x[]; }; uniform int laps;
    void main() { for (int lap = 0; lap < laps; lap++) x[gl_GlobalInvocationID.x] += 1.0; }''')

def long_launches():
    x = np.zeros(1 << 16, np.float32)
    for _ in range(4):
        slow(x, laps=2000)
    print(x.min(), x.max())
"""


def printed(script):
    command = [sys.executable, "-c", PRELUDE + textwrap.dedent(script)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, stdin=subprocess.DEVNULL)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_the_start_method_is_left_for_the_program_to_choose():
    assert printed("long_launches(); print(multiprocessing.get_start_method(True))") == ["8000.0", "8000.0", "None"]


def test_the_thread_count_may_change_after_the_program_has_started_numba():
    script = "import numba; os.environ['NUMBA_NUM_THREADS'] = str(numba.get_num_threads() + 1); long_launches()"
    assert printed(script) == ["8000.0", "8000.0"]


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs POSIX signals")
def test_any_handler_stops_a_kernel_that_used_to_be_short():
    script = """
        import threading
        spin = shdr.compile("buffer B { uint x[]; }; void main() { while (x[0] != 0u) x[1] += x[0]; }")
        for number in signal.SIGALRM, signal.SIGTERM, signal.SIGUSR1:
            for _ in range(3):
                spin[1](np.uint32([0, 0]))
            signal.signal(number, lambda *_: 1 / 0)
            try:
                threading.Timer(0.05, os.kill, (os.getpid(), number)).start()
                spin[1](np.uint32([1, 0]))
            except ZeroDivisionError:
                print("stopped")
            signal.signal(number, signal.SIG_DFL)
        """
    assert printed(script) == ["stopped"] * 3


@pytest.mark.skipif(sys.platform != "linux", reason="needs memory that is committed only when touched")
def test_code_loads_between_huge_arrays():
    script = """
        kept = []
        for number in range(12):
            kept.append(np.empty(3 << 30, np.uint8))
            kept.append(shdr.compile(f"buffer B {{ float x[]; }}; void main() {{ x[0] = sin(x[1]) + {number}.5; }}"))
            kept[-1][1](x := np.zeros(2, np.float32))
            print(x[0])
        """
    assert printed(script) == [f"{number}.5" for number in range(12)]


@pytest.mark.skipif(not target.host().triple.startswith("x86"), reason="AVX is x86's")
def test_numba_s_switch_turns_avx_off(tmp_path):
    (tmp_path / "a.comp").write_text("buffer B { float x[]; }; void main() { x[gl_GlobalInvocationID.x] *= 3.0; }")
    command = [sys.executable, "-m", "shdr", "emit", tmp_path / "a.comp", "--to", "asm"]
    environment = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_CPU")}
    assembly = subprocess.check_output(command, env=environment | {"NUMBA_ENABLE_AVX": "0"}, text=True)
    assert "\tmulps" in assembly
    assert "\tv" not in assembly
