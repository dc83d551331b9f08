"""Values that a shuffle or a broadcast took from an invocation that is not active.

The upper lanes of a tree sum compute with such values and then drop them, which is correct. So a value is only
*tainted*. The taint follows it through arithmetic, calls and private arrays, and is reported once it reaches other
memory, an address or a branch. A taint is zero, or else one more than the site of the shuffle.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial, reduce

from shdr.instrument.access import ObservedAccess
from shdr.instrument.analysis.transfers import Holder, transfers
from shdr.instrument.code import Term
from shdr.instrument.findings import Account, Other
from shdr.instrument.launch import ObservedLaunch
from shdr.instrument.reports import Check, Reports
from shdr.instrument.rewriter import Rewriter
from shdr.instrument.shadow.mirrors import Mirrors
from shdr.ir import nodes as n
from shdr.ir import walk
from shdr.ir.ops import Id, Op, SubgroupOp
from shdr.ir.types import BOOL, U32, U64, UNSIGNED

_Node = Holder | n.Memory


def _may_be_tainted(rewriter: Rewriter) -> list[_Node]:
    """The results of shuffles, and all that is computed from them."""
    found: list[_Node] = [each.target for each in rewriter.every(n.Collective) if each.share is SubgroupOp.SHUFFLE]
    heirs: dict[object, list[_Node]] = defaultdict(list)
    for function, statements in rewriter.statements.items() if found else ():
        for statement in statements:
            for heir, sources in _flows(rewriter, function, statement):
                for source in sources:
                    heirs[source].append(heir)
    for node in found:
        found += heirs.pop(node, ())
    return list(dict.fromkeys(found))


def _flows(
    rewriter: Rewriter, function: n.Function, statement: n.Statement
) -> Iterable[tuple[_Node, Iterable[object]]]:
    """What a statement gives a value to, each with what the value comes from."""
    for holder, value in transfers(function, statement):
        yield holder, walk.subexpressions(value)
    match statement:
        case n.Call():
            yield from ((target, [(statement.function, at)]) for at, target in enumerate(statement.targets))
        case n.Collective():
            yield statement.target, walk.subexpressions(*statement.args)
        case n.Load():
            yield from ((each, rewriter.memories.candidates(statement.address.memory)) for each in statement.targets)
        case n.Store():
            for memory in rewriter.memories.candidates(statement.address.memory):
                if memory.space is n.Space.PRIVATE:
                    yield memory, walk.subexpressions(*statement.values)


class Shuffles(Check):
    """Keeps a taint beside each variable and private array that a shuffled value may reach."""

    def __init__(self, reports: Reports) -> None:
        super().__init__(reports)
        nodes = _may_be_tainted(self.rewriter)
        holders = (each for each in nodes if not isinstance(each, n.Memory))
        self._taints = {each: self.rewriter.new_companion(each, U32) for each in holders}
        self._mirrors = Mirrors(self.rewriter, "taint", (each for each in nodes if isinstance(each, n.Memory)))
        self._clean = self.code.constant(U32, 0)

    def before(self, statement: n.Statement) -> None:
        if not self._taints:
            return
        self._mirrors.clear(statement)
        taints: list[tuple[Holder, Term]] = [(target, self._clean) for target in walk.targets(statement)]
        if isinstance(statement, n.Collective):
            taints = [(statement.target, self._exchanged(statement))]
        elif access := self.rewriter.access(statement):
            taints = list(zip(walk.targets(statement), self._accessed(access), strict=False))
        elif moves := transfers(self.rewriter.function, statement):
            taints = [(holder, self._of(value).kept()) for holder, value in moves if holder in self._taints]
        elif isinstance(statement, n.If) and not self.rewriter.is_library():
            self._report(self._of(statement.condition), "branches on")
        for holder, taint in taints:
            if holder in self._taints:
                self.code.assign(self._taints[holder], taint)

    def after(self, statement: n.Statement) -> None:
        if isinstance(statement, n.Call):
            for index, target in enumerate(statement.targets):
                if target in self._taints:
                    self.code.assign(self._taints[target], self._taints.get((statement.function, index), 0))

    def _any(self, taints: Iterable[Term]) -> Term:
        possible = [taint for taint in taints if not taint.is_always(0)]
        return reduce(lambda a, b: a.apply(Op.MAX, b), possible) if possible else self._clean

    def _of(self, value: n.Expr) -> Term:
        if not isinstance(value, n.Apply):
            return self._taints.get(value, self._clean) if isinstance(value, n.Var) else self._clean
        taints = [self._of(operand) for operand in value.args]
        if all(taint.is_always(0) for taint in taints):
            return self._clean
        if value.op is Op.SELECT:
            return self._any([taints[0], self.code(value.args[0]).choose(taints[1], taints[2])])
        if not value.type.is_float and (value.op in (Op.AND, Op.MUL) or (value.op is Op.OR and value.type is BOOL)):
            # A clean zero decides the result by itself, as a clean `true` does for `||`.
            left, right = taints = [taint.kept() for taint in taints]
            decides = [self.code(each).equals(value.op is Op.OR) for each in value.args]
            is_clean = (decides[0] & left.equals(0)) | (decides[1] & right.equals(0))
            return is_clean.choose(self._clean, self._any(taints))
        return self._any(taints)

    def _exchanged(self, statement: n.Collective) -> Term:
        code, taint = self.code, self._of(statement.args[0])
        if statement.share is SubgroupOp.SHUFFLE:
            lane = code(statement.args[1])
            taken = taint if taint.is_always(0) else code.exchange(SubgroupOp.SHUFFLE, taint, lane)
            taken = self._is_active(lane, statement).choose(taken, self.rewriter.site() + 1)
            return self._any([taken, self._of(lane.node)])
        if taint.is_always(0):
            return taint
        if statement.share is SubgroupOp.BALLOT:
            return code.across_subgroup(Op.MAX, taint)
        return code.exchange(statement.share, taint, combine=statement.combine and Op.MAX, cluster=statement.cluster)

    def _is_active(self, lane: Term, statement: n.Statement) -> Term:
        """Where the whole workgroup is active, this folds to true for a lane such as `id ^ 1`."""
        code = self.code
        voters = code.exchange(SubgroupOp.BALLOT, code.constant(BOOL, True))
        is_active = (voters >> lane.to(U64)).has(1)
        if statement not in self.rewriter.divergent:
            exists = code.id(Id.SUBGROUP_ID) * code.id(Id.SUBGROUP_SIZE) + lane < code.group_size()
            is_active = code.id(Id.UNEVEN).equals(0).choose(exists, is_active)
        return is_active & (lane < code.id(Id.SUBGROUP_SIZE))

    def _accessed(self, access: ObservedAccess) -> Sequence[Term]:
        """Reports what must not be tainted, and gives the taints of the scalars read."""
        code, statement, type = self.code, access.statement, UNSIGNED[access.type.bits]
        taints = [self._of(operand).kept() for operand in walk.operands(statement)]
        in_address = len(access.address.subscripts) + (not isinstance(access.address.memory, n.Memory))
        private = [each for each in access.candidates if each.space is n.Space.PRIVATE]
        if not (self.rewriter.is_library() and access.candidates[0].space is n.Space.CONSTANT):  # a built-in's table
            self._report(self._any(taints[:in_address]), "makes an address of")
        if stored := taints[in_address:]:
            is_private = code.any(map(access.reaches, private))
            self._report(is_private.choose(self._clean, self._any(stored)), "stores")
        # In an array of narrow scalars a site may not fit, and the highest value stands for any that does not.
        unknown = min(type.highest, U32.highest)
        if isinstance(statement, n.Store):
            self._mirrors.store(access, [taint.apply(Op.MIN, unknown).to(type) for taint in stored])
        elif self._mirrors.covers(access.address):
            words = [word.to(U32) for word in self._mirrors.load(access, 0)]
            if unknown == U32.highest:
                return words
            return [word.equals(unknown).choose(code.constant(U32, U32.highest), word) for word in words]
        return [self._clean] * access.count

    def _report(self, taint: Term, use: str) -> None:
        taint = taint.kept()
        self.report_if(taint.differs(0), "uninitialised", partial(self._explain, use), [taint])

    def _explain(self, use: str, launch: ObservedLaunch, taint: int, *_: int) -> Account:
        frames = self.rewriter.frames(taint - 1) if taint <= self.rewriter.site_count else []
        message = f"{use} a value that comes from an invocation which is not active"
        return Account(message, other=Other(None, frames, "the value is taken here"))
