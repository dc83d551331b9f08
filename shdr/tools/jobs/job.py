"""What to run, on what, and how many times."""

from __future__ import annotations

import os
import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from shdr.conventions import retroarch_presets
from shdr.support.errors import did_you_mean
from shdr.tools.data import DataError
from shdr.tools.data.files import is_picture, split_member
from shdr.tools.data.literals import literal, number
from shdr.tools.jobs.animation import FRAMES_A_SECOND, is_numbered, numbered_files

Extent = tuple[int, ...]  # x first, as launches count
Origin = Literal["top", "bottom"]

DTYPES = (*(f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)), "float16", "float32", "float64")

_FILTERS, _WRAPS = ("linear", "nearest"), ("clamp", "repeat", "mirror", "border")
_SAMPLER_WORDS: dict[str, dict[str, Any]] = {
    **{word: {"filter": word} for word in _FILTERS},
    **{word: {"wrap": word} for word in _WRAPS},
    **{f"{end}-{word}": {f"{end}_filter": word} for end in ("min", "mag", "mip") for word in _FILTERS},
    **{f"{x},{y}": {"wrap": (x, y)} for x in _WRAPS for y in _WRAPS},
    "mipmaps": {"mipmaps": True},
    "srgb": {"srgb": True},
    "no-srgb": {"srgb": False},
}
_SAMPLER_HINT = "a filter, a wrap, or one of min-FILTER, mag-FILTER, WRAP,WRAP, mipmaps and srgb"


@dataclass(frozen=True, slots=True)
class ArraySource:
    """Where an array comes from: a file, literal values, a seed, or else one value repeated."""

    file: Path | None = None
    files: tuple[Path, ...] = ()  # where `file` is the first of several: faces, layers or frames
    member: str | None = None  # of a .npz file
    level: int = 0  # of a texture file
    values: Any = None
    seed: int | None = None
    range: tuple[float, float] | None = None
    fill: float = 0
    local: int | None = None  # no array at all, but so many bytes of OpenCL's local memory
    shape: tuple[int, ...] | None = None  # NumPy's; the axes of one element, or an image's channels, may be left off
    extent: Extent | None = None  # in place of a shape: so many elements or pixels
    dtype: str | None = None  # by default, what the shader declares
    channels: int | None = None  # of an image; by default, likewise
    sampler: Mapping[str, Any] = field(default_factory=dict)  # keywords of `shdr.Texture`
    mipmaps: Sequence[Any] = ()  # the further levels that a texture file holds
    picture: bool = False  # it will be saved as one, so it needs rows and columns
    picture_dtype: str | None = None  # that file's, which never changes how floats are computed

    @property
    def has_content(self) -> bool:
        return self.file is not None or self.values is not None

    @property
    def has_size(self) -> bool:
        return self.has_content or self.shape is not None or self.extent is not None


@dataclass(frozen=True, slots=True)
class ShaderRun:
    """One shader with its load options, its size and its uniforms. With no size, it is a plain call."""

    shader: Path
    options: Mapping[str, Any] = field(default_factory=dict)
    groups: Extent | None = None
    size: Extent | None = None
    offset: Extent | None = None
    uniforms: Mapping[str, Any] = field(default_factory=dict)
    bind: Mapping[str, str] = field(default_factory=dict)  # in a pipeline: the shader's name to a buffer's name
    samplers: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # and how it samples some of those
    formats: Mapping[str, str] = field(default_factory=dict)  # and the formats of those that it writes
    frame_period: int = 0  # in an animation, its frame numbers wrap here, unless this is zero


@dataclass(frozen=True, slots=True)
class RepeatedRuns:
    times: int
    steps: tuple[ShaderRun | RepeatedRuns, ...]

    def launches(self) -> Iterator[ShaderRun]:
        for step in self.steps:
            yield from step.launches() if isinstance(step, RepeatedRuns) else [step]


@dataclass(frozen=True, slots=True)
class Job(ShaderRun):
    """A launch with its arrays. Its shader may be the description of a pipeline."""

    inputs: Mapping[str, ArraySource] = field(default_factory=dict)
    outputs: Mapping[str, ArraySource] = field(default_factory=dict)  # what each starts as, unless it is also an input
    frames: int | None = None  # if it is an animation
    rate: float = FRAMES_A_SECOND
    origin: Origin | None = None  # which row of a picture file is y = 0; by default the bottom for fragment shaders


def merged_options(described: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """Load options from a command line over those of a file. Tables and lists add up, with the given ones first."""
    merged = {**described, **given}
    for name in described.keys() & given.keys():
        if isinstance(given[name], dict):
            merged[name] = described[name] | given[name]
        elif isinstance(given[name], list):
            merged[name] = given[name] + described[name]
    return merged


def is_pipeline(path: Path) -> bool:
    return path.suffix.lower() == ".toml" or is_preset(path)


def is_preset(path: Path) -> bool:
    return path.suffix.lower() in retroarch_presets.SUFFIXES


def extent(text: str) -> Extent:
    """`64`, `8x8` or `8,8,1`."""
    if not re.fullmatch(r"\d{1,18}(?:[xX\N{MULTIPLICATION SIGN},]\d{1,18})*", text.replace(" ", ""), re.ASCII):
        raise DataError(f"'{text}' is not a size such as 64, 8x8 or 8,8,1")
    return tuple(map(int, re.findall(r"\d+", text)))


def names_a_file(text: str) -> bool:
    """Any text with a folder or a suffix does, unless it is a number such as `1.f`."""
    return (
        bool(re.search(r"[/\\]|\.[a-zA-Z]\w*$", split_member(text)[0])) and number(re.split(r"[,\s]", text)[-1]) is None
    )


def source_from_text(name: str, text: str, folder: Path = Path()) -> ArraySource:
    """A file, a literal, `zeros:SIZE`, `random:SIZE` or `local:BYTES`; then words, as in `in.png:repeat:float16`."""
    rest, colon, word = text.rpartition(":")
    if colon and word in DTYPES:
        return replace(source_from_text(name, rest, folder), dtype=word)
    if colon and word in _SAMPLER_WORDS:
        source = source_from_text(name, rest, folder)
        return replace(source, sampler={**source.sampler, **_SAMPLER_WORDS[word]})
    if rest == "local":
        return ArraySource(local=extent(word)[0])
    if rest in ("zeros", "random"):
        return ArraySource(seed=zlib.crc32(ascii(name).encode()) if rest == "random" else None, extent=extent(word))
    if colon and re.fullmatch(r"[a-zA-Z,-]+", word) and names_a_file(rest) and not split_member(text)[1]:
        hint = did_you_mean(word, [*DTYPES, *_SAMPLER_WORDS]) or f"give {_SAMPLER_HINT}"
        raise DataError(f"'{word}' is no dtype and no way to sample; {hint}")
    if not names_a_file(text):
        return ArraySource(values=literal(text))
    several = all(is_picture(Path(each)) for each in text.split(",")) and not (folder / text).exists()
    return source_from_files([os.path.expanduser(each) for each in (text.split(",") if several else [text])], folder)


def source_from_files(names: Sequence[str], folder: Path) -> ArraySource:
    """One file, a list of them, or a pattern for numbered ones."""
    name, member = split_member(names[0])
    files = tuple(folder / each for each in (name, *names[1:]))
    if len(files) == 1 and is_numbered(files[0]):
        files = numbered_files(files[0])
    return ArraySource(file=files[0], files=files if len(files) > 1 else (), member=member)
