"""The IR's operations that GLSL has no name for, and small tools on the bits of floats. All are private."""

from __future__ import annotations

from shdr.ir.builder import Builder, const
from shdr.ir.nodes import Expr
from shdr.ir.ops import Op
from shdr.ir.types import FLOATS as FLOAT_OF_WIDTH
from shdr.ir.types import Scalar
from shdr.library.table import BOOLS, FLOATS, INTEGERS, NUMBERS, Builtin, Primitive, type_name


def _constant(value: float) -> Primitive:
    def make(builder: Builder, type: Scalar, like: Expr) -> Expr:
        return const(type, value)

    return make


BUILTINS = [
    Builtin("T _select(B condition, T yes, T no)", T=NUMBERS + BOOLS, op=Op.SELECT),
    Builtin("T _mulHigh(T a, T b)", T=INTEGERS, op=Op.MUL_HIGH),
    Builtin("T _countOnes(T x)", T=INTEGERS, op=Op.COUNT_ONES),
    Builtin("T _leadingZeros(T x)", T=INTEGERS, op=Op.LEADING_ZEROS),
    Builtin("T _trailingZeros(T x)", T=INTEGERS, op=Op.TRAILING_ZEROS),
    # A float's bits as a signed or an unsigned integer, and back.
    Builtin("TI _bits(T x)", T=FLOATS, op=Op.BITCAST),
    Builtin("TU _unsignedBits(T x)", T=FLOATS, op=Op.BITCAST),
    *(
        Builtin(f"{type_name(FLOAT_OF_WIDTH[type.bits])} _float(S bits)", T=(type,), op=Op.BITCAST)
        for type in INTEGERS
        if type.bits in FLOAT_OF_WIDTH
    ),
    # The argument gives only the type.
    Builtin("T _infinity(T like)", T=FLOATS, op=_constant(float("inf"))),
    Builtin("T _nan(T like)", T=FLOATS, op=_constant(float("nan"))),
    Builtin("TI _signBit(T x)", T=FLOATS, body="return _bits(x) & _bits(-T(0));"),
    Builtin("B _isNegative(T x)", T=FLOATS, body="return _bits(x) < TI(0);"),
    Builtin("B _isFinite(T x)", T=FLOATS, body="return abs(x) < _infinity(x);"),
    Builtin("T _copySign(T x, T like)", T=FLOATS, body="return _float(_bits(abs(x)) | _signBit(like));"),
    Builtin("T _flipSign(T x, T by)", T=FLOATS, body="return _float(_bits(x) ^ _signBit(by));"),
    # 2 to the power of n, which must be the exponent of a normal number.
    Builtin("T _powerOfTwo(T like, I n)", T=FLOATS, body="return _float(TI(n + BIAS) << FRACTION_BITS);"),
]
