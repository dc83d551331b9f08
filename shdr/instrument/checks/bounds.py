"""Accesses outside an array, a buffer or an image, misaligned accesses, and the shader's own assertions."""

from __future__ import annotations

from functools import partial

from shdr.instrument.access import ObservedAccess
from shdr.instrument.findings import Account, element
from shdr.instrument.launch import ObservedLaunch
from shdr.instrument.memories import REACHED, Subject
from shdr.instrument.reports import Check
from shdr.ir import nodes as n
from shdr.ir.types import I32, I64, U32, U64

VERBS = {n.Load: "reads", n.Store: "writes", n.Atomic: "updates"}


class Assertions(Check):
    def before(self, statement: n.Statement) -> None:
        if isinstance(statement, n.Require) and statement.kind == "assert":
            self.report_if(~self.code(statement.condition), "assert", lambda *_: Account("fails this assertion"))


class Bounds(Check):
    """Tests each access's subscripts, extent and alignment in one branch, and works out which failed inside it."""

    def before(self, statement: n.Statement) -> None:
        if isinstance(statement, n.Require) and statement.kind == "bounds":
            self._test_requirement(statement)
        elif access := self.rewriter.access(statement):
            memory = access.address.memory
            is_own_table = self.rewriter.is_library() and isinstance(memory, n.Memory) and memory.size is not None
            is_aligned = access.is_aligned(access.address.alignment)
            if not (is_own_table or (access.inside & is_aligned).is_always(True)):
                with self.code.when(~(access.inside & is_aligned)):
                    self._report_access(access, may_be_misaligned=not is_aligned.is_always(True))

    def _report_access(self, access: ObservedAccess, *, may_be_misaligned: bool) -> None:
        """Blames the first subscript that is outside its own array, or else the end of the memory, or the alignment."""
        verb, address = VERBS[type(access.statement)], access.address
        check = self.reports.check("bounds", partial(self._explain_overrun, verb, access.subject(), access.size))
        if may_be_misaligned:
            explain = partial(self._explain_alignment, verb, access.subject(), address.alignment)
            check = access.inside.choose(self.reports.check("alignment", explain), check)
        where = access.offset()
        for subscript, within in reversed(access.subscript_tests()):
            explain = partial(self._explain_subscript, verb, address.name, subscript.length or 0)
            check = within.choose(check, self.reports.check("bounds", explain))
            where = within.choose(where, self.code(subscript.index).to(I64))
        self.reports.report(check, [access.number(), where])

    def _explain_alignment(
        self, verb: str, subject: Subject, alignment: int, launch: ObservedLaunch, number: int, offset: int, *_: int
    ) -> Account:
        name, index = self.rewriter.memories.named(subject, number, offset)
        return Account(f"{verb} {name} at byte {offset:,}, but its type needs a multiple of {alignment}", name, index)

    def _explain_subscript(
        self, verb: str, name: str, length: int, launch: ObservedLaunch, number: int, index: int, *_: int
    ) -> Account:
        name, index = name or self.rewriter.memories.numbered(number).name, I64.wrap(index)
        return Account(f"{verb} {name} at index {index}, but the length is {length:,}", name, index)

    def _explain_overrun(
        self, verb: str, subject: Subject, size: int, launch: ObservedLaunch, number: int, offset: int, *_: int
    ) -> Account:
        memories, offset = self.rewriter.memories, I64.wrap(offset)
        region = number - memories.numbers[REACHED]
        if region >= 0 and region not in launch.reached:
            return Account(f"{verb} through a pointer that is null, or points to nothing that it was given")
        available = launch.reached[region].nbytes if region >= 0 else launch.size_of(memories.listed[number])
        name, index = self.rewriter.memories.named(subject, number, offset)
        if 0 <= offset <= available - size:
            return Account(f"{verb} {name} at byte {offset:,}, which is not aligned for an atomic", name, index)
        length = self.rewriter.memories.named(subject, number, available)[1]
        if isinstance(length, int) and isinstance(index, int) and not 0 <= index < length:
            return Account(f"{verb} {element(name, index)}, but the length is {length:,}", name, index)
        extent = f"bytes {offset:,} to {offset + size - 1:,} of {available:,}"
        return Account(f"{verb} {element(name, index)}, which is {extent}", name, index)

    def _test_requirement(self, statement: n.Require) -> None:
        """The resource is a vector, which has a name and one index, or an image."""
        code, resource, memories = self.code, statement.resource, self.rewriter.memories
        zero, outside = code.constant(U64, 0), ~code(statement.condition)
        x, y, z, *_ = *(code(index).to(U32).to(U64) for index in statement.index), zero, zero, zero
        if isinstance(resource, str):
            self.report_if(outside, "bounds", partial(_explain_component, resource), [x])
            return
        images = [each for each in memories.listed if each in memories.texels and each.space is n.Space.BUFFER]
        details = [memories.number(code, resource, images), y << 32 | x, z]
        self.report_if(outside, "bounds", partial(self._explain_texel, len(statement.index)), details)

    def _explain_texel(self, axes: int, launch: ObservedLaunch, number: int, xy: int, z: int) -> Account:
        name = self.rewriter.memories.numbered(number).name
        coordinates = tuple(I32.wrap(each) for each in (xy, xy >> 32, z)[:axes])
        index = coordinates[0] if axes == 1 else coordinates
        return Account(f"accesses {name} at {index}, which is outside it", name, index)


def _explain_component(name: str, launch: ObservedLaunch, index: int, *_: int) -> Account:
    index = I32.wrap(index)
    return Account(f"accesses {name or 'a vector'} at index {index}, which it does not have", name or None, index)
