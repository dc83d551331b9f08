"""Mutates our own shaders and loads them: whatever comes out, the only exception allowed is a ShdrError.

python tests/fuzz/fuzzer.py --seconds 600 --seed 1 --save /tmp/faults
"""

import argparse
import ast
import random
import re
import time
import traceback
from contextlib import suppress
from pathlib import Path

import shdr
from shdr.engines.python.emit import source_text
from shdr.front.glsl.export import TARGETS, export
from shdr.front.languages import identify
from shdr.front.text.settings import Settings
from shdr.ir.analysis.validate import validate
from shdr.support.limits import deep_recursion

ROOT = Path(__file__).parents[2]
SLOWEST_SECONDS = 5

PIECE = re.compile(r"(?:\s|//[^\n]*)*(?:[\w.]*\d[\w.]*|\w+|[-+*/%&|^<>=!#]+|.)", re.DOTALL)
NUMBERS = """0 1 -1 3 33 65 1u 0u 4294967295u 2147483647 2147483648 99999999999999999999 0x80000000 077 09 1000000
    0.0 1.5 1e39 1e-46 1.0lf 1.0hf 1.0h 1ul 1l true (1/0) (0.0/0.0) (1<<40) (-2147483647-1) 'a' "text\""""
SIGNS = (
    "( ) [ ] { } ; , . ? : = += <<= ++ -- + - * / % & | ^ ~ ! << >> == < && || ^^ -> ... [] () {} # ## \\ /* \0 \u201c"
)
DIRECTIVES = """#if|#if 0|#else|#elif 1/0|#endif|#ifdef|#define|#define A(|#define i(x) x##x #x|#define float
    |#undef main|#define x x x|#line 0|#line 7 "a"|#include "a"|#include|#version 100|#version 310 es|#pragma once
    |#pragma|#extension all : warn|#error|_Pragma(|$(A)"""
WORDS = {
    "glsl": """void bool int uint float double vec2 vec3 ivec4 bvec2 uvec3 dvec2 mat2 mat3x2 float16_t int8_t uint64_t
        sampler2D image2D texture2D sampler atomic_uint struct const in out inout uniform buffer shared flat precise
        readonly writeonly highp layout(std140) layout(row_major) layout(binding=1) layout(constant_id=1) return break
        continue discard case default switch for while do else main length .length() .xyzw .x gl_FragColor
        gl_WorkGroupSize barrier() texture imageLoad atomicAdd subgroupAdd modf mix dFdx""",
    "opencl": """void bool char uchar short int uint long ulong half float double float2 float3 int4 uchar16 size_t
        image2d_t sampler_t event_t struct union enum typedef const volatile static inline extern kernel global local
        constant private sizeof vec_step goto return break continue case default switch for while do else .s0 .lo .xy
        (int) (float4) (char*) (void*) __attribute__((packed)) __attribute__((aligned(3))) barrier(0) vload4
        convert_int_sat as_int select atomic_add printf NULL""",
    "wgsl": """bool i32 u32 f32 f16 vec2 vec3f vec4<u32> vec2<bool> mat2x2f mat3x2 array array<i32> array<f32,2>
        atomic<u32> ptr<function,i32> ptr<storage,array<u32>> buffer buffer<16> texture_2d<f32> texture_depth_cube
        sampler var let const override fn struct alias return break continue continuing discard case default switch for
        while loop else _ const_assert private workgroup uniform storage read_write <workgroup> @align(16) @size(8)
        @location(0) @id(1) @builtin(position) @must_use @fragment @vertex .xyzw .x 1i 1h 0x1p1023 9223372036854775807
        bitcast<f32> select arrayLength bufferView<u32> workgroupUniformLoad atomicAdd subgroupAdd frexp ldexp mix dot
        dpdx textureLoad""",
}


TYPE = re.compile(
    r"void|bool|(u?(char|short|int|long)|half|float|double)\d*(_t)?|\w{0,3}(vec|mat)[234](x.)?|\w+[123][dD]\w*"
    r"|[iuf](16|32)|(vec[234]|mat[234]x[234])[fhiu]|(array|atomic|ptr)<.*"
)
OPERATORS = "= += <<= + - * / % & | ^ << >> == < && || ,"
# What a name may be turned into. `@` is another name.
WRAPPINGS = """{}[@] {}[-1] {}[99] {}.x {}.wzyx {}.@ {}.length() {}() {}(@) @({}) @({},@) @({},@,@) @[2]({},@)
    (@){} -{} !{} ~{} {}++ &{} *{} (@?{}:@) (@,{}) ({}=@) {{{},@}} @[]{} (@){{{}}} {}[] sizeof({})"""


def shaders_in(folder):
    """(text, kind) for each shader file, with its includes pasted in. WGSL counts as a kind."""
    for path in sorted(folder.rglob("*")):
        if path.suffix in (".comp", ".frag", ".cl", ".wgsl"):
            pieces = re.split(r'#include "(?!shdr)(.*)"', path.read_text(errors="replace"))
            pieces[1::2] = ((path.parent / name).read_text() for name in pieces[1::2])
            yield "".join(pieces), identify(path.name, "", Settings(), None, None).kind or "wgsl"


def shaders_in_tests():
    """The whole shaders that the tests hold as strings; they use far more of the languages than the examples do."""
    trees = (ast.parse(path.read_text()) for path in sorted((ROOT / "tests").rglob("test_*.py")))
    strings = (node.value for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Constant))
    for text in strings:
        if isinstance(text, str) and re.search(r"void main|kernel void|\bfn \w+\(", text):
            with suppress(shdr.ShdrError):
                kernel = shdr.compile(text, engine="python")
                yield text, "wgsl" if kernel.program.language == "wgsl" else kernel.kind


def mutate(text, kind, donor, rng):
    pieces, foreign = PIECE.findall(text), PIECE.findall(donor)
    words = WORDS.get(kind, WORDS["glsl"]).split()
    for _ in range(rng.choice((1, 1, 1, 2, 3))):
        change = rng.choices((_change_a_word, _move_a_group, _damage), (6, 3, 1))[0]
        change(pieces, foreign, words, rng)
    return "".join(pieces)


def _change_a_word(pieces, foreign, words, rng):
    """Mostly leaves something that parses, and so reaches the type checker."""
    at = rng.choice([at for at, piece in enumerate(pieces) if _bare(piece) not in "()[]{};,"] or [0])
    old = _bare(pieces[at])
    nearby = [*pieces[max(at - 60, 0) : at + 20], *rng.choices(foreign, k=3)]
    names = [name for name in map(_bare, nearby) if name.isidentifier()] or words
    if TYPE.fullmatch(old):
        types = [word for word in words if TYPE.fullmatch(word)]
        new = rng.choice((rng.choice(types), rng.choice(types), f"{rng.choice(words)} {old}", f"{old}[2]", f"{old}*"))
    elif old in OPERATORS.split():
        new = rng.choice(OPERATORS.split())
    elif rng.random() < 0.3:
        new = re.sub("@", lambda _: rng.choice(names), rng.choice(WRAPPINGS.split()).format(old))
    else:
        new = rng.choice(rng.choice((names, names, words if old.isidentifier() else NUMBERS.split(), NUMBERS.split())))
    pieces[at] = f"{pieces[at].removesuffix(old)} {new} "


def _move_a_group(pieces, foreign, words, rng):
    """Puts one statement, or the content of one pair of brackets, in the place of another."""
    opening, closing = rng.choice(("()", "()", "[]", "{}", ";;", ";;", ",,"))
    source = rng.choice((pieces, pieces, foreign))
    inserted = source[_group(source, opening, closing, rng)] if rng.random() < 0.9 else []
    pieces[_group(pieces, opening, closing, rng)] = inserted or [" "]


def _group(pieces, opening, closing, rng):
    start = rng.choice([at + 1 for at, piece in enumerate(pieces) if _bare(piece) == opening] or [0])
    depth = 0
    for end, text in enumerate(map(_bare, pieces[start:]), start):
        if depth <= 0 and text in (closing, ")", "]", "}"):
            return slice(start, end)
        depth += (text in "([{") - (text in ")]}")
    return slice(start, start)


def _damage(pieces, foreign, words, rng):
    at, directive = rng.randrange(len(pieces)), rng.choice(DIRECTIVES.split("|"))
    pieces[at : at + rng.choice((0, 1, 1, 8))] = [rng.choice((" ", rng.choice(SIGNS.split(" ")), f"\n{directive}\n"))]


def _bare(piece):
    return (piece.split() or [" "])[-1]


def mutants(corpus, seed):
    rng = random.Random(seed)
    while True:
        text, kind = rng.choice(corpus)
        donor = rng.choice([other for other, its_kind in corpus if its_kind == kind])
        yield mutate(text, kind, donor, rng), kind


def load(text, kind):
    """Whether the text is a valid shader. If so, the stages that follow the front end must take it too."""
    try:
        kernel = shdr.compile(text, engine="python", **{"language" if kind == "wgsl" else "kind": kind})
    except shdr.ShdrError as error:
        assert str(error)
        return False
    if kernel.program.entry:
        with deep_recursion(), suppress(shdr.ShdrError):
            validate(kernel.program)
            source_text(kernel.program)
    if kind == "wgsl":
        with deep_recursion():
            kernel.module.portability_errors()
    for target in TARGETS if kernel.program.language == "glsl" else ():
        with suppress(shdr.ShdrError):
            export(kernel.module, target)
    return True


def fault_of(text, kind):
    """Where loading went wrong and the traceback, or None."""
    began = time.process_time()
    try:
        load(text, kind)
    except Exception as error:
        last = traceback.extract_tb(error.__traceback__)[-1]
        return f"{type(error).__name__}-{Path(last.filename).stem}-{last.name}", traceback.format_exc(-8)
    spent = time.process_time() - began
    return (f"slow-{kind}", f"took {spent:.0f} s") if spent > SLOWEST_SECONDS else None


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folders", type=Path, nargs="*", help="of further shaders to mutate")
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--save", type=Path, required=True, help="a folder for one shader of each kind of fault")
    arguments = parser.parse_args()
    arguments.save.mkdir(parents=True, exist_ok=True)
    folders = [ROOT / "examples", ROOT / "tests", *arguments.folders]
    corpus = [*shaders_in_tests(), *(each for folder in folders for each in shaders_in(folder))]
    faults, count, deadline = set(), 0, time.monotonic() + arguments.seconds
    for text, kind in mutants(corpus, arguments.seed):
        if time.monotonic() > deadline:
            break
        count += 1
        if (fault := fault_of(text, kind)) and fault[0] not in faults:
            faults.add(fault[0])
            (arguments.save / f"{fault[0]}.{kind}").write_text(text)
            (arguments.save / f"{fault[0]}.log").write_text(fault[1])
            print(fault[0], flush=True)
    print(f"{count:,} mutants in {time.process_time():.0f} s of processor time, {len(faults)} kinds of fault")
    return bool(faults)


if __name__ == "__main__":
    raise SystemExit(main())
