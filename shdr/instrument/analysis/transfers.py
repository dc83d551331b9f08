"""Where a program copies values, and so which variables may come to hold one that was never set."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence

from shdr.ir import nodes as n
from shdr.ir.ops import Op, SubgroupOp

Holder = n.Var | tuple[n.Function, int]  # a variable, or a function's nth result


def copied(value: n.Expr) -> Iterator[n.Var]:
    """The variables whose value an expression may hand on, changing at most its type."""
    if isinstance(value, n.Var):
        yield value
    elif isinstance(value, n.Apply) and value.op in (Op.CONVERT, Op.BITCAST, Op.SELECT):
        for operand in value.args[value.op is Op.SELECT :]:
            yield from copied(operand)


def transfers(function: n.Function, statement: n.Statement) -> list[tuple[Holder, n.Expr]]:
    """What a statement of `function` gives a value to, and the expression for it."""
    match statement:
        case n.Assign():
            return [(statement.target, statement.value)]
        case n.Call():
            return list(zip(statement.function.parameters, statement.args, strict=True))
        case n.Return():
            return [((function, index), value) for index, value in enumerate(statement.values)]
        case n.Collective(share=SubgroupOp.SHUFFLE):
            return [(statement.target, statement.args[0])]
    return []


def outputs(code: Mapping[n.Function, Sequence[n.Statement]]) -> set[n.Expr]:
    """The `inout` parameters, which are returned, and the `out` ones, which are declared in a function's heading."""
    found: set[n.Expr] = set()
    for function, statements in code.items():
        for statement in statements:
            match statement:
                case n.Return():
                    found.update(each for each in statement.values if each in function.parameters)
                case n.Declare(target=n.Var() as variable) if statement.span == function.span:
                    found.add(variable)
    return found


def may_not_return(function: n.Function) -> bool:
    """Whether one of the shader's functions may run off its end, though it has results."""
    ends_well = function.body and isinstance(function.body[-1], n.Return)
    return bool(function.span and function.results and not ends_well)


def suspects(
    code: Mapping[n.Function, Sequence[n.Statement]], may_be_unset: Callable[[n.Address], bool]
) -> list[Holder]:
    """Variables with no initialiser or loaded from unset memory, missing results, and whatever they are copied to."""
    heirs: dict[Holder, list[Holder]] = defaultdict(list)
    found: list[Holder] = []
    for function, statements in code.items():
        if may_not_return(function):
            found += [(function, index) for index in range(len(function.results))]
        for statement in statements:
            for holder, value in transfers(function, statement):
                for source in copied(value):
                    heirs[source].append(holder)
            match statement:
                case n.Call():
                    for index, target in enumerate(statement.targets):
                        heirs[statement.function, index].append(target)
                case n.Declare(target=n.Var() as variable) if statement.span:
                    found.append(variable)
                case n.Load() if may_be_unset(statement.address):
                    found += statement.targets
    for holder in found:
        found += heirs.pop(holder, ())
    return list(dict.fromkeys(found))
