"""The texture functions. Their parameters follow from the texture's type."""

from __future__ import annotations

from collections.abc import Callable

from shdr.front.wgsl import typed as t
from shdr.front.wgsl.builtins.signatures import ANY_INTEGER, Builtin, Choices, Site
from shdr.front.wgsl.builtins.texture_types import COMPARISON_SAMPLER, SAMPLER, Kind, kind_of
from shdr.front.wgsl.types import Handle, spelled
from shdr.ir.builder import Builder
from shdr.ir.nodes import Const, Expr
from shdr.ir.ops import Op
from shdr.ir.types import F32, I32, U32, Scalar
from shdr.lower import builtins, operators, textures
from shdr.lower.types import FLOAT, UINT, VOID, Type, numeric
from shdr.lower.values import Value, scalar_value, vector_value

Parameters = dict[str, Choices]
Given = dict[str, Value]  # the arguments, by the names of their parameters

_IMPLICIT_LEVEL = ("textureSample", "textureSampleBias", "textureSampleCompare")
_BLUE_FIRST = (2, 1, 0, 3)


def _texture(site: Site, is_suitable: Callable[[Kind, Handle], bool]) -> tuple[Kind, Handle]:
    type = next((each.type for each in site.arguments[:2] if isinstance(each.type, Handle)), None)
    if not isinstance(type, Handle) or type in (SAMPLER, COMPARISON_SAMPLER):
        raise site.mismatch("it needs a texture")
    if not is_suitable(kind_of(type.generator), type):
        raise site.mismatch(f"it cannot be used on {spelled(type)}")
    return kind_of(type.generator), type


def _channel(type: Handle) -> Scalar:
    assert type.image
    return type.image.scalar


def _call(
    site: Site,
    parameters: Parameters,
    result: Type,
    emit: Callable[[Builder, Given], Value],
    *,
    optional: Parameters | None = None,
    cooperation: t.Cooperation = t.Cooperation.NONE,
) -> t.Expr:
    def listed(group: Parameters) -> str:
        return ", ".join(f"{name}: {' or '.join(map(spelled, choices))}" for name, choices in group.items())

    taken = parameters | (optional or {}) if len(site.arguments) > len(parameters) else parameters
    if not site.accept(list(taken.values())):
        raise site.mismatch(f"it takes ({listed(parameters)}{f'[, {listed(optional)}]' if optional else ''})")
    if "offset" in taken:
        site.require_range(-1, -8, 7, "offset", is_const=True)
    if "component" in taken:
        site.require_range(0, 0, 3, "component", is_const=True)
    return site.at_run_time(
        result, lambda builder, *given: emit(builder, dict(zip(taken, given, strict=True))), cooperation
    )


def _joined(builder: Builder, given: Given, scalar: Scalar) -> Value:
    """The coordinates, and after them the layer."""
    parts = [part for name in ("coords", "array_index") if name in given for part in given[name].parts]
    return vector_value([builder.convert(part, scalar) for part in parts])


def _first_of(builder: Builder, given: Given, scalar: Scalar, *names: str) -> Expr | None:
    return next((builder.convert(given[name].parts[0], scalar) for name in names if name in given), None)


def _size(builder: Builder, given: Given, kind: Kind) -> Value:
    if kind.storage:
        return builtins.call(builder, "imageSize", given["t"])
    level = [] if kind.multisampled else [scalar_value(_first_of(builder, given, I32, "level") or Const(I32, 0))]
    return builtins.call(builder, "textureSize", given["t"], *level)


def _dimensions(site: Site) -> t.Expr:
    kind, type = _texture(site, lambda kind, type: True)

    def emit(builder: Builder, given: Given) -> Value:
        return operators.cast(builder, vector_value(_size(builder, given, kind).parts[: kind.axes]), U32)

    level = {"level": ANY_INTEGER} if kind.has_levels else None
    return _call(site, {"t": (type,)}, numeric(U32, kind.axes), emit, optional=level)


def _layer_count(site: Site) -> t.Expr:
    kind, type = _texture(site, lambda kind, type: kind.arrayed)

    def emit(builder: Builder, given: Given) -> Value:
        return scalar_value(builder.convert(_size(builder, given, kind).parts[-1], U32))

    return _call(site, {"t": (type,)}, UINT, emit)


def _count(own_name: str, is_suitable: Callable[[Kind, Handle], bool]) -> Builtin:
    def emit(builder: Builder, given: Given) -> Value:
        return operators.cast(builder, builtins.call(builder, own_name, given["t"]), U32)

    return lambda site: _call(site, {"t": (_texture(site, is_suitable)[1],)}, UINT, emit)


def _texel_parameters(kind: Kind, type: Handle) -> Parameters:
    layer = {"array_index": ANY_INTEGER} if kind.arrayed else {}
    return {"t": (type,), "coords": (numeric(I32, kind.axes), numeric(U32, kind.axes)), **layer}


def _in_memory_order(texel: Value, type: Handle) -> Value:
    return vector_value([texel.parts[at] for at in _BLUE_FIRST]) if "bgra8unorm" in type.arguments else texel


def _load(site: Site) -> t.Expr:
    kind, type = _texture(site, lambda kind, type: kind.dimension != "Cube" and "write" not in type.arguments)
    parameters = _texel_parameters(kind, type)
    if kind.has_levels or kind.multisampled:
        parameters["level" if kind.has_levels else "sample_index"] = ANY_INTEGER

    def emit(builder: Builder, given: Given) -> Value:
        at = _joined(builder, given, I32)
        if kind.storage:
            return _in_memory_order(builtins.call(builder, "imageLoad", given["t"], at), type)
        level = _first_of(builder, given, I32, "level", "sample_index") or Const(I32, 0)
        texel = builtins.call(builder, "texelFetch", given["t"], at, scalar_value(level))
        return scalar_value(texel.parts[0]) if kind.depth else texel

    cooperation = t.Cooperation.VARIES if "read_write" in type.arguments else t.Cooperation.NONE
    return _call(site, parameters, FLOAT if kind.depth else numeric(_channel(type), 4), emit, cooperation=cooperation)


def _store(site: Site) -> t.Expr:
    kind, type = _texture(site, lambda kind, type: kind.storage and "read" not in type.arguments)
    site.unit.limit_stages(("compute", "fragment"), site.span, site.name)
    site.unit.note_write(None, site.span)

    def emit(builder: Builder, given: Given) -> Value:
        texel = _in_memory_order(given["value"], type)
        return builtins.call(builder, "imageStore", given["t"], _joined(builder, given, I32), texel)

    return _call(site, _texel_parameters(kind, type) | {"value": (numeric(_channel(type), 4),)}, VOID, emit)


def _point_parameters(site: Site, kind: Kind, type: Handle) -> Parameters:
    compares = "Compare" in site.name
    parameters: Parameters = {"t": (type,), "s": (COMPARISON_SAMPLER if compares else SAMPLER,)}
    parameters["coords"] = (numeric(F32, kind.directions),)
    if kind.arrayed:
        parameters["array_index"] = ANY_INTEGER
    if compares:
        parameters["depth_ref"] = (FLOAT,)
    return parameters


def _offset(kind: Kind) -> Parameters | None:
    return {"offset": (numeric(I32, kind.axes),)} if kind.dimension in ("2D", "3D") else None


def _can_sample(name: str, kind: Kind, type: Handle) -> bool:
    if name in ("textureSampleBias", "textureSampleGrad") and (kind.depth or kind.axes == 1):
        return False
    return kind.has_levels and _channel(type) is F32 and (kind.depth or "Compare" not in name)


def _sample(site: Site) -> t.Expr:
    name = site.name
    kind, type = _texture(site, lambda kind, type: _can_sample(name, kind, type))
    parameters = _point_parameters(site, kind, type)
    further: dict[str, Parameters] = {
        "textureSampleBias": {"bias": (FLOAT,)},
        "textureSampleLevel": {"level": ANY_INTEGER if kind.depth else (FLOAT,)},
        "textureSampleGrad": dict.fromkeys(("ddx", "ddy"), parameters["coords"]),
    }
    if name in _IMPLICIT_LEVEL:
        site.unit.limit_stages(("fragment",), site.span, name)

    def emit(builder: Builder, given: Given) -> Value:
        texel = textures.sample(
            builder,
            textures.combine(builder, given["t"], given["s"]),
            _joined(builder, given, F32),
            reference=_first_of(builder, given, F32, "depth_ref"),
            level=Const(F32, 0.0) if name == "textureSampleCompareLevel" else _first_of(builder, given, F32, "level"),
            bias=_first_of(builder, given, F32, "bias"),
            gradients=(given["ddx"], given["ddy"]) if "ddx" in given else None,
            offset=given.get("offset"),
        )
        return scalar_value(texel.parts[0]) if kind.depth else texel

    cooperation = t.Cooperation.DERIVATIVE if name in _IMPLICIT_LEVEL else t.Cooperation.NONE
    result = FLOAT if kind.depth else numeric(F32, 4)
    return _call(
        site, parameters | further.get(name, {}), result, emit, optional=_offset(kind), cooperation=cooperation
    )


def _sample_within_edges(site: Site) -> t.Expr:
    kind, type = _texture(site, lambda kind, type: kind.external or spelled(type) == "texture_2d<f32>")

    def emit(builder: Builder, given: Given) -> Value:
        half, one = scalar_value(Const(F32, 0.5)), scalar_value(Const(F32, 1.0))
        low = operators.binary(builder, "/", half, operators.cast(builder, _size(builder, given, kind), F32))
        point = operators.componentwise(builder, Op.MAX, given["coords"], low)
        point = operators.componentwise(builder, Op.MIN, point, operators.binary(builder, "-", one, low))
        return textures.sample(builder, textures.combine(builder, given["t"], given["s"]), point, level=Const(F32, 0.0))

    return _call(site, _point_parameters(site, kind, type), numeric(F32, 4), emit)


def _gather(site: Site) -> t.Expr:
    compares = "Compare" in site.name
    kind, type = _texture(site, lambda kind, type: kind.has_levels and kind.axes == 2 and (kind.depth or not compares))

    def emit(builder: Builder, given: Given) -> Value:
        return textures.gather(
            builder,
            textures.combine(builder, given["t"], given["s"]),
            _joined(builder, given, F32),
            channel=_first_of(builder, given, I32, "component"),
            reference=_first_of(builder, given, F32, "depth_ref"),
            offset=given.get("offset"),
        )

    parameters = ({} if kind.depth else {"component": ANY_INTEGER}) | _point_parameters(site, kind, type)
    return _call(site, parameters, numeric(_channel(type), 4), emit, optional=_offset(kind))


FUNCTIONS: dict[str, Builtin] = {
    "textureDimensions": _dimensions,
    "textureNumLayers": _layer_count,
    "textureNumLevels": _count("textureQueryLevels", lambda kind, type: kind.has_levels),
    "textureNumSamples": _count("textureSamples", lambda kind, type: kind.multisampled),
    "textureLoad": _load,
    "textureStore": _store,
    **{f"textureSample{way}": _sample for way in ("", "Bias", "Level", "Grad", "Compare", "CompareLevel")},
    "textureSampleBaseClampToEdge": _sample_within_edges,
    "textureGather": _gather,
    "textureGatherCompare": _gather,
}
