"""WebGPU's texture formats, as arrays that shdr can sample."""

from __future__ import annotations

import re
from typing import NamedTuple

import numpy as np

_PLAIN = re.compile(r"(r|rg|rgba|bgra)(8|16|32)(unorm|snorm|uint|sint|float)(-srgb)?")
_KINDS = {"unorm": "u", "snorm": "i", "uint": "u", "sint": "i", "float": "f"}
_LIKE = {"depth16unorm": "r16unorm", "depth24plus": "r32float", "depth32float": "r32float", "stencil8": "r8uint"}
# The bits of each field, from the lowest.
_PACKED = {
    "rgb10a2unorm": (10, 10, 10, 2),
    "rgb10a2uint": (10, 10, 10, 2),
    "rg11b10ufloat": (11, 11, 10),
    "rgb9e5ufloat": (9, 9, 9, 5),
}


class Format(NamedTuple):
    name: str
    dtype: np.dtype
    channels: int  # a packed format counts as one
    seen_as: str  # the kind of number that a shader gets, in NumPy's letters

    @property
    def size(self) -> int:
        return self.dtype.itemsize * self.channels

    @property
    def is_srgb(self) -> bool:
        return self.name.endswith("-srgb")

    @property
    def is_plain(self) -> bool:
        """Whether an array of its texels tells all about it."""
        return not (self.name in _PACKED or self.name.startswith("bgra"))

    def unpacked(self, texels: np.ndarray) -> np.ndarray:
        """As a plain format, to be sampled. A storage texture needs no such copy, since the shader knows its format."""
        if self.name.startswith("bgra"):
            return np.ascontiguousarray(texels[..., [2, 1, 0, 3]])
        if (widths := _PACKED.get(self.name)) is None:
            return texels
        bits = np.array(widths, np.uint32)
        fields = texels >> (np.cumsum(bits, dtype=np.uint32) - bits) & (1 << bits) - 1
        if self.name == "rgb10a2unorm":
            return (fields / ((1 << bits) - 1)).astype(np.float32)
        if self.name == "rg11b10ufloat":  # a float16 without its sign and its lowest bits
            return (fields << 15 - bits).astype(np.uint16).view(np.float16)
        if self.name == "rgb9e5ufloat":  # the last field is the exponent of all three
            return np.ldexp(fields[..., :3].astype(np.float32), fields[..., 3:].astype(np.int32) - 24)
        return fields


def format_of(name: str) -> Format:
    if name in _PACKED:
        return Format(name, np.dtype(np.uint32), 1, "u" if name.endswith("uint") else "f")
    match = _PLAIN.fullmatch(_LIKE.get(name, name))
    if match is None:
        raise NotImplementedError(f"the texture format '{name}' is not supported by shdr")
    channels, bits, kind, _ = match.groups()
    dtype = np.dtype(f"{_KINDS[kind]}{int(bits) // 8}")
    return Format(name, dtype, len(channels), dtype.kind if kind.endswith("int") else "f")
