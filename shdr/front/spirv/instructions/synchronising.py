"""Atomics, barriers, fences and the clock."""

from __future__ import annotations

from shdr.front.spirv.instructions.images import Texel
from shdr.front.spirv.reading.binary import Instruction, Invalid, Unsupported
from shdr.front.spirv.translator import Handler, Result, Sort, Translator
from shdr.ir.builder import const
from shdr.ir.nodes import Const, Expr, Var
from shdr.ir.ops import Op, Update
from shdr.ir.types import BOOL, SIGNED, U32, UNSIGNED, Scalar
from shdr.lower import storage, synchronisation
from shdr.lower.types import Numeric

_UPDATES: dict[str, tuple[Update, Sort | None]] = {
    "Load": (Update.LOAD, None),
    "Store": (Update.EXCHANGE, None),
    "Exchange": (Update.EXCHANGE, None),
    "CompareExchange": (Update.COMPARE_EXCHANGE, "integer"),
    "CompareExchangeWeak": (Update.COMPARE_EXCHANGE, "integer"),
    **dict.fromkeys(("IIncrement", "IDecrement", "IAdd", "ISub"), (Update.ADD, "integer")),
    "SMin": (Update.MIN, "signed"),
    "UMin": (Update.MIN, "unsigned"),
    "SMax": (Update.MAX, "signed"),
    "UMax": (Update.MAX, "unsigned"),
    "And": (Update.AND, "integer"),
    "Or": (Update.OR, "integer"),
    "Xor": (Update.XOR, "integer"),
    "FAddEXT": (Update.ADD, "float"),
    "FMinEXT": (Update.MIN, "float"),
    "FMaxEXT": (Update.MAX, "float"),
}
_IMPLIED = {"Load": 0, "IIncrement": 1, "IDecrement": -1}  # the operand of those that take none


def _memory_barrier(t: Translator, instruction: Instruction) -> Result:
    synchronisation.fence(t.builder, *map(t.integer, instruction.operands[:2]))
    return None


def _control_barrier(t: Translator, instruction: Instruction) -> Result:
    execution, scope, semantics = map(t.integer, instruction.operands[:3])
    if execution not in (synchronisation.SUBGROUP, synchronisation.INVOCATION):
        t.require_stage("compute")
    synchronisation.barrier(t.builder, execution, scope, semantics)
    return None


def _atomic(t: Translator, instruction: Instruction) -> Result:
    name = instruction.name.removeprefix("Atomic")
    (update, sort), place = _UPDATES[name], t.place(instruction.operands[0])
    scalar = _operand_type(place.type, sort)
    scope, semantics = map(t.integer, instruction.operands[1:3])
    ids = instruction.operands[4:6] if update is Update.COMPARE_EXCHANGE else instruction.operands[3:4]
    values: list[Expr] = [t.scalar(id, "float" if scalar.is_float else "integer", scalar) for id in ids]
    if name in _IMPLIED:
        values = [const(scalar, _IMPLIED[name])]
    elif name == "ISub":
        values = [t.builder.apply(Op.NEG, values[0])]
    with synchronisation.ordering(t.builder, scope, semantics):
        old = (
            place.update(t, update, *values)
            if isinstance(place, Texel)
            else storage.atomic(t.builder, place, update, *values)
        )
    return None if name == "Store" else [t.builder.keep(old)]


def _operand_type(type: object, sort: Sort | None) -> Scalar:
    if not isinstance(type, Numeric) or type.scalar is BOOL or (sort and type.scalar.is_float != (sort == "float")):
        raise Invalid(f"it cannot update {type}")
    if not type.is_scalar or type.scalar.bits < U32.bits:
        raise Unsupported(f"atomics on {type}")
    return (
        {"signed": SIGNED, "unsigned": UNSIGNED}[sort][type.scalar.bits]
        if sort in ("signed", "unsigned")
        else type.scalar
    )


def _read_clock(t: Translator, instruction: Instruction) -> Result:
    """Counts the invocation's own readings, so that results do not vary from run to run."""
    if t.clock is None:
        t.clock = Var(U32)
        t.globals.append(t.clock)
    t.builder.assign(t.clock, t.builder.apply(Op.ADD, t.clock, Const(U32, 1)))
    return [t.builder.keep(t.clock), Const(U32, 0)][: t.result_type(instruction).count]


HANDLERS: dict[str, Handler] = {
    **{f"OpAtomic{name}": _atomic for name in _UPDATES},
    "OpMemoryBarrier": _memory_barrier,
    "OpControlBarrier": _control_barrier,
    "OpReadClockKHR": _read_clock,
    # Each pixel is shaded once, so there is nothing to wait for.
    **dict.fromkeys(("OpBeginInvocationInterlockEXT", "OpEndInvocationInterlockEXT"), lambda t, instruction: None),
}
