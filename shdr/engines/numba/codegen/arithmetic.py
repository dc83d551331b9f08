"""The IR's primitives. None may trap or give poison, whatever an inactive lane holds, so no flag promises anything."""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import partial

from shdr.engines.numba.codegen.assembly import Assembly, Operand, integer, mangled
from shdr.engines.numba.codegen.registers import Held, Registers
from shdr.ir.ops import Op
from shdr.ir.types import BOOL, I64, U64, Scalar

# For floats, signed integers and unsigned ones.
_INSTRUCTIONS = {
    Op.ADD: ("fadd", "add", "add"),
    Op.SUB: ("fsub", "sub", "sub"),
    Op.MUL: ("fmul", "mul", "mul"),
    Op.DIV: ("fdiv", "sdiv", "udiv"),
    Op.REM: ("", "srem", "urem"),
    Op.SHL: ("", "shl", "shl"),
    Op.SHR: ("", "ashr", "lshr"),
    Op.AND: ("", "and", "and"),
    Op.OR: ("", "or", "or"),
    Op.XOR: ("", "xor", "xor"),
}
_PREDICATES = {
    Op.EQ: ("fcmp oeq", "icmp eq", "icmp eq"),
    Op.NE: ("fcmp une", "icmp ne", "icmp ne"),
    Op.LT: ("fcmp olt", "icmp slt", "icmp ult"),
    Op.LE: ("fcmp ole", "icmp sle", "icmp ule"),
}
_INTRINSICS = {
    Op.ABS: ("fabs", "abs", ""),
    Op.MIN: ("", "smin", "umin"),
    Op.MAX: ("", "smax", "umax"),
    Op.FMA: ("fma", "", ""),
    Op.SQRT: ("sqrt", "", ""),
    Op.FLOOR: ("floor", "", ""),
    Op.CEIL: ("ceil", "", ""),
    Op.TRUNC: ("trunc", "", ""),
    Op.ROUND_EVEN: ("rint", "", ""),
    Op.COUNT_ONES: ("", "ctpop", "ctpop"),
    Op.LEADING_ZEROS: ("", "ctlz", "ctlz"),
    Op.TRAILING_ZEROS: ("", "cttz", "cttz"),
    Op.REVERSE_BITS: ("", "bitreverse", "bitreverse"),
}
_LOGIC: dict[Op, Callable[..., bool]] = {Op.AND: operator.and_, Op.OR: operator.or_, Op.NOT: operator.not_}
_MAY_BE_POISON = ("abs", "ctlz", "cttz")  # unless a last argument says no
_FROM_LIBM = ("fma", "floor", "ceil", "trunc", "rint")  # on old CPUs


def _column(type: Scalar) -> int:
    return 0 if type.is_float else 1 if type.is_signed else 2


def _shared_copy(out: Assembly, name: str, *args: Operand) -> Operand:
    """An intrinsic that becomes a library call for each lane is worth having once."""
    type = args[0].type
    parameters = [Operand(type, f"%p{at}") for at in range(len(args))]

    def write() -> str:
        body = Assembly(out.module)
        body.end(f"ret {body.call(type, f'llvm.{name}.{{0}}', *parameters)}")
        return body.definition(f"internal {type} @{name}.{mangled(type)}({', '.join(map(str, parameters))}) noinline")

    return out.invoke(type, out.module.add(f"@{name}.{mangled(type)}", write), args)


def _intrinsic(r: Registers, name: str, *args: Operand) -> Operand:
    if name in _FROM_LIBM and args[0].lanes and not r.target.is_modern:
        return _shared_copy(r.out, name, *args)
    flag = [Operand("i1", "false")] * (name in _MAY_BE_POISON)
    return r.out.call(args[0].type, f"llvm.{name}.{{0}}", *args, *flag)


def float_extreme(out: Assembly, op: Op, a: Operand, b: Operand, *, is_number: bool = False) -> Operand:
    """`is_number` says that `b` is no NaN, which leaves one instruction."""
    chosen = out.select(out.compare("fcmp olt" if op is Op.MIN else "fcmp ogt", a, b), a, b)
    return chosen if is_number else out.select(out.compare("fcmp uno", b, b), a, chosen)


def _divide(out: Assembly, instruction: str, a: Operand, b: Operand) -> Operand:
    bad = out.compare("icmp eq", b, 0)
    if instruction[0] == "s":
        lowest = out.compare("icmp eq", a, -(1 << int(a.element[1:]) - 1))
        bad = out.binary("or", bad, out.binary("and", lowest, out.compare("icmp eq", b, -1)))
    return out.binary(instruction, a, out.select(bad, integer(1, b.type), b))


def _multiply_high(out: Assembly, type: Scalar, a: Operand, b: Operand) -> Operand:
    wide = a.with_element(f"i{2 * type.bits}")
    product = out.binary("mul", *[out.cast("sext" if type.is_signed else "zext", factor, wide) for factor in (a, b)])
    return out.cast("trunc", out.binary("lshr", product, type.bits), a.type)


def _operation(r: Registers, op: Op, type: Scalar, last: Held) -> Callable[..., Operand]:
    out, column = r.out, _column(type)
    if op in _PREDICATES:
        return lambda a, b: r.mask(out.compare(_PREDICATES[op][column], a, b))
    if op is Op.NOT:
        return lambda a: out.binary("xor", a, -1)
    if op is Op.NEG:
        return lambda a: out.get(a.type, f"fneg {a}")
    if op is Op.MUL_HIGH:
        return partial(_multiply_high, out, type)
    if op in (Op.MIN, Op.MAX) and type.is_float:
        return partial(float_extreme, out, op, is_number=last.constant is not None and last.constant == last.constant)
    if op in _INTRINSICS:
        return partial(_intrinsic, r, _INTRINSICS[op][column])
    instruction = _INSTRUCTIONS[op][column]
    if op in (Op.DIV, Op.REM) and type.is_integer and last.constant in (None, 0, -1):
        return partial(_divide, out, instruction)
    return partial(out.binary, instruction)


def select(r: Registers, condition: Held, a: Held, b: Held) -> Held:
    out = r.out
    if condition.constant is not None:
        chosen = a if condition.constant else b
        return r.spread(chosen) if condition.varies or a.varies or b.varies else chosen
    if not condition.varies:
        return r.each(a.type, partial(out.select, condition.scalar), a, b)
    if a.type is BOOL:
        return apply(r, Op.XOR, b, apply(r, Op.AND, condition, apply(r, Op.XOR, a, b)))
    return r.each(a.type, lambda mask, x, y: out.select(r.truth(mask), x, y), condition, a, b)


def apply(r: Registers, op: Op, *args: Held) -> Held:
    if op is Op.SELECT:
        return select(r, *args)
    type = args[0].type
    if type is BOOL and op in _LOGIC and all(arg.pattern for arg in args):  # masks that only depend on local ids
        return r.literal(BOOL, tuple(map(_LOGIC[op], *[arg.pattern or () for arg in args])))
    if op in (Op.SHL, Op.SHR):
        count = args[1]
        if count.constant is None:
            args = args[0], apply(r, Op.AND, count, r.literal(type, type.bits - 1))
        else:
            args = args[0], r.literal(type, int(count.constant) & (type.bits - 1))
    result = r.each(BOOL if op in _PREDICATES else type, _operation(r, op, type, args[-1]), *args)
    if op is Op.ADD and type is U64 and not result.varies and args[1].constant is not None:
        base, displacement = args[0].base or (args[0].scalar, 0)
        return result._replace(base=(base, I64.wrap(displacement + int(args[1].constant))))
    return result
