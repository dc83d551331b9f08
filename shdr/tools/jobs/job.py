"""What to run, on what, and how many times."""

from __future__ import annotations

import os
import re
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from shdr.tools.data import DataError
from shdr.tools.data.files import split_member
from shdr.tools.data.literals import literal, number

Extent = tuple[int, ...]  # x first, as launches count
Origin = Literal["top", "bottom"]

DTYPES = (*(f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)), "float16", "float32", "float64")

_SAMPLER_WORDS: dict[str, dict[str, Any]] = {
    **{word: {"filter": word} for word in ("linear", "nearest")},
    **{word: {"wrap": word} for word in ("clamp", "repeat", "mirror", "border")},
    "mipmaps": {"mipmaps": True},
}


@dataclass(frozen=True, slots=True)
class Source:
    """Where an array comes from: a file, literal values, a seed, or else one value repeated."""

    file: Path | None = None
    member: str | None = None  # of a .npz file
    values: Any = None
    seed: int | None = None
    range: tuple[float, float] | None = None
    fill: float = 0
    local: int | None = None  # no array at all, but so many bytes of OpenCL's local memory
    shape: tuple[int, ...] | None = None  # NumPy's; the axes of one element, or an image's channels, may be left off
    extent: Extent | None = None  # in place of a shape: so many elements or pixels
    dtype: str | None = None  # by default, what the shader declares
    sampler: Mapping[str, Any] = field(default_factory=dict)  # keywords of `shdr.Texture`
    picture: bool = False  # it will be saved as one, so it needs rows and columns

    @property
    def has_content(self) -> bool:
        return self.file is not None or self.values is not None

    @property
    def has_size(self) -> bool:
        return self.has_content or self.shape is not None or self.extent is not None


@dataclass(frozen=True, slots=True)
class Launch:
    """One shader with its load options, its size and its uniforms. With no size, it is a plain call."""

    shader: Path
    options: Mapping[str, Any] = field(default_factory=dict)
    groups: Extent | None = None
    size: Extent | None = None
    offset: Extent | None = None
    uniforms: Mapping[str, Any] = field(default_factory=dict)
    bind: Mapping[str, str] = field(default_factory=dict)  # in a pipeline: the shader's name to a buffer's name


@dataclass(frozen=True, slots=True)
class Repeat:
    times: int
    steps: tuple[Launch | Repeat, ...]

    def launches(self) -> Iterator[Launch]:
        for step in self.steps:
            yield from step.launches() if isinstance(step, Repeat) else [step]


@dataclass(frozen=True, slots=True)
class Job(Launch):
    """A launch with its arrays. Its shader may be the description of a pipeline."""

    inputs: Mapping[str, Source] = field(default_factory=dict)
    outputs: Mapping[str, Source] = field(default_factory=dict)  # what each starts as, unless it is also an input
    defaults: Mapping[str, float] = field(default_factory=dict)  # uniforms for whichever shaders have them
    origin: Origin | None = None  # which row of a picture file is y = 0; by default the bottom for fragment shaders


def is_pipeline(path: Path) -> bool:
    return path.suffix.lower() == ".toml"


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


def source_from_text(name: str, text: str, folder: Path = Path()) -> Source:
    """A file, a literal, `zeros:SIZE`, `random:SIZE` or `local:BYTES`; then words, as in `in.png:repeat:float16`."""
    rest, colon, word = text.rpartition(":")
    if colon and word in DTYPES:
        return replace(source_from_text(name, rest, folder), dtype=word)
    if colon and word in _SAMPLER_WORDS:
        source = source_from_text(name, rest, folder)
        return replace(source, sampler={**source.sampler, **_SAMPLER_WORDS[word]})
    if rest == "local":
        return Source(local=extent(word)[0])
    if rest in ("zeros", "random"):
        return Source(seed=zlib.crc32(ascii(name).encode()) if rest == "random" else None, extent=extent(word))
    if colon and word.isalpha() and names_a_file(rest) and not split_member(text)[1]:
        raise DataError(f"'{word}' is no dtype, nor one of {', '.join(_SAMPLER_WORDS)}")
    if names_a_file(text):
        file, member = split_member(text)
        return Source(file=folder / os.path.expanduser(file), member=member)
    return Source(values=literal(text))
