"""Rounding, signs, limits, blends and the parts of a float."""

from shdr.ir.nodes import Domain
from shdr.ir.ops import Op
from shdr.library.table import (
    BOOLS,
    DOUBLE,
    FLOATS,
    HALF,
    INTEGERS,
    NUMBERS,
    SIGNED_INTEGERS,
    Builtin,
    Needs,
    extension,
)
from shdr.library.versions import BIT_ENCODING, BIT_FIELDS, GLSL_130, GPU_SHADER5, INTEGER_ARITHMETIC

_ROUNDING = [
    Builtin("T floor(T x)", T=FLOATS, op=Op.FLOOR),
    Builtin("T ceil(T x)", T=FLOATS, op=Op.CEIL),
    Builtin("T trunc(T x)", T=FLOATS, op=Op.TRUNC, needs=GLSL_130),
    Builtin("T truncate(T x)", op=Op.TRUNC, needs=extension("GL_EXT_gpu_shader4")),
    Builtin("T round(T x)", T=FLOATS, op=Op.ROUND_EVEN, needs=INTEGER_ARITHMETIC),
    Builtin("T roundEven(T x)", T=FLOATS, op=Op.ROUND_EVEN, needs=GLSL_130),
    Builtin("T fract(T x)", T=FLOATS, body="return x - floor(x);"),
    # Not fused, or mod(1.0, 0.1) would be negative.
    *(
        Builtin(f"T mod(T x, {y} y)", T=FLOATS, body="T whole = y * floor(x / y); return x - whole;")
        for y in ("T", "S")
    ),
    Builtin(
        "T modf(T x, out T whole)",
        T=FLOATS,
        needs=GLSL_130,
        body="whole = trunc(x); return _copySign(x == whole ? T(0) : x - whole, x);",
    ),
]

_SIGNS = [
    Builtin("T abs(T x)", T=FLOATS, op=Op.ABS),
    Builtin("T abs(T x)", T=SIGNED_INTEGERS, op=Op.ABS, needs=INTEGER_ARITHMETIC),
    Builtin("T sign(T x)", T=FLOATS, body="return x > T(0) ? T(1) : x < T(0) ? T(-1) : x;"),
    Builtin("T sign(T x)", T=SIGNED_INTEGERS, body="return min(max(x, T(-1)), T(1));", needs=INTEGER_ARITHMETIC),
]

_LIMITS = [
    row
    for types, needs in ((FLOATS, Needs()), (INTEGERS, INTEGER_ARITHMETIC))
    for limit in ("T", "S")
    for row in (
        Builtin(f"T min(T x, {limit} y)", T=types, needs=needs, op=Op.MIN),
        Builtin(f"T max(T x, {limit} y)", T=types, needs=needs, op=Op.MAX),
        Builtin(
            f"T clamp(T x, {limit} low, {limit} high)",
            T=types,
            needs=needs,
            domain=Domain.CLAMP,
            body="return min(max(x, low), high);",
        ),
    )
]

_TRINARY = [
    Builtin(f"T {name}(T x, T y, T z)", T=NUMBERS, needs=extension("GL_AMD_shader_trinary_minmax"), body=body)
    for name, body in {
        "min3": "return min(min(x, y), z);",
        "max3": "return max(max(x, y), z);",
        "mid3": "return max(min(x, y), min(max(x, y), z));",
    }.items()
]

_SMOOTHSTEP = "T t = clamp((x - edge0) / (edge1 - edge0), T(0), T(1)); return t * t * (T(3) - T(2) * t);"
_INTEGER_MIX = Needs(450, 310, ("GL_EXT_shader_integer_mix", "GL_ARB_ES3_1_compatibility", "GL_ARB_gpu_shader_int64"))

_BLENDS = [
    *(
        row
        for weight in ("T", "S")
        for row in (
            Builtin(f"T mix(T x, T y, {weight} a)", T=FLOATS, body="return x * (T(1) - a) + y * a;"),
            Builtin(f"T step({weight} edge, T x)", T=FLOATS, body="return x < edge ? T(0) : T(1);"),
            Builtin(
                f"T smoothstep({weight} edge0, {weight} edge1, T x)", T=FLOATS, domain=Domain.EDGES, body=_SMOOTHSTEP
            ),
        )
    ),
    Builtin("T mix(T x, T y, B a)", T=FLOATS, needs=GLSL_130, body="return a ? y : x;"),
    Builtin("T mix(T x, T y, B a)", T=INTEGERS + BOOLS, needs=_INTEGER_MIX, body="return a ? y : x;"),
    Builtin(
        "T fma(T a, T b, T c)",
        T=FLOATS,
        op=Op.FMA,
        needs=Needs(400, 320, (GPU_SHADER5, "GL_EXT_gpu_shader5", "GL_OES_gpu_shader5", "GL_ARB_gpu_shader_fp64")),
    ),
]

_EXPONENTS = BIT_FIELDS._replace(extensions=(*BIT_FIELDS.extensions, "GL_ARB_gpu_shader_fp64"))

_PARTS = [
    Builtin("B isnan(T x)", T=FLOATS, needs=GLSL_130, body="return x != x;"),
    Builtin("B isinf(T x)", T=FLOATS, needs=GLSL_130, body="return abs(x) == _infinity(x);"),
    Builtin(
        "T frexp(T x, out I exponent)",
        T=FLOATS,
        needs=_EXPONENTS,
        body="""
        bool subnormal = abs(x) < _powerOfTwo(x, 1 - BIAS);
        T normal = subnormal ? x * _powerOfTwo(x, FRACTION_BITS) : x;
        int shift = int(_bits(abs(normal)) >> FRACTION_BITS) - (BIAS - 1);
        bool ordinary = _isFinite(x) && x != T(0);
        exponent = !ordinary ? 0 : subnormal ? shift - FRACTION_BITS : shift;
        T fraction = _float(_bits(normal) - (TI(shift) << FRACTION_BITS));
        return ordinary ? fraction : x;""",
    ),
    # As on GPUs, a float that would be subnormal is zero.
    Builtin(
        "T ldexp(T x, I exponent)",
        needs=_EXPONENTS,
        body="T y = _ldexp(x, exponent); return abs(y) < _powerOfTwo(x, 1 - BIAS) ? 0.0 * y : y;",
    ),
    Builtin("T ldexp(T x, I exponent)", T=DOUBLE + HALF, needs=_EXPONENTS, body="return _ldexp(x, exponent);"),
    Builtin(
        "T _ldexp(T x, I exponent)",
        T=FLOATS,
        body="""
        T y = x * _powerOfTwo(x, exponent);
        if (exponent <= -BIAS || exponent > BIAS) y = _ldexpFar(x, exponent);
        return y;""",
    ),
    Builtin(
        "S _ldexpFar(S x, int exponent)",
        T=FLOATS,
        cold=True,
        body="""
        int own;
        S fraction = frexp(x, own);
        int total = clamp(own + clamp(exponent, -4 * BIAS, 4 * BIAS), 4 - 2 * BIAS, 2 * BIAS);
        // The first product is exact, so a subnormal result is rounded only once.
        return fraction * _powerOfTwo(x, total >> 1) * _powerOfTwo(x, total - (total >> 1));""",
    ),
]

_BIT_CASTS = [
    Builtin("TI floatBitsToInt(T x)", op=Op.BITCAST, needs=BIT_ENCODING),
    Builtin("TU floatBitsToUint(T x)", op=Op.BITCAST, needs=BIT_ENCODING),
    Builtin("T intBitsToFloat(TI x)", op=Op.BITCAST, needs=BIT_ENCODING),
    Builtin("T uintBitsToFloat(TU x)", op=Op.BITCAST, needs=BIT_ENCODING),
    *(
        Builtin(signature, T=types, op=Op.BITCAST)
        for name, types, bits in (("double", DOUBLE, 64), ("float16", HALF, 16), ("half", HALF, 16))
        for signature in (
            f"TI {name}BitsToInt{bits}(T x)",
            f"TU {name}BitsToUint{bits}(T x)",
            f"T int{bits}BitsTo{name.title()}(TI x)",
            f"T uint{bits}BitsTo{name.title()}(TU x)",
        )
    ),
]

# GLSL 4.40 and later define these to give zero.
_NOISE = [
    Builtin(f"{result} noise{size}(V x)", needs=Needs(110, None), body=f"return {result}(0.0);")
    for size, result in enumerate(("float", "vec2", "vec3", "vec4"), start=1)
]

_HINTS = [
    Builtin(signature, T=INTEGERS + BOOLS, needs=extension("GL_EXT_expect_assume"), body=body)
    for signature, body in (("T expectEXT(T value, T expected)", "return value;"), ("void assumeEXT(bool fact)", ""))
]

BUILTINS = [*_ROUNDING, *_SIGNS, *_LIMITS, *_TRINARY, *_BLENDS, *_PARTS, *_BIT_CASTS, *_NOISE, *_HINTS]
