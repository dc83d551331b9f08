"""Turns a function's graph of blocks into nested statements, and its phis into variables.

A block is translated where the one branch to it stands, unless it is a join. A join follows a `Block` around all that
leads to it, and a branch to it is a `Break`:

    %head: OpBranchConditional %c %a %join          Block(join, [If(c, [a..., Break(join)], [Break(join)])])
    %a:    ...; OpBranch %join                      join...
    %join: ...

`tidy` then drops the jumps and blocks that change nothing. A branch on a constant leaves its other target untranslated.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from shdr.front.spirv.control import graph
from shdr.front.spirv.reading.binary import Instruction, Invalid, UnknownInstruction, Unsupported
from shdr.front.spirv.reading.sections import BasicBlock, Definition
from shdr.front.spirv.translator import Translator
from shdr.ir.builder import const
from shdr.ir.nodes import Block, Break, Const, Continue, Expr, Label, Loop, Stop
from shdr.ir.ops import Op
from shdr.lower import operators, storage
from shdr.lower.functions import SourceFunction
from shdr.lower.types import Numeric
from shdr.lower.values import Operand
from shdr.support import limits


class Flow:
    """Translates the blocks of one function. Several methods give the label that is to be translated next, or 0."""

    def __init__(self, translator: Translator, function: Definition, routine: SourceFunction) -> None:
        self._t, self._builder, self._routine, self._blocks = translator, translator.builder, routine, function.blocks
        self._targets = {label: self._targets_of(block) for label, block in function.blocks.items()}
        self._joins = graph.joins(function.blocks, self._targets)
        self._jumps: dict[int, Break | Continue] = {}  # what a branch to each of the joins around this point becomes
        self._loops: set[Label] = set()
        self._reached: set[int] = set()
        self._done: set[int] = set()
        self._depth = 0
        self._incoming: dict[int, Operand] = {}  # the variable that the edges to each phi assign
        self._arrivals: dict[int, list[int]] = defaultdict(list)  # the ids that they have assigned
        self._sources = {
            phi.result: dict(zip(phi.operands[1::2], phi.operands[::2], strict=False))
            for block in function.blocks.values()
            for phi in block.phis
        }

    def translate(self) -> None:
        self._run(next(iter(self._blocks)))

    def _targets_of(self, block: BasicBlock) -> Sequence[int]:
        last = block.body[-1]
        with self._t.reading(last):
            if last.name == "Switch":
                targets = [last.operands[1], *(target for _, target in self._cases(last))]
            else:
                targets = list(
                    {"Branch": last.operands[:1], "BranchConditional": last.operands[1:3]}.get(last.name, ())
                )
            for label in (*targets, *filter(None, (block.merge, block.continuing))):
                if label not in self._blocks:
                    raise Invalid(f"%{label} is not a block of this function")
        return targets

    def _cases(self, switch: Instruction) -> list[tuple[int, int]]:
        """Each value with its target. A value is as wide as the selector."""
        selector = self._t.sections.definitions.get(switch.operands[0])
        type, words = selector and self._t.types[selector.type], switch.operands[2:]
        if isinstance(type, Numeric) and type.scalar.bits == 64:
            return [(low | high << 32, to) for low, high, to in zip(words[::3], words[1::3], words[2::3], strict=True)]
        return list(zip(words[::2], words[1::2], strict=True))

    def _run(self, label: int) -> None:
        """Translates a block and all that it dominates."""
        self._depth += 1
        while label:
            block, joins = self._blocks[label], self._joins.get(label, [])
            with self._t.reading(block.body[-1]):
                if label in self._done:
                    raise Invalid(f"the control flow that leads to %{label} is not structured")
                if self._depth + len(joins) > limits.SPIRV_NESTING:
                    raise Unsupported(f"control flow nested over {limits.SPIRV_NESTING:,} deep")
            self._done.add(label)
            if block.continuing:
                label = self._loop(block, joins)
            else:
                self._instructions(block)
                label = self._within(joins, block)
        self._depth -= 1

    def _instructions(self, block: BasicBlock) -> None:
        for phi in block.phis:
            self._t.move_to(phi)
            with self._t.reading(phi):
                self._t.define(phi, self._phi_value(phi, block))
        for instruction in block.body[:-1]:
            self._t.execute(instruction)
        self._t.move_to(block.body[-1])

    def _phi_value(self, phi: Instruction, block: BasicBlock) -> Operand:
        """A copy, since a branch may assign the variable again while the value is still in use."""
        arrivals, incoming = self._arrivals[phi.result], self._incoming.get(phi.result)
        if incoming is None:
            raise Invalid("no branch leads to it")
        if len(set(arrivals)) == 1 and not block.continuing and not storage.is_large(incoming.type):
            return self._t.once(arrivals[0])
        return storage.snapshot(self._builder, incoming)

    def _within(self, joins: Sequence[int], block: BasicBlock) -> int:
        """Translates a block's terminator inside a `Block` for each join, the last being outermost."""
        if not joins:
            with self._t.reading(block.body[-1]):
                return self._terminator(block)
        *inner, join = joins
        wrapper = self._builder.emit(Block(Label(), []))
        self._jumps[join] = Break(wrapper.label)
        with self._builder.into(wrapper.body):
            self._run(self._within(inner, block))
        del self._jumps[join]
        return join if join in self._reached else 0

    def _loop(self, header: BasicBlock, joins: Sequence[int]) -> int:
        self._t.move_to(header.body[-1])
        loop = self._builder.emit(Loop(Label(), []))
        self._loops.add(loop.label)
        outer = dict(self._jumps)
        if header.merge in joins:
            self._jumps[header.merge] = Break(loop.label)
        self._jumps[header.continuing] = Continue(loop.label)
        with self._builder.into(loop.body):
            self._instructions(header)
            self._run(self._within([each for each in joins if each not in (header.merge, header.continuing)], header))
        del self._jumps[header.continuing]
        if header.continuing != header.label and header.continuing in self._reached:
            loop.step.append(step := Block(Label(), []))
            self._jumps[header.label] = Break(step.label)
            with self._builder.into(step.body):
                self._run(header.continuing)
        self._jumps = outer
        return header.merge if header.merge in joins and header.merge in self._reached else 0

    def _terminator(self, block: BasicBlock) -> int:
        t, last = self._t, block.body[-1]
        t.move_to(last)
        match last.name:
            case "Branch":
                return self._only(block, last.operands[0])
            case "BranchConditional":
                return self._conditional(
                    block, t.numbers(last.operands[0], "bool", once=True).parts[0], *last.operands[1:3]
                )
            case "Switch":
                return self._switch(block, last)
            case "Return" | "Unreachable":
                self._routine.leave(self._builder)
            case "ReturnValue":
                self._return(last.operands[0])
            case "Kill" | "TerminateInvocation":
                self._builder.emit(Stop())
                self._routine.leave(self._builder)  # a helper invocation runs on
            case _:
                raise UnknownInstruction
        return 0

    def _return(self, id: int) -> None:
        t, type = self._t, self._routine.result
        result = t.as_source(t.operand(id)) if storage.is_large(type) else t.fitted(t.once(id), type)
        self._routine.leave(self._builder, result)

    def _only(self, block: BasicBlock, target: int) -> int:
        self._feed_phis(block, [target])
        return self._go(target)

    def _go(self, target: int) -> int:
        if target not in self._jumps:
            return target
        self._reached.add(target)
        self._builder.emit(replace(self._jumps[target]))
        return 0

    def _feed_phis(self, block: BasicBlock, targets: Sequence[int]) -> None:
        """Assigns ahead of the branch, for all its targets: so a loop's test is a bare `If` with a `Break` in it."""
        t = self._t
        for phi in (phi for target in dict.fromkeys(targets) for phi in self._blocks[target].phis):
            with t.reading(phi):
                if (id := self._sources[phi.result].get(block.label)) is None:
                    raise Invalid(f"it has no value for the branch from %{block.label}")
                if phi.result not in self._incoming:
                    self._incoming[phi.result] = t.variable(t.types[phi.type], "")
                t.assign(self._incoming[phi.result], t.operand(id))
                self._arrivals[phi.result].append(id)

    def _conditional(self, block: BasicBlock, condition: Expr, then: int, otherwise: int) -> int:
        builder = self._builder
        if isinstance(condition, Const) or then == otherwise:
            return self._only(block, otherwise if isinstance(condition, Const) and not condition.value else then)
        self._feed_phis(block, (then, otherwise))
        if not block.merge or block.continuing:  # one way leaves some construct, and the other goes on
            if self._urgency(otherwise) > self._urgency(then):
                condition, then, otherwise = builder.apply(Op.NOT, condition), otherwise, then
            if then in self._jumps:
                with builder.when(condition):
                    self._go(then)
                return self._go(otherwise)
        with builder.when(condition) as branch:
            self._run(self._go(then))
        self._t.move_to(block.body[-1])
        with builder.into(branch.otherwise):
            self._run(self._go(otherwise))
        return 0

    def _urgency(self, target: int) -> int:
        """Leaving a loop comes before any other jump, and that before going on."""
        jump = self._jumps.get(target)
        return 0 if jump is None else 2 if isinstance(jump, Break) and jump.label in self._loops else 1

    def _switch(self, block: BasicBlock, switch: Instruction) -> int:
        builder, default = self._builder, switch.operands[1]
        selector = self._t.scalar(switch.operands[0], "integer")
        cases = [(const(selector.type, value), target) for value, target in self._cases(switch)]
        if isinstance(selector, Const):
            return self._only(
                block, next((target for value, target in cases if value.value == selector.value), default)
            )
        self._feed_phis(block, self._targets[block.label])
        tests: dict[int, list[Expr]] = defaultdict(list)
        for value, target in cases:
            if target != default:
                tests[target].append(builder.apply(Op.EQ, selector, value))
        for target, matches in tests.items():
            with builder.when(operators.any_of(builder, matches)):
                self._run(self._go(target))
            self._t.move_to(switch)
        return self._go(default)
