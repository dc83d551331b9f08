"""Shadertoy's sources, which have `mainImage` and leave the uniforms, the output and `main` to their host."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise, product
from typing import TYPE_CHECKING, TypeVar

from shdr.front.text.lexer import tokens_of
from shdr.front.text.settings import Settings
from shdr.front.text.tokens import NAME, Preprocessed, Token
from shdr.ir.program import Program, Role, Stage
from shdr.ir.stages import Default, FragmentProgram, Sizes
from shdr.support.errors import CompileError
from shdr.support.span import SourceFile

if TYPE_CHECKING:
    from shdr.front.glsl import Translation

_UNIFORMS = {
    "iResolution": "vec3 {}",
    "iTime": "float {}",
    "iGlobalTime": "float {}",
    "iTimeDelta": "float {}",
    "iFrame": "int {}",
    "iFrameRate": "float {}",
    "iMouse": "vec4 {}",
    "iDate": "vec4 {}",
    "iSampleRate": "float {}",
    "iChannelTime": "float {}[4]",
    "iChannelResolution": "vec3 {}[4]",
    **{f"iChannel{number}": "sampler2D {}" for number in range(4)},
}
_ADDED = "<shadertoy>"  # the file that errors name, for what is added to the source
_PLAIN, _OTHER_CHANNELS = "sampler2D", ("samplerCube", "sampler3D")
_DEPTHS = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}
_FIRST_WITH_OUTPUTS = 130

# A macro is expanded only if something uses it.
_THROUGH_MACRO = """
void mainImage_(out vec4 colour_, in vec2 place_) { mainImage(colour_, place_); }
#undef mainImage
void mainImage(out vec4 colour_, in vec2 place_) { mainImage_(colour_, place_); }"""

_T = TypeVar("_T")


def _viewport(sizes: Sizes) -> object:
    return *sizes.viewport, 1


def _channels(sizes: Sizes) -> object:
    return [sizes.textures.get(f"iChannel{number}", (0, 0, 0)) for number in range(4)]


_RESOLUTIONS = {"iResolution": _viewport, "iChannelResolution": _channels}


def read(file: SourceFile, settings: Settings, stage: Stage | None) -> Translation:
    """Reads a GLSL fragment shader, completed if it is in Shadertoy's style."""
    from shdr.front import glsl

    source = glsl.preprocessed(file, settings, "fragment")
    if "mainImage" in source.macros and {"main", "mainImage"}.isdisjoint(_global_names(source.tokens)):
        epilogue = SourceFile(_ADDED, _THROUGH_MACRO)
        source = glsl.preprocessed(file, settings, "fragment", epilogue)
    module = _translated(source, lambda whole: glsl.translate(file, whole, settings, "fragment"))
    if any(token.text == "mainImage" for token in source.tokens):
        _give_defaults(module.program())
    return module


def _translated(source: Preprocessed, translate: Callable[[Preprocessed], _T]) -> _T:
    mentioned = {token.text for token in source.tokens}
    declared = set(_global_names(source.tokens)) if "mainImage" in mentioned else set()
    if "mainImage" not in declared or "main" in declared:
        return translate(source)

    def attempt(forms: dict[str, str]) -> _T | CompileError:
        try:
            return translate(_completed(source, forms, declared))
        except CompileError as error:
            return error

    forms = {name: form for name, form in _UNIFORMS.items() if name in mentioned - declared}
    outcome = attempt(forms)
    while isinstance(outcome, CompileError):
        forms, outcome = _with_another_channel(forms, outcome, attempt)
    return outcome


def _with_another_channel(
    forms: dict[str, str], error: CompileError, attempt: Callable[[dict[str, str]], _T | CompileError]
) -> tuple[dict[str, str], _T | CompileError]:
    """Shadertoy keeps a channel's type outside the source. This finds one that cures the error, or raises that."""
    channels = [name for name, form in forms.items() if form.startswith(_PLAIN) and _PLAIN in error.message]
    for name, type in product(channels, _OTHER_CHANNELS):
        changed = {**forms, name: f"{type} {{}}"}
        outcome = attempt(changed)
        errors = outcome.diagnostics if isinstance(outcome, CompileError) else []
        if not any(type in each.message or each.span == error.span for each in errors):
            return changed, outcome
    raise error


def _completed(source: Preprocessed, forms: dict[str, str], declared: set[str]) -> Preprocessed:
    """Declares the uniforms that the source lacks, and adds `main`."""
    head = ["precision highp float;"] if source.profile == "es" else []
    head += [f"uniform {form.format(name)};" for name, form in forms.items()]
    output = "fragColor" if (source.version or _FIRST_WITH_OUTPUTS) >= _FIRST_WITH_OUTPUTS else "gl_FragColor"
    tail = ["out vec4 fragColor;"] if output == "fragColor" and output not in declared else []
    tail.append(f"void main() {{ mainImage({output}, gl_FragCoord.xy); }}")

    before, after = (tokens_of("\n".join(lines), _ADDED, "glsl") for lines in (head, tail))
    return replace(
        source,
        tokens=before + source.tokens + after,
        pragmas=[pragma._replace(position=pragma.position + len(before)) for pragma in source.pragmas],
    )


def _give_defaults(program: Program) -> None:
    """Lets the caller leave out the host's uniforms, but for those that the source initialises itself."""
    supplied = [port for port in program.ports if port.kind == "uniform" and port.name in _UNIFORMS]
    defaults = []
    for port in supplied:
        if port.shape and port.default is None:
            port.default = bytes(port.shape.size)
            if port.name in _RESOLUTIONS:
                defaults.append(Default(port, _RESOLUTIONS[port.name], port.shape))
    if isinstance(program, FragmentProgram):
        program.defaults = defaults
    for port in program.ports:
        if port.kind == "output" and port.span and port.span.file.name == _ADDED:
            port.role = Role.OPAQUE_COLOUR


def _global_names(tokens: Sequence[Token]) -> Iterator[str]:
    """The names declared outside functions, members of blocks among them: those that follow a type or a comma."""
    depth, in_block = 0, False
    for previous, token in pairwise(tokens):
        if depth == 0 and token.text == "{":
            in_block = previous.kind == NAME
        depth += _DEPTHS.get(token.text, 0)
        if token.kind == NAME and (previous.kind == NAME or previous.text == ",") and depth <= in_block:
            yield token.text
        in_block = in_block and depth > 0
