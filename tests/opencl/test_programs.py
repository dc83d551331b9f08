"""Runs programs/*.cl, in which each CHECK is a case."""

import re
from pathlib import Path

import numpy as np
import pytest

import shdr
from shdr.front.opencl import read
from shdr.front.text.reading import read_source
from shdr.front.text.settings import Settings
from shdr.ir import walk
from shdr.ir.analysis.validate import validate
from shdr.ir.nodes import Load, Store

PROGRAMS = sorted(Path(__file__).with_name("programs").glob("*.cl"))
each_program = pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: path.stem)


@each_program
def test_every_check_is_reached_and_holds(path, engine):
    lines = ["", *path.read_text().splitlines()]
    verdicts = np.zeros(len(lines), np.int32)
    shdr.load(path, engine=engine).over(1)(verdicts, np.zeros(16, np.int32), 1)
    checks = [number for number, line in enumerate(lines) if re.match(r"\s+(CHECK|SAME|NEAR)\(", line)]
    assert checks
    assert [f"{number}: {lines[number]}" for number in checks if verdicts[number] != 1] == []


@each_program
def test_the_ir_is_valid(path):
    validate(read(read_source(str(path)), Settings()).program())


def test_a_union_of_alike_members_needs_no_memory():
    program = read(read_source(str(Path(__file__).with_name("programs") / "unions.cl")), Settings()).program()
    (times,) = (each for each in walk.functions(program.entry) if each.name == "times")
    assert not any(isinstance(each, Load | Store) for each in walk.statements(times.body))
