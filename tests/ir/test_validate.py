"""The validator passes what the front ends and the checker make, and names each broken rule."""

from pathlib import Path

import pytest

import shdr
from shdr.ir import nodes as n
from shdr.ir.analysis.validate import InvalidProgram, validate
from shdr.ir.ops import Id, Op, SubgroupOp, Update
from shdr.ir.program import Program
from shdr.ir.types import BOOL, F32, I32, U32

EXAMPLES = Path(__file__).parents[2] / "examples" / "shaders"

ONE, HALF, TRUE = n.Const(I32, 1), n.Const(F32, 0.5), n.Const(BOOL, True)
WHOLE, FRACTION, FIXED = n.Var(I32), n.Var(F32), n.Var(I32, fixed=True)
LABEL = n.Label()
SHARED = n.Address(n.Memory("tile", n.Space.SHARED, 16))
CONSTANT = n.Address(n.Memory("table", n.Space.CONSTANT, 4, bytes(4)))


def function(*body):
    return n.Function("f", (), (), list(body))


@pytest.mark.parametrize("name", ["matmul.comp", "subgroup_scan.comp", "glow.frag", "resize.cl"])
def test_real_programs_are_valid_with_and_without_the_checker(name):
    kernel = shdr.load(EXAMPLES / name, check=True)
    checked = kernel.runner.variants.program
    assert kernel.program.entry and checked.entry is not kernel.program.entry
    validate(kernel.program)
    validate(checked)


BROKEN = {
    "the types differ": [n.Assign(WHOLE, HALF)],
    "wrong operand types": [n.Assign(FRACTION, n.Apply(F32, Op.SHL, (HALF, HALF)))],
    "its type does not hold": [n.Assign(FRACTION, n.Const(F32, 0.1))],
    "no such axis": [n.Assign(n.Var(U32), n.LaunchId(Id.GLOBAL_ID, 3))],
    "assigned twice": [n.Assign(FIXED, ONE), n.Assign(FIXED, ONE)],
    "outside its assignment's block": [n.If(TRUE, [n.Assign(FIXED, ONE)]), n.Assign(WHOLE, FIXED)],
    "of another function": [n.Assign(WHOLE, ONE), n.Call((), function(n.Assign(WHOLE, ONE)), ())],
    "nothing supplies": [n.Load((WHOLE,), n.Address(n.Memory("data", n.Space.BUFFER)))],
    "read-only": [n.Store(CONSTANT, (ONE,))],
    "of one type": [n.Store(SHARED, (ONE, HALF))],
    "an index is no integer": [n.Store(n.Address(SHARED.memory, 0, (n.Subscript(HALF, 4),)), (ONE,))],
    "bits of a float": [n.Atomic(FRACTION, Update.XOR, SHARED, HALF)],
    "no combiner": [n.Collective(FRACTION, SubgroupOp.REDUCE, (HALF,), Op.XOR)],
    "is no bool": [n.If(ONE, [])],
    "wrong arguments": [n.Call((), function(), (ONE,))],
    "wrong results": [n.Return((ONE,))],
    "outside its loop or block": [n.Serial([n.Break(LABEL)])],
    "outside its loop's body": [n.Loop(LABEL, [], [n.Continue(LABEL)])],
    "nested in itself": [n.Block(LABEL, [n.Block(LABEL, [])])],
    "Serial waits": [n.Serial([n.Call((), function(n.Barrier()), ())])],
}


@pytest.mark.parametrize("problem", BROKEN)
def test_a_broken_rule_is_named(problem):
    with pytest.raises(InvalidProgram, match=problem):
        validate(Program("broken", "compute", function(*BROKEN[problem])))


def test_recursion_is_refused():
    entry = function()
    entry.body.append(n.Call((), entry, ()))
    with pytest.raises(InvalidProgram, match="calls itself"):
        validate(Program("endless", "compute", entry))
