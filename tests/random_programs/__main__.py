"""Runs many random shaders, and shrinks those that fail."""

import argparse
import os
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool

from .cases import FAMILIES, Case, Fault
from .dialects import DIALECTS
from .settings import CPUS
from .shrinking import shrink
from .spirv import SpirvCase


def parse_arguments():
    parser = argparse.ArgumentParser(prog="python -m tests.random_programs", description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=1, help="how many seeds; each gives one shader")
    parser.add_argument("--language", choices=DIALECTS, help="by default the seed chooses")
    parser.add_argument("--family", choices=FAMILIES, help="by default the seed chooses")
    parser.add_argument("--via-spirv", action="store_true", help="compare GLSL with the SPIR-V that is made of it")
    parser.add_argument("--cpu", choices=CPUS, action="append", help="by default all that this one can stand in for")
    parser.add_argument("--engine", choices=("numba", "python"), default="numba", help="the engine under test")
    parser.add_argument("--check", action="store_true", help="run it under the checker")
    parser.add_argument("--force", action="append", default=[], metavar="NAME", help="as in shdr/lanes/switches.py")
    parser.add_argument("--off", action="append", default=[], metavar="NAME", help="an optimisation to skip")
    parser.add_argument("--shrink", action="store_true", help="print each failing shader, made as small as it gets")
    parser.add_argument("--show", action="store_true", help="print the shaders, and run nothing")
    parser.add_argument("--most-failures", type=int, default=10, metavar="N", help="stop after so many")
    return parser.parse_args()


class Worker:
    """Another process, so that a crash is one more kind of fault."""

    def __init__(self):
        self.pool = ProcessPoolExecutor(1)

    def fault(self, case, *options):
        try:
            return self.pool.submit(case.fault, *options).result()
        except BrokenProcessPool:
            self.pool = ProcessPoolExecutor(1)
            return Fault("crash", "the process died")


def outcome(case, arguments, worker):
    def fault():
        return worker.fault(case, arguments.engine, arguments.check, arguments.cpu or list(CPUS))

    def fails_alike():
        """An edit can move a `break` to a loop that has barriers, and so make a true race."""
        if (fault() or [None])[0] != found.kind:
            return False
        return found.kind != "results differ" or not worker.fault(case, "python", True)

    if not (found := fault()):
        return "agree"
    if arguments.shrink:
        shrink(case, fails_alike)
        print(f"\n{case}")
        found = fault() or found
    print(f"\n{case.name}: {found.kind}\n{case.settings}\n{found.details}", flush=True)
    return found.kind


def main():
    arguments, worker = parse_arguments(), Worker()
    outcomes, families = Counter(), Counter()
    for seed in range(arguments.first, arguments.first + arguments.count):
        case = SpirvCase(seed) if arguments.via_spirv else Case(arguments.language, seed, arguments.family)
        force, off = (*case.settings.force, *arguments.force), (*case.settings.off, *arguments.off)
        case.settings = case.settings._replace(force=force, off=off)
        if arguments.show:
            print(case)
            continue
        if sys.stderr.isatty():
            print(f"\r{case.name:40}", end="", file=sys.stderr, flush=True)
        outcomes[outcome(case, arguments, worker)] += 1
        families[case.family] += 1
        if outcomes.total() - outcomes["agree"] >= arguments.most_failures:
            break
    worker.pool.shutdown()
    print("".join(f"\n{count:6} {what}" for what, count in outcomes.most_common()), "\nof", dict(families))
    return int(outcomes.total() > outcomes["agree"])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as cache:
        os.environ["SHDR_CACHE_DIR"] = cache
        sys.exit(main())
