"""The built-in functions that are statements of the IR, or that take places or strings rather than values."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence

from shdr.front.glsl.evaluating import conversions, expressions, matrices, members
from shdr.front.glsl.evaluating.variables import SCOPES
from shdr.front.glsl.parsing import literals
from shdr.front.glsl.parsing import syntax as s
from shdr.front.glsl.unit import Unit
from shdr.front.glsl.unsupported import Unsupported
from shdr.ir.builder import Builder, const
from shdr.ir.nodes import Address, Atomic, Barrier, Break, Const, Expr, Fence, Label, Loop, Print, Region, Require, Var
from shdr.ir.ops import Op, Update
from shdr.ir.types import F16, I16, U16, U32, U64, UNSIGNED
from shdr.lower import storage
from shdr.lower.storage import Stored
from shdr.lower.types import ATOMIC_COUNTER, UINT, BFloat, Numeric, Type, is_integer_scalar, numeric
from shdr.lower.values import NOTHING, Operand, Value, scalar_value
from shdr.support.errors import CompileError

Intrinsic = Callable[[Unit, s.Call, str], Operand]

_UPDATES = {
    "Add": Update.ADD,
    "Min": Update.MIN,
    "Max": Update.MAX,
    "And": Update.AND,
    "Or": Update.OR,
    "Xor": Update.XOR,
    "Exchange": Update.EXCHANGE,
    "CompSwap": Update.COMPARE_EXCHANGE,
}
_MEMORY_UPDATES = {**_UPDATES, "Load": Update.LOAD, "Store": Update.EXCHANGE}
_COUNTER_UPDATES = {**_UPDATES, "": Update.LOAD, **dict.fromkeys(("Subtract", "Increment", "Decrement"), Update.ADD)}
_BFLOAT_BITS = {
    "bfloat16BitsToIntEXT": I16,
    "bfloat16BitsToUintEXT": U16,
    "intBitsToBFloat16EXT": I16,
    "uintBitsToBFloat16EXT": U16,
}
_OPERAND_COUNTS = {"CompSwap": 2, "Load": 0, "": 0, "Increment": 0, "Decrement": 0}  # 1 for the rest


def _check_count(node: s.Call, name: str, counts: Collection[int]) -> None:
    if len(node.arguments) not in counts:
        wanted = " or ".join(map(str, counts))
        raise CompileError(node.span, f"{name} takes {wanted} arguments, not {len(node.arguments)}")


def _scalars(unit: Unit, operands: Sequence[Operand], type: Type, node: s.Call, name: str) -> list[Expr]:
    values = (expressions.read(unit, operand, node.span) for operand in operands)
    converted = (conversions.convert(unit.builder, value, type, node.span, f"for {name}") for value in values)
    return [unit.builder.share(operand.read(unit.builder)[0]) for operand in converted]


def _integers(unit: Unit, operands: Sequence[Operand], node: s.Call, name: str) -> list[int]:
    """Scopes and semantics."""
    parts = [part for each in operands if is_integer_scalar(each.type) for part in each.read(unit.builder)]
    values = [int(part.value) for part in parts if isinstance(part, Const)]
    if len(values) != len(operands):
        raise CompileError(node.span, f"the scopes and semantics of {name} must be constant integers")
    return values


def _atomic(unit: Unit, node: s.Call, name: str) -> Operand:
    builder, kind = unit.builder, name.removeprefix("atomic")
    update, count = _MEMORY_UPDATES[kind], _OPERAND_COUNTS.get(kind, 1)
    scoped = 1 + count + (5 if kind == "CompSwap" else 3)
    _check_count(node, name, (scoped,) if kind in ("Load", "Store") else (1 + count, scoped))
    place, *others = expressions.in_order(unit, node.arguments).operands(places=(0,))
    type = _atomic_type(place, update, node, name)
    if update is not Update.LOAD:
        members.check_writable(place, node.arguments[0].span)
    operands = _scalars(unit, others[:count], type, node, name) or [const(type.scalar, 0)]
    _, *semantics = _integers(unit, others[count:], node, name) or [0]
    node.parameters = (type,) * (1 + count) + tuple(other.type for other in others[count:])
    unit.at(node.span)
    unit.effects += 1
    if any(semantics):
        builder.emit(Fence())
    if count == 2 and type.scalar.is_float:
        result = Var(type.scalar)
        for each in place.alternatives(builder):
            assert isinstance(each, Stored)
            _swap_floats(builder, result, each.address(), *operands)
    else:
        result = storage.atomic(builder, place, update, operands[-1], operands[0] if count == 2 else None)
    return NOTHING if kind == "Store" else scalar_value(result)


def _swap_floats(builder: Builder, old: Var, address: Address, expected: Expr, new: Expr) -> None:
    """The primitive compares bits. As floats, the two zeros are equal and a NaN equals nothing."""
    builder.assign(guess := Var(old.type), expected)
    new = builder.keep(builder.apply(Op.SELECT, builder.apply(Op.EQ, guess, guess), new, guess))
    loop = builder.emit(Loop(Label(), []))
    with builder.into(loop.body):
        builder.emit(Atomic(old, Update.COMPARE_EXCHANGE, address, new, guess))
        same_bits = builder.apply(Op.EQ, *(builder.bitcast(each, UNSIGNED[old.type.bits]) for each in (old, guess)))
        with builder.when(builder.apply(Op.OR, same_bits, builder.apply(Op.NE, old, guess))):
            builder.emit(Break(loop.label))
        builder.assign(guess, old)


def _atomic_type(place: Operand, update: Update, node: s.Call, name: str) -> Numeric:
    type, span = place.type, node.arguments[0].span
    if place.access.qualifiers.storage not in ("buffer", "shared") or isinstance(place, Value):
        raise CompileError(span, f"{name} works only on a member of a storage block, or on a shared variable")
    if isinstance(type, Numeric) and type.scalar is F16:
        raise Unsupported(node.span, name, "16-bit atomics")
    if not (isinstance(type, Numeric) and type.is_scalar and type.scalar.bits >= U32.bits) or (
        type.scalar.is_float and update in (Update.AND, Update.OR, Update.XOR)
    ):
        raise CompileError(span, f"{name} cannot be applied to {type}")
    return type


def _counter(unit: Unit, node: s.Call, name: str) -> Operand:
    builder, kind = unit.builder, name.removeprefix("atomicCounter").removesuffix("ARB")
    count = _OPERAND_COUNTS.get(kind, 1)
    _check_count(node, name, (1 + count,))
    counter, *others = expressions.in_order(unit, node.arguments).values()
    if counter.type != ATOMIC_COUNTER:
        raise CompileError(node.arguments[0].span, f"{name} needs an atomic_uint, not {counter.type}")
    operands = _scalars(unit, others, UINT, node, name) or [Const(U32, 1)]
    node.parameters = (ATOMIC_COUNTER, *[UINT] * count)
    unit.at(node.span)
    unit.effects += 1
    change = builder.apply(Op.NEG, operands[0]) if kind in ("Subtract", "Decrement") else operands[-1]
    (region,) = counter.parts
    address = Address(region.memory if isinstance(region, Region) else builder.keep(region))
    old = Var(U32, fixed=True)
    builder.emit(Atomic(old, _COUNTER_UPDATES[kind], address, change, operands[0] if count == 2 else None))
    return scalar_value(builder.apply(Op.ADD, old, change) if kind == "Decrement" else old)


def _synchronising(make: Callable[[], Barrier | Fence] | None) -> Intrinsic:
    def emit(unit: Unit, node: s.Call, name: str) -> Operand:
        _check_count(node, name, (0, 3) if name == "memoryBarrier" else (0,))
        _integers(unit, expressions.in_order(unit, node.arguments).values(), node, name)
        if name in ("barrier", "memoryBarrierShared", "groupMemoryBarrier") and unit.stage.kind != "compute":
            raise CompileError(node.span, f"{name} exists only in compute shaders")
        unit.at(node.span)
        unit.effects += 1
        if make:
            unit.builder.emit(make())
        return NOTHING

    return emit


def _control_barrier(unit: Unit, node: s.Call, name: str) -> Operand:
    _check_count(node, name, (4,))
    execution, memory, _, semantics = _integers(unit, expressions.in_order(unit, node.arguments).values(), node, name)
    unit.at(node.span)
    if semantics and memory in (SCOPES["Device"], SCOPES["QueueFamily"]):
        unit.builder.emit(Fence())
    if execution != SCOPES["Invocation"]:
        unit.builder.emit(Barrier("subgroup" if execution == SCOPES["Subgroup"] else "workgroup"))
    return NOTHING


def _print(unit: Unit, node: s.Call, name: str) -> Operand:
    if not (node.arguments and isinstance(format := node.arguments[0], s.String)):
        raise CompileError(node.span, f"the first argument of {name} must be a string")
    values = expressions.in_order(unit, node.arguments[1:]).values()
    for value, argument in zip(values, node.arguments[1:], strict=True):
        if not isinstance(value.type, Numeric) or value.type.is_matrix:
            raise CompileError(argument.span, f"{name} prints scalars and vectors, not {value.type}")
    unit.at(node.span)
    unit.builder.emit(Print(literals.string(format), tuple(value.parts for value in values)))
    return NOTHING


def _assert(unit: Unit, node: s.Call, name: str) -> Operand:
    _check_count(node, name, (1,))
    condition = expressions.condition(unit, node.arguments[0])
    unit.at(node.span)
    unit.builder.emit(Require("assert", condition))
    return NOTHING


def _unchanged(unit: Unit, node: s.Call, name: str) -> Operand:
    _check_count(node, name, (1,))
    return storage.snapshot(unit.builder, expressions.readable(unit, node.arguments[0]))


def _bfloat_bits(unit: Unit, node: s.Call, name: str) -> Operand:
    _check_count(node, name, (1,))
    given, scalar = expressions.value(unit, node.arguments[0]), _BFLOAT_BITS[name]
    count = min(given.type.count, 4) or 1
    ends: list[Type] = [BFloat(count), numeric(scalar, count)]
    source, target = ends if name.startswith("bfloat16") else reversed(ends)
    parts = conversions.convert(unit.builder, given, source, node.span, f"for {name}").read(unit.builder)
    unit.vulkan_only = unit.vulkan_only or node.span
    return Value(target, tuple(unit.builder.convert(part, target.scalars[0]) for part in parts))


def _clock(unit: Unit, node: s.Call, name: str) -> Operand:
    """Counts the invocation's own readings, so that results do not vary from run to run."""
    _check_count(node, name, (0,))
    builder = unit.builder
    ticks = next((variable for variable in unit.globals if variable.name == "gl_Clock"), None)
    if ticks is None:
        unit.globals.append(ticks := Var(U32, "gl_Clock"))
    unit.at(node.span)
    builder.assign(ticks, builder.apply(Op.ADD, ticks, Const(U32, 1)))
    now = builder.keep(ticks)
    return Value(numeric(U32, 2), (now, Const(U32, 0))) if "2x32" in name else scalar_value(builder.convert(now, U64))


_FENCES = ("memoryBarrier", "memoryBarrierBuffer", "memoryBarrierImage", "memoryBarrierAtomicCounter")
# One thread runs a whole workgroup, so nothing within one needs ordering.
_LOCAL_FENCES = (
    "memoryBarrierShared",
    "groupMemoryBarrier",
    *(f"subgroupMemoryBarrier{kind}" for kind in ("", "Buffer", "Shared", "Image")),
)

INTRINSICS: dict[str, Intrinsic] = {
    **{f"atomic{kind}": _atomic for kind in _MEMORY_UPDATES},
    **{f"atomicCounter{kind}{suffix}": _counter for kind in _COUNTER_UPDATES for suffix in ("", "ARB")},
    **dict.fromkeys(_FENCES, _synchronising(Fence)),
    **dict.fromkeys(_LOCAL_FENCES, _synchronising(None)),
    **dict.fromkeys(
        (f"clock{form}{vendor}" for form in ("", "2x32", "Realtime", "Realtime2x32") for vendor in ("ARB", "EXT")),
        _clock,
    ),
    "barrier": _synchronising(Barrier),
    "subgroupBarrier": _synchronising(lambda: Barrier("subgroup")),
    "controlBarrier": _control_barrier,
    **dict.fromkeys(("coopMatLoad", "coopMatStore"), lambda *call: matrices.load_or_store(*call)),
    "coopMatMulAdd": lambda *call: matrices.multiply_add(*call),
    **dict.fromkeys(_BFLOAT_BITS, _bfloat_bits),
    "debugPrintfEXT": _print,
    "assert": _assert,
    "nonuniformEXT": _unchanged,
}
