"""Matches two shaders' inputs, outputs and resources, as a driver's linker does."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import fields, is_dataclass, replace
from typing import Any

from shdr.ir import walk
from shdr.ir.nodes import Function, Label, Memory, Var
from shdr.ir.program import Port
from shdr.ir.shapes import Struct, Vector
from shdr.ir.stages import Varying
from shdr.support.errors import CompileError, did_you_mean


def source_of(input: Varying, outputs: Sequence[Varying]) -> Varying:
    """The vertex shader's output for a fragment shader's input: by semantic, by location, or else by name."""
    port = input.port
    placed = [each for each in outputs if port.location is not None and each.port.location is not None]
    found = [each for each in placed if (each.port.location, each.component) == (port.location, input.component)]
    found += [each for each in outputs if each.link_name == input.link_name and each not in placed]
    wanted = f"at location {port.location}" if placed else f"called '{port.name}'"
    if input.semantic and any(each.semantic for each in outputs):
        found, wanted = [each for each in outputs if each.semantic == input.semantic], f"for {input.semantic}"
    assert port.span
    if not found:
        hint = did_you_mean(port.name, [each.port.name for each in outputs if each not in placed])
        raise CompileError(port.span, f"the vertex shader has no output {wanted}", hint)
    if not _feeds(found[0].port, port):
        message = f"'{port.declaration or port.name}' does not match the vertex shader's output"
        raise CompileError(port.span, f"{message} '{found[0].port.declaration or found[0].port.name}'")
    return found[0]


def _feeds(output: Port, input: Port) -> bool:
    """Vulkan lets a vector feed a shorter one. An array with a role is as long as each shader needs."""
    given, wanted = output.shape, input.shape
    if output.array != input.array and input.role is None:
        return False
    if isinstance(given, Vector) and isinstance(wanted, Vector):
        return given.scalar.is_float == wanted.scalar.is_float and given.count >= wanted.count
    return given == wanted


def merged_ports(first: Sequence[Port], second: Sequence[Port]) -> tuple[list[Port], dict[Memory, Memory]]:
    """One list, in which one port stands for both of a name; and the memories that this replaces."""
    ports, replaced = list(second), dict[Memory, Memory]()
    places = {port.name: place for place, port in enumerate(second)}
    for port in first:
        if port.name not in places:
            ports.append(port)
        elif (other := ports[places[port.name]]) is not port:
            ports[places[port.name]] = merged = _merged(port, other)
            dropped = port if merged.memories is other.memories else other
            for old, new in zip(dropped.memories, merged.memories, strict=True):
                replaced.update(zip(old, new, strict=True))
    return ports, replaced


def _merged(port: Port, other: Port) -> Port:
    """In Vulkan each stage may declare its own part of a block of uniforms, so that has the members of both."""
    shape, its = port.shape, other.shape
    if (port.kind, port.array, port.image) == (other.kind, other.array, other.image):
        if shape == its:
            return other if other.default or not port.default else replace(other, default=port.default)
        if port.kind in ("uniform_block", "push_constant") and isinstance(shape, Struct) and isinstance(its, Struct):
            members = sorted(dict.fromkeys((*its.fields, *shape.fields)), key=lambda each: each.offset)
            if len({each.name for each in members}) == len(members):
                memories = port.memories if shape.size > its.size else other.memories
                return replace(
                    other, shape=Struct(its.name, tuple(members), max(shape.size, its.size)), memories=memories
                )
    assert other.span
    raise CompileError(other.span, f"the vertex shader declares '{port.name}' otherwise: {port.declaration}")


def with_memories(roots: Sequence[Function], replaced: Mapping[Memory, Memory]) -> dict[Function, Function]:
    """Some functions and those that they call, each with the copy of it that uses other memories."""
    copies: dict[Function, Function] = {}

    def copied(node: Any) -> Any:
        if isinstance(node, Memory):
            return replaced.get(node, node)
        if isinstance(node, Function):
            return copies[node]
        if type(node) in (list, tuple):
            return type(node)(map(copied, node))
        if is_dataclass(node) and not isinstance(node, Var | Label | type) and node.__module__ == Function.__module__:
            return replace(node, **{each.name: copied(getattr(node, each.name)) for each in fields(node)})
        return node

    for root in roots:
        for function in walk.functions(root):
            if function not in copies:
                # A function with no place in the source is the library's, and reaches memory only by its arguments.
                is_own = replaced and (function.span or function in roots or _calls_a_copy(function, copies))
                copies[function] = replace(function, body=copied(function.body)) if is_own else function
    return copies


def _calls_a_copy(function: Function, copies: Mapping[Function, Function]) -> bool:
    return any(copies[callee] is not callee for callee in walk.functions(function)[:-1])
