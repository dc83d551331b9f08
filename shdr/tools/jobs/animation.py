"""What changes from one frame to the next: the clock's uniforms, and the names of numbered files."""

from __future__ import annotations

import itertools
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from shdr.tools.data import DataError

FRAMES_A_SECOND = 25.0
TIME_NAMES = ("iTime", "iGlobalTime", "time", "u_time", "uTime")
FRAME_NAMES = ("iFrame", "frame", "u_frame", "uFrame", "FrameCount")

_NUMBER = re.compile(r"%(0\d)?d")


def clock(frame: int, rate: float, given: Mapping[str, Any], period: int = 0) -> dict[str, float]:
    """The uniforms that move in an animation. Those that are `given` start from there, or stay if they are rates."""
    start = {name: value for name, value in given.items() if isinstance(value, int | float)}
    times = {name: start.get(name, 0) + frame / rate for name in TIME_NAMES}
    numbers = {name: start.get(name, 0) + frame for name in FRAME_NAMES}
    numbers = {name: number % period for name, number in numbers.items()} if period else numbers
    return (
        times | numbers | {"iTimeDelta": start.get("iTimeDelta", 1 / rate), "iFrameRate": start.get("iFrameRate", rate)}
    )


def is_numbered(file: Path) -> bool:
    """Whether the name is a pattern, such as `f%03d.png`."""
    return bool(_NUMBER.search(file.name)) and not file.exists()


def numbered(pattern: Path, number: int) -> Path:
    return pattern.with_name(_NUMBER.sub(lambda match: match[0] % number, pattern.name))


def numbered_files(pattern: Path) -> tuple[Path, ...]:
    """From number 0, or from 1, until one is missing."""
    first = 0 if numbered(pattern, 0).exists() else 1
    files = tuple(itertools.takewhile(Path.exists, (numbered(pattern, number) for number in itertools.count(first))))
    if not files:
        raise DataError(f"there is no {numbered(pattern, 0)} and no {numbered(pattern, 1)}")
    return files
