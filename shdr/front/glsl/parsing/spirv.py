"""GL_EXT_spirv_intrinsics. shdr runs no SPIR-V, but a shader may declare such things and never use them."""

from __future__ import annotations

from collections.abc import Sequence

from shdr.front.glsl.unsupported import SPIRV, Unsupported
from shdr.front.text.tokens import Token

EXECUTION_MODE = "spirv_execution_mode"

# DenormPreserve, SignedZeroInfNanPreserve and RoundingModeRTE: what IEEE arithmetic does anyway.
_PRESENT_MODES = ("4459", "4461", "4462")


def check_execution_mode(name: Token, arguments: Sequence[Token]) -> None:
    """A mode bears on the whole shader. Its number is the first argument that is not a `name = [list]`."""
    depth = 0
    for position, token in enumerate(arguments):
        depth += (token.text == "[") - (token.text == "]")
        if not depth and token.text.isdecimal():
            is_whole = position + 1 == len(arguments) or arguments[position + 1].text == ","
            if is_whole and token.text in _PRESENT_MODES:
                return
            break
    raise Unsupported(name.span, name.text, SPIRV)
