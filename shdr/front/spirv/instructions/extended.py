"""The extended instructions: GLSL.std.450, AMD's trinary minimum and maximum, and printf."""

from __future__ import annotations

from shdr.front.spirv.instructions.arithmetic import alike, library
from shdr.front.spirv.reading.binary import Instruction, Invalid
from shdr.front.spirv.translator import Handler, Result, Sort, Translator
from shdr.ir.nodes import Const, Print
from shdr.ir.ops import Op
from shdr.ir.types import F32, I32, I64
from shdr.lower import operators
from shdr.lower.types import Numeric
from shdr.lower.values import Value, scalar_value, vector_value

# The library's name is the instruction's, with a small first letter.
_SAME_NAME = """
    Round RoundEven Trunc Floor Ceil Fract Radians Degrees Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh Asinh Acosh Atanh
    Pow Exp Log Exp2 Log2 Sqrt Determinant Step Length Distance Cross Normalize Reflect Refract
    PackSnorm4x8 PackUnorm4x8 PackSnorm2x16 PackUnorm2x16 PackHalf2x16 UnpackDouble2x32"""
_UNPACKING = "UnpackSnorm2x16 UnpackUnorm2x16 UnpackHalf2x16 UnpackSnorm4x8 UnpackUnorm4x8 PackDouble2x32"
_SORTS: dict[str, Sort] = {"F": "float", "N": "float", "S": "signed", "U": "unsigned"}
_FUNCTIONS: dict[str, tuple[str, Sort]] = {
    **{name: (name[0].lower() + name[1:], "float") for name in _SAME_NAME.split()},
    **{name: (name[0].lower() + name[1:], "unsigned") for name in _UNPACKING.split()},
    **{letter + name: (name.lower(), sort) for letter, sort in _SORTS.items() for name in ("Min", "Max", "Clamp")},
    "FAbs": ("abs", "float"),
    "FSign": ("sign", "float"),
    "SSign": ("sign", "signed"),
    "Atan2": ("atan", "float"),
    "InverseSqrt": ("inversesqrt", "float"),
    "MatrixInverse": ("inverse", "float"),
    "FMix": ("mix", "float"),
    "SmoothStep": ("smoothstep", "float"),
    "FaceForward": ("faceforward", "float"),
    "ModfStruct": ("modf", "float"),
    "FrexpStruct": ("frexp", "float"),
    "FindILsb": ("findLSB", "unsigned"),
    "FindSMsb": ("findMSB", "signed"),
    "FindUMsb": ("findMSB", "unsigned"),
}


def _function(name: str, sort: Sort) -> Handler:
    return lambda t, instruction: library(t, name, *alike(t, instruction, sort))


def _with_output(name: str) -> Handler:
    """The second result goes through a pointer."""

    def handle(t: Translator, instruction: Instruction) -> Result:
        x, place = t.numbers(instruction.operands[0], "float"), t.place(instruction.operands[1])
        parts = library(t, name, x)
        t.assign(place, vector_value(parts[x.type.count :]))
        return parts[: x.type.count]

    return handle


def _absolute(t: Translator, instruction: Instruction) -> Result:
    """Slang also writes this for the `abs` of an unsigned number, which must stay as it is."""
    is_unsigned = t.language != "spirv" and not t.result_type(instruction).scalar.is_signed
    return t.once(instruction.operands[0]) if is_unsigned else library(t, "abs", *alike(t, instruction, "signed"))


def _multiply_add(t: Translator, instruction: Instruction) -> Result:
    """Slang also writes this for HLSL's `mad` of integers."""
    if t.result_type(instruction).scalar.is_float:
        return operators.componentwise(t.builder, Op.FMA, *alike(t, instruction, "float", once=True))
    x, y, z = alike(t, instruction, "integer")
    return operators.binary(t.builder, "+", operators.binary(t.builder, "*", x, y), z)


def _ldexp(t: Translator, instruction: Instruction) -> Result:
    b, exponent = t.builder, t.numbers(instruction.operands[1], "signed")
    if exponent.parts[0].type is I64:
        for op, bound in (Op.MAX, I32.lowest), (Op.MIN, I32.highest):
            exponent = operators.componentwise(b, op, exponent, scalar_value(Const(I64, bound)))
    return library(t, "ldexp", t.numbers(instruction.operands[0], "float"), operators.cast(b, exponent, I32))


def _interpolated(t: Translator, instruction: Instruction) -> Result:
    """A pixel has one sample, at its centre."""
    t.require_stage("fragment")
    place = t.place(instruction.operands[0])
    value = Value(place.type, tuple(map(t.builder.keep, place.read(t.builder))))
    if instruction.name != "InterpolateAtOffset":
        return value
    offset = t.numbers(instruction.operands[1], "float")
    return library(t, "interpolateAtOffset", *(operators.cast(t.builder, each, F32) for each in (value, offset)))


def _print(t: Translator, instruction: Instruction) -> Result:
    strings, (format, *ids) = t.sections.debug.strings, instruction.operands
    if format not in strings:
        raise Invalid(f"its format %{format} is not a string")
    values = [strings[id] if id in strings else t.value(id) for id in ids]
    if any(isinstance(each, Value) and not (isinstance(each.type, Numeric) or each.type.count == 1) for each in values):
        raise Invalid("it prints only scalars and vectors")
    t.builder.emit(Print(strings[format], tuple(each if isinstance(each, str) else each.parts for each in values)))
    return None


HANDLERS: dict[str, Handler] = {
    **{f"GLSL.std.450 {name}": _function(*function) for name, function in _FUNCTIONS.items()},
    **{f"GLSL.std.450 InterpolateAt{where}": _interpolated for where in ("Centroid", "Sample", "Offset")},
    "GLSL.std.450 Modf": _with_output("modf"),
    "GLSL.std.450 Frexp": _with_output("frexp"),
    "GLSL.std.450 SAbs": _absolute,
    "GLSL.std.450 Fma": _multiply_add,
    "GLSL.std.450 Ldexp": _ldexp,
    **{
        f"SPV_AMD_shader_trinary_minmax {letter}{name}3AMD": _function(f"{name.lower()}3", _SORTS[letter])
        for letter in "FSU"
        for name in ("Min", "Max", "Mid")
    },
    "NonSemantic.DebugPrintf DebugPrintf": _print,
}
