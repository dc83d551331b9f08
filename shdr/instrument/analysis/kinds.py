"""What each access does to memory, as far as races go."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from enum import IntEnum

from shdr.ir import nodes as n
from shdr.ir import walk
from shdr.ir.ops import Update

READS, WRITES, ATOMIC = 1, 2, 4  # the bits of a `AccessKind`


class AccessKind(IntEnum):
    READ = READS
    WRITE = WRITES
    UPDATE = READS | WRITES  # as in `x[i] += 1`
    ATOMIC_READ = ATOMIC | READS
    ATOMIC_WRITE = ATOMIC | WRITES

    def conflicts_with(self, other: AccessKind) -> bool:
        return bool((self | other) & WRITES and not self & other & ATOMIC)


def access_kinds(bodies: Iterable[n.Body]) -> dict[n.Statement, tuple[AccessKind, ...]]:
    """A load and a store of the same place on one line are one UPDATE, at the store. That load is left out.

    A compare-and-swap has two kinds, as it only reads if it fails.
    """
    kinds: dict[n.Statement, tuple[AccessKind, ...]] = {}
    for body in bodies:
        for position, statement in enumerate(body):
            match statement:
                case n.Load():
                    kinds[statement] = (AccessKind.ATOMIC_READ if statement.address.volatile else AccessKind.READ,)
                case n.Atomic(update=Update.COMPARE_EXCHANGE):
                    kinds[statement] = (AccessKind.ATOMIC_WRITE, AccessKind.ATOMIC_READ)
                case n.Atomic():
                    kinds[statement] = (
                        AccessKind.ATOMIC_READ if statement.update is Update.LOAD else AccessKind.ATOMIC_WRITE,
                    )
                case n.Store():
                    loads = list(_loads_of_same_place(statement, (body[at] for at in reversed(range(position)))))
                    kinds[statement] = (AccessKind.UPDATE if loads else AccessKind.WRITE,)
                    for load in loads:
                        kinds.pop(load, None)
    return kinds


def _loads_of_same_place(store: n.Store, earlier: Iterable[n.Statement]) -> Iterator[n.Load]:
    inputs = set(walk.subexpressions(*walk.operands(store)[: -len(store.values)]))
    size = sum(value.type.size for value in store.values)
    for statement in earlier:
        on_same_line = store.span and statement.span and statement.span[:2] == store.span[:2]
        if not (on_same_line and _only_computes(statement) and inputs.isdisjoint(walk.targets(statement))):
            return
        if (
            isinstance(statement, n.Load)
            and sum(each.type.size for each in statement.targets) == size
            and _is_same_address(statement.address, store.address)
        ):
            yield statement


def _only_computes(statement: n.Statement) -> bool:
    """Whether control always goes on to the next statement, with no barrier or fence on the way."""
    if isinstance(statement, n.Call):
        return statement.function.span is None  # a built-in
    return isinstance(statement, n.Assign | n.Load | n.Require)


def _is_same_address(a: n.Address, b: n.Address) -> bool:
    return (
        _is_same(a.memory, b.memory)
        and a.offset == b.offset
        and [(each.stride, each.length) for each in a.subscripts]
        == [(each.stride, each.length) for each in b.subscripts]
        and all(_is_same(x.index, y.index) for x, y in zip(a.subscripts, b.subscripts, strict=True))
    )


def _is_same(a: n.Expr | n.Memory, b: n.Expr | n.Memory) -> bool:
    match a, b:
        case n.Apply(), n.Apply():
            return (a.op, a.type) == (b.op, b.type) and all(map(_is_same, a.args, b.args))
        case n.Const(), n.Const():
            return (a.type, a.value) == (b.type, b.value)
        case n.LaunchId(), n.LaunchId():
            return (a.id, a.axis) == (b.id, b.axis)
    return a is b
