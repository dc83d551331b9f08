"""The functions that exchange values between invocations: derivatives, and those of subgroups and quads."""

from __future__ import annotations

from dataclasses import dataclass

from shdr.front.wgsl import typed as t
from shdr.front.wgsl.builtins.signatures import Builtin, Site, library, name_of
from shdr.ir.builder import Builder
from shdr.ir.types import F16, F32, I32, U32, Scalar
from shdr.lower import builtins, operators
from shdr.lower.values import Value

_NUMBERS = (I32, U32, F32, F16)
_LAST_LANE = 127


@dataclass(frozen=True)
class _Exchange:
    form: str
    scalars: tuple[Scalar, ...] = _NUMBERS
    own_name: str = ""  # the library's, if that differs
    last_lane: int = _LAST_LANE  # the highest second argument
    is_lane_const: bool = False

    def __call__(self, site: Site) -> t.Expr:
        site.unit.need_extension("subgroups", site.span, site.name)
        site.unit.limit_stages(("compute", "fragment"), site.span, site.name)
        type = site.resolve([self.form], self.scalars)
        if len(site.arguments) == 2:
            site.require_range(1, 0, self.last_lane, "second argument", is_const=self.is_lane_const)

        def emit(builder: Builder, *arguments: Value) -> Value:
            lanes = [operators.cast(builder, each, U32) for each in arguments[1:]]
            return builtins.call(builder, self.own_name or site.name, *arguments[:1], *lanes)

        return site.at_run_time(type, emit, t.Cooperation.SUBGROUP)


def _derivative(site: Site) -> t.Expr:
    site.unit.limit_stages(("fragment",), site.span, site.name)
    type = site.resolve([f"T {site.name}(T)"], (F32,))
    return site.at_run_time(type, library(site.name.replace("dpd", "dFd")), t.Cooperation.DERIVATIVE)


_EXCHANGES = [
    *(_Exchange(f"T subgroup{order}{op}(T)") for order in ("", "Exclusive", "Inclusive") for op in ("Add", "Mul")),
    *(_Exchange(f"T subgroup{op}(T)") for op in ("Min", "Max", "BroadcastFirst")),
    *(_Exchange(f"T subgroup{op}(T)", (I32, U32)) for op in ("And", "Or", "Xor")),
    *(_Exchange(f"bool subgroup{op}(bool)") for op in ("All", "Any")),
    _Exchange("bool subgroupElect()"),
    _Exchange("vec4u subgroupBallot(bool)"),
    _Exchange("T subgroupBroadcast(T, int)", is_lane_const=True),
    _Exchange("T subgroupShuffle(T, int)"),
    *(_Exchange(f"T subgroupShuffle{way}(T, u32)") for way in ("Up", "Down", "Xor")),
    _Exchange("T quadBroadcast(T, int)", own_name="subgroupQuadBroadcast", last_lane=3, is_lane_const=True),
    _Exchange("T quadSwapX(T)", own_name="subgroupQuadSwapHorizontal"),
    _Exchange("T quadSwapY(T)", own_name="subgroupQuadSwapVertical"),
    _Exchange("T quadSwapDiagonal(T)", own_name="subgroupQuadSwapDiagonal"),
]

FUNCTIONS: dict[str, Builtin] = {
    **{name_of(each.form): each for each in _EXCHANGES},
    **{name + way: _derivative for name in ("dpdx", "dpdy", "fwidth") for way in ("", "Coarse", "Fine")},
}
