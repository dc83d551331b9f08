"""A vertex shader's built-in variables."""

from __future__ import annotations

from shdr.front.glsl.stages.graphics import GraphicsStage, Predeclared
from shdr.ir.builder import Builder, const
from shdr.ir.nodes import Body, Function
from shdr.ir.ops import Op
from shdr.ir.program import Program, Role
from shdr.ir.stages import Api, StageInterface, StageValue
from shdr.ir.types import F32
from shdr.lower import stages
from shdr.lower.types import FLOAT, INT, ArrayType, Qualifiers, numeric
from shdr.lower.values import Operand
from shdr.support.errors import CompileError
from shdr.support.span import Span

_VEC4 = numeric(F32, 4)

_COLOURS = {"gl_FrontColor": "gl_Color", "gl_FrontSecondaryColor": "gl_SecondaryColor"}
_OLD_ATTRIBUTES = ("gl_Vertex", "gl_Color", "gl_SecondaryColor", *(f"gl_MultiTexCoord{unit}" for unit in range(8)))
_PREDECLARED = {
    "gl_Position": Predeclared("out", _VEC4, StageValue.POSITION),
    "gl_PointSize": Predeclared("out", FLOAT, ignored=True),
    "gl_ClipDistance": Predeclared("out", ArrayType(FLOAT, None), role=Role.CLIP_DISTANCES),
    "gl_TexCoord": Predeclared("out", ArrayType(_VEC4, None), role=Role.TEXTURE_COORDINATES),
    "gl_FogFragCoord": Predeclared("out", FLOAT),
    "gl_VertexID": Predeclared("in", INT, StageValue.VERTEX_INDEX, redeclarable=False),
    "gl_Normal": Predeclared("in", numeric(F32, 3), redeclarable=False),
    **{name: Predeclared("out", _VEC4, alias=alias) for name, alias in _COLOURS.items()},
    **dict.fromkeys(_OLD_ATTRIBUTES, Predeclared("in", _VEC4, redeclarable=False)),
}
_ZEROS = ("gl_InstanceID", "gl_InstanceIndex", "gl_BaseVertex", "gl_BaseInstance", "gl_DrawID", "gl_ViewIndex")


class VertexStage(GraphicsStage):
    kind = "vertex"
    predeclared, fixed = _PREDECLARED, dict.fromkeys(_ZEROS, (INT, (0,)))
    _api = Api.OPENGL

    def variable(self, name: str, span: Span) -> Operand | None:
        if name == "gl_VertexIndex":  # which only Vulkan has
            name, self._api = "gl_VertexID", Api.VULKAN
        return super().variable(name, span)

    def configure(self, qualifiers: Qualifiers, span: Span) -> None:
        raise CompileError(span, f"a vertex shader has no layout for all its {qualifiers.storage}puts")

    def entry(self, initialisers: Body) -> Function | None:
        start = super().entry(initialisers)
        colours = [self.made[name] for name in _COLOURS if name in self.made]
        if start is None or not colours:
            return start
        builder = Builder()
        builder.call(start, ())
        for colour in colours:  # OpenGL clamps these
            positive = [builder.apply(Op.MAX, part, const(F32, 0)) for part in colour.read(builder)]
            colour.write(builder, [builder.apply(Op.MIN, part, const(F32, 1)) for part in positive])
        return Function("clamped", (), (), builder.body, start.span)

    def finished(self, program: Program) -> Program:
        interface = StageInterface(self.varyings, self.builtins, self._api)
        return stages.vertex(program, interface) if program.entry else program
