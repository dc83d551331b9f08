"""What a host may ask of a kernel's declaration, which OpenCL wants as it was spelled."""

from __future__ import annotations

from shdr.hosts.opencl.calls import Answers
from shdr.hosts.opencl.cdata import text, uints
from shdr.hosts.opencl.constants import CL
from shdr.hosts.opencl.declarations import Declaration, declarations, split_at_commas
from shdr.ir.program import Port

_SPACES = {
    "global": CL.KERNEL_ARG_ADDRESS_GLOBAL,
    "local": CL.KERNEL_ARG_ADDRESS_LOCAL,
    "constant": CL.KERNEL_ARG_ADDRESS_CONSTANT,
    "private": CL.KERNEL_ARG_ADDRESS_PRIVATE,
}
_ACCESSES = {
    "read_only": CL.KERNEL_ARG_ACCESS_READ_ONLY,
    "write_only": CL.KERNEL_ARG_ACCESS_WRITE_ONLY,
    "read_write": CL.KERNEL_ARG_ACCESS_READ_WRITE,
}
_QUALIFIERS = {
    "const": CL.KERNEL_ARG_TYPE_CONST,
    "volatile": CL.KERNEL_ARG_TYPE_VOLATILE,
    "restrict": CL.KERNEL_ARG_TYPE_RESTRICT,
}
_KEYWORDS = {*_SPACES, *_ACCESSES, *_QUALIFIERS}


def attributes_of(kernel: Declaration) -> str:
    attributes = (part for group in kernel.attributes for part in split_at_commas(group))
    return " ".join("".join(token.text for token in attribute) for attribute in attributes)


def described(kernel: Declaration, index: int, port: Port) -> Answers:
    """The answers of `clGetKernelArgInfo`."""
    outline = next(declarations(split_at_commas(kernel.groups[-2])[index])).outline
    words = ["*" if word == "[" else word.strip("_") if word.strip("_") in _KEYWORDS else word for word in outline]
    usual = {"buffer": "global", "image": "global", "local": "local"}.get(port.kind, "private")
    space = next((word for word in words if word in _SPACES), usual) if port.kind == "buffer" else usual
    access = next((_ACCESSES[word] for word in words if word in _ACCESSES), CL.KERNEL_ARG_ACCESS_READ_ONLY)

    # `const` and `volatile` count where they qualify what is pointed to.
    pointee = words[: words.index("*")] if "*" in words else []
    qualifiers = {*pointee, *["const"] * (space == "constant"), *["restrict"] * ("restrict" in words)}
    return {
        CL.KERNEL_ARG_NAME: text(port.name),
        CL.KERNEL_ARG_TYPE_NAME: text(_type_name([word for word in words if word not in (*_KEYWORDS, port.name)])),
        CL.KERNEL_ARG_ADDRESS_QUALIFIER: uints(_SPACES[space]),
        CL.KERNEL_ARG_ACCESS_QUALIFIER: uints(access if port.kind == "image" else CL.KERNEL_ARG_ACCESS_NONE),
        CL.KERNEL_ARG_TYPE_QUALIFIER: uints(sum(_QUALIFIERS.get(word, 0) for word in qualifiers), 0),
    }


def _type_name(words: list[str]) -> str:
    base = [word for word in words if word not in ("*", "signed", "unsigned")] or ["int"]
    if len(base) > 1 and "int" in base:  # as in `long int`
        base.remove("int")
    return "u" * ("unsigned" in words) + " ".join(base) + "*" * words.count("*")
