"""Accesses outside an array, a buffer or an image, and the shader's own assertions."""

from __future__ import annotations

from functools import partial

from shdr.instrument.access import Access
from shdr.instrument.findings import Account, element
from shdr.instrument.launch import Launch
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
    def before(self, statement: n.Statement) -> None:
        if isinstance(statement, n.Require) and statement.kind == "bounds":
            self._test_requirement(statement)
        elif (access := self.rewriter.access(statement)) and not access.inside.is_always(True):
            memory = access.address.memory
            if not (self.rewriter.is_library() and isinstance(memory, n.Memory) and memory.size is not None):
                with self.code.when(~access.inside):
                    self._report_access(access)

    def _report_access(self, access: Access) -> None:
        """Blames the first subscript that is outside its own array, or else the end of the memory."""
        verb, address = VERBS[type(access.statement)], access.address
        check = self.reports.check("bounds", partial(self._explain_overrun, verb, access.subject(), access.size))
        where = access.offset()
        for subscript, within in reversed(access.subscript_tests()):
            explain = partial(self._explain_subscript, verb, address.name, subscript.length or 0)
            check = within.choose(check, self.reports.check("bounds", explain))
            where = within.choose(where, self.code(subscript.index).to(I64))
        self.reports.report("bounds", check, [access.number(), where])

    def _explain_subscript(
        self, verb: str, name: str, length: int, launch: Launch, number: int, index: int, *_: int
    ) -> Account:
        name, index = name or self.rewriter.memories.named(Subject("", 0, ()), number, 0)[0], I64.wrap(index)
        return Account(f"{verb} {name} at index {index}, but the length is {length:,}", name, index)

    def _explain_overrun(
        self, verb: str, subject: Subject, size: int, launch: Launch, number: int, offset: int, *_: int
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
        code, resource, memories = self.code, statement.resource, self.rewriter.memories
        images = [each for each in memories.listed if each in memories.texels and each.space is n.Space.BUFFER]
        number = code.constant(U32, 0) if isinstance(resource, str) else memories.number(code, resource, images)
        x, y, z = [code(index).to(U32).to(U64) for index in statement.index] + [code.constant(U64, 0)] * (
            3 - len(statement.index)
        )
        explain = partial(
            self._explain_requirement, resource if isinstance(resource, str) else None, len(statement.index)
        )
        self.report_if(~code(statement.condition), "bounds", explain, [number, y << 32 | x, z])

    def _explain_requirement(
        self, name: str | None, axes: int, launch: Launch, number: int, xy: int, z: int
    ) -> Account:
        name = self.rewriter.memories.named(Subject("", 0, ()), number, 0)[0] if name is None else name
        coordinates = tuple(I32.wrap(each) for each in (xy, xy >> 32, z)[:axes])
        index = coordinates[0] if axes == 1 else coordinates or None
        return Account(f"accesses {name or 'a vector'} at {index}, which is outside it", name or None, index)
