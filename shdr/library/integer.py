"""Carries, bit fields, saturation and integer dot products."""

from itertools import product

from shdr.ir.nodes import Domain
from shdr.ir.ops import Op
from shdr.ir.types import I8, I16, I32, I64, SIGNED, U8, U16, U32, U64, UNSIGNED, Scalar
from shdr.library.table import INTEGERS, SIGNED_INTEGERS, UNSIGNED_INTEGERS, VECTORS, Builtin, extension, type_name
from shdr.library.versions import BIT_FIELDS

_WIDE, _NARROW = (I32, U32, I64, U64), (I8, U8, I16, U16)

_CARRIES = [
    Builtin(signature, T=types, needs=BIT_FIELDS, body=body)
    for signature, types, body in (
        ("T uaddCarry(T x, T y, out T carry)", (U32,), "T sum = x + y; carry = T(sum < x); return sum;"),
        ("T usubBorrow(T x, T y, out T borrow)", (U32,), "borrow = T(x < y); return x - y;"),
        ("void umulExtended(T x, T y, out T high, out T low)", (U32,), "high = _mulHigh(x, y); low = x * y;"),
        ("void imulExtended(T x, T y, out T high, out T low)", (I32,), "high = _mulHigh(x, y); low = x * y;"),
    )
]

_BITS = [
    Builtin(
        "T bitfieldExtract(T x, int offset, int bits)",
        T=_WIDE,
        needs=BIT_FIELDS,
        domain=Domain.BIT_FIELD,
        body="return bits == 0 ? T(0) : (x << (BITS - offset - bits)) >> (BITS - bits);",
    ),
    Builtin(
        "T bitfieldInsert(T base, T insert, int offset, int bits)",
        T=_WIDE,
        needs=BIT_FIELDS,
        domain=Domain.BIT_FIELD,
        body="""
        T mask = bits == 0 ? T(0) : T(~TU(0) >> (BITS - bits)) << offset;
        return (base & ~mask) | ((insert << offset) & mask);""",
    ),
    Builtin("T bitfieldReverse(T x)", T=_WIDE, needs=BIT_FIELDS, op=Op.REVERSE_BITS),
    Builtin("I bitCount(T x)", T=_WIDE, needs=BIT_FIELDS, body="return int(_countOnes(x));"),
    Builtin("I findLSB(T x)", T=_WIDE, needs=BIT_FIELDS, body="return x == T(0) ? -1 : int(_trailingZeros(x));"),
    Builtin("I findMSB(T x)", T=(U32, U64), needs=BIT_FIELDS, body="return BITS - 1 - int(_leadingZeros(x));"),
    Builtin("I findMSB(T x)", T=(I32, I64), needs=BIT_FIELDS, body="return findMSB(TU(x ^ (x >> (BITS - 1))));"),
]

# A field's place must be as narrow as `x`. Given as an `int`, it promotes `x` too.
_NARROW_BITS = [
    Builtin(
        signature,
        T=_NARROW,
        constants={type: {"PLACE": type_name(SIGNED[type.bits])} for type in _NARROW},
        needs=BIT_FIELDS,
        body=f"return {result};",
    )
    for signature, result in (
        (
            "T bitfieldExtract(T x, PLACE offset, PLACE bits)",
            "bits == 0 ? T(0) : (x << (BITS - offset - bits)) >> (BITS - bits)",
        ),
        (
            "T bitfieldInsert(T base, T insert, PLACE offset, PLACE bits)",
            "T(bitfieldInsert(int(base), int(insert), int(offset), int(bits)))",
        ),
        ("T bitfieldReverse(T x)", "T(bitfieldReverse(uint(x)) >> (32 - BITS))"),
        ("TI bitCount(T x)", "TI(bitCount(uint(TU(x))))"),
        ("TI findLSB(T x)", "TI(findLSB(int(x)))"),
        ("TI findMSB(T x)", "TI(findMSB(int(x)))"),
    )
]

# A signed sum overflows towards the sign of its first term.
_SATURATED = "(x >> (BITS - 1)) ^ T(~TU(0) >> 1)"

_INTEL = [
    Builtin(signature, T=types, needs=extension("GL_INTEL_shader_integer_functions2"), body=body)
    for signature, types, body in (
        ("T countLeadingZeros(T x)", (U32,), "return _leadingZeros(x);"),
        ("T countTrailingZeros(T x)", (U32,), "return _trailingZeros(x);"),
        ("TU absoluteDifference(T x, T y)", INTEGERS, "return TU(max(x, y) - min(x, y));"),
        ("T addSaturate(T x, T y)", UNSIGNED_INTEGERS, "return x + min(y, ~x);"),
        ("T subtractSaturate(T x, T y)", UNSIGNED_INTEGERS, "return x - min(x, y);"),
        (
            "T addSaturate(T x, T y)",
            SIGNED_INTEGERS,
            f"T sum = x + y; return ((sum ^ x) & (sum ^ y)) < T(0) ? {_SATURATED} : sum;",
        ),
        (
            "T subtractSaturate(T x, T y)",
            SIGNED_INTEGERS,
            f"T rest = x - y; return ((rest ^ x) & (x ^ y)) < T(0) ? {_SATURATED} : rest;",
        ),
        ("T average(T x, T y)", INTEGERS, "return (x & y) + ((x ^ y) >> 1);"),
        ("T averageRounded(T x, T y)", INTEGERS, "return (x | y) - ((x ^ y) >> 1);"),
        ("T multiply32x16(T x, T y)", (I32, U32), "return x * bitfieldExtract(y, 0, 16);"),
    )
]

_DOT_PRODUCT = extension("GL_EXT_integer_dot_product")


def _dot_product(name: str, saturating_name: str, a: str, b: str, result: str, terms: list[str]) -> list[Builtin]:
    return [
        Builtin(f"{result} {name}({a} a, {b} b)", needs=_DOT_PRODUCT, body=f"return {' + '.join(terms)};"),
        Builtin(
            f"{result} {saturating_name}({a} a, {b} b, {result} sum)",
            needs=_DOT_PRODUCT,
            body=f"return addSaturate({name}(a, b), sum);",
        ),
    ]


def _product_type(a: Scalar, b: Scalar) -> str:
    return type_name((SIGNED if a.is_signed or b.is_signed else UNSIGNED)[max(a.bits, 32)])


def _vector_dot_product(a: Scalar, b: Scalar, size: int) -> list[Builtin]:
    result = _product_type(a, b)
    terms = [f"{result}(a[{i}]) * {result}(b[{i}])" for i in range(size)]
    return _dot_product("dotEXT", "dotAccSatEXT", type_name(a, size), type_name(b, size), result, terms)


def _packed_dot_product(a: Scalar, b: Scalar) -> list[Builtin]:
    result = _product_type(a, b)
    terms = [f"{result}(bitfieldExtract(a, {at}, 8)) * {result}(bitfieldExtract(b, {at}, 8))" for at in (0, 8, 16, 24)]
    return _dot_product("dotPacked4x8EXT", "dotPacked4x8AccSatEXT", type_name(a), type_name(b), result, terms)


_DOT_PRODUCTS = [
    *(
        row
        for a, b, size in product(INTEGERS, INTEGERS, VECTORS)
        if a.bits == b.bits
        for row in _vector_dot_product(a, b, size)
    ),
    *(row for a, b in product((I32, U32), repeat=2) for row in _packed_dot_product(a, b)),
]

BUILTINS = [*_CARRIES, *_BITS, *_NARROW_BITS, *_INTEL, *_DOT_PRODUCTS]
