"""Reads of private and shared values that were never set.

A variable that may be unset has a *flag*: zero, or else where the unset value came from. Reading a scalar reports it.
Copying part of a vector or struct, or handing back an `out` parameter, passes the flag on to where the part is used.
"""

from __future__ import annotations

from collections import defaultdict
from functools import partial

from shdr.instrument.access import Access
from shdr.instrument.checks.copies import Holder, copied, may_not_return, outputs, suspects, transfers
from shdr.instrument.code import Guards, Term
from shdr.instrument.findings import Account, element
from shdr.instrument.launch import Launch
from shdr.instrument.memories import Subject
from shdr.instrument.reports import Check, Reports
from shdr.instrument.shadow.marks import Marks
from shdr.instrument.shadow.shadows import Shadows
from shdr.ir import nodes as n
from shdr.ir import walk
from shdr.ir.ops import Op, SubgroupOp, Update
from shdr.ir.types import BOOL, U32, U64
from shdr.support.span import Span

# A flag holds a check's number, then a memory's, then an offset.
_NUMBER_SHIFT, _OFFSET_SHIFT = 20, 36


def _is_scalar(variable: n.Var) -> bool:
    """Whether the shader knows it as a scalar, rather than as a part of something."""
    return bool(variable.name) and not any(mark in variable.name for mark in ".[")


class Unset(Check):
    def __init__(self, reports: Reports, shadows: Shadows) -> None:
        super().__init__(reports)
        self._marks = Marks(shadows)
        self._scalar_reads: set[n.Var] = set()  # temporaries that hold a scalar which the shader asked for by itself
        self._results: set[n.Var] = set()  # temporaries that hold what a call handed back
        self._spans: dict[n.Var, Span | None] = {}  # of the loads that temporaries come from
        self._used: dict[Span | None, list[Term]] = {}  # the flags that the current statement must find at zero
        self._parts = {value for store in self.rewriter.every(n.Store) if store.part for value in store.values}
        self._outputs = outputs(code := self.rewriter.statements)
        self._parameters = {each: function for function in code for each in function.parameters}
        self._crossing = {*self._parameters, *self.rewriter.source.globals}
        self._flags = {holder: self._new_flag(holder) for holder in suspects(code, self._marks.covers)}

    def _new_flag(self, holder: Holder) -> Term:
        """Flags cross calls in globals, so that no function's signature changes."""
        if isinstance(holder, n.Var) and holder not in self._crossing:
            return self.code(n.Var(U64))
        return self.rewriter.new_global(U64)

    def enter(self, function: n.Function) -> None:
        """Each `return` clears these flags again."""
        if may_not_return(function):
            account = Account(f"uses the result of {function.name}(), which ended without returning one")
            check = self.reports.check("uninitialised", lambda *_: account).to(U64)
            for index in range(len(function.results)):
                self.code.assign(self._flags[function, index], check)

    def before(self, statement: n.Statement) -> None:
        self._used = defaultdict(list)
        flags = self._new_flags(statement)
        self._report_uses()
        for holder, flag in flags:
            if holder in self._flags:
                self.code.assign(self._flags[holder], flag)
        if isinstance(statement, n.Declare) and statement.target in self._marks.private:
            self.code.builder.emit(n.Declare(self._marks.private[statement.target]))

    def _new_flags(self, statement: n.Statement) -> list[tuple[Holder, Term]]:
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
        if access and not isinstance(statement, n.Store) and self._marks.covers(access.address):
            return self._load(access)
        return [(target, self._fresh_flag(statement, target)) for target in walk.targets(statement)]

    def _shuffled(self, shuffle: n.Collective, flag: Term) -> list[tuple[Holder, Term]]:
        """A flag goes with its value, as often only the lane that is read from has set its own."""
        lane = shuffle.args[1]
        self._use(lane)
        if not flag.is_always(0):
            flag = self.code(
                self.code.builder.emit(n.Collective(n.Var(U64), SubgroupOp.SHUFFLE, (flag.node, lane))).target
            )
        return [(shuffle.target, flag)]

    def after(self, statement: n.Statement) -> None:
        if isinstance(statement, n.Call):
            for index, target in enumerate(statement.targets):
                self._results.add(target)
                if target in self._flags:
                    self.code.assign(self._flags[target], self._flags.get((statement.function, index), 0))

    def _fresh_flag(self, statement: n.Statement, target: n.Var) -> Term:
        if not (isinstance(statement, n.Declare) and statement.span and target in self._flags):
            return self.code.constant(U64, 0)
        account = Account(f"reads {target.name or 'a value'}, which was never set", target.name or None)
        return self.reports.check("uninitialised", lambda *_: account).to(U64)

    def _use(self, value: n.Expr, guards: Guards = ()) -> None:
        for node, conditions in self.code.evaluated(value, guards):
            if isinstance(node, n.Var) and node in self._flags:
                self._used[self._spans.get(node)].append(self.code.holds(conditions).choose(self._flags[node], 0))

    def _report_uses(self) -> None:
        for span, flags in self._used.items():
            first = flags[-1]
            for flag in reversed(flags[:-1]):
                first = flag.differs(0).choose(flag, first)
            first = first.kept()
            with self.code.when(first.differs(0)):
                self.reports.report("uninitialised", (first & (1 << _NUMBER_SHIFT) - 1).to(U32), [first], span=span)

    def _copy_to(self, holder: Holder, value: n.Expr) -> Term:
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

    def _copy(self, value: n.Expr, guards: Guards = (), *, reads: bool = True, whole: bool = False) -> Term:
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
            is_set = then.is_always(0) and otherwise.is_always(0)
            return then if is_set else self.code(condition).choose(then, otherwise)
        if isinstance(value, n.Var) and value in self._flags:
            is_read = reads and value not in self._results and (whole or self._is_scalar_read(value))
            if not is_read:
                return self._flags[value]
        self._use(value, guards)
        return self.code.constant(U64, 0)

    def _store(self, store: n.Store, access: Access) -> None:
        whole = access.count == 1 and not self.rewriter.is_library()
        flags = [self._copy(value, reads=not store.part, whole=whole) for value in store.values]
        if self._marks.covers(access.address):
            self._marks.record(access, [flag.equals(0) for flag in flags])
        elif not store.part and not any(flag.is_always(0) for flag in flags):
            wholly = self.code.all(flag.differs(0) for flag in flags)
            if all(each.space is n.Space.BUFFER for each in access.candidates):
                self._used[None].append(wholly.choose(flags[0], 0))

    def _load(self, access: Access) -> list[tuple[Holder, Term]]:
        statement, subscripts = access.statement, access.address.subscripts
        check = self.reports.check("uninitialised", partial(self._explain, access.subject()))
        origin = access.offset().bits() << _OFFSET_SHIFT | access.number().to(U64) << _NUMBER_SHIFT | check.to(U64)
        targets = walk.targets(statement)
        # A union is copied in words, of which its members may have set only a part.
        is_copied = all(not target.name and target in self._parts for target in targets)
        flags = [unset.choose(origin, 0) for unset in self._marks.unset(access, wholly=is_copied)]
        if isinstance(statement, n.Atomic):
            if statement.update is not Update.EXCHANGE:
                self._used[None].append(flags[0])
            if statement.update is not Update.LOAD:
                self._marks.record(access, [self.code.constant(BOOL, True)])
            return [(statement.target, self.code.constant(U64, 0))]
        self._spans.update({target: self.rewriter.span for target in targets if not target.name})
        if len(targets) == 1 and subscripts and subscripts[-1].stride == access.size:
            self._scalar_reads.add(targets[0])
        return list(zip(targets, flags, strict=True))

    def _explain(self, subject: Subject, launch: Launch, flag: int, *_: int) -> Account:
        number = flag % (1 << _OFFSET_SHIFT) >> _NUMBER_SHIFT
        name, index = self.rewriter.memories.named(subject, number, flag >> _OFFSET_SHIFT)
        return Account(f"reads {element(name, index)}, which was never set", name, index)
