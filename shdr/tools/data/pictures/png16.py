"""PNG files with 16 bits a channel. This is the only place that relies on Pillow's internals.

Pillow has no mode for such colours, and keeps their high bytes. Its decoder can be told to unpack the rows otherwise,
and so give the low bytes too. The libraries that read them whole are either large or a hundred times slower.
"""

from __future__ import annotations

import io
from collections.abc import Callable
from typing import Any

import numpy as np

_COLOUR_TYPE = 25  # where the header has it
_GREY, _RGB, _GREY_AND_ALPHA = 0, 2, 4


def read_png16(content: bytes, pixels_of: Callable[[Any], np.ndarray]) -> np.ndarray:
    """`pixels_of` gives the array of a Pillow image."""
    from PIL import Image

    def unpacked(layout: str | None) -> np.ndarray:
        picture: Any = Image.open(io.BytesIO(content))
        picture.info.pop("transparency", None)
        if layout:
            picture.tile = [tile._replace(args=layout) for tile in picture.tile]
        return pixels_of(picture).astype(np.uint16)

    colours = content[_COLOUR_TYPE]
    if colours == _GREY:
        return unpacked(None)
    if colours == _GREY_AND_ALPHA:
        four_bytes = unpacked("RGBA")
        return four_bytes[..., ::2] << 8 | four_bytes[..., 1::2]
    return unpacked(None) << 8 | unpacked("RGB;16L" if colours == _RGB else "RGBA;16L")
