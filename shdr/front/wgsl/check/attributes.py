"""Attributes and directives: which exist, where they may stand, and their arguments."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

from shdr.front.wgsl import typed as t
from shdr.front.wgsl.check import expressions, values
from shdr.front.wgsl.check.unit import Unit
from shdr.front.wgsl.syntax import nodes as s
from shdr.support.errors import CompileError, did_you_mean

Attributes = dict[str, s.Attribute]

STAGES = ("compute", "fragment", "vertex")
INTERFACE = ("builtin", "location", "interpolate", "invariant")

_ARGUMENT_COUNTS = {
    **dict.fromkeys((*STAGES, "const", "invariant", "must_use"), (0,)),
    **dict.fromkeys(("align", "binding", "blend_src", "group", "id", "location", "size", "subgroup_size"), (1,)),
    "builtin": (1, 2),
    "diagnostic": (2,),
    "interpolate": (1, 2),
    "workgroup_size": (1, 2, 3),
}
_SEVERITIES = ("error", "warning", "info", "off")
_EXTENSIONS = {
    "enable": (
        "f16",
        "clip_distances",
        "dual_source_blending",
        "primitive_index",
        "subgroups",
        "subgroup_size_control",
    ),
    "requires": (
        "buffer_view",
        "fragment_depth",
        "immediate_address_space",
        "linear_indexing",
        "packed_4x8_integer_dot_product",
        "pointer_composite_access",
        "readonly_and_readwrite_storage_textures",
        "subgroup_id",
        "subgroup_uniformity",
        "texture_and_sampler_let",
        "texture_formats_tier1",
        "uniform_buffer_standard_layout",
        "unrestricted_pointer_parameters",
    ),
}


def check(attributes: Sequence[s.Attribute], allowed: Collection[str], place: str) -> Attributes:
    """By name. `place` is what they stand on: "a function"."""
    found: Attributes = {}
    rules: set[str] = set()
    for attribute in attributes:
        name, count = attribute.name, len(attribute.arguments)
        if name not in _ARGUMENT_COUNTS:
            raise CompileError(attribute.span, f"there is no attribute @{name}", did_you_mean(name, _ARGUMENT_COUNTS))
        if name not in allowed:
            raise CompileError(attribute.span, f"{place} cannot have @{name}")
        if count not in (counts := _ARGUMENT_COUNTS[name]):
            wanted = f"{' or '.join(map(str, counts))} argument{'s' * (counts != (1,))}"
            raise CompileError(attribute.span, f"@{name} takes {wanted}, not {count}")
        if name == "diagnostic":
            rule, _ = diagnostic_filter(attribute.arguments)
            if rule in rules:
                raise CompileError(attribute.span, f"there is already a @diagnostic for {rule}")
            rules.add(rule)
        elif found.setdefault(name, attribute) is not attribute:
            raise CompileError(attribute.span, f"@{name} is given twice")
    return found


def number(unit: Unit, attribute: s.Attribute, least: int = 0, most: int = (1 << 32) - 1) -> int:
    """The one argument, a constant integer."""
    (node,), what = attribute.arguments, f"the argument of @{attribute.name}"
    (found,) = values.numbers(values.concretised(unit, expressions.integer(unit, node, t.Time.CONST, what)).value)
    if not least <= found <= most:
        raise CompileError(node.span, f"{what} must be {f'at least {least}' if found < least else f'at most {most}'}")
    return int(found)


def word(node: s.Expression, options: Collection[str], what: str) -> str:
    """A name that means something only here, so that no declaration hides it."""
    text = node.text if isinstance(node, s.Name) and not node.template else ""
    if text not in options:
        hint = did_you_mean(text, options) or f"one of {', '.join(options)}"
        raise CompileError(node.span, f"'{text}' is not {what}" if text else f"expected {what}", hint)
    return text


def diagnostic_filter(arguments: Sequence[s.Expression]) -> tuple[str, str]:
    """Its rule and its severity. Any rule may be named, as other compilers have their own."""
    severity, rule = word(arguments[0], _SEVERITIES, "a severity"), arguments[-1]
    base, suffix = (rule.base, f".{rule.name}") if isinstance(rule, s.Member) else (rule, "")
    if len(arguments) != 2 or not isinstance(base, s.Name) or base.template:
        raise CompileError(rule.span, "a diagnostic filter is a severity and the name of a rule")
    return base.text + suffix, severity


@contextmanager
def filtered(unit: Unit, attributes: Sequence[s.Attribute]) -> Iterator[None]:
    """Puts the diagnostic filters among some attributes in force."""
    frame, outer = unit.frame, unit.frame.severities
    frame.severities = {
        **outer,
        **dict(diagnostic_filter(each.arguments) for each in attributes if each.name == "diagnostic"),
    }
    try:
        yield
    finally:
        frame.severities = outer


def directive(unit: Unit, node: s.Directive) -> None:
    if node.keyword == "diagnostic":
        rule, severity = diagnostic_filter(node.arguments)
        if unit.severities.setdefault(rule, severity) != severity:
            raise CompileError(node.span, f"{rule} already has the severity {unit.severities[rule]}")
        return
    for argument in node.arguments:
        name = word(argument, _EXTENSIONS[node.keyword], f"a supported extension for '{node.keyword}'")
        unit.extensions.update((name, "subgroups") if name == "subgroup_size_control" else (name,))
