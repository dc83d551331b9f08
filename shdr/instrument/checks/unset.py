"""Reads of values that were never set.

A variable that may be unset has a `Flag` beside it, and a memory has a mirror in which a byte is 1 once it is set.
Reading a scalar reports it. Copying part of a vector or struct, or handing back an `out` parameter, passes the flag on
to where the part is used.
"""

from __future__ import annotations

from collections import defaultdict
from functools import partial
from typing import NamedTuple

from shdr.instrument.access import ObservedAccess
from shdr.instrument.analysis.transfers import Holder, copied, may_not_return, outputs, suspects, transfers
from shdr.instrument.code import Guards, Term
from shdr.instrument.findings import Account, element
from shdr.instrument.launch import ObservedLaunch
from shdr.instrument.memories import REACHED, Subject
from shdr.instrument.reports import Check, Reports
from shdr.instrument.rewriter import Rewriter
from shdr.instrument.shadow.mirrors import Mirrors
from shdr.ir import nodes as n
from shdr.ir import walk
from shdr.ir.ops import Op, SubgroupOp, Update
from shdr.ir.types import BOOL, U32, U64, UNSIGNED
from shdr.support.span import Span

_ALL_SET = 0x0101010101010101


class Flag(NamedTuple):
    """The origin is apart from the truth value, so that it is worked out only on the way to a report."""

    is_unset: Term
    origin: Term  # a check's number, and above that the byte offset of an unset element

    def where(self, condition: Term, otherwise: Flag) -> Flag:
        if otherwise.is_unset.is_always(False):
            return Flag(condition & self.is_unset, self.origin)
        if self.is_unset.is_always(False):
            return Flag(~condition & otherwise.is_unset, otherwise.origin)
        return Flag(*(condition.choose(mine, theirs) for mine, theirs in zip(self, otherwise, strict=True)))

    def assign(self, value: Flag) -> None:
        code = self.origin.code
        if not value.is_unset.is_always(False):
            code.assign(self.origin, value.origin)
        code.assign(self.is_unset, value.is_unset)


def _is_scalar(variable: n.Var) -> bool:
    """Whether the shader knows it as a scalar, rather than as a part of something."""
    return bool(variable.name) and not variable.part


def _may_be_unset(rewriter: Rewriter, hosted: bool) -> list[n.Memory]:
    memories = rewriter.memories
    declared = {each.target for each in rewriter.every(n.Declare)}
    copied_to = {each.address.memory for each in rewriter.every(n.Store) if each.part and each.span}
    return [
        memory
        for memory in memories.accessed
        if (memory.space is n.Space.SHARED and not memory.zeroed)
        or (memory.space is n.Space.PRIVATE and not memory.zeroed and (memory in declared or memory in copied_to))
        or (memory.space is n.Space.BUFFER and hosted and memory is not REACHED and memory not in memories.texels)
    ]


class Unset(Check):
    """Keeps the flags and mirrors up to date, and decides for each copy whether it counts as a read."""

    def __init__(self, reports: Reports, hosted: bool) -> None:
        super().__init__(reports)
        rewriter, code = self.rewriter, self.rewriter.statements
        self._mirrors = Mirrors(rewriter, "set", _may_be_unset(rewriter, hosted))
        self._scalar_reads: set[n.Var] = set()  # temporaries that hold a scalar which the shader asked for by itself
        self._results: set[n.Var] = set()  # temporaries that hold what a call handed back
        self._spans: dict[n.Var, Span | None] = {}  # of the loads that temporaries come from
        self._used: dict[Span | None, list[Flag]] = {}  # what the current statement must find set
        self._parts = {value for store in rewriter.every(n.Store) if store.part for value in store.values}
        self._outputs = outputs(code)
        self._parameters = {each: function for function in code for each in function.parameters}
        self._flags = {
            holder: Flag(rewriter.new_companion(holder, BOOL), rewriter.new_companion(holder, U64))
            for holder in suspects(code, self._mirrors.covers)
        }
        self._is_set = Flag(self.code.constant(BOOL, False), self.code.constant(U64, 0))

    def supply(self, launch: ObservedLaunch) -> None:
        self._mirrors.supply(launch)

    def _unset(self, account: Account) -> Flag:
        return Flag(self.code.constant(BOOL, True), self.reports.check("uninitialised", lambda *_: account).to(U64))

    def enter(self, function: n.Function) -> None:
        """Each `return` clears these flags again."""
        if may_not_return(function):
            flag = self._unset(Account(f"uses the result of {function.name}(), which ended without returning one"))
            for index in range(len(function.results)):
                self._flags[function, index].assign(flag)

    def before(self, statement: n.Statement) -> None:
        if not (self._flags or self._mirrors.of):
            return
        self._used = defaultdict(list)
        flags = self._new_flags(statement)
        self._report_uses()
        for holder, flag in flags:
            if holder in self._flags:
                self._flags[holder].assign(flag)
        self._mirrors.clear(statement)

    def _new_flags(self, statement: n.Statement) -> list[tuple[Holder, Flag]]:
        """Notes what the statement uses, and gives the flags of what it assigns."""
        access, moves = self.rewriter.access(statement), transfers(self.rewriter.function, statement)
        flags = [(holder, self._copy_to(holder, value)) for holder, value in moves]
        if moves:
            return self._shuffled(statement, flags[0][1]) if isinstance(statement, n.Collective) else flags
        operands = walk.operands(statement)
        if access and isinstance(statement, n.Store):
            operands = operands[: -access.count]
            self._store(statement, access)
        for operand in operands:
            self._use(operand)
        if access and not isinstance(statement, n.Store) and self._mirrors.covers(access.address):
            return self._load(access)
        return [(target, self._fresh_flag(statement, target)) for target in walk.targets(statement)]

    def _shuffled(self, shuffle: n.Collective, flag: Flag) -> list[tuple[Holder, Flag]]:
        """A flag goes with its value, as often only the lane that is read from has set its own."""
        lane = shuffle.args[1]
        self._use(lane)
        if not flag.is_unset.is_always(False):
            flag = Flag(*(self.code.exchange(SubgroupOp.SHUFFLE, part, self.code(lane)) for part in flag))
        return [(shuffle.target, flag)]

    def after(self, statement: n.Statement) -> None:
        if isinstance(statement, n.Call):
            for index, target in enumerate(statement.targets):
                self._results.add(target)
                if target in self._flags:
                    self._flags[target].assign(self._flags.get((statement.function, index), self._is_set))

    def _fresh_flag(self, statement: n.Statement, target: n.Var) -> Flag:
        if not (isinstance(statement, n.Declare) and statement.span and target in self._flags):
            return self._is_set
        return self._unset(Account(f"reads {target.name or 'a value'}, which was never set", target.name or None))

    def _use(self, value: n.Expr, guards: Guards = ()) -> None:
        for node, conditions in self.code.evaluated(value, guards):
            if isinstance(node, n.Var) and node in self._flags:
                self._used[self._spans.get(node)].append(
                    self._flags[node].where(self.code.holds(conditions), self._is_set)
                )

    def _report_uses(self) -> None:
        for span, flags in self._used.items():
            with self.code.when(self.code.any(flag.is_unset for flag in flags)):
                origin = flags[-1].origin
                for flag in reversed(flags[:-1]):
                    origin = flag.is_unset.choose(flag.origin, origin)
                origin = origin.kept()
                self.reports.report(origin.to(U32), [origin >> 32], site=self.rewriter.site(span))

    def _copy_to(self, holder: Holder, value: n.Expr) -> Flag:
        if not isinstance(holder, n.Var):
            return self._copy(value, reads=value not in self._outputs)
        owner = self._parameters.get(holder, self.rewriter.function)
        if holder.name and self.rewriter.is_library(owner):
            return self._copy(value, reads=False)
        if holder.name:
            is_inout = holder in self._outputs and owner is not self.rewriter.function
            return self._copy(value, reads=not is_inout, whole=_is_scalar(holder))
        for source in copied(value):
            if self._is_scalar_read(source):
                self._scalar_reads.add(holder)
            if source in self._results:
                self._results.add(holder)
        return self._copy(value, reads=False)

    def _is_scalar_read(self, variable: n.Var) -> bool:
        return variable in self._scalar_reads or (_is_scalar(variable) and not self.rewriter.is_library())

    def _copy(self, value: n.Expr, guards: Guards = (), *, reads: bool = True, whole: bool = False) -> Flag:
        """The flag that goes with a copy. It counts as a read if it takes a scalar, or makes one: `whole`."""
        if isinstance(value, n.Apply) and value.op in (Op.CONVERT, Op.BITCAST):
            return self._copy(value.args[0], guards, reads=reads, whole=whole)
        if isinstance(value, n.Apply) and value.op is Op.SELECT:
            condition, *arms = value.args
            self._use(condition, guards)
            then, otherwise = (
                self._copy(arm, (*guards, (condition, taken)), reads=reads, whole=whole)
                for arm, taken in zip(arms, (True, False), strict=True)
            )
            return then.where(self.code(condition), otherwise)
        if isinstance(value, n.Var) and value in self._flags:
            is_read = reads and value not in self._results and (whole or self._is_scalar_read(value))
            if not is_read:
                return self._flags[value]
        self._use(value, guards)
        return self._is_set

    def _set_word(self, access: ObservedAccess) -> Term:
        return self.code.constant(UNSIGNED[access.type.bits], _ALL_SET)

    def _store(self, store: n.Store, access: ObservedAccess) -> None:
        whole = access.count == 1 and not self.rewriter.is_library()
        flags = [self._copy(value, reads=not store.part, whole=whole) for value in store.values]
        self._mirrors.store(access, [(~flag.is_unset).choose(self._set_word(access), 0) for flag in flags])
        if not store.part and all(each.space is n.Space.BUFFER for each in access.candidates):
            wholly = self.code.all(flag.is_unset for flag in flags)
            if not wholly.is_always(False):
                self._used[None].append(Flag(wholly, flags[0].origin))

    def _load(self, access: ObservedAccess) -> list[tuple[Holder, Flag]]:
        statement, subscripts, targets = access.statement, access.address.subscripts, walk.targets(access.statement)
        origin, all_set = self._origin(access), self._set_word(access)
        # A union is copied in words, of which its members may have set only a part.
        is_copied = all(not target.name and target in self._parts for target in targets)
        words = self._mirrors.load(access, _ALL_SET)
        flags = [Flag(word.equals(0) if is_copied else word.differs(all_set), origin) for word in words]
        if isinstance(statement, n.Atomic):
            if statement.update is not Update.EXCHANGE:
                self._used[None].append(flags[0])
            if statement.update is not Update.LOAD:
                with self.code.when(flags[0].is_unset):
                    self._mirrors.store(access, [all_set])
            return [(statement.target, self._is_set)]
        self._spans.update({target: self.rewriter.span for target in targets if not target.name})
        if len(targets) == 1 and subscripts and subscripts[-1].stride == access.size:
            self._scalar_reads.add(targets[0])
        return list(zip(targets, flags, strict=True))

    def _origin(self, access: ObservedAccess) -> Term:
        check = self.code.constant(U32, 0)
        for memory in access.candidates:
            if memory in self._mirrors.of:
                own = self.reports.check("uninitialised", partial(self._explain, access.subject(), memory))
                check = access.reaches(memory).choose(own, check)
        return (access.offset().bits() << 32 | check.to(U64)).kept()

    def _explain(self, subject: Subject, memory: n.Memory, launch: ObservedLaunch, offset: int, *_: int) -> Account:
        memories = self.rewriter.memories
        name, index = memories.named(subject, memories.numbers[memory], offset)
        return Account(f"reads {element(name, index)}, which was never set", name, index)
