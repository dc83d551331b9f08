"""A fragment shader's built-in variables and layouts."""

from __future__ import annotations

from shdr.front.glsl.stages.graphics import MOST_ELEMENTS, GraphicsStage, Predeclared
from shdr.front.glsl.stages.stage import Declared
from shdr.ir.builder import Builder
from shdr.ir.nodes import Body, Function, Stop
from shdr.ir.program import Program, Role
from shdr.ir.stages import StageInterface, StageValue
from shdr.ir.types import F32
from shdr.lower import stages
from shdr.lower.types import BOOLEAN, FLOAT, INT, ArrayType, Qualifiers, Type, numeric
from shdr.lower.values import Operand
from shdr.support.errors import CompileError
from shdr.support.span import Span

_VEC2, _VEC4 = numeric(F32, 2), numeric(F32, 4)

_PREDECLARED = {
    "gl_FragColor": Predeclared("out", _VEC4, redeclarable=False),
    "gl_FragData": Predeclared("out", ArrayType(_VEC4, MOST_ELEMENTS), redeclarable=False),
    "gl_FragDepth": Predeclared("out", FLOAT, role=Role.DEPTH),
    "gl_TexCoord": Predeclared("in", ArrayType(_VEC4, None), role=Role.TEXTURE_COORDINATES),
    "gl_Color": Predeclared("in", _VEC4),
    "gl_SecondaryColor": Predeclared("in", _VEC4),
    "gl_FogFragCoord": Predeclared("in", FLOAT),
    "gl_ClipDistance": Predeclared("in", ArrayType(FLOAT, None), role=Role.CLIP_DISTANCES),
    "gl_CullDistance": Predeclared("in", ArrayType(FLOAT, None), role=Role.CULL_DISTANCES),
    "gl_FragCoord": Predeclared("in", _VEC4, StageValue.FRAG_COORD),
    "gl_PointCoord": Predeclared("in", _VEC2, StageValue.POINT_COORD),
    "gl_FrontFacing": Predeclared("in", BOOLEAN, StageValue.FRONT_FACING, redeclarable=False),
    "gl_PrimitiveID": Predeclared("in", INT, StageValue.PRIMITIVE_INDEX, redeclarable=False),
    "gl_HelperInvocation": Predeclared("in", BOOLEAN, StageValue.HELPER, redeclarable=False),
    "gl_SampleMask": Predeclared("out", ArrayType(INT, 1), ignored=True),  # a pixel has one sample
}
_FIXED: dict[str, tuple[Type, tuple[float, ...]]] = {
    "gl_SamplePosition": (_VEC2, (0.5, 0.5)),
    "gl_SampleMaskIn": (ArrayType(INT, 1), (1,)),
    "gl_NumSamples": (INT, (1,)),
    **dict.fromkeys(("gl_SampleID", "gl_Layer", "gl_ViewportIndex", "gl_ViewIndex"), (INT, (0,))),
}
_ALIASES = {"gl_FragDepthEXT": "gl_FragDepth"}

# Layout qualifiers that only one variable takes.
_OWN_LAYOUTS = {
    **dict.fromkeys(("origin_upper_left", "pixel_center_integer"), "gl_FragCoord"),
    **dict.fromkeys(("depth_any", "depth_greater", "depth_less", "depth_unchanged"), "gl_FragDepth"),
}
_STAGE_LAYOUTS = {"in": ("early_fragment_tests", "post_depth_coverage"), "out": ("blend_support_",)}


class FragmentStage(GraphicsStage):
    kind = "fragment"
    predeclared, fixed = _PREDECLARED, _FIXED

    def variable(self, name: str, span: Span) -> Operand | None:
        return super().variable(_ALIASES.get(name, name), span)

    def declare(self, declared: Declared) -> Operand:
        for word in declared.qualifiers.layout:
            if _OWN_LAYOUTS.get(word, declared.name) != declared.name:
                raise CompileError(declared.span, f"only {_OWN_LAYOUTS[word]} can be {word}")
        return super().declare(declared)

    def configure(self, qualifiers: Qualifiers, span: Span) -> None:
        for word in qualifiers.layout:
            if not word.startswith(_STAGE_LAYOUTS.get(qualifiers.storage or "", ())):
                raise CompileError(span, f"a fragment shader cannot declare layout({word}) {qualifiers.storage}")

    def discard(self, builder: Builder, word: str, span: Span) -> None:
        builder.emit(Stop(demotes=word == "demote"))

    def entry(self, initialisers: Body) -> Function | None:
        self._check_colour_outputs()
        return super().entry(initialisers)

    def finished(self, program: Program) -> Program:
        layout = self.layouts.get("gl_FragCoord", ())
        interface = StageInterface(
            self.varyings,
            self.builtins,
            counts_from_last_row="origin_upper_left" in layout,
            integer_centres="pixel_center_integer" in layout,
        )
        return stages.fragment(program, interface) if program.entry else program

    def _check_colour_outputs(self) -> None:
        colours = [each for each in self.varyings if each.port.kind == "output" and each.port.role is not Role.DEPTH]
        if len(colours) > 1:
            touched = stages.Touched(*(routine.function for routine in self.unit.routines))
            written = [each.port for each in colours if touched.writes(each.place)]
            old = next((port for port in written if port.name in _PREDECLARED), None)
            if old and old.span and len(written) > 1:
                other = next(port for port in written if port is not old)
                raise CompileError(old.span, f"a shader cannot write both {old.name} and {other.name}")
