"""The built-in functions that are statements of the IR, or that take places or strings rather than values."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence

from shdr.front.glsl.evaluating import conversions, expressions, matrices, members
from shdr.front.glsl.parsing import literals
from shdr.front.glsl.parsing import syntax as s
from shdr.front.glsl.unit import Unit
from shdr.front.glsl.unsupported import Unsupported
from shdr.ir.builder import Builder, const
from shdr.ir.nodes import Address, Atomic, Barrier, Break, Const, Expr, Label, Loop, Print, Region, Require, Var
from shdr.ir.ops import Op, Update
from shdr.ir.types import F16, I16, U16, U32, U64, UNSIGNED
from shdr.lower import storage
from shdr.lower import synchronisation as sync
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
    scope, storage_semantics, semantics, *_ = _integers(unit, others[count:], node, name) or [sync.DEVICE, 0, 0]
    node.parameters = (type,) * (1 + count) + tuple(other.type for other in others[count:])
    unit.at(node.span)
    unit.effects += 1
    with sync.ordering(builder, scope, storage_semantics | semantics):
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


def _synchronising(unit: Unit, node: s.Call, name: str) -> list[int]:
    """Checks the call of a barrier or a fence, and gives its scopes and semantics."""
    _check_count(node, name, {"controlBarrier": (4,), "memoryBarrier": (0, 3)}.get(name, (0,)))
    given = _integers(unit, expressions.in_order(unit, node.arguments).values(), node, name)
    if name in ("barrier", "memoryBarrierShared", "groupMemoryBarrier") and unit.stage.kind != "compute":
        raise CompileError(node.span, f"{name} exists only in compute shaders")
    unit.at(node.span)
    unit.effects += 1
    return given


def _semantics(storage_semantics: int, order: int) -> int:
    """With no order, the kinds of memory count for nothing."""
    return storage_semantics | order if order else 0


def _fence(unit: Unit, node: s.Call, name: str) -> Operand:
    given = _synchronising(unit, node, name)
    scope, semantics = (given[0], _semantics(*given[1:])) if given else _FENCES[name]
    sync.fence(unit.builder, scope, semantics)
    return NOTHING


def _barrier(unit: Unit, node: s.Call, name: str) -> Operand:
    if given := _synchronising(unit, node, name):
        sync.barrier(unit.builder, given[0], given[1], _semantics(*given[2:]))
    else:
        unit.builder.emit(Barrier("subgroup" if name == "subgroupBarrier" else "workgroup"))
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


_ANY_MEMORY = sync.SHARED_MEMORY | sync.BUFFER_MEMORY
_FENCED = {"": _ANY_MEMORY, "Shared": sync.SHARED_MEMORY, "Buffer": sync.BUFFER_MEMORY, "Image": sync.BUFFER_MEMORY}
_FENCES = {  # the scope and the semantics of each
    **{f"memoryBarrier{kind}": (sync.DEVICE, memory) for kind, memory in _FENCED.items()},
    **{f"subgroupMemoryBarrier{kind}": (sync.SUBGROUP, memory) for kind, memory in _FENCED.items()},
    "memoryBarrierAtomicCounter": (sync.DEVICE, sync.BUFFER_MEMORY),
    "groupMemoryBarrier": (sync.WORKGROUP, _ANY_MEMORY),
}

INTRINSICS: dict[str, Intrinsic] = {
    **{f"atomic{kind}": _atomic for kind in _MEMORY_UPDATES},
    **{f"atomicCounter{kind}{suffix}": _counter for kind in _COUNTER_UPDATES for suffix in ("", "ARB")},
    **dict.fromkeys(_FENCES, _fence),
    **dict.fromkeys(
        (f"clock{form}{vendor}" for form in ("", "2x32", "Realtime", "Realtime2x32") for vendor in ("ARB", "EXT")),
        _clock,
    ),
    **dict.fromkeys(("barrier", "subgroupBarrier", "controlBarrier"), _barrier),
    **dict.fromkeys(("coopMatLoad", "coopMatStore"), lambda *call: matrices.load_or_store(*call)),
    "coopMatMulAdd": lambda *call: matrices.multiply_add(*call),
    **dict.fromkeys(_BFLOAT_BITS, _bfloat_bits),
    "debugPrintfEXT": _print,
    "assert": _assert,
    "nonuniformEXT": _unchanged,
}
