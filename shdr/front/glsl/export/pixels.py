"""Declares a fragment shader's inputs and outputs.

For a launch there is no vertex shader to supply the inputs. They become plain globals, which `main` first fills from
one buffer texture of words. A storage buffer would not do: in Mesa 22, helper invocations read zeros from it.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence

from shdr.front.glsl import qualifiers
from shdr.front.glsl.export import bindings
from shdr.front.glsl.export.expressions import ENHANCED_LAYOUTS
from shdr.front.glsl.export.resources import layout
from shdr.front.glsl.export.statements import Statements
from shdr.front.glsl.export.survey import words_of
from shdr.front.glsl.parsing import syntax as s
from shdr.ir.analysis.usage import Usage
from shdr.ir.program import Port
from shdr.ir.shapes import Matrix, Vector
from shdr.ir.types import F32, I32, U32
from shdr.library import Needs
from shdr.lower import types
from shdr.lower.types import Numeric
from shdr.support.span import Span

# What a launch supplies: the position in 0..1, the viewport, and for each row of each input where its values start
# and how many words lie between pixels. A negative start stands for the pixel's centre.
POSITION, VIEWPORT, INPUT_PLACES = "shdr_position", "shdr_viewport", "shdr_input_places"

_CENTRE = f"((floor({POSITION} * vec2({VIEWPORT})) + 0.5) / vec2({VIEWPORT}))"
# As on the CPU, a float input goes on in a straight line to the helpers beyond an odd viewport.
_READERS = f"""\
uint shdr_word(int row, int word, ivec2 pixel) {{
    ivec2 place = {INPUT_PLACES}[row], at = clamp(pixel, ivec2(0), {VIEWPORT} - 1);
    return texelFetch(shdr_words, place.x + (at.y * {VIEWPORT}.x + at.x) * place.y + word).x;
}}
uint shdr_uint(int row, int word) {{ return shdr_word(row, word, ivec2(gl_FragCoord.xy)); }}
int shdr_int(int row, int word) {{ return int(shdr_uint(row, word)); }}
float shdr_float(int row, int word) {{
    if ({INPUT_PLACES}[row].x < 0) return vec4({_CENTRE}, 0, 1)[word & 3];
    ivec2 pixel = ivec2(gl_FragCoord.xy), edge = min(pixel, {VIEWPORT} - 1);
    float value = uintBitsToFloat(shdr_uint(row, word));
    return pixel == edge ? value : value + (value - uintBitsToFloat(shdr_word(row, word, 2 * edge - pixel)));
}}"""
_READER_OF = {F32: "shdr_float", I32: "shdr_int", U32: "shdr_uint"}
_WITHIN_LOCATION = {
    "component": ENHANCED_LAYOUTS,
    "index": Needs(330, None, ("GL_EXT_blend_func_extended",)),
}
_KEPT_BUILT_INS = ("gl_FragDepth", "gl_ClipDistance", "gl_CullDistance")


class Pixels:
    """Gives each input and output a location and components, and writes its declaration for the profile."""

    def __init__(
        self, out: Statements, tree: Sequence[s.Node], ports: Sequence[Port], usage: Usage, for_launch: bool
    ) -> None:
        self._out, self._usage, self._for_launch = out, usage, for_launch
        self._ports = [port for port in ports if port.kind in ("input", "output")]
        # With no blending, a launch has to give an output of index 1 a target of its own.
        self._within_location = _items(tree, self._ports, ("component",) if for_launch else ("component", "index"))
        placed = sorted(self._ports, key=lambda port: not (usage.uses(port) or _is_own(port)))
        self.locations = bindings.locations(placed, self._within_location)
        self.inputs = [port for port in self._ports if port.kind == "input" and for_launch and usage.uses(port)]
        if for_launch:
            out.replacements["gl_PointCoord"] = _CENTRE
            out.replacements |= dict.fromkeys(("interpolateAtCentroid", "interpolateAtSample"), "")
        out.replacements |= {"gl_FragDepthEXT": "gl_FragDepth", "terminateInvocation": "discard"}
        out.outputs = {port.name for port in self._ports if port.kind == "output"}

    def early_tests(self, tree: Sequence[s.Node]) -> None:
        """They mean nothing in a full-screen pass, but do to the host of an export."""
        defaults = (qualifier for node in tree if isinstance(node, s.Requalification) for qualifier in node.qualifiers)
        if any(item.name == "early_fragment_tests" for qualifier in defaults for item in qualifier.items):
            self._out.line("layout(early_fragment_tests) in;")

    def built_ins(self) -> None:
        """Declares variables in place of those that only the old versions have, such as `gl_FragColor`."""
        out = self._out
        for port in self._ports:
            if _is_own(port) or port.name in _KEPT_BUILT_INS[: 1 if self._for_launch else None]:
                continue
            out.survey.rename(port.name, port.name[3].lower() + port.name[4:])
            used = [index for index, row in enumerate(port.memories) if any(map(self._usage.touches, row))]
            length = max(used, default=0) + 1 if port.kind == "output" else len(port.memories)
            type = "float" if port.shape == Vector(F32) else "vec4"
            words = self._stage_words(port, ["out" if port.kind == "output" else "in"])
            out.line(" ".join((*words, type, out.survey.name(port.name))) + f"[{length}]" * bool(port.array) + ";")

    def variable(self, node: s.Declaration, declarator: s.Declarator) -> None:
        out = self._out
        if not declarator.name.startswith("gl_"):
            words = self._stage_words(
                self._first_port(declarator.name, declarator.span), out.words(node.qualifiers, None)
            )
            out.line(out.declarator(words, declarator) + ";", declarator.span)
        elif items := [item.name for qualifier in node.qualifiers for item in qualifier.items]:
            if declarator.name == "gl_FragCoord" and out.target.api != "gl":
                raise out.refuse(declarator.span, f"layout({items[0]})")
            if declarator.name == "gl_FragCoord" and self._for_launch:
                out.replacements["gl_FragCoord"] = _coordinate(items)
            elif out.target.api != "es":
                storage = "out" if "out" in words_of(node) else "in"
                out.line(out.declarator([*layout(*items), storage], declarator) + ";", declarator.span)

    def block(self, node: s.Block) -> None:
        out = self._out
        members = [(member, each) for member in node.members for each in member.declarators]
        name, instance = out.survey.name(node.name), node.instance
        if self._for_launch and not instance:
            for _, each in members:
                out.line(out.declarator([], each) + ";", each.span)
            return
        dimensions = out.split_type(instance.type, node.span)[1] if instance else ""
        head = ["struct"]
        if not self._for_launch:
            out.require(Needs(150, 320, ("GL_EXT_shader_io_blocks",)), node.span, "a block of inputs")
            # Only in an array of blocks can the members have no locations of their own.
            head = [*(self._where(self._first_port(instance.name, node.span)) if instance and dimensions else ()), "in"]
        tail = f" {out.survey.name(instance.name)}{dimensions}" if instance else ""
        with out.braces(" ".join((*head, name)), node.span, tail + ";"):
            for member, each in members:
                words = [] if self._for_launch else out.words([*node.qualifiers, *member.qualifiers], None)
                if not self._for_launch and not dimensions:
                    port = self._first_port(f"{instance.name}.{each.name}" if instance else each.name, each.span)
                    if (where := self._where(port)) and out.target.api == "gl":
                        out.require(ENHANCED_LAYOUTS, each.span, "a location on a member")
                    words = [*where, *words]
                words = [word for word in words if word not in ("in", "invariant")]
                out.line(out.declarator(words, each) + ";", each.span)

    def supplies(self, binding: int) -> None:
        """Declares what the GPU engine supplies."""
        out = self._out
        out.line(f"in vec2 {POSITION};")
        out.line(f"uniform ivec2 {VIEWPORT};")
        if rows := sum(len(port.memories) for port in self.inputs):
            out.line(f"uniform ivec2 {INPUT_PLACES}[{rows}];")
            out.line(f"layout(binding = {binding}) uniform usamplerBuffer shdr_words;")
            for line in _READERS.splitlines():
                out.line(line)

    def loads(self) -> Iterator[str]:
        rows = itertools.count()
        for port in self.inputs:
            shape = port.shape
            assert isinstance(shape, Vector | Matrix) and port.span
            if shape.scalar not in _READER_OF:
                raise self._out.refuse(port.span, f"an input of {shape.scalar.value} in a full-screen pass")
            sizes = (shape.count,) if isinstance(shape, Vector) else (shape.rows, shape.columns)
            type: Numeric = types.numeric(shape.scalar, *sizes)
            for indices in itertools.product(*map(range, port.array)):
                row, name = next(rows), self._out.survey.path(port.name) + "".join(f"[{index}]" for index in indices)
                words = (f"{_READER_OF[shape.scalar]}({row}, {word})" for word in range(type.count))
                yield f"{name} = {type}({', '.join(words)});"

    def _first_port(self, name: str, span: Span) -> Port:
        for port in self._ports:
            if port.name == name or port.name.startswith((f"{name}.", f"{name}[")):
                return port
        raise self._out.refuse(span, f"the type of '{name}'")

    def _stage_words(self, port: Port, words: list[str]) -> list[str]:
        if port.kind == "input" and self._for_launch:
            return []
        if len(port.array) > 1:
            assert port.span
            self._out.require(Needs(430, None), port.span, f"an {port.kind} that is an array of arrays")
        if port.kind == "input":
            words = [word for word in words if word != "invariant"]
        flat = port.kind == "input" and isinstance(port.shape, Vector) and port.shape.scalar is not F32
        if flat and qualifiers.INTERPOLATION.isdisjoint(words):
            words = ["flat", *words]
        return [*self._where(port), *words]

    def _where(self, port: Port) -> list[str]:
        # Outside Vulkan an input is matched by name, unless the shader says otherwise.
        placed = port.kind == "output" or port.location is not None or self._out.target.api == "vulkan"
        within = [self._item(item) for item in self._within_location.get(port, ())]
        return layout(f"location = {self.locations[port]}", *within) if placed and port in self.locations else []

    def _item(self, item: s.LayoutItem) -> str:
        self._out.require(_WITHIN_LOCATION[item.name], item.span, f"layout({item.name})")
        return self._out.layout_item(item)


def _items(tree: Sequence[s.Node], ports: Sequence[Port], names: Sequence[str]) -> dict[Port, list[s.LayoutItem]]:
    """The layout qualifiers of some names, for each port that has any."""
    found: dict[str, list[s.LayoutItem]] = {}
    for node in tree:
        prefix = f"{node.instance.name}." if isinstance(node, s.Block) and node.instance else ""
        for each in node.members if isinstance(node, s.Block) else [node]:
            if isinstance(each, s.Declaration):
                items = [item for qualifier in each.qualifiers for item in qualifier.items if item.name in names]
                found |= {prefix + declarator.name: items for declarator in each.declarators if items}
    return {port: found[port.name] for port in ports if port.name in found}


def _coordinate(items: Sequence[str]) -> str:
    """`gl_FragCoord` under some layout qualifiers. A driver would count from the top of the whole target."""
    y = f"float({VIEWPORT}.y) - gl_FragCoord.y" if "origin_upper_left" in items else "gl_FragCoord.y"
    return f"vec4(vec2(gl_FragCoord.x, {y}) - {0.5 * ('pixel_center_integer' in items)}, gl_FragCoord.zw)"


def _is_own(port: Port) -> bool:
    return not port.name.startswith("gl_")
