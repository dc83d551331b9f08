"""The entry points that Slang does not find by itself: Unity's kernels, and shaders that only their host names."""

from __future__ import annotations

import re
from typing import NamedTuple

from shdr.ir.program import Stage

_COMMENT = re.compile(r"//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_KERNEL = re.compile(r"^[ \t]*#[ \t]*pragma[ \t]+kernel[ \t]+(\w+)([^\n]*)", re.MULTILINE)
_STRUCT = re.compile(r"\bstruct\s+(\w+)\s*\{([^{}]*)\}")
_FUNCTION = re.compile(r"\b(\w+)\s+(\w+)\s*\(([^(){};]*)\)\s*(:\s*\w+\s*)?\{")
_OUTPUTS: dict[Stage, str] = {"fragment": r"(?i):\s*SV_(Target|Depth)", "vertex": r"(?i):\s*SV_Position"}


class Declared(NamedTuple):
    stage: Stage
    line: int
    defines: tuple[str, ...] = ()  # "NAME" or "NAME=TEXT"


def code_of(text: str) -> str:
    """Without comments, but with all its lines."""
    return _COMMENT.sub(lambda comment: " " + "\n" * comment[0].count("\n"), text)


def unity_kernels(code: str) -> dict[str, Declared]:
    """From `#pragma kernel Name MACRO OTHER=1`."""
    return {each[1]: Declared("compute", _line(each), tuple(each[2].split())) for each in _KERNEL.finditer(code)}


def graphics_shaders(code: str) -> dict[str, Declared]:
    """The functions that nothing calls, and whose outputs have the semantics of a pixel or of a vertex."""
    structs, found = dict(_STRUCT.findall(code)), {}
    for function in _FUNCTION.finditer(code):
        result, name, parameters, semantic = function.groups("")
        written = [each for each in parameters.split(",") if re.search(r"\b(in)?out\b", each)]
        words = re.findall(r"\w+", " ".join([result, *written]))
        outputs = " ".join(
            [semantic.upper().replace("COLOR", "SV_Target"), *written, *(structs.get(word, "") for word in words)]
        )
        stage = next((stage for stage, sign in _OUTPUTS.items() if re.search(sign, outputs)), None)
        if stage and not re.search(rf"(?:[=,;{{(]|\breturn)\s*{name}\s*\(", code):
            found[name] = Declared(stage, _line(function))
    return found


def _line(match: re.Match[str]) -> int:
    return match.string.count("\n", 0, match.start()) + 1
