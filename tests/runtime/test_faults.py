"""Threads, forks, signals and hostile indices. What could end a process runs in one of its own."""

import ctypes
import gc
import mmap
import os
import signal
import subprocess
import sys
import textwrap
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import shdr
from shdr.engines.numba import compiler, driver, engine, jobs
from shdr.engines.python.emit import source_text
from shdr.runtime import runner
from shdr.support import limits

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs fork, signals or mprotect")

SUM = """layout(local_size_x = 64) in; buffer Data { uint data[]; }; uniform uint laps;
    void main() { uint i = gl_GlobalInvocationID.x; for (uint k = 0u; k < laps; k++) data[i] += i ^ k; }"""
ENDLESS = "buffer Data { int data[]; }; void main() { while (atomicOr(data[0], 0) == 0) atomicOr(data[1], 1); }"

PRELUDE = f"""
import os, signal, sys, threading, time
import numba, numpy as np, shdr

kernel = shdr.compile({SUM!r})

def is_right():
    data, ids = np.zeros(1 << 18, np.uint32), np.arange(1 << 18)
    kernel(data, laps=2)
    return (data == ids + (ids ^ 1)).all()
"""


def run_script(script, **environment):
    command = [sys.executable, "-c", PRELUDE + textwrap.dedent(script)]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, timeout=120)
    return done.returncode, done.stdout.split(), done.stderr


def sums(kernel, count, laps):
    data, ids = np.zeros(count, np.uint32), np.arange(count, dtype=np.uint32)
    kernel(data, laps=laps)
    return (data == sum(ids ^ k for k in range(laps))).all()


def test_a_large_launch_runs_under_prange(monkeypatch):
    """The driver's task is wrapped in one that notes which thread it is on."""
    monkeypatch.setattr(engine, "usable_cores", lambda: 2)
    monkeypatch.setattr(jobs, "_plain_seconds", jobs._DRIVER_EARNED)
    monkeypatch.setattr(driver, "is_safe", lambda: True)
    word, threads = ctypes.c_int64, set()
    task_type, driver_type = ctypes.CFUNCTYPE(None, word, word), ctypes.CFUNCTYPE(None, word, word, word)
    spread = driver_type(driver.address())

    @driver_type
    def watching(task, arena, count):
        noting = task_type(lambda *args: threads.add(threading.get_ident()) or task_type(task)(*args))
        spread(ctypes.cast(noting, ctypes.c_void_p).value, arena, count)

    monkeypatch.setattr(driver, "address", lambda: ctypes.cast(watching, ctypes.c_void_p).value)
    assert sums(shdr.compile(SUM), 1 << 18, 3)
    assert len(threads) == min(2, driver.numba.get_num_threads())
    assert "numba_parallel_for" in driver._compiled().inspect_llvm()


def test_huge_private_arrays_get_fewer_threads(monkeypatch):
    monkeypatch.setattr(engine, "usable_cores", lambda: 64)
    monkeypatch.setattr(jobs, "_MOST_SCRATCH", 32 << 20)
    sizes, arena_size = [], jobs.arena_size
    monkeypatch.setattr(jobs, "arena_size", lambda *parts: sizes.append(arena_size(*parts)) or sizes[-1])
    kernel = shdr.compile("""buffer Data { int data[]; };
        void main() { int own[50000], i = int(gl_GlobalInvocationID.x); own[data[i]] = i; data[i] = own[7]; }""")
    data = np.full(4096, 7, np.int32)
    kernel.over(4096)(data)
    assert data.tolist() == list(range(4096))
    assert 16 << 20 < max(sizes) < 33 << 20


def test_a_uniform_that_changes_is_compiled_in_only_once(monkeypatch, tmp_path):
    monkeypatch.setenv("SHDR_CACHE_DIR", str(tmp_path))
    seen, compile_variant = [], compiler.compile_variant
    monkeypatch.setattr(compiler, "compile_variant", lambda *args: seen.append(args) or compile_variant(*args))
    kernel = shdr.compile(SUM)
    assert all(sums(kernel, 1 << 16, laps) for laps in (3, 1, 2, 3, 5))
    assert sum(variant.large and not quick for _, variant, quick in seen) == 1


def test_code_for_separate_buffers_is_not_used_for_overlapping_ones():
    kernel = shdr.compile("""buffer A { int a[]; }; buffer B { int b[]; }; buffer C { int c[]; };
        void main() { uint i = gl_GlobalInvocationID.x; c[i] = a[i] + b[i]; c[i] += a[i]; }""")
    rows = np.ones((3, 1 << 16), np.int32)
    for which, apart, result in [((0, 1, 2), True, 3), ((0, 0, 2), True, 3), ((2, 1, 2), False, 4)]:
        rows[:] = 1
        step = kernel.bind(*(rows[index] for index in which))
        step()
        assert (step.compiled()[1].no_alias, set(rows[2])) == (apart, {result})
    assert not kernel.bind(rows.ravel()[:-65_535], rows[0], rows[2]).compiled()[1].no_alias


def test_eight_threads_call_one_new_kernel():
    kernel = shdr.compile(SUM)
    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(lambda n: sums(kernel, (640, 1 << 17)[n % 2], 1 + n % 3), range(64)))


@posix_only
@pytest.mark.parametrize("layer", ["default", "workqueue"])
def test_threads_forks_and_the_user_s_own_prange(layer):
    script = """
        @numba.njit(parallel=True, nogil=True)
        def total(n):
            sum = 0
            for i in numba.prange(n):
                sum += i % 3
            return sum

        assert total(9) == 9 and all(is_right() for _ in range(20))
        results = []
        threads = [threading.Thread(target=lambda: results.extend(is_right() for _ in range(5))) for _ in range(8)]
        for thread in threads:
            thread.start()
        while any(thread.is_alive() for thread in threads):
            assert total(300_000) == 300_000
            time.sleep(0.001)
        assert results == [True] * 40

        step = kernel[1].bind(np.zeros(64, np.uint32), laps=1)
        step.submit().result()
        if (child := os.fork()) == 0:
            os._exit(0 if all(is_right() for _ in range(5)) and step.submit().result(60) is None else 1)
        assert os.waitpid(child, 0)[1] == 0 and is_right()
        """
    code, _, errors = run_script(script, NUMBA_THREADING_LAYER=layer, NUMBA_NUM_THREADS="3")
    assert code == 0, errors


def test_threads_that_race_to_prepare_a_kernel_all_get_the_same_one(monkeypatch):
    together, make = threading.Barrier(2, timeout=60), runner.Binder

    def make_together(*args):
        together.wait()
        return make(*args)

    monkeypatch.setattr(runner, "Binder", make_together)
    kernel = shdr.compile(SUM)
    with ThreadPoolExecutor(2) as pool:
        one, other = pool.map(lambda _: kernel.runner.binder, range(2))
    assert one is other


@posix_only
def test_a_child_that_is_forked_while_another_thread_compiles():
    script = """
        import gc
        from shdr.support import limits
        from shdr.runtime import runner

        inside, make = threading.Event(), runner.Binder

        def hang(*args):
            with limits.without_collection(), limits._lock:
                inside.set()
                time.sleep(600)

        runner.Binder = hang
        threading.Thread(target=is_right, daemon=True).start()
        inside.wait()
        runner.Binder = make
        if (child := os.fork()) == 0:
            signal.alarm(100)
            os._exit(0 if is_right() and gc.isenabled() else 1)
        print(os.waitpid(child, 0)[1])
        """
    code, printed, errors = run_script(script)
    assert (code, printed) == (0, ["0"]), errors


@posix_only
def test_ctrl_c_stops_every_kind_of_run():
    script = f"""
        signal.signal(signal.SIGINT, signal.default_int_handler)
        endless, data = shdr.compile({ENDLESS!r}), np.zeros(2, np.int32)
        step, large = endless[1].bind(data), endless[100_000].bind(data)

        def interrupted(run, number=signal.SIGINT, ready=lambda: True):
            def send():
                while data[1] == 0 or not ready():
                    time.sleep(0.005)
                os.kill(os.getpid(), number)

            data[:] = 0
            threading.Thread(target=send).start()
            try:
                run()
            except KeyboardInterrupt:
                print("stopped")
            data[0] = 1
            for _ in range(3):
                step(), large()  # both can be used again, and are now expected to be quick

        def awaited():
            futures.append(step.submit())
            futures[-1].result()

        def left_running():
            futures.append(step.submit())
            while True:
                time.sleep(0.05)

        futures = []
        checked = endless.with_options(check=True)[1].bind(data)
        plain = endless.with_options(engine="python")[1].bind(data)
        for run in [step, step, large, large, step >> large, checked, plain]:
            interrupted(run)
        main = threading.get_ident()
        interrupted(awaited, ready=lambda: futures and sys._current_frames()[main].f_code.co_name == "wait")
        assert futures[0].done()
        interrupted(left_running, ready=lambda: len(futures) == 2)
        print(type(futures[1].exception(60)).__name__)
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        interrupted(shdr.compile({ENDLESS!r})[1].bind(data), signal.SIGTERM)
        """
    code, printed, errors = run_script(script)
    assert (code, printed) == (0, ["stopped"] * 9 + ["CancelledError", "stopped"]), errors


@posix_only
def test_ctrl_c_inside_submit_leaves_nothing_running():
    script = f"""
        signal.signal(signal.SIGINT, signal.default_int_handler)
        step, start = shdr.compile({ENDLESS!r})[1].bind(np.zeros(2, np.int32)), threading.Thread.start
        threading.Thread.start = lambda thread: start(thread) or signal.raise_signal(signal.SIGINT)
        try:
            step.submit()
        except KeyboardInterrupt:
            threading.Thread.start = start
            print(kernel[1].bind(np.zeros(64, np.uint32), laps=1).submit().result(60))
        """
    assert run_script(script)[:2] == (0, ["None"])


@posix_only
def test_a_handler_that_does_not_raise_cuts_nothing_short():
    step = shdr.compile(ENDLESS)[1].bind(data := np.int32([1, 0]))
    step()
    data[0] = 0
    previous = signal.signal(signal.SIGINT, lambda *_: data.fill(7))
    try:
        threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT)).start()
        step()
    finally:
        signal.signal(signal.SIGINT, previous)
    assert data[0] == 7


def test_a_failing_program_does_not_wait_for_submitted_work():
    code, _, errors = run_script(f"shdr.compile({ENDLESS!r})[1].bind(np.zeros(2, np.int32)).submit(); 1 / 0")
    assert (code, errors.split()[-4]) == (1, "ZeroDivisionError:")


def test_calls_that_would_outlast_any_timeout_without_a_loop_are_refused(build):
    doubling = "".join(f"int f{n + 1}(int a) {{ return f{n}(f{n}(a)); }}" for n in range(60))
    with pytest.raises(shdr.CompileError, match="statements once its calls are inlined"):
        build(f"buffer B {{ int x; }}; int f0(int a) {{ return a * a + 1; }} {doubling} void main() {{ x = f60(x); }}")


def test_calls_may_nest_deeper_than_python_s_own_but_not_without_limit(monkeypatch):
    chain = "".join(f"void f{n + 1}() {{ f{n}(); }}" for n in range(1100))
    source = f"buffer B {{ int x; }}; void f0() {{ barrier(); x = 7; }} {chain} void main() {{ f1100(); }}"
    shdr.compile(source, engine="python")[1](x := np.zeros(1, np.int32))
    assert x[0] == 7
    monkeypatch.setattr(limits, "CALL_DEPTH", 1100)
    with pytest.raises(shdr.CompileError, match="calls are nested deeper"):
        shdr.compile(source)


def test_machine_code_is_freed_with_its_kernel():
    kernel = shdr.compile(SUM)
    assert sums(kernel, 64, 1)
    (compiled,) = map(weakref.ref, kernel.runner.engine._compiled.values())
    del kernel
    gc.collect()
    assert compiled() is None


def fenced(count, dtype, at_end):
    """An array that touches a page which cannot be read or written."""
    memory = np.frombuffer(mmap.mmap(-1, 3 * mmap.PAGESIZE), np.uint8)
    for page in (0, 2):
        start = ctypes.c_void_p(memory.ctypes.data + page * mmap.PAGESIZE)
        assert ctypes.CDLL(None).mprotect(start, ctypes.c_size_t(mmap.PAGESIZE), 0) == 0
    usable = memory[mmap.PAGESIZE : 2 * mmap.PAGESIZE].view(dtype)
    return usable[len(usable) - count :] if at_end else usable[:count]


WILD = """layout(local_size_x = 32) in;
    buffer Data { int data[]; };
    buffer Quads { ivec4 quads[]; };
    layout(r32i) uniform iimage2D picture;
    uniform sampler2D texels;
    uniform int start, step, divisor;
    uniform float far;
    void main() {
        int i = start + step * int(gl_GlobalInvocationID.x), next = start + int(gl_GlobalInvocationID.x);
        int value = data[i] + data[next] + data[start] + quads[i].w + quads[next].x + i / divisor + i % divisor;
        value += (value << i) + (value >> i) + imageLoad(picture, ivec2(next, i)).x + data[int(far)];
        value += int(texture(texels, vec2(far, float(i) * far)).x + texelFetch(texels, ivec2(i, next), i).x);
        data[i] = value;
        data[uint(next)] = value;
        quads[next] = ivec4(value);
        atomicAdd(data[i + 1], 1);
        imageStore(picture, ivec2(i, next), ivec4(value));
    }"""


@posix_only
def test_wild_values_touch_no_inaccessible_page(build):
    launch, low, high = build(WILD)[2], -(2**31), 2**31 - 1
    for count, at_end in [(0, True), (5, True), (5, False), (64, True), (64, False)]:
        arrays = {
            "data": fenced(count, np.int32, at_end),
            "quads": fenced(4 * count, np.int32, at_end),
            "picture": fenced(count, np.int32, at_end).reshape(1, count),
            "texels": fenced(count, np.float32, at_end).reshape(1, count),
        }
        for start in (low, -40, -3, 3, 2**30, high - 9):
            for step, divisor, far in [(1, -1, np.nan), (-1, 0, np.inf), (2**28, 1, -1e30)]:
                launch(**arrays, start=start, step=step, divisor=divisor, far=far)
        assert arrays["data"].any() == (count > 0)


@pytest.mark.skipif(sys.platform != "linux", reason="needs memory that is committed only when touched")
def test_a_buffer_over_4_gib(build):
    kernel = build("""layout(local_size_x = 16) in; buffer Data { uint data[]; }; uniform uint first;
        void main() { uint i = first + gl_GlobalInvocationID.x; data[i] = data[i - 16u] + uint(data.length()) - i; }""")
    no_reserve = 0x4000
    memory = mmap.mmap(-1, 5 << 30, flags=mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | no_reserve)
    data = np.frombuffer(memory, np.uint32)
    data[-24] = 100
    kernel[1](data, first=len(data) - 8)
    assert data[-9:].tolist() == [0, 108, 7, 6, 5, 4, 3, 2, 1]
    assert not data[(1 << 28) - 32 : (1 << 28) + 32].any()  # where a 32-bit offset would have landed


def test_names_strings_and_paths_never_become_code(build, capsys):
    """The names are Python's keywords and built-ins, and those that generated code uses."""
    names = ["lambda", "None", "import", "range", "print", "np", "u32", "f32", "global_id_x", "memory"]
    escape = "'''); raise SystemExit(); ('''{0}"
    kernel = build(f"""#line 1 "{escape}"
        kernel void def(global int *yield, {", ".join(f"int {name}" for name in names)}) {{
            for (int pass = 0; pass < lambda; pass++) yield[get_global_id(0)] += (uint)(0.5f * ({"+".join(names)}));
            printf("{escape}\\n");  // \"\"\" {escape}
        }}""")
    kernel[1](result := np.zeros(1, np.int32), **dict.fromkeys(names, 2))
    assert (result[0], capsys.readouterr().out) == (20, escape + "\n")
    compile(source_text(kernel.program), "emitted", "exec")


@pytest.mark.parametrize("check", [False, True])
def test_a_timeout_stops_a_launch_that_has_no_loop(build, check):
    kernel = build("buffer B { uint n; }; void main() { atomicAdd(n, 1u); }", timeout=0.05, check=check)
    with pytest.raises(shdr.Timeout):
        kernel[65_535, 65_535](np.zeros(1, np.uint32))


def test_the_collector_stays_on_when_two_threads_compile(monkeypatch):
    """The other thread finishes just after this one has found the collector off."""
    with monkeypatch.context() as patch:
        patch.setattr(gc, "isenabled", lambda: gc.enable() or False)
        shdr.compile(SUM)
    assert gc.isenabled()
