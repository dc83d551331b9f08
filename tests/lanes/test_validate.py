"""The validator must reject each kind of broken lane IR, and the printer show sound IR as it is."""

import pytest

from shdr.ir.nodes import Memory, Space
from shdr.ir.ops import Op
from shdr.ir.types import F32, U32
from shdr.lanes import pipeline
from shdr.lanes.analysis.uniformity import infer_uniformity
from shdr.lanes.ir.flow import Access, Guard, IndexTerm, Join, Jump, Place
from shdr.lanes.ir.graph import Graph
from shdr.lanes.ir.printer import steps_text
from shdr.lanes.ir.validate import Form, InvalidLaneIR, validate
from shdr.lanes.ir.values import Uniformity


class Sample:
    """`data[0] = lane < 2 ? data[lane] + 1 : 0`."""

    def __init__(self):
        self.g = g = Graph(4)
        data, self.root, self.join = Memory("data", Space.BUFFER), Join([]), Join([], id=2)
        self.loaded, self.join.results = g.pinned(U32, 1), (g.pinned(U32, 2),)
        self.sum = g.apply(Op.ADD, self.loaded, 1)
        self.load = Access(Place(data, 0, (IndexTerm(g.lane_numbers(), 4),), g.true), id=1, results=(self.loaded,))
        self.guard = Guard([self.load, Jump(self.join, (self.sum,))], g.apply(Op.LT, g.lane_numbers(), 2))
        self.join.body = [self.guard, Jump(self.join, (g.const(U32, 0),))]
        self.store = Access(Place(data, 0, (), g.true), self.join.results)
        self.root.body = [self.join, self.store, Jump(self.root)]
        infer_uniformity(g, self.root, no_alias=False)


def test_sound_steps_pass_and_print():
    sample = Sample()
    validate([sample.root], Form.UNIFORMITY, "")
    assert steps_text([sample.root]).splitlines() == [
        "join ^0",
        "  join ^1 diverges -> %v1:u32",
        "    if <1 1 0 0>",
        "      %v2:u32 = load @data[<0 1 2 3> * 4]",
        "      %v3:u32 = add %v2, 1",
        "      jump ^1 %v3",
        "    jump ^1 0",
        "  store @data[0] = %v1",
        "  jump ^0",
    ]


DAMAGE = {
    "out of its scope": lambda s: setattr(s.store, "values", (s.sum,)),
    "runs off the end": lambda s: s.guard.body.pop(),
    "is not around it": lambda s: s.root.body.insert(1, Jump(s.join, (s.g.const(U32, 0),))),
    "cannot be reached": lambda s: s.guard.body.append(Jump(s.root)),
    "two places": lambda s: s.guard.body.insert(0, s.load),
    "differ in type": lambda s: setattr(s.guard.body[-1], "values", (s.g.const(F32, 0),)),
    "wrong type": lambda s: setattr(s.sum, "args", (s.loaded, s.g.const(F32, 1))),
    "depends on itself": lambda s: s.sum.become(s.sum),
    "more uniform than its operands": lambda s: setattr(s.sum, "uniformity", Uniformity.GROUP),
    "more uniform than its source": lambda s: setattr(s.join.results[0], "uniformity", Uniformity.GANG),
}


@pytest.mark.parametrize("complaint", DAMAGE)
def test_damage_is_named(complaint):
    DAMAGE[complaint](sample := Sample())
    with pytest.raises(InvalidLaneIR, match=f"after some pass: .*{complaint}"):
        validate([sample.root], Form.UNIFORMITY, "after some pass")


@pytest.mark.parametrize(
    ("form", "complaint"), [(Form.MACHINE_OPERATIONS, "not lowered"), (Form.SCHEDULED, "computed")]
)
def test_a_form_that_was_not_reached_is_named(form, complaint):
    with pytest.raises(InvalidLaneIR, match=complaint):
        validate([Sample().root], form, "")


def test_each_pass_comes_after_those_that_it_needs():
    passes = pipeline.ANALYSIS + pipeline.LOWERING
    for position, each in enumerate(passes):
        assert set(each.needs) <= {earlier.name for earlier in passes[:position]}, each.name
