"""GLSL's functions on storage images."""

from __future__ import annotations

from collections.abc import Iterator

from shdr.ir.types import F32, I32
from shdr.library.images.access import ATOMICS
from shdr.library.images.kinds import IMAGE_SCALARS, IMAGES, PLAIN_KINDS, SAMPLE_COUNT, Kind
from shdr.library.table import Builtin, Needs, extension, type_name

_SIZES = Needs(420, 310, ("GL_ARB_shader_image_size",))
_SCOPED = extension("GL_KHR_memory_scope_semantics")
_SCOPE = ", const int scope, const int storage, const int semantics"
_INTEGERS = tuple(scalar for scalar in IMAGE_SCALARS if scalar is not F32)
_BITWISE = ("And", "Or", "Xor", "CompSwap")


def _rows(kind: Kind) -> Iterator[Builtin]:
    head = f"RESOURCE image, {type_name(I32, kind.indices)} P" + ", int sampleIndex" * kind.multisample
    level = "_texAnyLevel(h, sampleIndex)" if kind.multisample else "_texBase(h)"
    start = f"uvec4 h = _texHandle(image); ivec4 level = {level};\n"
    every, integers = kind.words("image", IMAGE_SCALARS), kind.words("image", _INTEGERS)

    def row(signature: str, body: str, needs: Needs = IMAGES, each: list[dict[str, str]] = every) -> Builtin:
        return Builtin(signature, body=body, needs=needs, each=each)

    def atomic(name: str, expected: str = "data", value: str = "data") -> str:
        update = f"_texAtomic{name}(h.x, _texIndex(level, P), {expected}, {value})"
        return f"{start}CHANNEL old = CHANNEL(0); if (_texExists(h, level, P)) old = {update};"

    yield row(f"TEXEL imageLoad({head})", f"{start}return _texLoad(CHANNEL(0), h, level, P);")
    yield row(f"void imageStore({head}, TEXEL data)", f"{start}_texStore(h, level, P, data);")
    size = kind.size("_texBase(_texHandle(image))")
    yield row(f"{kind.size_type} imageSize(RESOURCE image)", f"return {size};", _SIZES)
    if kind.multisample:
        yield row("int imageSamples(RESOURCE image)", "return 1;", SAMPLE_COUNT)

    for name in (name for name in ATOMICS if name != "Load"):
        swaps = name == "CompSwap"
        signature = f"CHANNEL imageAtomic{name}({head}{', CHANNEL compare' * swaps}, CHANNEL data"
        body = atomic(name, "compare" if swaps else "data") + " return old;"
        each = integers if name in _BITWISE else every
        yield row(f"{signature})", body, IMAGES, each)
        failing = ", const int failedStorage, const int failedSemantics" * swaps
        yield row(f"{signature}{_SCOPE}{failing})", body, _SCOPED, each)
    yield row(f"CHANNEL imageAtomicLoad({head}{_SCOPE})", atomic("Load", "old", "old") + " return old;", _SCOPED)
    yield row(f"void imageAtomicStore({head}, CHANNEL data{_SCOPE})", atomic("Exchange"), _SCOPED)


BUILTINS = [row for kind in PLAIN_KINDS for row in _rows(kind)]
