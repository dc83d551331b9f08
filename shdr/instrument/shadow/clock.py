"""Which earlier accesses are ordered before an invocation's own.

An access is remembered as a 64-bit *stamp*: who made it, and when. Time passes at barriers and fences, in ticks as long
as there are sites, so the remainder of a time is the site. Workgroups run one after another, so an access from another
workgroup has a different `who`, and only `publication` can order it.
"""

from __future__ import annotations

from shdr.instrument.code import Term
from shdr.instrument.findings import Other
from shdr.instrument.launch import Launch
from shdr.instrument.rewriter import Observer, Rewriter
from shdr.ir import nodes as n
from shdr.ir.ops import Id, Op, Update
from shdr.ir.types import BOOL, U32, U64
from shdr.support.errors import BindingError

_END_OF_TIME = 0xF0000000  # after this, races within a workgroup go unseen rather than being made up


class Clock(Observer):
    def __init__(self, rewriter: Rewriter) -> None:
        super().__init__(rewriter)
        self.who, self._first_in_group, self._now = (rewriter.new_global(U32) for _ in range(3))
        self.group_met, self._subgroup_met = rewriter.new_global(U32), rewriter.new_global(U32)  # when they last did
        omitted = {space for each in rewriter.every(n.Barrier) for space in each.omits}
        # When the workgroup last met at a barrier that orders each space.
        self._ordered = {
            space: rewriter.new_global(U32) if space in omitted else self.group_met
            for space in (n.Space.SHARED, n.Space.BUFFER)
        }
        self._has_subgroups = any(each.scope == "subgroup" for each in rewriter.every(n.Barrier))
        self._latest = n.Memory("clock", n.Space.SHARED, 4)  # the workgroup's time

    def supply(self, launch: Launch) -> None:
        if launch.slots >= U32.highest:
            raise BindingError(f"the checker takes fewer than {U32.highest:,} invocations, not {launch.slots:,}")

    def _group_size(self) -> Term:
        x, y, z = (self.code.id(Id.LOCAL_SIZE, axis) for axis in range(3))
        return x * y * z

    def group(self) -> Term:
        return self.code.linear(Id.GROUP_ID, Id.GROUP_COUNT, U32)

    def group_of(self, who: Term) -> Term:
        return (who - 1) // self._group_size()

    def is_in_group(self, who: Term) -> Term:
        return who - self._first_in_group < self._group_size()

    def is_own(self, stamp: Term) -> Term:
        return (stamp >> 32).to(U32).equals(self.who)

    def start(self) -> None:
        code = self.code
        code.assign(self._first_in_group, self.group() * self._group_size() + 1)
        code.assign(self.who, self._first_in_group + code.id(Id.LOCAL_INDEX))

    def moment(self) -> Term:
        return self._now + self.rewriter.site()

    def stamp(self) -> Term:
        return self.who.to(U64) << 32 | self.moment().to(U64)

    def decode(self, launch: Launch, stamp: int, verb: str) -> Other:
        who, when = divmod(stamp, 1 << 32)
        return Other(launch.slot(who - 1), self.rewriter.frames(when % self.rewriter.site_count), verb)

    def is_concurrent(self, stamp: Term, is_shared: Term) -> Term:
        """Whether no barrier lies between another invocation's access and now."""
        code, who, when = self.code, (stamp >> 32).to(U32).kept(), stamp.to(U32)
        index = (who - self._first_in_group).kept()
        met = is_shared.choose(self._ordered[n.Space.SHARED], self._ordered[n.Space.BUFFER])
        unmet = who.differs(self.who) & (when >= met)
        if self._has_subgroups:
            apart = (index // code.id(Id.SUBGROUP_SIZE)).differs(code.id(Id.SUBGROUP_ID))
            unmet &= apart | (when >= self._subgroup_met)
        return (index < self._group_size()).choose(unmet, who.differs(0) & ~is_shared).kept()

    def met_since(self, stamp: Term) -> Term:
        """Whether any workgroup barrier lies between an access and now, whatever it orders."""
        if all(each is self.group_met for each in self._ordered.values()):
            return self.code.constant(BOOL, False)
        return self.is_in_group((stamp >> 32).to(U32)) & (stamp.to(U32) < self.group_met)

    def after(self, statement: n.Statement) -> None:
        if isinstance(statement, n.Barrier) and statement.scope == "subgroup":
            self._meet(self.code.across_subgroup(Op.MAX, self._now), self._subgroup_met)

    def tick(self) -> Term:
        """At a fence. Gives a time that every earlier access of the invocation's lies before."""
        return self._meet(self._now, self.code.variable(U32, 0))

    def _meet(self, latest: Term, met: Term) -> Term:
        code = self.code
        code.assign(self._now, (latest + self.rewriter.site_total).apply(Op.MIN, _END_OF_TIME))
        code.assign(met, (self._now < _END_OF_TIME).choose(self._now, U32.highest))
        return met

    def arrive(self) -> None:
        """Ahead of a barrier. Times differ after a fence, or a barrier that some did not reach."""
        address = n.Address(self._latest)
        with self.code.when(self.code.load(U32, address)[0] < self._now):
            self.code.atomic(Update.MAX, address, self._now)

    def depart(self, barrier: n.Barrier) -> None:
        """Behind a barrier, and ahead of a second one."""
        self._meet(self.code.load(U32, n.Address(self._latest))[0], self.group_met)
        for space, met in self._ordered.items():
            if met is not self.group_met and space not in barrier.omits:
                self.code.assign(met, self.group_met)
