"""Gives the statements that `flow` makes the form that they would have in source, which later passes look for.

Block(a, [x = i; If(x < n, [], [Break(loop)]); y...; Break(a)])   ->   x = i; If(not x < n, [Break(loop)]); y...
"""

from __future__ import annotations

from collections import Counter

from shdr.ir import walk
from shdr.ir.builder import Builder
from shdr.ir.nodes import Block, Body, Break, Continue, If, Label, Loop, Return, Statement, Var
from shdr.ir.ops import Op

_Jump = tuple[type, Label | None]  # Break, Continue or Return, and of what


def tidy(body: Body) -> None:
    """`body` is a whole function's."""
    body[:] = _Tidier().tidied(body, frozenset({(Return, None)}))
    _release(body, set())


def _jump(statement: Statement) -> _Jump | None:
    if isinstance(statement, Break | Continue):
        return type(statement), statement.label
    return (Return, None) if isinstance(statement, Return) and not statement.values else None


class _Tidier:
    def __init__(self) -> None:
        self._kept: Counter[_Jump | None] = Counter()

    def tidied(self, body: Body, idle: frozenset[_Jump]) -> Body:
        """`idle` are the jumps that do the same as running off the end of `body`."""
        if body and _jump(body[-1]) in idle:
            body = body[:-1]
        result: Body = []
        for statement in body:
            own = idle if statement is body[-1] else frozenset()
            match statement:
                case If():
                    result += self._if(statement, own)
                case Block():
                    result += self._block(statement, own)
                case Loop():
                    result += self._loop(statement)
                case _:
                    self._kept[_jump(statement)] += 1
                    result.append(statement)
        return result

    def _if(self, branch: If, idle: frozenset[_Jump]) -> Body:
        branch.then, branch.otherwise = self.tidied(branch.then, idle), self.tidied(branch.otherwise, idle)
        if len(branch.otherwise) != 1 or not isinstance(leaving := branch.otherwise[0], Break):
            return [branch]
        builder = Builder()
        builder.span = leaving.span = branch.span
        builder.emit(If(builder.apply(Op.NOT, branch.condition), [leaving]))
        return builder.body + branch.then

    def _block(self, block: Block, idle: frozenset[_Jump]) -> Body:
        """Only the statements from the first `Break` on stay inside."""
        leaving: _Jump = Break, block.label
        body = self.tidied(block.body, idle | {leaving})
        if not self._kept[leaving]:
            return body
        first = next(at for at, each in enumerate(body) if leaving in map(_jump, walk.statements([each])))
        block.body = body[first:]
        return [*body[:first], block]

    def _loop(self, loop: Loop) -> Body:
        loop.body = self.tidied(loop.body, frozenset({(Continue, loop.label)}))
        loop.step = self.tidied(loop.step, frozenset())
        if self._kept[Continue, loop.label]:
            return [loop]
        loop.body, loop.step = loop.body + loop.step, []
        if not loop.body or not isinstance(loop.body[-1], Break | Continue | Return):
            return [loop]
        return _Tidier().tidied([Block(loop.label, loop.body, span=loop.span)], frozenset())  # it never repeats


def _release(body: Body, visible: set[Var]) -> None:
    """A value that is used outside the statements around its assignment, as after a loop, cannot be `fixed`."""
    assigned: list[Var] = []
    for statement in body:
        for node in walk.subexpressions(*walk.operands(statement)):
            if isinstance(node, Var) and node not in visible:
                node.fixed = False
        assigned += walk.targets(statement)
        visible.update(walk.targets(statement))
        for nested in walk.bodies(statement):
            _release(nested, visible)
    visible.difference_update(assigned)
