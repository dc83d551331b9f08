"""Declares blocks, uniforms, images and textures in the target's terms."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from shdr.front.glsl import qualifiers
from shdr.front.glsl.export import bindings, blocks, targets
from shdr.front.glsl.export.statements import Statements
from shdr.front.glsl.export.targets import LaunchFacts, extension
from shdr.front.glsl.parsing import syntax as s
from shdr.ir.analysis.usage import Usage
from shdr.ir.program import Port
from shdr.ir.shapes import Shape, Struct
from shdr.support.span import Span

_COUNTER_BYTES = 4


class LooseUniform(NamedTuple):
    name: str  # in the export
    port: Port
    shape: Shape
    offset: int  # in the port's memory


def layout(*items: str | None) -> list[str]:
    """A qualifier of those items that are there, if any is."""
    return [f"layout({', '.join(filter(None, items))})"] if any(items) else []


class Resources:
    """Prints the declaration of each port, and records the binding that it gets."""

    def __init__(self, out: Statements, ports: Sequence[Port], usage: Usage, launch: LaunchFacts | None) -> None:
        self._out, self._usage, self._launch = out, usage, launch
        self._vulkan = out.target.api == "vulkan"
        self.bindings = (
            bindings.vulkan_bindings(ports) if self._vulkan else bindings.opengl_bindings(ports, bool(launch))
        )
        self.counters: list[Port] = []  # for a launch, end to end at binding 0
        self.uniforms: list[LooseUniform] = []
        self._gathered: list[tuple[str, Span]] = []  # the members of Vulkan's block of loose uniforms

    def block(self, node: s.Block, port: Port) -> None:
        out = self._out
        for member in node.members:
            out.structs(member.type)
        if port.kind == "push_constant" and not self._vulkan:
            self._as_loose_uniforms(node, port)
            return
        if port.kind == "buffer" and port.instance:
            out.storage_blocks.add(port.instance)
        assert isinstance(port.shape, Struct)
        packings = ["std140", "std430"] if port.kind == "uniform_block" else ["std430", "std140"]
        packings = [*packings, "scalar"] if self._vulkan else packings[: 1 + (port.kind == "buffer")]
        arranged = blocks.arrangement(node, port.shape, packings)
        if arranged is None:
            raise out.refuse(node.span, f"the memory layout of '{node.name}'", f"lay it out as {packings[0]}")
        packing, members = arranged
        if packing == "scalar" or (packing, port.kind) == ("std430", "uniform_block"):
            out.enable("GL_EXT_scalar_block_layout", node.span)
        where = "push_constant" if port.kind == "push_constant" else self._binding(port)
        untrue = self._untrue_words(port)
        words = [word for word in out.words(node.qualifiers, None) if word not in untrue]
        head = " ".join((*layout(packing, where), *words, out.survey.name(node.name)))
        instance = f" {out.survey.name(port.instance)}{self._dimensions(port, node.span)}" if port.instance else ""
        with out.braces(head, node.span, f"{instance};"):
            for declaration, declarator, row_major, padding in members:
                for type in padding:
                    element, dimensions = out.split_type(type, declarator.span)
                    out.line(f"{element} {out.survey.fresh('padding')}{dimensions};")
                words = [word for word in self._member_words(declaration) if word not in untrue]
                out.line(out.declarator([*layout("row_major" * row_major), *words], declarator) + ";", declarator.span)

    def reference_block(self, node: s.Block | s.Requalification) -> None:
        """A `buffer_reference` type. Only Vulkan has them, so the layout is kept as it was written."""
        out = self._out
        out.require(extension("GL_EXT_buffer_reference"), node.span, "buffer references")
        if isinstance(node, s.Block) and node.instance:
            raise out.refuse(node.instance.span, "a reference type with an instance", "declare a block of its own")
        out.enable("GL_EXT_scalar_block_layout", node.span)
        head = " ".join((*self._own_layout(node.qualifiers), *out.words(node.qualifiers, None)))
        if isinstance(node, s.Requalification):
            out.line(f"{head} {node.names[0].text};", node.span)
            return
        with out.braces(f"{head} {node.name}", node.span, ";"):
            for member in node.members:
                for each in member.declarators:
                    out.line(
                        out.declarator([*self._own_layout(member.qualifiers), *self._member_words(member)], each) + ";"
                    )

    def uniform(self, node: s.Declaration, declarator: s.Declarator, port: Port) -> None:
        out, span = self._out, declarator.span
        words = out.words(node.qualifiers, declarator.type)
        if port.kind == "uniform":
            self._loose(words, declarator, port)
            return
        if self._launch and "MS" in str(declarator.type):
            raise out.refuse(span, "an array as a multisampled resource", "use a type without MS")
        if port.kind == "atomic_counter":
            offset = _COUNTER_BYTES * sum(len(each.memories) for each in self.counters)
            self.counters.append(port)
            where = layout("binding = 0", f"offset = {offset}") if self._launch else self._own_layout(node.qualifiers)
        elif port not in self.bindings:  # a separate sampler, where the target has none
            type = out.type(declarator.type, span)
            zeros = ", ".join("0" * len(port.memories))
            out.line(f"const {out.declarator([], declarator)} = {type}({zeros});", span)
            return
        else:
            self._dimensions(port, span)
            format = self._format(port, words, span) if port.kind == "image" else None
            where = layout(format, self._attachment(node, declarator, port), self._binding(port))
        out.line(out.declarator([*where, *words], declarator) + ";", span)

    def finish(self) -> None:
        """Vulkan has no loose uniforms, so they go in a block at the first free binding of set 0."""
        if not self._gathered:
            return
        binding = 1 + max((number for port, number in self.bindings.items() if not port.set), default=-1)
        head = f"layout(std140, set = 0, binding = {binding}) uniform {self._out.survey.fresh('Uniforms')}"
        with self._out.braces(head, None, ";"):
            for text, span in self._gathered:
                self._out.line(text, span)

    def _loose(self, words: list[str], declarator: s.Declarator, port: Port) -> None:
        out, span = self._out, declarator.span
        assert port.shape
        value = out.as_type(declarator.initialiser, declarator.type) if declarator.initialiser else None
        if value is None or self._launch:
            tail = ";"
        else:
            tail = f" = {value};" if out.target.api == "gl" else f"; // the host must set this; the default was {value}"
        if self._vulkan:
            self._gathered.append(
                (out.declarator([word for word in words if word != "uniform"], declarator) + tail, span)
            )
            return
        where = layout(f"location = {port.location}") if port.location is not None and not self._launch else []
        out.line(out.declarator([*where, *words], declarator) + tail, span)
        self.uniforms.append(LooseUniform(out.survey.name(port.name), port, port.shape, 0))

    def _as_loose_uniforms(self, node: s.Block, port: Port) -> None:
        """Push constants become a uniform struct, or with no instance name one uniform each."""
        out = self._out
        assert isinstance(port.shape, Struct)
        declarators = [each for member in node.members for each in member.declarators]
        if port.instance:
            name, instance = out.survey.name(node.name), out.survey.name(port.instance)
            with out.braces(f"struct {name}", node.span, ";"):
                for each in declarators:
                    out.line(out.declarator([], each) + ";", each.span)
            out.line(f"uniform {name} {instance};", node.span)
            self.uniforms.append(LooseUniform(instance, port, port.shape, 0))
            return
        for each, field in zip(declarators, port.shape.fields, strict=True):
            out.line(out.declarator(["uniform"], each) + ";", each.span)
            self.uniforms.append(LooseUniform(out.survey.name(field.name), port, field.shape, field.offset))

    def _binding(self, port: Port) -> str:
        return f"set = {port.set or 0}, " * self._vulkan + f"binding = {self.bindings[port]}"

    def _attachment(self, node: s.Declaration, declarator: s.Declarator, port: Port) -> str | None:
        """Vulkan demands an index of each subpass input. One that has none takes its binding."""
        if not self._vulkan or "subpassInput" not in str(declarator.type):
            return None
        items = (item for qualifier in node.qualifiers for item in qualifier.items)
        given = (self._out.layout_item(item) for item in items if item.name == "input_attachment_index")
        return next(given, f"input_attachment_index = {self.bindings[port]}")

    def _dimensions(self, port: Port, span: Span) -> str:
        if 0 in port.array or (port.array and port.declaration.endswith("[]")):
            self._out.require(extension("GL_EXT_nonuniform_qualifier"), span, "an array of resources with no length")
        return "".join(f"[{length or ''}]" for length in port.array)

    def _format(self, port: Port, words: list[str], span: Span) -> str | None:
        """An image's format. Adds to `words` the access that the target insists on, where the shader keeps to it."""
        out, es = self._out, self._out.target.api == "es"
        assert port.image
        format = port.image.format or (dict(self._launch.formats).get(port) if self._launch else None)
        if es and not (format and targets.ES_FORMATS.fullmatch(format)):
            raise out.refuse(span, f"the image format {format}" if format else "an image with no format")
        reads, writes = any(row[0] in self._usage.read for row in port.memories), self._usage.writes(port)
        if es and format and not format.startswith("r32") and {"readonly", "writeonly"}.isdisjoint(words):
            if reads and writes:
                raise out.refuse(span, f"an {format} image that is both read and written", "use two images")
            words.append("writeonly" if writes else "readonly")
        if not format and "writeonly" not in words:
            out.enable("GL_EXT_shader_image_load_formatted", span)
        return format

    def _untrue_words(self, port: Port) -> frozenset[str]:
        """The qualifiers of a block that glslang lets pass, and drivers do not."""
        if port.kind != "buffer":
            return qualifiers.MEMORY
        is_read = any(memory in self._usage.read for row in port.memories for memory in row)
        return frozenset({"writeonly"} if is_read else ())

    def _member_words(self, member: s.Declaration) -> list[str]:
        return [word for word in self._out.words(member.qualifiers, None) if word not in qualifiers.STORAGE]

    def _own_layout(self, given: Sequence[s.Qualifier]) -> list[str]:
        items = (item for qualifier in given for item in qualifier.items)
        return layout(*map(self._out.layout_item, items))


def is_reference(node: s.Block | s.Requalification) -> bool:
    return any(item.name == "buffer_reference" for qualifier in node.qualifiers for item in qualifier.items)
