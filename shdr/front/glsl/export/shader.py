"""Puts an export together: the header, the globals that are needed, the functions, and a `main` that sets them up."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from shdr.front.glsl.export.pixels import Pixels
from shdr.front.glsl.export.resources import LooseUniform, Resources, is_reference, layout
from shdr.front.glsl.export.statements import Line, Statements
from shdr.front.glsl.export.survey import Survey, is_interface, nodes, words_of
from shdr.front.glsl.export.targets import TARGETS, LaunchFacts, Profile
from shdr.front.glsl.parsing import syntax as s
from shdr.ir.analysis.usage import usage_of
from shdr.ir.program import Constant, Port
from shdr.ir.types import F64, I32, U32
from shdr.support import limits
from shdr.support.errors import CompileError, NotForThisGpu
from shdr.support.span import Span

if TYPE_CHECKING:
    from shdr.front.glsl import Translation

# The uniforms of a launch in parts: the part's first workgroup, and the whole launch's workgroups, size and offset.
PART = "shdr_part"
_IDS_IN_PARTS = {
    "gl_WorkGroupID": f"(gl_WorkGroupID + {PART}[0])",
    "gl_NumWorkGroups": f"{PART}[1]",
    "gl_GlobalInvocationID": f"(gl_GlobalInvocationID + {PART}[0] * gl_WorkGroupSize + {PART}[3])",
}
_PAST_THE_END = f"any(greaterThanEqual(gl_GlobalInvocationID + {PART}[0] * gl_WorkGroupSize, {PART}[2]))"


@dataclass(frozen=True, slots=True)
class Exported:
    """An export, and how to supply what it declares."""

    lines: list[Line]
    extensions: dict[str, Span]  # each with its first use
    bindings: dict[Port, int]  # of blocks, images and textures
    uniforms: list[LooseUniform]
    counters: list[Port]
    samplers: dict[Port, Port]  # the separate sampler of each texture that has one
    locations: dict[Port, int]  # of inputs and outputs
    inputs: list[Port]
    inputs_binding: int
    survey: Survey

    @property
    def text(self) -> str:
        return "".join(line.text + "\n" for line in self.lines)


def export(translation: Translation, target: str) -> str:
    """The shader for one of `TARGETS`. What that cannot express is a `CompileError`."""
    with limits.deep_recursion():
        return _Exporter(translation, TARGETS[target], None).run().text


def export_for_launch(translation: Translation, launch: LaunchFacts) -> Exported:
    with limits.deep_recursion():
        return _Exporter(translation, Profile("OpenGL", "gl", launch.version), launch).run()


class _Exporter:
    """One export: prints each global and function that the target needs, in the source's order."""

    def __init__(self, translation: Translation, target: Profile, launch: LaunchFacts | None) -> None:
        self.translation, self.program, self.launch = translation, translation.program(), launch
        if translation.vulkan_only:
            raise NotForThisGpu(
                translation.vulkan_only, "cooperative matrices and bfloat16 run only on the CPU engines"
            )
        self.survey = Survey(translation.tree, es=target.api == "es")
        if self.program.entry is None:
            raise CompileError(translation.preprocessed.end, "a shader with no main function cannot be exported")
        self.keeps_precision = target.api == "es" and translation.preprocessed.profile == "es"
        self.out = out = Statements(target, self.survey, self.keeps_precision)
        out.dropped_calls = ("assert",) if target.api == "vulkan" else ("assert", "debugPrintfEXT")
        if target.api != "vulkan":
            out.replacements["nonuniformEXT"] = ""
        else:
            out.replacements["memoryBarrierAtomicCounter"] = "memoryBarrierBuffer"
        if launch and launch.in_parts:
            out.replacements |= _IDS_IN_PARTS

        self.needed = self.survey.needed_by(self.survey.main() + self._effective_initialisers())
        # A host may still set what the shader never uses, so an export keeps as much of that as it can.
        self.wanted = self.needed | self.survey.needed_by([] if launch else filter(is_interface, translation.tree))
        ports = [port for port in self.program.ports if not launch or self._is_needed(port)]
        usage = usage_of(self.program)
        self.resources = Resources(out, ports, usage, launch)
        self.pixels = Pixels(out, translation.tree, self.program.ports, usage, for_launch=bool(launch))
        self.initialisers: list[Line] = []

    def run(self) -> Exported:
        out, tree = self.out, self.translation.tree
        self._stage()
        for node in tree:
            if not isinstance(node, s.Function) and (node in self.wanted or isinstance(node, s.Precision)):
                self._global_if_possible(node)
        self.resources.finish()
        textures = [(number, port) for port, number in self.resources.bindings.items() if port.kind == "texture"]
        inputs_binding = max((number + len(port.memories) for number, port in textures), default=0)
        if self.launch and self.program.kind == "fragment":
            self.pixels.supplies(inputs_binding)
        self._functions([node for node in self.survey.prototypes_and_definitions if node in self.needed])
        resources, pixels = self.resources, self.pixels
        return Exported(
            [*map(Line, self._header()), *out.lines],
            out.extensions,
            resources.bindings,
            resources.uniforms,
            resources.counters,
            self._sampler_pairs(),
            pixels.locations,
            pixels.inputs,
            inputs_binding,
            self.survey,
        )

    def _effective_initialisers(self) -> list[s.Node]:
        """The globals whose initialisers call the shader's own functions, which may do more than give a value."""
        declarations = (node for node in self.translation.tree if isinstance(node, s.Declaration))
        return [
            node
            for node in declarations
            if any(isinstance(inner, s.Call) and self.survey.functions(inner) for inner in nodes(node))
        ]

    def _is_needed(self, port: Port) -> bool:
        return any(
            port.name == node.name
            if isinstance(node, s.Block)
            else port.name in (each.name for each in node.declarators)
            for node in self.needed
            if isinstance(node, s.Block | s.Declaration)
        )

    def _port(self, name: str, kinds: tuple[str, ...]) -> Port | None:
        return next((port for port in self.program.ports if port.name == name and port.kind in kinds), None)

    def _header(self) -> Iterator[str]:
        yield self.out.target.directive
        yield from (f"#extension {name} : require" for name in self.out.extensions)
        if self.out.target.api == "es":
            yield from ("precision highp float;", "precision highp int;")
        yield ""

    def _stage(self) -> None:
        out = self.out
        if self.program.kind == "fragment":
            self.pixels.early_tests(self.translation.tree)
            self.pixels.built_ins()
            return
        size = self.launch.local_size if self.launch else self.program.local_size or (1, 1, 1)
        out.line(f"{layout(*(f'local_size_{axis} = {n}' for axis, n in zip('xyz', size, strict=True)))[0]} in;")
        if self.launch and self.launch.in_parts:
            out.line(f"uniform uvec3 {PART}[4];")

    def _global_if_possible(self, node: s.Node) -> None:
        """Leaves out what the target cannot express, if the shader can do without."""
        out = self.out
        count, extensions = len(out.lines), dict(out.extensions)
        try:
            self._global(node)
        except CompileError:
            if node in self.needed:
                raise
            del out.lines[count:]
            out.extensions = extensions

    def _global(self, node: s.Node) -> None:
        out = self.out
        match node:
            case s.Precision(type=s.Name(text="float" | "int" as type)) if self.keeps_precision:
                out.line(f"precision {node.word} {type};", node.span)
            case s.Block() | s.Requalification() if is_reference(node):
                self.resources.reference_block(node)
            case s.Requalification(names=[_, *_]) if "precise" in words_of(node):
                out.requalification(node)
            case s.Block():
                self._block(node)
            case s.Declaration():
                out.structs(node.type)
                for declarator in node.declarators:
                    self._variable(node, declarator)

    def _block(self, node: s.Block) -> None:
        out, words = self.out, words_of(node)
        names = [node.instance] if node.instance else [each for member in node.members for each in member.declarators]
        out.constant.update((each.name, False) for each in names)
        if "in" in words or "varying" in words:
            self.pixels.block(node)
        elif port := self._port(node.name, ("buffer",) if "buffer" in words else ("uniform_block", "push_constant")):
            self.resources.block(node, port)
        else:
            raise out.refuse(node.span, f"the block '{node.name}'")

    def _variable(self, node: s.Declaration, declarator: s.Declarator) -> None:
        out, name, span, value = self.out, declarator.name, declarator.span, declarator.initialiser
        constant = next((each for each in self.program.constants if each.name == name), None)
        if constant:
            out.constant[name] = True
            out.line(
                f"{out.declarator(['const'], declarator)} = {_literal(constant, out.type(declarator.type, span))};",
                span,
            )
        elif "uniform" in words_of(node):
            port = self._port(name, ("uniform", "image", "texture", "atomic_counter"))
            if port is None:
                raise out.refuse(span, f"the uniform '{name}'", "declare its samplers outside the struct")
            out.constant[name] = False
            self.resources.uniform(node, declarator, port)
        elif is_interface(node):
            if not name.startswith("gl_"):
                out.constant[name] = False
            self.pixels.variable(node, declarator)
        elif value is None or out.is_constant(value):
            out.line(out.variable(node, declarator) + ";", span)
        else:  # ES takes only constant initialisers, and Vulkan's block of uniforms comes too late for them
            self.initialisers.append(Line(f"{self.survey.name(name)} = {out.as_type(value, declarator.type)};", span))
            out.constant[name] = False
            words = [word for word in out.words(node.qualifiers, declarator.type) if word != "const"]
            out.line(out.declarator(words, declarator) + ";", span)

    def _functions(self, functions: list[s.Function]) -> None:
        out = self.out
        guard = [f"if ({_PAST_THE_END}) return;"] if self.launch and self.launch.in_parts else []
        prologue = [*map(Line, (*guard, *self.pixels.loads())), *self.initialisers]
        if prologue:
            self.survey.rename("main", "shade")
        for function in functions:
            out.line("")
            out.function(function)
        if prologue:
            out.line("")
            with out.braces("void main()", None):
                for line in prologue:
                    out.line(*line)
                out.line(f"{self.survey.name('main')}();")

    def _sampler_pairs(self) -> dict[Port, Port]:
        """A name that is no uniform's is a parameter, and may stand for any of them."""
        handles = [
            port for port in self.program.ports if port.kind == "texture" and port.image and self._is_needed(port)
        ]
        samplers = [port for port in handles if port.image and port.image.dimension == "Sampler"]
        textures = [port for port in handles if re.search(r"uniform [iu]?texture", port.declaration)]
        pairs: dict[Port, Port] = {}
        for texture_name, sampler_name, span in self.out.samplers:
            for texture in [port for port in textures if port.name == texture_name] or textures:
                for sampler in [port for port in samplers if port.name == sampler_name] or samplers:
                    if sampler.array or pairs.setdefault(texture, sampler) is not sampler:
                        raise self.out.refuse(span, f"the use of '{texture.name}' with more than one sampler")
        return pairs


def _literal(constant: Constant, type: str) -> str:
    value = constant.value
    if type == "bool":
        return "true" if value else "false"
    if constant.type.is_float:
        text = repr(float(value)) + "lf" * (constant.type is F64)
        if not math.isfinite(value):
            text = f"({0.0 if math.isnan(value) else math.copysign(1, value)} / 0.0)"
        return text if type == "float" else f"{type}({text})"
    suffix = "u" * (not constant.type.is_signed) + "l" * (constant.type.bits == 64)
    return f"{value}{suffix}" if constant.type in (I32, U32) else f"{type}({value}{suffix})"
