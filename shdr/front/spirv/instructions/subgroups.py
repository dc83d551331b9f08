"""Exchanges within a subgroup or a quad, derivatives, and helper invocations."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from shdr.front.spirv.instructions.arithmetic import library
from shdr.front.spirv.reading.binary import Instruction, Invalid, Unsupported, name_of
from shdr.front.spirv.translator import Handler, Result, Sort, Translator
from shdr.ir.nodes import Assign, Break, Const, Expr, Label, LaunchId, Loop, Stop, Var
from shdr.ir.ops import Id, Op, SubgroupOp
from shdr.ir.stages import StageValue
from shdr.ir.types import BOOL, U32
from shdr.lower import operators
from shdr.lower.synchronisation import SUBGROUP
from shdr.lower.types import BOOLEAN
from shdr.lower.values import Value, scalar_value

# Those that are the library's "subgroup" functions of the same name. A second operand is a lane or a distance.
_SAME_NAME = """
    Elect All Any AllEqual Broadcast BroadcastFirst Ballot InverseBallot BallotBitExtract BallotFindLSB BallotFindMSB
    Shuffle ShuffleXor ShuffleUp ShuffleDown QuadBroadcast"""
_WITHOUT_SCOPE = {
    "SubgroupBallotKHR": "Ballot",
    "SubgroupFirstInvocationKHR": "BroadcastFirst",
    "SubgroupReadInvocationKHR": "Shuffle",
    "SubgroupAllKHR": "All",
    "SubgroupAnyKHR": "Any",
    "SubgroupAllEqualKHR": "AllEqual",
    "GroupNonUniformQuadAllKHR": "QuadAll",
    "GroupNonUniformQuadAnyKHR": "QuadAny",
}
_SORTS: dict[str, Sort] = {
    "I": "integer",
    "F": "float",
    "S": "signed",
    "U": "unsigned",
    "Bitwise": "integer",
    "Logical": "bool",
}
_COMBINATIONS = [
    *((letter, op) for letter in "IF" for op in (Op.ADD, Op.MUL)),
    *((letter, op) for letter in "SUF" for op in (Op.MIN, Op.MAX)),
    *((word, op) for word in ("Bitwise", "Logical") for op in (Op.AND, Op.OR, Op.XOR)),
]
_ORDERS = {
    "Reduce": SubgroupOp.REDUCE,
    "ClusteredReduce": SubgroupOp.REDUCE,
    "InclusiveScan": SubgroupOp.SCAN,
    "ExclusiveScan": SubgroupOp.EXCLUSIVE_SCAN,
}
_BIT_COUNTS = {"Reduce": "", "InclusiveScan": "Inclusive", "ExclusiveScan": "Exclusive"}


def _operands(t: Translator, instruction: Instruction) -> list[int]:
    """Those that follow the scope."""
    scope, *rest = instruction.operands
    if t.integer(scope) != SUBGROUP:
        raise Unsupported("group operations over more than a subgroup")
    return rest


def _call(t: Translator, name: str, ids: list[int]) -> Result:
    takes_ballot = (name.startswith("Ballot") and name != "Ballot") or name == "InverseBallot"
    values = [t.numbers(id, "unsigned") if takes_ballot else t.value(id) for id in ids[:1]]
    return library(t, f"subgroup{name}", *values, *(scalar_value(t.scalar(id, "integer", U32)) for id in ids[1:]))


def _scoped(name: str) -> Handler:
    return lambda t, instruction: _call(t, name, _operands(t, instruction))


def _unscoped(name: str) -> Handler:
    return lambda t, instruction: _call(t, name, list(instruction.operands))


def _rotate(t: Translator, instruction: Instruction) -> Result:
    ids = _operands(t, instruction)
    return _call(t, "ClusteredRotate" if len(ids) > 2 else "Rotate", ids)


def _quad_swap(t: Translator, instruction: Instruction) -> Result:
    value, direction = _operands(t, instruction)
    return _call(t, "QuadSwap" + ("Horizontal", "Vertical", "Diagonal")[t.integer(direction)], [value])


def _bit_count(t: Translator, instruction: Instruction) -> Result:
    order, ballot = _operands(t, instruction)
    return _call(t, f"Ballot{_BIT_COUNTS[name_of('GroupOperation', order)]}BitCount", [ballot])


def _arithmetic(sort: Sort, combine: Op) -> Handler:
    def handle(t: Translator, instruction: Instruction) -> Result:
        number, value, *more = _operands(t, instruction)
        name = name_of("GroupOperation", number)
        if (order := name.removeprefix("Partitioned").removesuffix("EXT")) not in _ORDERS:
            raise Unsupported(f"the group operation {name}")
        cluster = t.integer(more[0]) if order == "ClusteredReduce" else None
        if cluster is not None and (cluster < 1 or cluster.bit_count() != 1):
            raise Invalid(f"the size of a cluster must be a power of two, not {cluster}")
        parts = t.numbers(value, sort).parts

        def combined() -> list[Expr]:
            return [t.builder.exchange(_ORDERS[order], part, combine=combine, cluster=cluster) for part in parts]

        return combined() if order == name else _in_partitions(t, t.numbers(more[0], "unsigned"), combined)

    return handle


def _in_partitions(t: Translator, key: Value, compute: Callable[[], Sequence[Expr]]) -> Sequence[Expr]:
    """The invocations with equal keys compute together: each round takes those with the first remaining one's key."""
    b, loop = t.builder, t.builder.emit(Loop(Label(), []))
    with b.into(loop.body):
        matches = operators.compare_whole(
            b, "==", key, Value(key.type, tuple(library(t, "subgroupBroadcastFirst", key)))
        )
        with b.when(b.apply(Op.OR, matches, *library(t, "subgroupElect"))):  # a NaN matches nothing
            results = [b.emit(Assign(Var(part.type), part)).target for part in compute()]
            b.emit(Break(loop.label))
    return results


def _partition(t: Translator, instruction: Instruction) -> Result:
    everyone = scalar_value(Const(BOOL, True))
    return _in_partitions(t, t.value(instruction.operands[0]), lambda: library(t, "subgroupBallot", everyone))


def has_compute_derivatives(t: Translator) -> bool:
    """If so, each four consecutive lanes are a quad."""
    return t.stage == "compute" and not t.modes.keys().isdisjoint(
        {"DerivativeGroupQuadsKHR", "DerivativeGroupLinearKHR"}
    )


def derivative(t: Translator, value: Value, axis: str, how: str = "") -> Value:
    """`axis` is "x" or "y", and `how` is "Fine", "Coarse" or nothing."""
    if not has_compute_derivatives(t):
        t.require_stage("fragment")
        return Value(value.type, tuple(library(t, f"dFd{axis}{how}", value)))
    b, step = t.builder, 1 if axis == "x" else 2
    first = b.share(
        b.apply(Op.AND, LaunchId(Id.SUBGROUP_LANE), Const(U32, U32.wrap(~(3 if how == "Coarse" else step))))
    )
    lanes: list[Expr] = [b.share(b.apply(Op.OR, first, Const(U32, step))), first]
    parts = (b.apply(Op.SUB, *(b.exchange(SubgroupOp.SHUFFLE, part, lane) for lane in lanes)) for part in value.parts)
    return Value(value.type, tuple(parts))


def _derivative(axis: str, how: str) -> Handler:
    return lambda t, instruction: derivative(t, t.numbers(instruction.operands[0], "float"), axis, how)


def _width(how: str) -> Handler:
    def handle(t: Translator, instruction: Instruction) -> Result:
        value = t.numbers(instruction.operands[0], "float")
        slopes = (operators.componentwise(t.builder, Op.ABS, derivative(t, value, axis, how)) for axis in "xy")
        return operators.componentwise(t.builder, Op.ADD, *slopes)

    return handle


def _demote(t: Translator, instruction: Instruction) -> Result:
    t.require_stage("fragment")
    t.builder.emit(Stop(demotes=True))
    return None


def _is_helper(t: Translator, instruction: Instruction) -> Result:
    t.require_stage("fragment")
    return [t.builder.keep(*t.exchanged_with_stage(StageValue.HELPER, BOOLEAN))]


HANDLERS: dict[str, Handler] = {
    **{f"OpGroupNonUniform{name}": _scoped(name) for name in _SAME_NAME.split()},
    **{f"Op{name}": _unscoped(function) for name, function in _WITHOUT_SCOPE.items()},
    **{f"OpGroupNonUniform{word}{op.name.title()}": _arithmetic(_SORTS[word], op) for word, op in _COMBINATIONS},
    "OpDemoteToHelperInvocation": _demote,
    "OpIsHelperInvocationEXT": _is_helper,
    "OpGroupNonUniformRotateKHR": _rotate,
    "OpGroupNonUniformPartitionEXT": _partition,
    "OpGroupNonUniformQuadSwap": _quad_swap,
    "OpGroupNonUniformBallotBitCount": _bit_count,
    **{f"OpDPd{axis}{how}": _derivative(axis, how) for axis in "xy" for how in ("", "Fine", "Coarse")},
    **{f"OpFwidth{how}": _width(how) for how in ("", "Fine", "Coarse")},
}
