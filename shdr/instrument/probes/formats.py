"""C's printf formats, with the vectors of OpenCL and of GL_EXT_debug_printf."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence

from shdr.ir.types import SIGNED, UNSIGNED, Number, Scalar

_CONVERSION = re.compile(
    r"%(?P<flags>[-+ #0]*)(?P<width>\d{0,3})(?:\.(?P<precision>\d{0,3}))?(?:v\d+)?(?P<length>hh|hl|h|ll|l|z)?"
    r"(?P<kind>ul\b|[diouxXfFeEgGaAcsp%])"
)
_WIDTHS = {"hh": 8, "h": 16}
_HEX_DIGITS = 13  # in the fraction of a double

Argument = str | tuple[Scalar, Sequence[Number]]  # text, or a value's type and components


def formatted(format: str, arguments: Sequence[Argument], separator: str) -> str:
    """A conversion that lacks an argument, or is none that C knows, is left as it is."""
    remaining: Iterator[Argument] = iter(arguments)

    def replace(conversion: re.Match[str]) -> str:
        if conversion["kind"] == "%":
            return "%"
        argument = next(remaining, None)
        if argument is None:
            return conversion[0]
        if isinstance(argument, str):
            precision = conversion["precision"]
            return _padded(conversion, argument if precision is None else argument[: int(precision or 0)])
        type, components = argument
        return separator.join(_number(conversion, type, component) for component in components)

    return _CONVERSION.sub(replace, format)


def _number(conversion: re.Match[str], type: Scalar, value: Number) -> str:
    kind = conversion["kind"][0]
    if kind in "fFeEgGaA" or type.is_float:
        return _float(conversion, kind if kind in "fFeEgGaA" else "g", float(value))
    if kind == "c":
        return _padded(conversion, chr(int(value) & 0xFF))
    if kind == "p":
        return _padded(conversion, f"{value:#x}")
    bits = _WIDTHS.get(conversion["length"], max(type.bits, 32))
    return _integer(conversion, kind, (SIGNED if kind in "di" else UNSIGNED)[bits].wrap(int(value)))


def _integer(conversion: re.Match[str], kind: str, value: int) -> str:
    precision = conversion["precision"]
    digits = (
        format(abs(value), kind if kind in "oxX" else "d")
        .lstrip("0")
        .zfill(1 if precision is None else int(precision or 0))
    )
    prefix = _sign(conversion, value < 0) if kind in "di" else ""
    if "#" in conversion["flags"] and kind == "o":
        digits = digits if digits.startswith("0") else f"0{digits}"
    elif "#" in conversion["flags"] and kind in "xX" and value:
        prefix = f"0{kind}"
    return _padded(conversion, digits, prefix, zeros=precision is None)


def _float(conversion: re.Match[str], kind: str, value: float) -> str:
    precision = None if conversion["precision"] is None else int(conversion["precision"] or 0)
    prefix = _sign(conversion, value == value and math.copysign(1, value) < 0)
    if kind in "aA" and math.isfinite(value):
        prefix, digits = f"{prefix}0x", _hexadecimal(abs(value), precision)
    else:
        style = "g" if kind in "aA" else kind.lower()
        digits = format(
            abs(value), f"{'#' * ('#' in conversion['flags'])}.{6 if precision is None else precision}{style}"
        )
    text = _padded(conversion, digits, prefix, zeros=math.isfinite(value))
    return text.upper() if kind.isupper() else text


def _hexadecimal(value: float, precision: int | None) -> str:
    mantissa, exponent = value.hex().removeprefix("0x").split("p")
    whole, fraction = mantissa.split(".")
    if precision is None:
        fraction = fraction.rstrip("0")
    else:
        digits = (
            f"{round(float.fromhex(mantissa) * 16 ** min(precision, _HEX_DIGITS)):0{min(precision, _HEX_DIGITS) + 1}x}"
        )
        whole, fraction = digits[0], digits[1:].ljust(precision, "0")
    return f"{whole}{'.' * bool(fraction)}{fraction}p{exponent}"


def _sign(conversion: re.Match[str], negative: bool) -> str:
    return "-" if negative else next((flag for flag in "+ " if flag in conversion["flags"]), "")


def _padded(conversion: re.Match[str], text: str, prefix: str = "", *, zeros: bool = False) -> str:
    width, flags = int(conversion["width"] or 0), conversion["flags"]
    if "-" in flags:
        return (prefix + text).ljust(width)
    return prefix + text.rjust(width - len(prefix), "0") if zeros and "0" in flags else (prefix + text).rjust(width)
