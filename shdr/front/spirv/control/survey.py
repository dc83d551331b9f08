"""How the functions that an entry point reaches use their ids. That decides where values and variables live."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable

from shdr.front.spirv.reading.binary import Instruction
from shdr.front.spirv.reading.sections import BasicBlock, Definition, Sections

_DERIVING = frozenset({"AccessChain", "InBoundsAccessChain", "CopyObject"})
_READING = frozenset({"Load", "ArrayLength", "InterpolateAtCentroid", "InterpolateAtSample", "InterpolateAtOffset"})
_WRITTEN_OPERAND = {"Store": 0, "CopyMemory": 0, "Modf": 1, "Frexp": 1}
_PURE = frozenset({*_DERIVING, "Load", "CompositeExtract", "CopyLogical"})  # enough of those that write nothing


def reachable(sections: Sections, entry: int) -> list[Definition]:
    found: dict[int, Definition] = {}
    pending = [entry]
    while pending:
        id = pending.pop()
        if id in sections.functions and id not in found:
            found[id] = sections.functions[id]
            pending += [each.operands[0] for each in found[id].instructions() if each.name == "FunctionCall"]
    return list(found.values())


class Survey:
    """A *root* is a variable or a parameter, and stands also for the pointers that access chains derive from it."""

    def __init__(self, sections: Sections, entry: int, needs_address: Callable[[Instruction], bool]) -> None:
        """`needs_address` says whether a parameter's type keeps its pointee from being copied in and out."""
        self._sections = sections
        self.uses: Counter[int] = Counter()
        self.writes: dict[int, list[Instruction]] = defaultdict(list)  # by root
        self.addressed: set[int] = set()  # roots that must lie in memory; such a parameter is passed as an address
        self.indices: dict[int, set[int]] = defaultdict(set)  # the first index of each access chain, by its base
        self.lasting: set[int] = set()  # values that may be used after something has been written
        self._leaving: set[int] = set()  # values that are used outside their own block
        self._roots = {each.result: each.result for each in sections.declarations if each.name == "Variable"}
        self._arguments: dict[int, list[tuple[int, Instruction]]] = defaultdict(list)  # the roots given, by parameter
        for function in reachable(sections, entry):
            self._roots.update({each.result: each.result for each in function.parameters})
            self.addressed.update(each.result for each in function.parameters if needs_address(each))
            for block in function.blocks.values():
                self._study(block)
        self._pass_to_callers()
        self.single_use = {id for id, count in self.uses.items() if count == 1} - self._leaving

    def _study(self, block: BasicBlock) -> None:
        own: set[int] = set()
        fresh: set[int] = set()  # defined since the last instruction that may write
        for instruction in (*block.phis, *block.body):
            ids = instruction.ids()
            self.uses.update(ids)
            is_phi = instruction.name == "Phi"
            self._leaving.update(id for id in ids if is_phi or id not in own)
            self.lasting.update(id for id in ids if is_phi or id not in fresh)
            self._follow_pointers(instruction, ids)
            if instruction.name not in _PURE:
                fresh = set()
            own.add(instruction.result)
            fresh.add(instruction.result)

    def _follow_pointers(self, instruction: Instruction, ids: list[int]) -> None:
        name, roots = instruction.name, self._roots
        if name == "Variable":
            roots[instruction.result] = instruction.result
        elif name in _DERIVING:
            self.indices[ids[0]].update(ids[1:2])
            if ids[0] in roots:
                roots[instruction.result] = roots[ids[0]]
        elif name == "FunctionCall":
            self._follow_call(instruction)
        elif name not in _READING:
            for position, id in enumerate(ids):
                if id in roots and (name, position) != ("CopyMemory", 1):
                    self.writes[roots[id]].append(instruction)
                    if _WRITTEN_OPERAND.get(name) != position:
                        self.addressed.add(roots[id])

    def _follow_call(self, call: Instruction) -> None:
        callee = self._sections.functions.get(call.operands[0])
        given = [self._roots.get(id, 0) for id in call.operands[1:]]
        repeats = Counter(given)
        for parameter, root in zip(callee.parameters if callee else (), given, strict=False):
            if root:
                self._arguments[parameter.result].append((root, call))
                if repeats[root] > 1:  # two copies would not see each other's writes
                    self.addressed.add(parameter.result)

    def _pass_to_callers(self) -> None:
        """What happens to a parameter happens to the roots that are given for it."""
        pending = list(self.addressed)
        while pending:
            callers = {root for root, _ in self._arguments.get(pending.pop(), ())} - self.addressed
            self.addressed |= callers
            pending += callers
        pending = list(self.writes)
        while pending:
            for root, call in self._arguments.get(pending.pop(), ()):
                pending += [root] * (root not in self.writes)
                self.writes[root].append(call)
