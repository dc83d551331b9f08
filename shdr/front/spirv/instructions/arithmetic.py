"""Arithmetic, comparisons, logic, bits and conversions."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce

from shdr.front.spirv.reading.binary import Instruction, Invalid, Unsupported
from shdr.front.spirv.translator import Handler, Result, Sort, Translator
from shdr.front.spirv.types import LogicalPointer, component
from shdr.ir.builder import Builder, const
from shdr.ir.nodes import Const, Expr
from shdr.ir.ops import Op
from shdr.ir.types import BOOL, F16, F32, I32, SIGNED, U8, U64, UNSIGNED, Scalar
from shdr.lower import builtins, conversions, operators
from shdr.lower.types import BFloat, Numeric, numeric
from shdr.lower.values import Value, scalar_value

Formula = Callable[..., Expr]  # of a builder and one scalar of each operand

_ROUNDING_MODES = ("rte", "rtz", "rtp", "rtn")
_LEAST_NORMAL_HALF = 2.0**-14


def alike(t: Translator, instruction: Instruction, sort: Sort, *, once: bool = False) -> list[Value]:
    """All the operands, with the scalar type of the first."""
    first, *others = (t.numbers(id, sort, once=once) for id in instruction.operands)
    return [first, *(operators.cast(t.builder, each, first.parts[0].type) for each in others)]


def library(t: Translator, name: str, *arguments: Value) -> list[Expr]:
    """The scalars of a library function's result, and then of its `out` parameters."""
    overload = builtins.find(name, [each.type for each in arguments])
    if overload is None:
        raise Unsupported(f"{name}({', '.join(str(each.type) for each in arguments)})")
    return [
        part for each in builtins.invoke(t.builder, overload, [each.parts for each in arguments]) for part in each.parts
    ]


def _primitive(op: Op, sort: Sort, *, swapped: bool = False) -> Handler:
    def handle(t: Translator, instruction: Instruction) -> Result:
        operands = alike(t, instruction, sort, once=True)
        return operators.componentwise(t.builder, op, *(operands[::-1] if swapped else operands))

    return handle


def _formula(formula: Formula, sort: Sort) -> Handler:
    def handle(t: Translator, instruction: Instruction) -> Result:
        operands = alike(t, instruction, sort)
        return [formula(t.builder, *row) for row in zip(*(each.parts for each in operands), strict=True)]

    return handle


def _function(name: str, sort: Sort) -> Handler:
    return lambda t, instruction: library(t, name, *alike(t, instruction, sort))


def _signed_modulo(b: Builder, x: Expr, y: Expr) -> Expr:
    """The remainder with the sign of `y`. Each test is written so that knowing the signs folds it away."""
    rest, zero = b.share(b.apply(Op.REM, x, y)), Const(x.type, 0)
    is_opposite = b.apply(Op.SELECT, b.apply(Op.LT, y, zero), b.apply(Op.LT, zero, rest), b.apply(Op.LT, rest, zero))
    return b.apply(Op.SELECT, is_opposite, b.apply(Op.ADD, rest, y), rest)


def _float_remainder(b: Builder, x: Expr, y: Expr) -> Expr:
    """Not fused, as the library's `mod` is not."""
    return b.apply(Op.SUB, x, b.keep(b.apply(Op.MUL, y, b.apply(Op.TRUNC, b.apply(Op.DIV, x, y)))))


def _less_or_greater(b: Builder, x: Expr, y: Expr) -> Expr:
    return b.apply(Op.OR, b.apply(Op.LT, x, y), b.apply(Op.LT, y, x))


def _logical(op: Op) -> Formula:
    """Folds a constant operand, so that code which a specialization constant switches off is left out."""

    def formula(b: Builder, x: Expr, y: Expr) -> Expr:
        known, other = (x, y) if isinstance(x, Const) else (y, x)
        if isinstance(known, Const):
            return other if known.value == (op is Op.AND) else known
        return b.apply(op, x, y)

    return formula


def _quantized(b: Builder, x: Expr) -> Expr:
    """What would be a subnormal half is zero."""
    rounded = b.share(b.convert(b.convert(x, F16), x.type))
    is_tiny = b.apply(Op.LT, b.apply(Op.ABS, rounded), const(x.type, _LEAST_NORMAL_HALF))
    return b.apply(Op.SELECT, is_tiny, b.apply(Op.MUL, rounded, const(x.type, 0)), rounded)


def _two_results(low: Op, high: Formula, sort: Sort) -> Handler:
    """A struct of a wrapped result and of what that lost."""

    def handle(t: Translator, instruction: Instruction) -> Result:
        pairs = list(zip(*(each.parts for each in alike(t, instruction, sort)), strict=True))
        return [t.builder.apply(low, x, y) for x, y in pairs] + [high(t.builder, x, y) for x, y in pairs]

    return handle


def _product(t: Translator, instruction: Instruction) -> Result:
    left, right = alike(t, instruction, "float" if t.result_type(instruction).scalar.is_float else "integer", once=True)
    assert isinstance(left.type, Numeric) and isinstance(right.type, Numeric)
    if not right.type.is_scalar and (left.type.columns if left.type.is_matrix else left.type.rows) != right.type.rows:
        raise Invalid(f"{left.type} cannot be multiplied by {right.type}")
    return operators.binary(t.builder, "*", left, right)


def _dot(t: Translator, instruction: Instruction) -> Result:
    left, right = alike(t, instruction, "float")
    return library(t, "dot", left, right) if t.builder.fuse else [operators.dot(t.builder, left.parts, right.parts)]


def _mixed_dot(t: Translator, instruction: Instruction) -> Result:
    """Of 16-bit floats, added in `float` to a third operand."""
    b = t.builder
    left, right, (total,) = (operators.cast(b, t.numbers(id, "float"), F32).parts for id in instruction.operands)
    for x, y in zip(left, right, strict=True):
        total = b.apply(Op.FMA, x, y, total)
    return [total]


def _integer_dot(first: Sort, second: Sort, *, saturating: bool = False) -> Handler:
    """A scalar operand holds four bytes."""

    def handle(t: Translator, instruction: Instruction) -> Result:
        b, bits = t.builder, t.result_type(instruction).scalar.bits
        total: Scalar = (SIGNED if first == "signed" else UNSIGNED)[bits]
        vectors = []
        for id, sort in zip(instruction.operands, (first, second), strict=False):
            parts = list(t.numbers(id, sort).parts)
            if len(parts) == 1:
                parts = operators.reinterpret(b, parts, SIGNED[U8.bits] if sort == "signed" else U8)
            vectors.append([b.convert(part, total) for part in parts])
        product = operators.dot(b, *vectors)
        if not saturating:
            return [product]
        return library(
            t, "addSaturate", scalar_value(product), scalar_value(t.scalar(instruction.operands[2], first, total))
        )

    return handle


def _bit_field(name: str, sort: Sort) -> Handler:
    def handle(t: Translator, instruction: Instruction) -> Result:
        *ids, offset, count = instruction.operands
        values = [t.numbers(id, sort) for id in ids]
        place = SIGNED[min(values[0].parts[0].type.bits, I32.bits)]
        return library(t, name, *values, *(scalar_value(t.scalar(id, "integer", place)) for id in (offset, count)))

    return handle


def _conversion(source: Sort, target: Sort) -> Handler:
    def handle(t: Translator, instruction: Instruction) -> Result:
        value, scalar = t.numbers(instruction.operands[0], source, once=True), t.result_type(instruction).scalar
        if target != "float":
            scalar = (SIGNED if target == "signed" else UNSIGNED)[scalar.bits]
        mode = t.sections.decoration("FPRoundingMode", instruction.result)
        if isinstance(component(t.types[instruction.type]), BFloat):
            if mode:
                raise Unsupported("rounding to bfloat16 other than to the nearest")
            return [
                conversions.convert_component(t.builder, part, numeric(part.type), BFloat()) for part in value.parts
            ]
        if mode is None:
            return operators.cast(t.builder, value, scalar)
        return [conversions.convert_rounding(t.builder, part, scalar, _ROUNDING_MODES[mode]) for part in value.parts]

    return handle


def _bitcast(t: Translator, instruction: Instruction) -> Result:
    """Physical pointers take part as their 64 bits."""
    value, type = t.once(instruction.operands[0]), t.types[instruction.type]
    if isinstance(value.type, LogicalPointer) or isinstance(type, LogicalPointer):
        raise Unsupported("casts of logical pointers")
    if len({*type.scalars[:5]} | {BOOL}) != 2 or len({*value.type.scalars} | {BOOL}) != 2:
        raise Invalid(f"{value.type} cannot be cast to {type}")
    return operators.reinterpret(t.builder, value.parts, type.scalars[0])


def _folded(op: Op) -> Handler:
    return lambda t, instruction: [
        reduce(lambda x, y: t.builder.apply(op, x, y), t.numbers(instruction.operands[0], "bool").parts)
    ]


_PRIMITIVES: dict[Sort, dict[str, Op]] = {
    "float": {"FNegate": Op.NEG, "FAdd": Op.ADD, "FSub": Op.SUB, "FMul": Op.MUL, "FDiv": Op.DIV, "FmaKHR": Op.FMA}
    | {"FOrdEqual": Op.EQ, "FUnordNotEqual": Op.NE},
    "integer": {"SNegate": Op.NEG, "IAdd": Op.ADD, "ISub": Op.SUB, "IMul": Op.MUL, "IEqual": Op.EQ, "INotEqual": Op.NE}
    | {"BitwiseOr": Op.OR, "BitwiseXor": Op.XOR, "BitwiseAnd": Op.AND, "Not": Op.NOT, "ShiftLeftLogical": Op.SHL}
    | {"BitReverse": Op.REVERSE_BITS, "BitCount": Op.COUNT_ONES},
    "signed": {"SDiv": Op.DIV, "SRem": Op.REM, "ShiftRightArithmetic": Op.SHR},
    "unsigned": {"UDiv": Op.DIV, "UMod": Op.REM, "ShiftRightLogical": Op.SHR},
    "bool": {"LogicalEqual": Op.EQ, "LogicalNotEqual": Op.NE, "LogicalNot": Op.NOT},
}
_ORDERED: dict[str, Sort] = {"FOrd": "float", "S": "signed", "U": "unsigned"}
_ORDERINGS = {  # each with whether the operands are swapped
    "LessThan": (Op.LT, False),
    "LessThanEqual": (Op.LE, False),
    "GreaterThan": (Op.LT, True),
    "GreaterThanEqual": (Op.LE, True),
}
_UNORDERED: dict[str, Formula] = {  # each is true of a NaN
    "Equal": lambda b, x, y: b.apply(Op.NOT, _less_or_greater(b, x, y)),
    "LessThan": lambda b, x, y: b.apply(Op.NOT, b.apply(Op.LE, y, x)),
    "LessThanEqual": lambda b, x, y: b.apply(Op.NOT, b.apply(Op.LT, y, x)),
    "GreaterThan": lambda b, x, y: b.apply(Op.NOT, b.apply(Op.LE, x, y)),
    "GreaterThanEqual": lambda b, x, y: b.apply(Op.NOT, b.apply(Op.LT, x, y)),
}
_DOT_PRODUCTS: dict[str, tuple[Sort, Sort]] = {
    "SDot": ("signed", "signed"),
    "UDot": ("unsigned", "unsigned"),
    "SUDot": ("signed", "unsigned"),
}
_PRODUCTS = "VectorTimesScalar MatrixTimesScalar VectorTimesMatrix MatrixTimesVector MatrixTimesMatrix"

HANDLERS: dict[str, Handler] = {
    **{f"Op{name}": _primitive(op, sort) for sort, ops in _PRIMITIVES.items() for name, op in ops.items()},
    **{
        f"Op{prefix}{name}": _primitive(op, sort, swapped=swapped)
        for prefix, sort in _ORDERED.items()
        for name, (op, swapped) in _ORDERINGS.items()
    },
    **{f"OpFUnord{name}": _formula(formula, "float") for name, formula in _UNORDERED.items()},
    **{f"Op{name}": _product for name in _PRODUCTS.split()},
    **{f"Op{name}": _integer_dot(*sorts) for name, sorts in _DOT_PRODUCTS.items()},
    **{f"Op{name}AccSat": _integer_dot(*sorts, saturating=True) for name, sorts in _DOT_PRODUCTS.items()},
    "OpFOrdNotEqual": _formula(_less_or_greater, "float"),
    "OpSMod": _formula(_signed_modulo, "signed"),
    "OpFRem": _formula(_float_remainder, "float"),
    "OpFMod": _function("mod", "float"),
    "OpDot": _dot,
    **{f"OpFDot2MixAcc{bits}VALVE": _mixed_dot for bits in (16, 32)},
    "OpOuterProduct": _function("outerProduct", "float"),
    "OpTranspose": _function("transpose", "float"),
    "OpIsNan": _function("isnan", "float"),
    "OpIsInf": _function("isinf", "float"),
    "OpLogicalAnd": _formula(_logical(Op.AND), "bool"),
    "OpLogicalOr": _formula(_logical(Op.OR), "bool"),
    "OpAny": _folded(Op.OR),
    "OpAll": _folded(Op.AND),
    "OpIAddCarry": _two_results(
        Op.ADD, lambda b, x, y: b.convert(b.apply(Op.LT, b.apply(Op.ADD, x, y), x), x.type), "unsigned"
    ),
    "OpISubBorrow": _two_results(Op.SUB, lambda b, x, y: b.convert(b.apply(Op.LT, x, y), x.type), "unsigned"),
    "OpUMulExtended": _two_results(Op.MUL, lambda b, x, y: b.apply(Op.MUL_HIGH, x, y), "unsigned"),
    "OpSMulExtended": _two_results(Op.MUL, lambda b, x, y: b.apply(Op.MUL_HIGH, x, y), "signed"),
    "OpBitFieldInsert": _bit_field("bitfieldInsert", "unsigned"),
    "OpBitFieldSExtract": _bit_field("bitfieldExtract", "signed"),
    "OpBitFieldUExtract": _bit_field("bitfieldExtract", "unsigned"),
    "OpConvertFToU": _conversion("float", "unsigned"),
    "OpConvertFToS": _conversion("float", "signed"),
    "OpConvertSToF": _conversion("signed", "float"),
    "OpConvertUToF": _conversion("unsigned", "float"),
    "OpUConvert": _conversion("unsigned", "unsigned"),
    "OpSConvert": _conversion("signed", "signed"),
    "OpFConvert": _conversion("float", "float"),
    "OpQuantizeToF16": _formula(_quantized, "float"),
    "OpBitcast": _bitcast,
    "OpConvertPtrToU": lambda t, instruction: t.once(instruction.operands[0]),
    "OpConvertUToPtr": lambda t, instruction: [t.scalar(instruction.operands[0], "unsigned", U64)],
}
