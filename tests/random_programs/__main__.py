"""Runs many random shaders, and shrinks those that fail."""

import argparse
import faulthandler
import os
import sys
import tempfile
from collections import Counter

from shdr.engines.numba import engine

from .cases import FAMILIES, Case
from .dialects import DIALECTS
from .shrinking import shrink


def parse_arguments():
    parser = argparse.ArgumentParser(prog="python -m tests.random_programs", description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=1, help="how many seeds; each gives a shader in each language")
    parser.add_argument("--language", choices=DIALECTS)
    parser.add_argument("--family", choices=FAMILIES, default="control", help="odd control flow, or array code")
    parser.add_argument("--engine", choices=("numba", "python"), default="numba", help="the engine under test")
    parser.add_argument("--check", action="store_true", help="run it under the checker")
    parser.add_argument("--large", action="store_true", help="compile it as for a large launch with long rows")
    parser.add_argument("--shrink", action="store_true", help="print each failing shader, made as small as it gets")
    parser.add_argument("--show", action="store_true", help="print the shaders, and run nothing")
    parser.add_argument("--most-failures", type=int, default=10, metavar="N", help="stop after so many")
    return parser.parse_args()


def outcome(case, arguments):
    def fault():
        return case.fault(arguments.engine, arguments.check)

    def fails_alike():
        """An edit can move a `break` to a loop that has barriers, and so make a true race."""
        if (fault() or [None])[0] != found[0]:
            return False
        return found[0] != "results differ" or not case.fault("python", check=True)

    if not (found := fault()):
        return "agree"
    if arguments.shrink:
        shrink(case, fails_alike)
        print(f"\n{case}")
    print(f"\n{case.name}: {found[0]}\n{(fault() if arguments.shrink else found)[1]}", flush=True)
    return found[0]


def main():
    arguments = parse_arguments()
    faulthandler.enable()
    if arguments.large:
        engine._is_large, engine._LONG_ROW = lambda dispatch: True, 0
    languages = [arguments.language] if arguments.language else DIALECTS
    seeds = range(arguments.first, arguments.first + arguments.count)
    tally = Counter()
    for case in (Case(language, seed, arguments.family) for seed in seeds for language in languages):
        if arguments.show:
            print(case)
            continue
        print(f"\r{case.name:24}", end="", file=sys.stderr, flush=True)  # so that a crash names its shader
        tally[outcome(case, arguments)] += 1
        if tally.total() - tally["agree"] >= arguments.most_failures:
            break
    print("".join(f"\n{count:6} {what}" for what, count in tally.most_common()))
    return int(tally.total() > tally["agree"])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as cache:
        os.environ["SHDR_CACHE_DIR"] = cache
        sys.exit(main())
