"""Fuzzes the SPIR-V front end: loads mutants of some modules, and allows no exception but a `ShdrError`.

python tests/spirv/mutation.py --seconds 600 --save failures MODULE.spv ...
"""

import argparse
import random
import struct
import time
import traceback
from pathlib import Path

import shdr
from shdr.engines.numba.compiler import listing
from shdr.engines.variants import typical_variant

SEED = """#version 450
    #extension GL_KHR_shader_subgroup_arithmetic : require
    layout(local_size_x_id = 0) in;
    layout(constant_id = 1) const int TAPS = 3;
    struct Body { vec3 place; mat2 turn; int marks[2]; };
    layout(binding = 0) buffer Bodies { uint count; Body bodies[]; };
    layout(binding = 1) uniform Rig { layout(row_major) mat3 view; float weights[TAPS + 1]; };
    layout(binding = 2, r32i) uniform iimage2D tally;
    layout(binding = 3) uniform sampler2D maps[2];
    shared float tile[16];
    float weighed(Body body, inout int tries) {
        for (int n = 0; n < TAPS; n++, tries++) if (weights[n] < 0.0) return body.turn[n % 2].x;
        return length(view * body.place);
    }
    void main() {
        uint i = gl_GlobalInvocationID.x;
        int tries = 0;
        tile[i] = weighed(bodies[i], tries);
        barrier();
        switch (tries) { case 0: tries = 4; case 1: atomicAdd(count, 1u); break; default: return; }
        imageAtomicMax(tally, ivec2(i), subgroupAdd(tries));
        bodies[i].place = textureLod(maps[i], vec2(tile[3]), 0.0).zyx * float[](1.0, 2.0, 3.0, 4.0, 5.0)[tries];
    }"""


def instructions_of(words):
    found, at = [], 5
    while at < len(words):
        found.append(words[at : at + (words[at] >> 16)])
        at += len(found[-1])
    return found


def mutant(module, rng):
    """Most changes keep the lengths of instructions right, so that they get past the reader."""
    words = list(struct.unpack(f"<{len(module) // 4}I", module))
    code = instructions_of(words)
    for _ in range(rng.choice((1, 1, 1, 2, 4))):
        at, other = rng.randrange(len(code)), rng.choice(code)
        one, place = code[at], rng.randrange(len(code[at]))
        match rng.randrange(10):
            case 0:
                del code[at]
            case 1:
                code.insert(rng.randrange(len(code)), code.pop(at))
            case 2:
                one[0] = one[0] & 0xFFFF0000 | rng.choice((other[0] & 0xFFFF, rng.randrange(404)))
            case 3:
                rest = rng.choice((one[1:-1], [*one[1:], rng.randrange(words[3])]))
                code[at] = [(len(rest) + 1) << 16 | one[0] & 0xFFFF, *rest]
            case 4:
                one[place] = rng.choice((one[place] ^ 1 << rng.randrange(32), 0xFFFFFFFF, 0x7FFFFFFF, 0))
            case _:
                numbers = (rng.randrange(words[3]), rng.choice(other), one[place] + 1 & 0xFFFFFFFF, rng.randrange(13))
                one[place] = rng.choice(numbers) if place else one[place]
    words[5:] = [word for each in code for word in each]
    return struct.pack(f"<{len(words)}I", *words)


def loads(module, compiles=False):
    """Goes as far as it can without arguments."""
    try:
        kernel = shdr.compile(module, check=compiles)
        assert repr(kernel) and kernel.interface is not None and kernel.runner.binder
        if compiles:
            listing(kernel.program, typical_variant(kernel.program, 32), "asm")
    except shdr.ShdrError as error:
        assert str(error)
        return False
    return True


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("modules", type=Path, nargs="+")
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--compile", action="store_true", help="also instrument and compile those that load")
    parser.add_argument("--save", type=Path, help="a folder for one mutant of each kind of failure")
    arguments = parser.parse_args()
    modules, rng = [path.read_bytes() for path in arguments.modules], random.Random(arguments.seed)
    failures, outcomes, end = set(), [], time.process_time() + arguments.seconds
    while time.process_time() < end:
        module = mutant(rng.choice(modules), rng)
        try:
            outcomes.append(loads(module, arguments.compile))
        except Exception as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            if (kind := f"{type(error).__name__}-{Path(frame.filename).stem}-{frame.lineno}") not in failures:
                failures.add(kind)
                print(kind, str(error)[:200], flush=True)
                if arguments.save:
                    arguments.save.mkdir(exist_ok=True)
                    (arguments.save / f"{kind}.spv").write_bytes(module)
    print(f"{sum(outcomes)} loaded, {outcomes.count(False)} were refused, and {len(failures)} kinds of failure")
    return bool(failures)


if __name__ == "__main__":
    raise SystemExit(main())
