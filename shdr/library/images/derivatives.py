"""Differences across the 2x2 quad of pixels that an invocation belongs to, and interpolation, which rests on them."""

from __future__ import annotations

from collections.abc import Iterator

from shdr.ir.builder import Builder
from shdr.ir.nodes import Collective, Expr, LaunchId, Var
from shdr.ir.ops import Id, SubgroupOp
from shdr.ir.types import F16, F32, I32, Scalar
from shdr.library.table import Builtin, Needs, Primitive

_TYPES = (F32, F16)
_PLAIN = Needs(110, 300, ("GL_OES_standard_derivatives",), fragment=True)
_CONTROLLED = Needs(450, None, ("GL_ARB_derivative_control",), fragment=True)
_INTERPOLATION = Needs(400, 320, ("GL_ARB_gpu_shader5", "GL_OES_shader_multisample_interpolation"), fragment=True)


def _position(id: Id, for_quad: bool = False) -> Primitive:
    def make(builder: Builder, _: None) -> tuple[Expr, ...]:
        return tuple(builder.convert(LaunchId(id, axis, for_quad=for_quad), I32) for axis in range(2))

    return make


def _neighbour(share: SubgroupOp, for_mipmaps: bool) -> Primitive:
    def emit(builder: Builder, type: Scalar, value: Expr) -> Expr:
        return builder.emit(Collective(Var(type, fixed=True), share, (value,), for_mipmaps=for_mipmaps)).target

    return emit


def _along(axis: str, other: str, share: SubgroupOp) -> Iterator[Builtin]:
    name, other_name = axis.upper(), other.upper()
    for use, for_mipmaps in ("", False), ("ForMipmaps", True):
        yield Builtin(f"T _neighbour{name}{use}(T p)", T=_TYPES, op=_neighbour(share, for_mipmaps))
        yield Builtin(
            f"T _fine{name}{use}(T p)",
            T=_TYPES,
            body=f"T next = _neighbour{name}{use}(p); return (_inQuad().{axis} & 1) == 0 ? next - p : p - next;",
        )
    yield Builtin(f"T dFd{axis}(T p)", T=_TYPES, needs=_PLAIN, body=f"return _fine{name}(p);")
    yield Builtin(f"T dFd{axis}Fine(T p)", T=_TYPES, needs=_CONTROLLED, body=f"return _fine{name}(p);")
    yield Builtin(
        f"T dFd{axis}Coarse(T p)",
        T=_TYPES,
        needs=_CONTROLLED,
        body=f"""
        T own = _fine{name}(p), next = _neighbour{other_name}(own);
        return (_inQuad().{other} & 1) == 0 ? own : next;""",
    )


BUILTINS = [
    Builtin("ivec2 _pixel()", op=_position(Id.GLOBAL_ID)),
    Builtin("ivec2 _inQuad()", op=_position(Id.GLOBAL_ID, for_quad=True)),  # only the lowest bits count
    Builtin("ivec2 _viewportCorner()", op=_position(Id.GLOBAL_OFFSET)),
    *_along("x", "y", SubgroupOp.NEIGHBOUR_X),
    *_along("y", "x", SubgroupOp.NEIGHBOUR_Y),
    *(
        Builtin(f"T fwidth{how}(T p)", T=_TYPES, needs=needs, body=f"return abs(dFdx{how}(p)) + abs(dFdy{how}(p));")
        for how, needs in (("", _PLAIN), ("Fine", _CONTROLLED), ("Coarse", _CONTROLLED))
    ),
    # A pixel is wholly covered and has one sample, at its centre.
    Builtin("T interpolateAtCentroid(T interpolant)", needs=_INTERPOLATION, body="return interpolant;"),
    Builtin("V interpolateAtSample(V interpolant, int index)", needs=_INTERPOLATION, body="return interpolant;"),
    Builtin(
        "V interpolateAtOffset(V interpolant, vec2 offset)",
        needs=_INTERPOLATION,
        body="return interpolant + _fineX(interpolant) * offset.x + _fineY(interpolant) * offset.y;",
    ),
]
