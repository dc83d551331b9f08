"""What Slang's reflection says of a source, and its SPIR-V does not."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

Node = dict[str, Any]  # of the JSON

_DIRECTIONS = {"varyingInput": "input", "varyingOutput": "output"}


def parameter_names(reflection: Node) -> list[str]:
    """The globals that the host supplies, in the order of their declarations."""
    return [each.get("name", "") for each in reflection.get("parameters", ())]


def wave_sizes(reflection: Node) -> dict[str, int]:
    """Of the entry points that have a `[WaveSize]`."""
    return {each["name"]: each["waveSize"] for each in reflection.get("entryPoints", ()) if each.get("waveSize")}


def byte_address_buffers(reflection: Node) -> Iterator[str]:
    """An expression for each, or for the first of an array of them."""

    def within(path: str, type: Node) -> Iterator[str]:
        if type.get("baseShape") == "byteAddressBuffer":
            yield path
        elif "elementType" in type:
            yield from within(path + "[0]" * (type.get("kind") == "array"), type["elementType"])
        for field in type.get("fields", ()):
            yield from within(f"{path}.{field['name']}", field["type"])

    for each in reflection.get("parameters", ()):
        yield from within(each.get("name", ""), each.get("type", {}))


def semantics(reflection: Node) -> dict[tuple[str, str, int], str]:
    """Such as "TEXCOORD0", by entry point, direction and location."""
    found = {}

    def visit(entry: str, node: Node, starts: dict[str, int]) -> None:
        bindings = [each for each in node.get("bindings", [node.get("binding", {})]) if each.get("kind") in _DIRECTIONS]
        own = {each["kind"]: starts.get(each["kind"], 0) + each["index"] for each in bindings}
        fields = node.get("type", {}).get("fields", ())
        for field in fields:
            visit(entry, field, own)
        for kind, location in own.items() if "semanticName" in node and not fields else ():
            found[entry, _DIRECTIONS[kind], location] = f"{node['semanticName'].upper()}{node.get('semanticIndex', 0)}"

    for each in reflection.get("entryPoints", ()):
        for node in (*each.get("parameters", ()), each.get("result", {})):
            visit(each["name"], node, {})
    return found
