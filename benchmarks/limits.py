"""Time and memory for sources that are large, or past a limit: `python benchmarks/limits.py [WORD ...]`.

Each source is loaded and run in a process of its own, with an empty cache. Only those whose label has a WORD are.
"""

import multiprocessing
import os
import resource
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor

import numpy as np

import shdr
from shdr.support import limits

Parts = tuple[str, str]  # what stands before the entry point, and its body

LANGUAGES = {
    "GLSL": "buffer B {{ int x[]; }};\n{}\nvoid main() {{ int i = int(gl_GlobalInvocationID.x), a = x[i]; {} }}",
    "OpenCL": "{}\nkernel void k(global int *x) {{ int i = get_global_id(0), a = x[i]; {} }}",
}


def each(template: str, count: int, between: str = "\n") -> str:
    return between.join(template.format(number, number + 1) for number in range(count))


# Each with its usual size.
GROWING: dict[str, tuple[int, Callable[[int], Parts]]] = {
    "terms of a sum": (200, lambda n: ("", f"x[i] = {each('(a ^ {0})', n, ' + ')};")),
    "else ifs": (50, lambda n: ("", each("if (a == {0}) a = a * a + {1};", n, " else ") + " x[i] = a;")),
    "stores": (100, lambda n: ("", each("x[i + 64 * {0}] = a += a >> 3;", n))),
    "functions": (
        100,
        lambda n: (each("int f{0}(int a) {{ return a * a + {0}; }}", n), each("a = f{0}(a);", n) + " x[i] = a;"),
    ),
    "entries of a table": (2000, lambda n: ("", f"const int t[] = {{{each('{0}', n, ', ')}}}; x[i] = t[a];")),
}

PAST_A_LIMIT: dict[str, Callable[[], Parts]] = {
    "source size": lambda: (" " * limits.SOURCE_BYTES, ""),
    "tokens": lambda: ("", "a++;" * (limits.TOKENS // 3)),
    "macros": lambda: ("#define A0 1\n" + each("#define A{1} A{0} + A{0}", 60), "a = A60;"),
    "brackets": lambda: ("", "a = " + "(" * 100_000),
    "depth": lambda: ("", "a = " + "- " * 2 * limits.TREE_DEPTH + "a;"),
    "inlining": lambda: (
        "int f0(int a) { return a * a + 1; }" + each("int f{1}(int a) {{ return f{0}(f{0}(a)); }}", 60),
        "x[i] = f60(a);",
    ),
    "array size": lambda: ("", "int t[2000000000]; t[a] = 1; x[i] = t[i];"),
}


def first_result(source: str) -> tuple[str, float, float]:
    """What happened, in how many seconds of processor time, and with how many more MiB at the peak."""
    x = np.zeros(64, np.int32)
    with tempfile.TemporaryDirectory() as os.environ["SHDR_CACHE_DIR"]:
        for language in LANGUAGES.values():  # so that importing the compiler does not count
            shdr.compile(language.format("", "x[i] = a;")).over(64)(x)
        start, before, outcome = time.process_time(), _peak_mebibytes(), "ran"
        try:
            shdr.compile(source, timeout=5).over(64)(x)
        except shdr.ShdrError as error:
            outcome = error.args[0]
    return outcome, time.process_time() - start, _peak_mebibytes() - before


def _peak_mebibytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def sources() -> Iterator[tuple[str, str]]:
    for name, language in LANGUAGES.items():
        for what, (usual, parts) in GROWING.items():
            for count in usual, 10 * usual:
                yield f"{name}, {count} {what}", language.format(*parts(count))
        for what, past in PAST_A_LIMIT.items():
            yield f"{name}, past the limit on {what}", language.format(*past())


def main() -> None:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        for label, source in sources():
            if any(word in label for word in sys.argv[1:] or [""]):
                outcome, seconds, mebibytes = pool.submit(first_result, source).result()
                print(f"{label:44}{seconds:6.2f} s {mebibytes:5.0f} MiB  {outcome}", flush=True)


if __name__ == "__main__":
    main()
