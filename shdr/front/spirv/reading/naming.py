"""The source's own names, out of those that compilers write. A name is only ever shown or looked up."""

from __future__ import annotations

import re
from collections.abc import Container

# What DXC and Slang put ahead of the names of types, parameters, inputs and outputs.
_PREFIX = re.compile(
    r"(?:type|src|(?:in|out|param)\.var)\.|_dbgvar_|SLANG_ParameterGroup_|entryPointParam_\w+\.|@entryPointOutput\."
)
_LAYOUT_SUFFIX = re.compile(r"_(?:natural|default|std140|std430|c)$")  # of Slang's types
_TEMPORARY = re.compile(r"param|indexable|entryPointParam_\w+|@entryPointOutput")
_WRAPPED = ("", "__member0", "@data")  # the one member of the block around an HLSL buffer
_LONGEST = 200


def variable(name: str) -> str:
    """Dots stay, as they part a struct's name from the resources in it. Empty for a compiler's own variable."""
    if _TEMPORARY.fullmatch(name):
        return ""
    return ".".join(filter(None, map(_identifier, _without_prefix(name).split("."))))


def function(name: str) -> str:
    """glslang appends the parameters' types."""
    return variable(name.partition("(")[0])


def struct(name: str) -> str:
    return _identifier(_LAYOUT_SUFFIX.sub("", _without_prefix(name)))


def members(names: list[str]) -> list[str]:
    """Distinct names. A member that has none is called `_0`, `_1` and so on, by its position."""
    found: dict[str, None] = {}
    for position, name in enumerate(names):
        name = _identifier(name) or f"_{position}"
        found[distinct(f"{name}_{position}", found) if name in found else name] = None
    return list(found)


def distinct(name: str, taken: Container[str]) -> str:
    while name in taken:
        name += "_"
    return name


def is_wrapped_member(name: str) -> bool:
    return name in _WRAPPED


def is_constant_buffer(struct_name: str) -> bool:
    """Whether a block's members are globals of the source, as those of a `cbuffer` and loose uniforms are."""
    return struct_name.startswith(("SLANG_ParameterGroup_", "GlobalParams_", "EntryPointParams_", "type.$Globals"))


def is_array_wrapper(struct_name: str) -> bool:
    """Slang puts an array in a struct of its own, to give it a layout."""
    return struct_name.startswith("_Array_")


def _without_prefix(name: str) -> str:
    prefix = _PREFIX.match(name)
    return name[prefix.end() :] if prefix else name


def _identifier(name: str) -> str:
    return "_".join(re.findall(r"\w+", name[:_LONGEST]))
