from pathlib import Path
from typing import NamedTuple

import pytest

from shdr.cli import main

SCALE = """#version 430
layout(local_size_x = 1) in;
layout(std430, binding = 0) readonly buffer In { float x[]; };
layout(std430, binding = 1) writeonly buffer Out { float y[]; };
uniform float gain = 2.0;
void main() {
    uint i = gl_GlobalInvocationID.x;
    if (gain > 100.0) return;
    y[i] = gain * x[i];
}
"""


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes a file in an empty working folder that has scale.comp."""
    monkeypatch.chdir(tmp_path)

    def write(name, text):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text, encoding="utf-8")

    write("scale.comp", SCALE)
    return write


@pytest.fixture
def shdr(write, capsys):
    """Runs a command line, whose words have no spaces unless they are given apart, and checks its exit status."""

    def shdr(line, *words, status=0):
        try:
            got = main([*line.split(), *words])
        except SystemExit as stop:
            got = stop.code
        outcome = Outcome(got, *capsys.readouterr())
        assert got == status, outcome
        return outcome

    return shdr


@pytest.fixture
def run(shdr):
    """`shdr run`, with nothing to compile."""
    return lambda line, *words, status=0: shdr(f"run --engine python {line}", *words, status=status)
