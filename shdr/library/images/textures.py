"""GLSL's texture functions. Each unpacks its arguments for `sampling`, so the rows are made from the kinds."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from shdr.ir import images
from shdr.ir.types import F32, I32
from shdr.library.images.access import MIPMAPPED
from shdr.library.images.kinds import (
    KINDS,
    MODERN,
    PLAIN_KINDS,
    PREFIXES,
    SAMPLE_COUNT,
    SAMPLER_KINDS,
    TEXTURE_SCALARS,
    VULKAN,
    Kind,
    texel_words,
)
from shdr.library.images.sampling import TWO_FILTERS
from shdr.library.table import EVERYWHERE, Builtin, Needs, extension, type_name

_GATHER = Needs(400, 310, ("GL_ARB_texture_gather", "GL_ARB_gpu_shader5"))
_GATHER_MORE = Needs(400, 310, ("GL_ARB_gpu_shader5",))
_GATHER_OFFSETS = Needs(400, 320, tuple(f"GL_{vendor}_gpu_shader5" for vendor in ("ARB", "EXT", "OES")))
_LEVEL_QUERY = Needs(430, None, ("GL_ARB_texture_query_levels",))
_DETAIL_QUERIES = {
    "textureQueryLod": Needs(400, None, ("GL_ARB_texture_query_lod", "GL_EXT_texture_query_lod"), fragment=True),
    "textureQueryLOD": Needs(None, None, ("GL_ARB_texture_query_lod", "GL_EXT_texture_query_lod"), fragment=True),
}
_SHADOW_LEVELS = extension("GL_EXT_texture_shadow_lod")
_LATE_SHADOWS = {  # the forms that only that extension has
    "Bias": ("2DArrayShadow", "CubeArrayShadow"),
    "Lod": ("2DArrayShadow", "CubeArrayShadow", "CubeShadow"),
}
_OLD_LEVELS = Needs(130, None, ("GL_ARB_shader_texture_lod", "GL_EXT_gpu_shader4", "GL_EXT_texture_array"))

_IMPLICIT = f"((h.z & {images.IMPLICIT_LEVEL}u) != 0u)"


class _Form(NamedTuple):
    """What a sampling function takes besides its point."""

    level: str = ""  # "Lod", "Grad", "Bias" or nothing
    projective: bool = False
    offset: bool = False

    @property
    def suffix(self) -> str:
        return "Proj" * self.projective + self.level.replace("Bias", "") + "Offset" * self.offset

    def exists_for(self, kind: Kind) -> bool:
        return kind.filtered and not (
            (self.projective and (kind.arrayed or kind.cube))
            or (self.offset and kind.cube)
            or (self.level in ("Lod", "Bias") and not kind.has_levels)
            or (self.level == "Grad" and kind.suffix == "CubeArrayShadow")
        )

    def needs(self, kind: Kind) -> Needs:
        late = kind.suffix in _LATE_SHADOWS.get(self.level, ())
        return (_SHADOW_LEVELS if late else MODERN)._replace(fragment=self.level == "Bias")


_FORMS = [
    _Form(level, projective, offset)
    for level in ("", "Bias", "Lod", "Grad")
    for projective in (False, True)
    for offset in (False, True)
]


def _handle(kind: Kind) -> str:
    return "uvec4 h = _texHandle(s);" + (f" h.w |= {images.UNNORMALISED}u;" if kind.dimension == "Rect" else "")


def _point(kind: Kind, offset: str = "") -> str:
    """GLSL for the point, the layer and the offset that `sampling` takes, from `P`."""
    point = f"{type_name(F32, kind.directions)}(P)"
    layer = f"P[{kind.directions}]" if kind.arrayed else "0.0"
    if kind.cube:
        return f"_texOnCube({point}), {layer}, ivec4(0)"
    return f"{point}, {layer}, {offset or f'{type_name(I32, kind.axes)}(0)'}"


def _detail(kind: Kind, slopes: str = "") -> str:
    """GLSL for the level of detail at `P`, from given derivatives or its own."""
    point = f"{type_name(F32, kind.directions)}(P)"
    slopes = slopes or f"_texSlopeX({point}), _texSlopeY({point})"
    return f"{'_texCubeDetail' if kind.cube else '_texDetail'}(h, {point}, {slopes})"


def _sample_rows(name: str, kind: Kind, form: _Form, needs: Needs, result: str = "") -> Iterator[Builtin]:
    """`result` replaces the float that a shadow sampler gives: GLSL text around `{}`, of type vec4."""
    width = kind.directions + kind.arrayed
    width = max(width + 1, 3) if kind.shadow else width
    reference = "compare" if width > 4 else f"P[{width - 1}]"
    slope = type_name(F32, kind.directions)
    rest = (
        ", float compare" * (width > 4)
        + {"Lod": ", float lod", "Grad": f", {slope} dPdx, {slope} dPdy"}.get(form.level, "")
        + f", const {type_name(I32, kind.axes)} offset" * form.offset
        + ", float bias" * (form.level == "Bias")
    )
    detail = {
        "": f"{_IMPLICIT} ? {_detail(kind)} : 0.0",
        "Bias": f"{_IMPLICIT} ? {_detail(kind)} + bias : 0.0",
        "Lod": "lod",
        "Grad": f"{MIPMAPPED} || {TWO_FILTERS} ? {_detail(kind, 'dPdx, dPdy')} : 0.0",
    }[form.level]
    like = reference if kind.shadow else "TEXEL(0)"
    value = f"_texSample({like}, h, {detail}, {_point(kind, 'offset' * form.offset)})"
    type = "float" if kind.shadow and not result else "TEXEL"
    for given in {width + 1, 4} if form.projective else {min(width, 4)}:
        divide = f"P /= P[{given - 1}];" * form.projective
        yield Builtin(
            f"{type} {name}(RESOURCE s, {type_name(F32, given)} P{rest})",
            body=f"{_handle(kind)} {divide}\nreturn {(result or '{}').format(value)};",
            needs=needs,
            each=kind.words("sampler"),
        )


def _modern_rows() -> Iterator[Builtin]:
    for form in _FORMS:
        for kind in filter(form.exists_for, SAMPLER_KINDS):
            yield from _sample_rows(f"texture{form.suffix}", kind, form, form.needs(kind))


def _old_names(stem: str, form: _Form) -> Iterator[tuple[str, Needs]]:
    name = stem + form.suffix
    if form.offset:
        yield name, extension("GL_EXT_gpu_shader4")
    elif form.level == "Grad":
        yield name, extension("GL_EXT_gpu_shader4")
        yield f"{name}ARB", extension("GL_ARB_shader_texture_lod")
        yield f"{name}EXT", extension("GL_EXT_shader_texture_lod")
    elif form.level == "Lod":
        yield name, _OLD_LEVELS
        yield f"{name}EXT", extension("GL_EXT_shader_texture_lod")
    else:
        yield name, EVERYWHERE


def _old_rows() -> Iterator[Builtin]:
    """The names from before GLSL 1.30, which spell out the sampler's kind."""
    for form in _FORMS:
        for kind in filter(form.exists_for, SAMPLER_KINDS):
            suffix = kind.suffix.replace("ExternalOES", "2D")
            stem = f"shadow{suffix.removesuffix('Shadow')}" if kind.shadow else f"texture{suffix}"
            for name, needs in () if "CubeArray" in stem else _old_names(stem, form):
                needs = needs._replace(fragment=form.level == "Bias")
                yield from _sample_rows(name, kind, form, needs, "vec4(vec3({}), 1)" * kind.shadow)
    for form in _Form(), _Form(projective=True):
        needs = extension("GL_EXT_shadow_samplers")
        yield from _sample_rows(f"shadow2D{form.suffix}EXT", KINDS["2DShadow"], form, needs)


def _gather_rows(kind: Kind) -> Iterator[Builtin]:
    head = f"RESOURCE s, {type_name(F32, kind.directions + kind.arrayed)} P" + ", float refZ" * kind.shadow
    for tail in ("",) if kind.shadow else ("", ", const int comp"):

        def gather(offset: str, tail: str = tail) -> str:
            like = "refZ" if kind.shadow else "TEXEL(0)"
            return f"_texGather({like}, h, {_point(kind, offset)}, {'comp' if tail else 0})"

        needs = _GATHER_MORE if tail or kind.shadow else _GATHER
        corners = ", ".join(f"{gather(f'offsets[{n}]')}.w" for n in range(4))
        forms = [
            ("", "", gather(""), needs),
            ("Offset", ", ivec2 offset", gather("offset"), needs),
            ("Offsets", ", const ivec2[4] offsets", f"TEXEL({corners})", _GATHER_OFFSETS),
        ]
        for suffix, parameter, value, needs in forms[:1] if kind.cube else forms:
            signature = f"TEXEL textureGather{suffix}({head}{parameter}{tail})"
            yield Builtin(signature, body=f"{_handle(kind)} return {value};", needs=needs, each=kind.words("sampler"))


def _fetch_rows(kind: Kind, each: list[dict[str, str]]) -> Iterator[Builtin]:
    # A multisampled texture has one sample, and one level: so the two can be numbered alike.
    numbered = kind.has_levels or kind.multisample
    head = f"RESOURCE s, {type_name(I32, kind.indices)} P" + ", int lod" * numbered
    level = "_texAnyLevel(h, lod)" if numbered else "_texBase(h)"
    fetch = f"{_handle(kind)} return _texLoad(CHANNEL(0), h, {level}, P);"
    yield Builtin(f"TEXEL texelFetch({head})", body=fetch, needs=MODERN, each=each)
    if kind.filtered:
        move = f"P{'.' + 'xy'[: kind.axes] if kind.arrayed else ''} += offset;"
        signature = f"TEXEL texelFetchOffset({head}, const {type_name(I32, kind.axes)} offset)"
        yield Builtin(signature, body=move + fetch, needs=MODERN, each=each)


def _query_rows(kind: Kind, each: list[dict[str, str]]) -> Iterator[Builtin]:
    size = kind.size("_texAnyLevel(h, lod)" if kind.has_levels else "_texBase(h)")
    signature = f"{kind.size_type} textureSize(RESOURCE s{', int lod' * kind.has_levels})"
    yield Builtin(signature, body=f"{_handle(kind)} return {size};", needs=MODERN, each=each)
    if kind.multisample:
        yield Builtin("int textureSamples(RESOURCE s)", body="return 1;", needs=SAMPLE_COUNT, each=each)
    if kind.has_levels:
        body = "return _texLevelCount(_texHandle(s).y);"
        yield Builtin("int textureQueryLevels(RESOURCE s)", body=body, needs=_LEVEL_QUERY, each=each)


def _rows(kind: Kind) -> Iterator[Builtin]:
    samplers = kind.words("sampler")
    with_or_without_sampler = samplers + (kind.words("texture") if kind in PLAIN_KINDS else [])
    unfiltered = list(_query_rows(kind, with_or_without_sampler))
    if not kind.cube and not kind.shadow:
        unfiltered += _fetch_rows(kind, with_or_without_sampler)
    yield from unfiltered
    yield from (_spelled_out(row, kind) for row in unfiltered if row.name.startswith(("texel", "textureSize")))
    if kind.filtered and kind.axes == 2:
        yield from _gather_rows(kind)
    for name, needs in _DETAIL_QUERIES.items() if kind.has_levels else ():
        # Not `_texSlope`, since a query needs quads even for a texture with one level.
        point = type_name(F32, kind.directions)
        body = f"{_handle(kind)} return _texQuery(h, {_detail(kind, '_fineX(P), _fineY(P)')});"
        yield Builtin(f"vec2 {name}(RESOURCE s, {point} P)", body=body, needs=needs, each=samplers)


def _spelled_out(row: Builtin, kind: Kind) -> Builtin:
    """A fetch or a size under its name from before GLSL 1.30, such as `texelFetch2D`."""
    name = row.name.removesuffix("Offset") + kind.suffix + "Offset" * row.name.endswith("Offset")
    return replace(row, signature=row.signature.replace(row.name, name), needs=extension("GL_EXT_gpu_shader4"))


def _subpass_row(type: str, sample: str, level: str) -> Builtin:
    return Builtin(
        f"TEXEL subpassLoad(RESOURCE s{sample})",
        body=f"uvec4 h = _texHandle(s); return _texLoad(CHANNEL(0), h, {level}, _viewportCorner() + _pixel());",
        needs=VULKAN._replace(fragment=True),
        each=[{"RESOURCE": PREFIXES[scalar] + type, **texel_words(scalar)} for scalar in TEXTURE_SCALARS],
    )


BUILTINS = [
    *_modern_rows(),
    *_old_rows(),
    *(row for kind in SAMPLER_KINDS for row in _rows(kind)),
    _subpass_row("subpassInput", "", "_texBase(h)"),
    _subpass_row("subpassInputMS", ", int index", "_texAnyLevel(h, index)"),
]
