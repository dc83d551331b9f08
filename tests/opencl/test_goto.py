"""Random programs of gotos, each also run as a flat list of instructions."""

import random

import numpy as np
import pytest

import shdr
from shdr.front.opencl import read
from shdr.front.text.settings import Settings
from shdr.ir.analysis.validate import validate
from shdr.support.span import SourceFile

LABELS = 5
TOSSES = 30  # after so many, no condition holds, and so the program ends


class Program:
    """C text, and instructions for it: ("note", n), ("label", name), and (condition, label) for a jump."""

    def __init__(self, seed):
        self.random, self.code = random.Random(seed), []
        self.unplaced = [f"l{n}" for n in range(LABELS)]
        self.text = self.block(3)
        self.text += "".join(self.label() for _ in list(self.unplaced))

    def label(self):
        self.code.append(("label", name := self.unplaced.pop()))
        return f"{name}: ;"

    def block(self, depth):
        return "".join(self.statement(depth) for _ in range(self.random.randint(2, 4)))

    def statement(self, depth):
        kind, here = self.random.choice(["note", "goto", "label"] + ["if", "while"] * (depth > 0)), len(self.code)
        if kind == "label" and self.unplaced:
            return self.label()
        if kind == "goto":
            self.code.append(("taken", name := f"l{self.random.randrange(LABELS)}"))
            return f"if (TOSS) goto {name};"
        if kind == "if":
            self.code.append(("not taken", f"else{here}"))
            then = self.block(depth - 1)
            self.code += [("always", f"end{here}"), ("label", f"else{here}")]
            otherwise = self.block(depth - 1)
            self.code.append(("label", f"end{here}"))
            return f"if (TOSS) {{ {then} }} else {{ {otherwise} }}"
        if kind == "while":
            self.code += [("label", f"top{here}"), ("not taken", f"end{here}")]
            body = self.block(depth - 1)
            self.code += [("always", f"top{here}"), ("label", f"end{here}")]
            return f"while (TOSS) {{ {body} }}"
        self.code.append(("note", here))
        return f"path = path * 31 + {here};"

    def path(self, coins):
        path = at = 0
        while at < len(self.code):
            action, operand = self.code[at]
            at += 1
            if action == "note":
                path = (path * 31 + operand) % 2**32
            elif action != "label":
                coins >>= action != "always"
                if action in ("always", "taken" if coins & 1 else "not taken"):
                    at = self.code.index(("label", operand))
        return path


@pytest.mark.parametrize(("engine", "seeds"), [("python", range(40)), ("numba", range(40, 44))])
def test_gotos_go_where_they_should(engine, seeds):
    coins = np.random.default_rng(0).integers(0, 1 << TOSSES, 32, np.uint32)
    for program in map(Program, seeds):
        source = f"""#define TOSS (coins >>= 1) & 1
            kernel void k(global uint *x) {{
                uint coins = x[get_global_id(0)], path = 0; {program.text} x[get_global_id(0)] = path; }}"""
        validate(read(SourceFile("goto.cl", source), Settings()).program())
        paths = coins.copy()
        shdr.compile(source, engine=engine)(paths)
        assert paths.tolist() == [program.path(int(each)) for each in coins], source


@pytest.mark.parametrize("skip", ["if (skips) goto after; DECLARE after:", "switch (skips) case 0: { DECLARE case 1:"])
@pytest.mark.parametrize("declare", ["int a[3]; a[i] = 7;", "int a[3] = {7, 7, 7};"])
def test_an_array_whose_declaration_is_skipped_keeps_nothing_from_an_earlier_call(build, skip, declare):
    body = f"{skip.replace('DECLARE', declare)} a[0]++; return a[i]; {'}' * skip.count('{')}"
    out = np.ones(2, np.int32)
    build(f"""int f(int skips, int i) {{ {body} }}
        kernel void k(global int *out) {{ int i = out[0]; out[0] = f(i - 1, i); out[1] = f(i, i); }}""")[1](out)
    assert out.tolist() == [7, 0]
