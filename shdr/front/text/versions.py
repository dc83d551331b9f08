"""What only GLSL has: `#version`, `#extension`, the macros that follow from them, and its rules for `#pragma`."""

from __future__ import annotations

import re
from collections.abc import Sequence

from shdr.front.text.tokens import NAME, Extension, Preprocessed, Token
from shdr.support.errors import CompileError, did_you_mean

DESKTOP_VERSIONS = (110, 120, 130, 140, 150, 330, 400, 410, 420, 430, 440, 450, 460)
ES_VERSIONS = (100, 300, 310, 320)
_BEHAVIOURS = ("require", "enable", "warn", "disable")

# A shader may test for these with `#ifdef`. It may enable any other too, and gets an error only where it uses one.
_SUPPORTED = {
    "AMD": "conservative_depth gpu_shader_half_float gpu_shader_int16 gpu_shader_int64 shader_trinary_minmax",
    "ARB": """arrays_of_arrays compute_shader compute_variable_group_size conservative_depth derivative_control
        draw_buffers enhanced_layouts explicit_attrib_location explicit_uniform_location fragment_coord_conventions
        gpu_shader5 gpu_shader_fp64 gpu_shader_int64 separate_shader_objects shader_atomic_counter_ops
        shader_atomic_counters shader_ballot shader_bit_encoding shader_clock shader_group_vote
        shader_image_load_store shader_image_size shader_storage_buffer_object shader_texture_lod
        shading_language_420pack shading_language_include shading_language_packing texture_cube_map_array
        texture_gather texture_query_levels texture_query_lod texture_rectangle uniform_buffer_object""",
    "EXT": """bfloat16 buffer_reference buffer_reference2 buffer_reference_uvec2
        control_flow_attributes control_flow_attributes2
        debug_printf demote_to_helper_invocation draw_buffers expect_assume frag_depth gpu_shader4 gpu_shader5
        integer_dot_product nontemporal_keyword nonuniform_qualifier null_initializer samplerless_texture_functions
        scalar_block_layout shader_16bit_storage shader_8bit_storage shader_atomic_float shader_atomic_float2
        shader_atomic_int64 shader_explicit_arithmetic_types shader_explicit_arithmetic_types_float16
        shader_explicit_arithmetic_types_float32 shader_explicit_arithmetic_types_float64
        shader_explicit_arithmetic_types_int16 shader_explicit_arithmetic_types_int32
        shader_explicit_arithmetic_types_int64 shader_explicit_arithmetic_types_int8 shader_group_vote
        shader_image_load_formatted shader_integer_mix shader_realtime_clock shader_subgroup_extended_types_float16
        shader_subgroup_extended_types_int16 shader_subgroup_extended_types_int64 shader_subgroup_extended_types_int8
        shader_texture_lod shared_memory_block terminate_invocation texture_array texture_buffer
        texture_cube_map_array""",
    "GOOGLE": "cpp_style_line_directive include_directive",
    "INTEL": "shader_atomic_float_minmax shader_integer_functions2",
    "KHR": """cooperative_matrix
        memory_scope_semantics shader_subgroup_arithmetic shader_subgroup_ballot shader_subgroup_basic
        shader_subgroup_clustered shader_subgroup_quad shader_subgroup_rotate shader_subgroup_shuffle
        shader_subgroup_shuffle_relative shader_subgroup_vote""",
    "MESA": "shader_integer_functions",
    "NV": "shader_atomic_float shader_atomic_int64",
    "OES": "gpu_shader5 shader_image_atomic standard_derivatives texture_3D texture_buffer texture_cube_map_array",
}
EXTENSIONS = frozenset(f"GL_{vendor}_{name}" for vendor, names in _SUPPORTED.items() for name in names.split())
_EXTENSION_NAME = re.compile(
    r"GL_(3DL|AMDX?|ANDROID|ANGLE|APPLE|ARB|ARM|ATI|EXT|GOOGLE|HUAWEI|IMG|INTEL|KHR|MESA|NVX?|OES|OVR|QCOM|WEBGL)_\w+"
)


def parse_version(directive: Token, tokens: Sequence[Token]) -> tuple[int, str | None]:
    """The number and the profile that follow `#version`."""
    known = {str(number): number for number in DESKTOP_VERSIONS + ES_VERSIONS}
    if not tokens or tokens[0].text not in known:
        message = f"there is no GLSL version '{tokens[0].text}'" if tokens else "#version needs a number"
        raise CompileError((tokens or [directive])[0].span, message, "the newest are '460' and '320 es'")
    number, profile = known[tokens[0].text], tokens[1].text if len(tokens) > 1 else None
    if len(tokens) > 2:
        raise CompileError(tokens[2].span, f"unexpected '{tokens[2].text}' after #version")
    profiles: tuple[str | None, ...] = (None,) if number < 150 else (None, "core", "compatibility")
    if number in ES_VERSIONS[1:]:
        profiles = ("es",)
    if profile not in profiles:
        message = f"version {number} has no profile '{profile}'" if profile else f"version {number} needs a profile"
        raise CompileError(tokens[-1].span, message, f"write '#version {number} {profiles[0] or ''}".rstrip() + "'")
    return number, "es" if number in ES_VERSIONS else profile


def version_macros(number: int, profile: str | None) -> dict[str, str]:
    macros = {"__VERSION__": str(number)}
    if profile == "es":
        macros["GL_ES"] = "1"
    if number >= 150:
        macros[f"GL_{profile or 'core'}_profile"] = "1"
    if profile == "es" or number >= 130:
        macros["GL_FRAGMENT_PRECISION_HIGH"] = "1"
    return macros


def parse_extension(directive: Token, tokens: Sequence[Token], position: int) -> Extension:
    if len(tokens) != 3 or tokens[0].kind != NAME or tokens[1].text != ":":
        raise CompileError(directive.span, "expected '#extension NAME : BEHAVIOUR'")
    name, _, behaviour = tokens
    if behaviour.text not in _BEHAVIOURS:
        message = f"an extension's behaviour is one of {', '.join(_BEHAVIOURS)}"
        raise CompileError(behaviour.span, message, did_you_mean(behaviour.text, _BEHAVIOURS))
    if name.text == "all" and behaviour.text in ("require", "enable"):
        raise CompileError(behaviour.span, "'all' takes only 'warn' or 'disable'")
    if behaviour.text == "require" and not _EXTENSION_NAME.fullmatch(name.text):
        raise CompileError(name.span, f"there is no extension '{name.text}'", did_you_mean(name.text, EXTENSIONS))
    return Extension(name.text, behaviour.text, name.span, position)


def check_stringification(body: Sequence[Token], version: int | None) -> None:
    """No specification has the `#` operator; compilers took it up with `#include` and printf."""
    if version is not None and version <= 300 and (sign := next((t for t in body if t.text == "#"), None)):
        raise CompileError(sign.span, f"GLSL {version} has no '#' operator")


def check_pragmas(source: Preprocessed) -> None:
    depth = position = 0
    for pragma in source.pragmas:
        texts = [token.text for token in source.tokens[position : pragma.position]]
        depth, position = depth + texts.count("{") - texts.count("}"), pragma.position
        text = "".join(token.text for token in pragma.tokens)
        if depth and re.fullmatch(r"(debug|optimize)\((on|off)\)", text):
            raise CompileError(pragma.tokens[0].span, "this #pragma belongs outside functions")
        if text == "STDGLinvariant(all)" and source.version == 300:
            raise CompileError(pragma.tokens[0].span, "in GLSL ES 3.00 only vertex shaders may have this #pragma")
