"""Checks the rules of the lane IR, which `flow` and `values` state. Tests run it after every pass."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from enum import Flag, auto
from typing import NoReturn

from shdr.ir.ops import COMPARISONS, Op
from shdr.ir.types import BOOL
from shdr.lanes.ir.flow import Access, Barrier, Clear, Compute, Guard, Join, Jump, Loop, Machine, Nest, Step, Steps
from shdr.lanes.ir.printer import steps_text
from shdr.lanes.ir.values import FIXED, PINNED, VARYING, Node, Uniformity, Value, operands_first, uniformity_of

_MIXING = frozenset({Op.SELECT, Op.BITCAST, Op.CONVERT, *COMPARISONS})  # types


class Form(Flag):
    """What the passes so far have established."""

    NONE = 0
    UNIFORMITY = auto()  # no value claims to be more uniform than its operands, or than the control that chose it
    MACHINE_OPERATIONS = auto()  # no `Access` or `Clear` is left
    SCHEDULED = auto()  # each pure value has a `Compute` step, ahead of all its uses


class InvalidLaneIR(AssertionError):
    """A pass has a bug."""


def validate(steps: Steps, form: Form, where: str) -> None:
    try:
        _Validator(form).body(steps)
    except InvalidLaneIR as error:
        raise InvalidLaneIR(f"{where}: {error}\n{steps_text(steps, numbered=False)}") from None


def _fail(rule: str, subject: object) -> NoReturn:
    raise InvalidLaneIR(f"{rule}: {subject if isinstance(subject, Value) else type(subject).__name__}")


def _require(condition: object, rule: str, subject: object) -> None:
    if not condition:
        _fail(rule, subject)


def _has_right_types(value: Value) -> bool:
    types = [arg.type for arg in value.args]
    if value.op not in _MIXING:
        return types.count(value.type) == len(types) or isinstance(value.op, Node)
    if value.op is Op.SELECT:
        return types == [BOOL, value.type, value.type]
    if value.op is Op.BITCAST:
        return types[0].bits == value.type.bits
    if value.op in COMPARISONS:
        return value.type is BOOL and types[0] is types[1]
    return True


class _Validator:
    """Walks the steps in order, with the values that are in scope."""

    def __init__(self, form: Form) -> None:
        self.knows_uniformity, self.is_scheduled = Form.UNIFORMITY in form, Form.SCHEDULED in form
        self.is_lowered = Form.MACHINE_OPERATIONS in form
        self.visible: dict[Value, None] = {}  # in the order of their definition
        self.around: list[Nest] = []
        self.seen: set[Step] = set()
        self.reached: set[Join] = set()

    @contextmanager
    def _inside(self, nest: Nest) -> Iterator[None]:
        count = len(self.visible)
        self.around.append(nest)
        yield
        self.around.pop()
        while len(self.visible) > count:
            self.visible.popitem()

    def _define(self, value: Value) -> None:
        """It runs for each value after each pass, and so makes few calls."""
        for arg in value.args:
            if arg not in self.visible:
                _fail("a value depends on itself", value)
        if value.args and not _has_right_types(value):
            _fail("an operand has the wrong type", value)
        if value.low > value.high:
            _fail("a range is empty", value)
        if self.knows_uniformity and value.uniformity is not VARYING and value.uniformity < uniformity_of(value):
            _fail("a value is more uniform than its operands", value)
        self.visible[value] = None

    def _use(self, values: Iterable[Value]) -> None:
        for value in operands_first(values, self.visible.__contains__):
            if value.op is PINNED:
                _fail("a step's result is used out of its scope", value)
            if self.is_scheduled and value.op not in FIXED:
                _fail("a value is used where it is not computed", value)
            self._define(value)

    def _give(self, step: Step) -> None:
        self.visible.update({result: None for result in step.results if result.op is PINNED})

    def _flow(self, values: Sequence[Value], results: Sequence[Value], step: Step) -> None:
        """Values that become the results of a join or a loop."""
        self._use(values)
        _require([v.type for v in values] == [r.type for r in results], "values and results differ in type", step)
        if self.knows_uniformity:
            for value, result in zip(values, results, strict=True):
                _require(result.uniformity >= value.uniformity, "a result is more uniform than its source", result)

    def body(self, steps: Steps) -> bool:
        """Whether control can run off the end."""
        goes_on = True
        for step in steps:
            _require(goes_on, "a step cannot be reached", step)
            _require(step not in self.seen, "a step stands in two places", step)
            self.seen.add(step)
            goes_on = self._step(step)
        return goes_on

    def _step(self, step: Step) -> bool:
        match step:
            case Jump():
                self._jump(step)
                return False
            case Loop():
                self._loop(step)
                return False
            case Guard() | Join():
                self._use(step.operands())
                _require(isinstance(step, Join) or step.condition.type is BOOL, "a condition is no bool", step)
                with self._inside(step):
                    _require(not self.body(step.body), "control runs off the end of a body", step)
            case Compute():
                _require(self.is_scheduled, "a value is placed before scheduling", step.value)
                self._use(step.value.args)
                self._define(step.value)
            case _:
                self._effect(step)
        self._give(step)
        return not isinstance(step, Join) or step in self.reached or not self.around

    def _jump(self, jump: Jump) -> None:
        _require(jump.target in self.around, "a jump's target is not around it", jump)
        self._flow(jump.values, jump.target.results, jump)
        self.reached.add(jump.target)
        if self.knows_uniformity and jump.target.diverges:
            _require(all(result.varies for result in jump.target.results), "a divergent join gives a uniform", jump)

    def _loop(self, loop: Loop) -> None:
        self._flow(loop.first, loop.results, loop)
        with self._inside(loop):
            self._give(loop)
            if self.body(loop.body):
                self._flow(loop.following, loop.results, loop)

    def _effect(self, step: Step) -> None:
        self._use(step.operands())
        if isinstance(step, Access | Clear):
            _require(not self.is_lowered, "an access was not lowered", step)
        if isinstance(step, Access):
            _require(len({scalar.type for scalar in step.scalars}) == 1, "an access mixes types", step)
            _require(all(term.index.type.is_integer for term in step.place.terms), "an index is no integer", step)
        if isinstance(step, Machine) and step.enabled:
            _require(step.enabled.type is BOOL, "a mask is no bool", step)
        if self.knows_uniformity:
            least = max([operand.uniformity for operand in step.operands()], default=Uniformity.LAUNCH)
            for result in step.results:
                _require(result.uniformity >= least, "a result is more uniform than its step's operands", result)
            if isinstance(step, Barrier):
                _require(all(nest.waits for nest in self.around), "a barrier is in a nest that does not wait", step)
