"""The simplifier may change an expression's form, but never its value in any lane."""

import random

import pytest

from shdr.ir import semantics
from shdr.ir.ops import Op
from shdr.ir.types import I8, I32, I64, U16, U32, U64
from shdr.lanes.ir.graph import Graph
from shdr.lanes.ir.values import Node, operands_first

WIDTH = 8
TYPES = [I32, U32, I32, U32, I64, U64, I8, U16]
BINARY = [Op.ADD, Op.ADD, Op.SUB, Op.MUL, Op.DIV, Op.REM, Op.SHL, Op.SHR, Op.AND, Op.OR, Op.XOR, Op.MIN, Op.MAX]
NUMBERS = [0, 1, 2, 3, 7, 8, 15, 16, 24, 31, 32, 255, 256, -1, -8, 2**31 - 1, 2**31, 2**32 - 8, 2**63]


def apply(op, type, operand_type, *lanes):
    return list(map(semantics.operation(op, type, operand_type), *lanes))


class Expressions:
    """Makes each expression twice: through the simplifier, and as plain numbers."""

    def __init__(self, seed):
        self.random, self.g, self.leaves = random.Random(seed), Graph(WIDTH), {}

    def leaf(self, type):
        g, number = self.g, type.wrap(self.random.choice(NUMBERS))
        if self.random.random() < 0.5:
            return g.const(type, number), [number] * WIDTH
        unknown = g.pinned(type, 1)
        if self.random.random() < 0.5:
            self.leaves[unknown] = [number] * WIDTH
            return unknown, self.leaves[unknown]
        unknown.low, unknown.high = 0, type.highest // WIDTH  # as a gang's position is
        self.leaves[unknown] = [self.random.choice([0, 1, 5, unknown.high])] * WIDTH
        id = g.apply(Op.ADD, g.apply(Op.MUL, unknown, WIDTH), g.lane_numbers(type))
        return id, [first * WIDTH + lane for lane, first in enumerate(self.leaves[unknown])]

    def make(self, type, depth):
        g, choice = self.g, self.random.random()
        if depth == 0 or choice < 0.1:
            return self.leaf(type)
        if choice < 0.3:
            value, lanes = self.make(self.random.choice(TYPES), depth - 1)
            return g.convert(value, type), apply(Op.CONVERT, type, value.type, lanes)
        (a, left), (b, right) = self.make(type, depth - 1), self.make(type, self.random.randrange(depth))
        if choice < 0.4:
            op = self.random.choice([Op.EQ, Op.NE, Op.LT, Op.LE])
            test = g.apply(Op.NOT, g.apply(op, a, b))
            holds = apply(op, test.type, type, left, right)
            return g.apply(Op.SELECT, test, a, 5), [5 if h else lane for h, lane in zip(holds, left, strict=True)]
        op = self.random.choice(BINARY)
        return g.apply(op, a, b), apply(op, type, type, left, right)

    def evaluate(self, root):
        lanes = dict(self.leaves)
        for value in operands_first([root]):
            if value.op in (Node.CONST, Node.PATTERN):
                lanes[value] = list(self.g.lanes_of(value))
            elif value.args:
                lanes[value] = apply(value.op, value.type, value.args[0].type, *[lanes[arg] for arg in value.args])
            assert all(value.low <= lane <= value.high and lane % (1 << value.zeros) == 0 for lane in lanes[value])
        return lanes[root]


@pytest.mark.parametrize("type", [I32, U32, I64, U64, I8], ids=repr)
def test_random_integer_expressions_keep_their_values(type):
    for seed in range(600):
        expressions = Expressions(f"{type} {seed}")
        value, want = expressions.make(type, 4)
        assert expressions.evaluate(value) == want, seed


def test_the_low_and_high_bits_of_an_id_come_apart():
    g = Graph(WIDTH)
    id = g.apply(Op.ADD, g.apply(Op.MUL, g.pinned(U32, 1), WIDTH), g.lane_numbers())
    assert g.apply(Op.REM, id, 4).data == (0, 1, 2, 3, 0, 1, 2, 3)
    assert not g.apply(Op.DIV, id, 24).varies
