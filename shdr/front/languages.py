"""Which language a source is in."""

from __future__ import annotations

import os
import re
from dataclasses import replace
from typing import NamedTuple, cast

from shdr.front.text import loading
from shdr.front.text.reading import source_from_bytes, source_from_text, without_comments
from shdr.front.text.settings import Settings
from shdr.ir.program import Kind, Language
from shdr.support import limits
from shdr.support.errors import BindingError, CompileError
from shdr.support.span import SourceFile

SPIRV_MAGIC = (b"\x03\x02\x23\x07", b"\x07\x23\x02\x03")

SUFFIXES: dict[str, Language] = {
    ".spv": "spirv",
    ".wgsl": "wgsl",
    ".hlsl": "hlsl",
    ".compute": "hlsl",
    ".slang": "slang",
}
ALL_SUFFIXES = tuple(dict.fromkeys((*loading.SUFFIXES, *SUFFIXES)))
_ALWAYS_WHOLE = (".comp", ".frag", ".cl")
_SECTION_SIGN = r"#\[fragment\]|#[ \t]*(el)?if.*\bFRAGMENT\b"
_ENTRY_SIGN = (
    r'(?i)@(compute|fragment)\b|\[\s*numthreads\s*\(|\[\s*shader\s*\(\s*"(compute|fragment|pixel)|:\s*SV_Target'
)

# Unity's suffix and Slang's are also used for GLSL, the latter by RetroArch.
_SHARED_WITH_GLSL = (".compute", ".slang")
_GLSL_SIGN = r"^[ \t]*#[ \t]*(version[ \t]+\d|pragma[ \t]+stage\b)|\blayout\s*\(\s*local_size_"
_WGSL_SIGN = r"@[ ]*(compute|fragment|vertex|group)\b|(^|[;}])[ \t]*fn\s+\w+\s*\("

# The first that matches decides.
_SIGNS: list[tuple[Language, str]] = [
    ("wgsl", _WGSL_SIGN),
    ("slang", r"^[ \t]*(import\s+[\w.]+\s*;|interface\s+\w+\s*[:{]|\[\s*(Backward|Forward)?Differentiable\s*\])"),
    ("hlsl", r"(?i)\[\s*numthreads\s*\(|:\s*SV_(Target|DispatchThreadID|Group\w+)"),
]
_STRING = re.compile(r'R"(\w*)\(.*?\)\1"|""".*?"""|\'\'\'.*?\'\'\'|"(?:\\.|[^"\\\n])*"', re.DOTALL)
_SAYS_NOTHING = ("", ".txt", ".shader", ".hlsli", ".fx", ".cs", ".ps", ".usf")  # so the content decides


class Source(NamedTuple):
    file: SourceFile
    language: Language
    kind: Kind | None  # None leaves it to the entry point, in a language whose entries name their stages


def read(path: str) -> bytes:
    """A file's content, or enough of it to tell that it is too large. Raises `OSError`."""
    with open(path, "rb") as stream:
        return stream.read(max(limits.SOURCE_BYTES, limits.SPIRV_BYTES) + 1)


def identify(
    name: str, content: str | bytes, settings: Settings, language: Language | None, kind: Kind | None
) -> Source:
    """`language` and `kind` are the options of those names. The suffix decides the rest, or else the content."""
    if language is not None and kind is not None and (language == "opencl") != (kind == "opencl"):
        raise BindingError(f"the options language={language!r} and kind={kind!r} contradict each other")
    language = "opencl" if kind == "opencl" else language
    has_magic = isinstance(content, bytes) and content.startswith(SPIRV_MAGIC)
    if language == "spirv" or (language is None and (has_magic or _suffix(name) == ".spv")):
        binary = content if isinstance(content, bytes) else content.encode(errors="replace")
        return Source(SourceFile(name, "", binary=binary), "spirv", kind)
    file = source_from_text(name, content) if isinstance(content, str) else source_from_bytes(name, content)
    language = language or _of_text(name, file.text)
    if language == "wgsl" and _suffix(name) not in (".wgsl", *_SAYS_NOTHING):
        file = replace(file, embedded=loading.embedded_shader(file, settings.entry, [kind] if kind else []))
    if language not in (None, "glsl", "opencl"):
        return Source(file, cast(Language, language), kind)
    file, found = loading.identify(file, settings, "opencl" if language == "opencl" else kind, language == "glsl")
    if language is None and _embeds_wgsl(file):
        return Source(file, "wgsl", kind)
    return Source(file, "opencl" if found == "opencl" else "glsl", found)


def identify_vertex(name: str, content: str | bytes, settings: Settings) -> Source:
    """Like `identify`, for the file that the `vertex` option names."""
    if isinstance(content, bytes) and content.startswith(SPIRV_MAGIC):
        return Source(SourceFile(name, "", binary=content), "spirv", None)
    file = source_from_text(name, content) if isinstance(content, str) else source_from_bytes(name, content)
    language = _of_text(name, file.text)
    if language is None:
        file = loading.vertex_shader(file, settings)
    return Source(file, language or ("wgsl" if _embeds_wgsl(file) else "glsl"), None)


def _embeds_wgsl(file: SourceFile) -> bool:
    return bool(file.embedded and re.search(_WGSL_SIGN, without_comments(file.embedded.text), re.MULTILINE))


def is_whole_shader(path: str) -> bool:
    """Whether a search of a folder takes this file. Most suffixes also name parts that are only included."""
    if _suffix(path) == ".spv":  # which by custom follows the suffix of its source
        return _suffix(path[:-4])[1:] not in loading.OTHER_STAGES
    if (suffix := _suffix(path)) in _ALWAYS_WHOLE or suffix not in ALL_SUFFIXES:
        return suffix in _ALWAYS_WHOLE
    try:
        file = source_from_bytes(path, read(path))
    except CompileError:  # a binary, so loading it says what it is
        return True
    code = without_comments(file.text)
    if suffix == ".slang" and re.search(_GLSL_SIGN, code, re.MULTILINE):  # RetroArch's entry points may be included
        return code.lstrip().startswith("#version")
    has_both_stages = re.search(_SECTION_SIGN, code) and loading.entry_point_in(file)
    return bool(has_both_stages or loading.holds_an_entry_point(file) or re.search(_ENTRY_SIGN, code))


def _of_text(name: str, text: str) -> Language | None:
    """None stands for GLSL or OpenCL C, which `text.loading` tells apart, as they may lie in a host's strings."""
    suffix = _suffix(name)
    if suffix in SUFFIXES and suffix not in _SHARED_WITH_GLSL:
        return SUFFIXES[suffix]
    if suffix not in (*_SHARED_WITH_GLSL, *_SAYS_NOTHING):
        return None
    code = without_comments(text)
    if re.search(_GLSL_SIGN, code, re.MULTILINE):
        return None
    if suffix in SUFFIXES:
        return SUFFIXES[suffix]
    code = _STRING.sub('""', code)
    return next((language for language, sign in _SIGNS if re.search(sign, code, re.MULTILINE)), None)


def _suffix(name: str) -> str:
    return os.path.splitext(name)[1].lower()
