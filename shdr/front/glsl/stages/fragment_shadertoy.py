"""Completes a source in Shadertoy's style, which has `mainImage` and leaves the rest to its host."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise, product
from typing import TypeVar

from shdr.front.text.lexer import tokens_of
from shdr.front.text.tokens import NAME, Preprocessed, Token
from shdr.ir.program import Port
from shdr.support.errors import CompileError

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
_PLAIN, _OTHER_CHANNELS = "sampler2D", ("samplerCube", "sampler3D")
_DEPTHS = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}
_FIRST_WITH_OUTPUTS = 130

_T = TypeVar("_T")


def translated(source: Preprocessed, translate: Callable[[Preprocessed], _T]) -> _T:
    """Translates a source, completed if it is in Shadertoy's style."""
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
        faults = outcome.diagnostics if isinstance(outcome, CompileError) else []
        if not any(type in fault.message or fault.span == error.span for fault in faults):
            return changed, outcome
    raise error


def _completed(source: Preprocessed, forms: dict[str, str], declared: set[str]) -> Preprocessed:
    """Declares the uniforms that the source lacks, and adds `main`."""
    head = ["precision highp float;"] if source.profile == "es" else []
    head += [f"uniform {form.format(name)};" for name, form in forms.items()]
    output = "fragColor" if (source.version or _FIRST_WITH_OUTPUTS) >= _FIRST_WITH_OUTPUTS else "gl_FragColor"
    tail = ["out vec4 fragColor;"] if output == "fragColor" and output not in declared else []
    tail.append(f"void main() {{ mainImage({output}, gl_FragCoord.xy); }}")

    before, after = (tokens_of("\n".join(lines), "<shadertoy>", "glsl") for lines in (head, tail))
    return replace(
        source,
        tokens=before + source.tokens + after,
        pragmas=[pragma._replace(position=pragma.position + len(before)) for pragma in source.pragmas],
    )


def give_defaults(source: Preprocessed, ports: Sequence[Port]) -> None:
    """Lets the caller leave out Shadertoy's uniforms. The runtime replaces the zeros of the resolutions."""
    if any(token.text == "mainImage" for token in source.tokens):
        for port in ports:
            if port.name in _UNIFORMS and port.shape and port.kind == "uniform" and port.default is None:
                port.default = bytes(port.shape.size)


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
