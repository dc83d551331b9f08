"""Which earlier accesses are ordered before an invocation's own.

An access is remembered as a 64-bit *stamp*: who made it, and when. Time passes at barriers and fences, in ticks as long
as there are sites, so the remainder of a time is the site. Workgroups run one after another, so an access from another
workgroup has a different `who`, and only a fence followed by an atomic orders it.
"""

from __future__ import annotations

import math

import numpy as np

from shdr.errors import BindingError
from shdr.instrument.code import Term
from shdr.instrument.findings import Other
from shdr.instrument.launch import Launch
from shdr.instrument.rewriter import Observer, Rewriter
from shdr.ir import nodes as n
from shdr.ir.ops import Id, Op, Share, Update
from shdr.ir.types import U32, U64

_END_OF_TIME = 0xF0000000  # after this, races within a workgroup go unseen rather than being made up


def _is_fence(statement: n.Statement) -> bool:
    return isinstance(statement, n.Fence) or (isinstance(statement, n.Barrier) and statement.fences)


class Clock(Observer):
    def __init__(self, rewriter: Rewriter) -> None:
        super().__init__(rewriter)
        self._who, self._first_in_group, self._now = (rewriter.new_global(U32) for _ in range(3))
        self._group_met, self._subgroup_met = rewriter.new_global(U32), rewriter.new_global(U32)  # when they last did
        self._has_subgroups = any(each.scope == "subgroup" for each in rewriter.every(n.Barrier))
        self._latest = n.Memory("clock", n.Space.SHARED, 8)  # the workgroup's time, and whether it has acquired
        self._publishes = rewriter.has(n.Atomic) and any(map(_is_fence, rewriter.every(n.Statement)))
        if self._publishes:
            self._fenced, self._acquired = rewriter.new_global(U32), rewriter.new_global(U32)
            # For each invocation, and each workgroup, the time before which its accesses are published.
            self._published = rewriter.new_memory("published", n.Space.BUFFER)
            self._published_by_group = rewriter.new_memory("published.groups", n.Space.BUFFER)

    def supply(self, launch: Launch) -> None:
        if launch.slots >= U32.highest:
            raise BindingError(f"the checker takes fewer than {U32.highest:,} invocations, not {launch.slots:,}")
        if self._publishes:
            launch.contents[self._published] = np.zeros(launch.slots + 1, np.uint32)
            launch.contents[self._published_by_group] = np.zeros(math.prod(launch.groups), np.uint32)

    def _group_size(self) -> Term:
        x, y, z = (self.code.id(Id.LOCAL_SIZE, axis) for axis in range(3))
        return x * y * z

    def group(self) -> Term:
        return self.code.linear(Id.GROUP_ID, Id.GROUP_COUNT, U32)

    def start(self) -> None:
        code = self.code
        code.assign(self._first_in_group, self.group() * self._group_size() + 1)
        code.assign(self._who, self._first_in_group + code.id(Id.LOCAL_INDEX))

    def moment(self) -> Term:
        return self._now + self.rewriter.site()

    def stamp(self) -> Term:
        return self._who.to(U64) << 32 | self.moment().to(U64)

    def decode(self, launch: Launch, stamp: int, verb: str) -> Other:
        who, when = divmod(stamp, 1 << 32)
        return Other(launch.slot(who - 1), self.rewriter.frames(when % self.rewriter.site_count), verb)

    def is_concurrent(self, stamp: Term, is_shared: Term) -> Term:
        """Whether no barrier lies between another invocation's access and now."""
        code, who, when = self.code, (stamp >> 32).to(U32).kept(), stamp.to(U32)
        index = (who - self._first_in_group).kept()
        unmet = who.differs(self._who) & (when >= self._group_met)
        if self._has_subgroups:
            apart = (index // code.id(Id.SUBGROUP_SIZE)).differs(code.id(Id.SUBGROUP_ID))
            unmet &= apart | (when >= self._subgroup_met)
        return (index < self._group_size()).choose(unmet, who.differs(0) & ~is_shared).kept()

    def is_unpublished(self, stamp: Term, is_atomic: Term) -> Term:
        """Whether a concurrent access still races, given the fences and atomics on both sides."""
        if not self._publishes:
            return stamp.differs(0)
        code, who = self.code, (stamp >> 32).to(U32).kept()
        (own,) = code.load(U32, code.element(self._published, who, 4))
        (group,) = code.load(U32, code.element(self._published_by_group, (who - 1) // self._group_size(), 4))
        published = (stamp.to(U32) < own.apply(Op.MAX, group)) | (is_atomic & own.differs(0))
        return ~published | self._acquired.equals(0)

    def after(self, statement: n.Statement) -> None:
        code = self.code
        if isinstance(statement, n.Barrier) and statement.scope == "subgroup":
            self._meet(self._subgroup_maximum(self._now), self._subgroup_met)
            if self._publishes:
                code.assign(self._acquired, self._subgroup_maximum(self._acquired))
        if _is_fence(statement) and self._publishes:
            self._meet(self._now, self._fenced)
        elif isinstance(statement, n.Atomic) and self._publishes:
            code.assign(self._acquired, 1)
            if statement.update is not Update.LOAD:
                with code.when(self._fenced.differs(0)):
                    code.store(code.element(self._published, self._who, 4), [self._fenced])
                    code.store(code.element(self._published_by_group, self.group(), 4), [self._group_met])

    def _subgroup_maximum(self, value: Term) -> Term:
        return self.code(self.code.builder.emit(n.Collective(n.Var(U32), Share.REDUCE, (value.node,), Op.MAX)).target)

    def _meet(self, latest: Term, met: Term) -> None:
        code = self.code
        code.assign(self._now, (latest + self.rewriter.site_total).apply(Op.MIN, _END_OF_TIME))
        code.assign(met, (self._now < _END_OF_TIME).choose(self._now, U32.highest))

    def arrive(self) -> None:
        """Ahead of a barrier. Times differ after a fence, or a barrier that some did not reach."""
        for offset, value in enumerate([self._now, self._acquired] if self._publishes else [self._now]):
            address = n.Address(self._latest, 4 * offset)
            with self.code.when(self.code.load(U32, address)[0] < value):
                self.code.atomic(Update.MAX, address, value)

    def depart(self) -> None:
        """Behind a barrier, and ahead of a second one."""
        self._meet(self.code.load(U32, n.Address(self._latest))[0], self._group_met)
        if self._publishes:
            self.code.assign(self._acquired, self.code.load(U32, n.Address(self._latest, 4))[0])
