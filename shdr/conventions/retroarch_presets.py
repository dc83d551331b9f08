"""RetroArch's presets (`.glslp`, `.slangp`): what a file says, and which picture each name in a pass stands for."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

from shdr.front.text.reading import read_source
from shdr.support.errors import CompileError
from shdr.support.span import Span

SUFFIXES = (".glslp", ".slangp")
COPYING_SHADER = Path(__file__).with_name("retroarch_copy.slang")

_SETTING = re.compile(r'\s*([\w.-]+)\s*=\s*(?:"([^"]*)"?|([^\s#]*))')
_REFERENCE = re.compile(r'\s*#(?:reference|include)\s+"?([^"]+?)"?\s*$')
_NUMBER = re.compile(r"\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")  # what follows it is ignored, as by strtod
_DEEPEST = 16  # of references
_LONGEST_HISTORY = 128  # frames
_WRAPS = {"clamp_to_border": "border", "clamp_to_edge": "clamp", "repeat": "repeat", "mirrored_repeat": "mirror"}
_SCALE_TYPES = ("source", "viewport", "absolute")
_CHANNELS = {"R": "r", "RG": "rg", "RGBA": "rgba"}
_ENCODINGS = {"UNORM": "", "UINT": "ui", "SINT": "i", "SFLOAT": "f"}
# Ten bits are kept as sixteen, since an output cannot be packed.
_OTHER_FORMATS = {
    "R8G8B8A8_SRGB": "srgb8_alpha8",
    "A2B10G10R10_UNORM_PACK32": "rgba16",
    "A2B10G10R10_UINT_PACK32": "rgba16ui",
}


class Setting(NamedTuple):
    text: str
    span: Span

    @property
    def number(self) -> float:
        match = _NUMBER.match(self.text)
        if not match or not math.isfinite(float(match[0])):
            raise CompileError(self.span, f"expected a number, not '{self.text}'")
        return float(match[0])

    @property
    def path(self) -> Path:
        return Path(self.span.file.name).parent / self.text.replace("\\", "/")


class Scale(NamedTuple):
    """How a pass's target gets its size along one axis."""

    of: str  # one of `_SCALE_TYPES`
    factor: float


@dataclass(frozen=True)
class PresetPass:
    shader: Path
    sampler: Mapping[str, Any]  # for its source, as keywords of `Texture`
    scales: tuple[Scale, Scale] | None
    format: str
    alias: str | None
    frame_period: int  # its frame count wraps here, unless this is zero


class LookUp(NamedTuple):
    file: Path
    sampler: Mapping[str, Any]


class Picture(NamedTuple):
    """Something that a pass may sample."""

    kind: Literal["original", "output", "feedback", "look-up"]
    number: int = 0  # of the pass that writes it; for the original, how many frames ago it was
    name: str = ""  # of a look-up texture


class Preset:
    """Raises `CompileError` for a file that RetroArch would refuse, and `OSError` if it cannot be read."""

    def __init__(self, path: Path) -> None:
        self.is_slang = path.suffix.lower() == ".slangp"
        self._start = Span(read_source(path), 1, 1)
        self.settings = _settings(path, 0)
        count = self._required("shaders")
        if count.number < 1:
            raise CompileError(count.span, "a preset has at least one shader")
        self.passes = [self._pass(number) for number in range(int(count.number))]
        names = filter(None, map(str.strip, self._text("textures").split(";")))
        self.look_ups = {name: self._look_up(name) for name in names if name in self.settings}

    def sizes(self, original: tuple[int, int], viewport: tuple[int, int]) -> list[tuple[int, int]]:
        """Of each pass's target. With no scale that is its source's size, or for the last pass the viewport."""
        sizes = [original]
        for each in self.passes:
            usual = Scale("viewport" if each is self.passes[-1] else "source", 1)
            axes = zip(each.scales or (usual, usual), sizes[-1], viewport, strict=True)
            width, height = (self._scaled(*axis) for axis in axes)
            sizes.append((width, height))
        return sizes[1:]

    def pictures(self, current: int, aliases: Sequence[Iterable[str]]) -> dict[str, Picture]:
        """The fixed names that one pass knows, without the suffixes of `.glsl`. `aliases` has those of each pass."""
        # The outputs, with the original ahead of them.
        earlier = [Picture("original"), *(Picture("output", number) for number in range(current))]
        found = {name: Picture("look-up", name=name) for name in self.look_ups}
        for number, names in enumerate(aliases):
            found |= {f"{name}Feedback": Picture("feedback", number) for name in names}
            found |= {name: Picture("output", number) for name in names if number < current}
        if self.is_slang:
            found |= {f"User{number}": Picture("look-up", name=name) for number, name in enumerate(self.look_ups)}
            found |= {f"PassOutput{each.number}": each for each in earlier[1:]}
            found |= {f"PassFeedback{number}": Picture("feedback", number) for number in range(len(self.passes))}
            found |= {f"OriginalHistory{age}": Picture("original", age) for age in range(_LONGEST_HISTORY + 1)}
            return found | {"Source": earlier[-1], "Original": earlier[0]}
        found |= {f"Pass{each.number + 1}": each for each in earlier[1:]}
        found |= {f"PassPrev{back}": each for back, each in enumerate(reversed(earlier), 1)}
        found |= {f"Prev{age - 1 or ''}": Picture("original", age) for age in range(1, 8)}
        if "feedback_pass" in self.settings and 0 <= self._number("feedback_pass", 0) < len(self.passes):
            found["Feedback"] = Picture("feedback", int(self._number("feedback_pass", 0)))
        return found | {"": earlier[-1], "Orig": earlier[0]}

    def sampler(self, picture: Picture) -> Mapping[str, Any]:
        """An output is always sampled as the pass after it asks, and the original as the first pass does."""
        if picture.kind == "look-up":
            return self.look_ups[picture.name].sampler
        if picture.kind == "feedback":
            return {**self.passes[picture.number].sampler, "mipmaps": False}
        return self.passes[picture.number + 1 if picture.kind == "output" else 0].sampler

    def _pass(self, number: int) -> PresetPass:
        format = "rgba8"
        if self._flag(f"srgb_framebuffer{number}"):
            format = "srgb8_alpha8"
        elif self._flag(f"float_framebuffer{number}"):
            format = "rgba16f" if self.is_slang else "rgba32f"
        x, y = (self._scale(axis, number) for axis in "xy")
        return PresetPass(
            self._required(f"shader{number}").path,
            self._sampler(f"filter_linear{number}", f"wrap_mode{number}", f"mipmap_input{number}", linear=False),
            (x or Scale("source", 1), y or Scale("source", 1)) if x or y else None,
            format,
            self._text(f"alias{number}") or None,
            int(self._number(f"frame_count_mod{number}", 0)),
        )

    def _scale(self, axis: str, number: int) -> Scale | None:
        type = self.settings.get(f"scale_type{number}") or self.settings.get(f"scale_type_{axis}{number}")
        if type is None:
            return None
        if type.text not in _SCALE_TYPES:
            raise CompileError(type.span, f"a scale type is one of {', '.join(_SCALE_TYPES)}, not '{type.text}'")
        return Scale(type.text, self._number(f"scale{number}", self._number(f"scale_{axis}{number}", 1)))

    def _scaled(self, scale: Scale, source: int, viewport: int) -> int:
        """RetroArch's driver for `.slang` rounds, and the other truncates. Both multiply in float32."""
        size = scale.factor * {"source": source, "viewport": viewport, "absolute": 1}[scale.of]
        return max(int(size + 0.5 if self.is_slang else size * (1 + 2**-24)), 1)

    def _look_up(self, name: str) -> LookUp:
        sampler = self._sampler(f"{name}_linear", f"{name}_wrap_mode", f"{name}_mipmap", linear=True)
        return LookUp(self.settings[name].path, sampler)

    def _sampler(self, filter: str, wrap: str, mipmaps: str, linear: bool) -> dict[str, Any]:
        return {
            "filter": "linear" if self._flag(filter, linear) else "nearest",
            "wrap": _WRAPS.get(self._text(wrap), "border"),
            "mipmaps": self._flag(mipmaps),
        }

    def _required(self, key: str) -> Setting:
        if key not in self.settings:
            raise CompileError(self._start, f"this preset lacks the key '{key}'")
        return self.settings[key]

    def _text(self, key: str) -> str:
        return self.settings[key].text if key in self.settings else ""

    def _number(self, key: str, default: float) -> float:
        return self.settings[key].number if self._text(key) else default

    def _flag(self, key: str, default: bool = False) -> bool:
        return {"true": True, "1": True, "false": False, "0": False}.get(self._text(key), default)


def _settings(path: Path, depth: int) -> dict[str, Setting]:
    """A file's own keys override those of the files that it refers to. Within a file, the first of a name counts."""
    file = read_source(path)
    inherited: dict[str, Setting] = {}
    own: dict[str, Setting] = {}
    for number, line in enumerate(file.text.split("\n"), 1):
        if reference := _REFERENCE.match(line):
            other = Setting(reference[1], Span(file, number, reference.start(1) + 1, len(reference[1])))
            if depth >= _DEEPEST:
                raise CompileError(other.span, f"references are nested more than {_DEEPEST} deep")
            try:
                inherited |= _settings(other.path, depth + 1)
            except OSError as error:
                raise CompileError(other.span, f"cannot read '{other.path}': {error.strerror}") from None
        elif match := _SETTING.match(line):
            group = 3 if match[2] is None else 2
            span = Span(file, number, match.start(group) + 1, max(len(match[group]), 1))
            own.setdefault(match[1], Setting(match[group], span))
    return inherited | own


def format_named(vulkan_name: str) -> str | None:
    """GLSL's name for the format of a `#pragma format`."""
    if match := re.fullmatch(r"((?:[RGBA](8|16|32))+)_(UNORM|UINT|SINT|SFLOAT)", vulkan_name):
        channels = _CHANNELS.get(re.sub(r"\d", "", match[1]))
        return channels and channels + match[2] + _ENCODINGS[match[3]]
    return _OTHER_FORMATS.get(vulkan_name)
