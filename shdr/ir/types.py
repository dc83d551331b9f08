"""Scalar types: the only types that IR values have. Front ends split everything else into them."""

from __future__ import annotations

from enum import Enum

Number = bool | int | float


class Scalar(Enum):
    """A member's value is its NumPy name."""

    BOOL = "bool"
    I8 = "int8"
    U8 = "uint8"
    I16 = "int16"
    U16 = "uint16"
    I32 = "int32"
    U32 = "uint32"
    I64 = "int64"
    U64 = "uint64"
    F16 = "float16"
    F32 = "float32"
    F64 = "float64"

    __hash__ = object.__hash__  # Enum's own is a Python call, and types key every table

    def __init__(self, numpy_name: str) -> None:
        self.is_float = numpy_name.startswith("float")
        self.is_signed = numpy_name.startswith("int")
        self.is_integer = "int" in numpy_name
        self.bits = 1 if numpy_name == "bool" else int(numpy_name.lstrip("uintfloa"))
        self.size = (self.bits + 7) // 8
        # The range of an integer type, or of bool.
        self.lowest = -(1 << self.bits - 1) if self.is_signed else 0
        self.highest = self.lowest + (1 << self.bits) - 1

    def __repr__(self) -> str:
        return self.name.lower()

    def wrap(self, value: int) -> int:
        """The value of this integer type that has the same low bits."""
        return ((value - self.lowest) & ((1 << self.bits) - 1)) + self.lowest


BOOL, I8, U8, I16, U16, I32, U32, I64, U64, F16, F32, F64 = tuple(Scalar)

SIGNED = {8: I8, 16: I16, 32: I32, 64: I64}
UNSIGNED = {8: U8, 16: U16, 32: U32, 64: U64}
FLOATS = {16: F16, 32: F32, 64: F64}
