"""How GLSL, OpenCL C and WGSL spell the same things."""

import re
from typing import ClassVar

from .tree import BOOL, FLOAT, INT, UINT, Type


def _per_axis(template, axes):
    return [template.format(axis) for axis in axes]


class CLike:
    def variable(self, type, name):
        return f"{self.name(type)} {name}"

    def array(self, type, name, lengths):
        """A declaration, with a place for each element."""
        row = "{" + ", ".join("$" * lengths[-1]) + "}"
        values = row if len(lengths) == 1 else "{" + ", ".join([row] * lengths[0]) + "}"
        return f"{self.name(type)} {name}{''.join(f'[{each}]' for each in lengths)} = {values};"

    def function(self, result, name, parameters):
        return f"{self.name(result)} {name}({parameters}) {{$}}"


class Glsl(CLike):
    kind = "compute"
    barrier = "barrier();"
    fence = "memoryBarrierShared();"
    constant = "const"
    global_ids = _per_axis("gl_GlobalInvocationID.{}", "xyz")
    local_ids = _per_axis("gl_LocalInvocationID.{}", "xyz")
    group_ids = _per_axis("gl_WorkGroupID.{}", "xyz")
    local_index = "gl_LocalInvocationIndex"
    lane = "gl_SubgroupInvocationID"
    atomics: ClassVar = {name: f"atomic{name.title()}($, $)" for name in ("add", "min", "max", "and", "or", "xor")}
    swaps = ("atomicExchange($, $)", "atomicCompSwap($, $, $)")
    functions: ClassVar = {
        "f": ("abs($)", "floor($)", "ceil($)", "trunc($)", "roundEven($)", "sqrt($)", "fma($, $, $)", "fract($)"),
        "i": ("abs($)", "sign($)"),
        "u": (),
    }
    bit_counts = ("bitCount($)", "findMSB($)", "findLSB($)", "bitfieldReverse($)")
    sums = tuple(
        f"subgroup{scan}{op}($)" for scan in ("", "Inclusive", "Exclusive") for op in ("Add", "Mul", "Min", "Max")
    )
    moves = ("subgroupShuffle($, $)", "subgroupShuffleXor($, $)", "subgroupShuffleUp($, $)")
    votes = ("subgroupAny($)", "subgroupAll($)", "(subgroupElect() != $)", "(subgroupBallot($).x % 3u == 1u)")
    more_sums = ("subgroupClusteredAdd($, 4u)", "subgroupBroadcastFirst($)", "subgroupQuadSwapDiagonal($)")

    def name(self, type):
        scalar = {BOOL: "bool", INT: "int", UINT: "uint", FLOAT: "float"}.get(type.component, f"{type.scalar}_t")
        return scalar if type.count == 1 else f"{type.kind}{type.bits}vec{type.count}"

    def cast(self, type, text):
        return f"{self.name(type)}({text})"

    construct = cast

    def literal(self, type, value):
        if type == BOOL:
            return str(bool(value)).lower()
        suffix = {"f": "lf" * (type.bits == 64), "i": "l" * (type.bits == 64), "u": "u" + "l" * (type.bits == 64)}
        text = f"{value}{suffix[type.kind]}"
        return f"({text})" if type.bits >= 32 else self.cast(type, text)

    def bits_of_float(self, text):
        return f"floatBitsToUint({text})"

    def float_of_bits(self, text):
        return f"uintBitsToFloat({text})"

    def arguments(self, buffers, uniforms):
        return []

    def parameter(self, type, name, by_reference):
        return f"{'inout ' * by_reference}{self.name(type)} {name}", name

    def reference(self, name):
        return name

    def shader(self, launch, buffers, shared, uniforms):
        """A template with places for the functions, and for the entry's body."""
        extensions = ["GL_EXT_shader_explicit_arithmetic_types", "GL_EXT_shader_8bit_storage"]
        extensions += ["GL_EXT_shader_16bit_storage", "GL_EXT_shader_subgroup_extended_types_float16"]
        extensions += _per_axis("GL_EXT_shader_subgroup_extended_types_int{}", (8, 16, 64))
        families = ("vote", "ballot", "arithmetic", "shuffle", "shuffle_relative", "clustered", "quad")
        extensions += _per_axis("GL_KHR_shader_subgroup_{}", families)
        lines = ["#version 450", *_per_axis("#extension {} : enable", extensions)]
        lines.append("layout(local_size_x = {}, local_size_y = {}, local_size_z = {}) in;".format(*launch.local_size))
        for number, each in enumerate(buffers):
            lines.append(
                f"layout(std430, binding = {number}) buffer B{number} {{ {self.name(each.type)} {each.name}[]; }};"
            )
        lines += [f"uniform {self.name(type)} {name};" for name, type in uniforms.items()]
        lines += [f"shared {self.name(each.type)} {each.name}[{each.length}];" for each in shared]
        return "\n".join([*lines, "$", "void main() {$}\n"])


class OpenCL(CLike):
    kind = "opencl"
    barrier = "barrier(CLK_LOCAL_MEM_FENCE);"
    fence = "mem_fence(CLK_LOCAL_MEM_FENCE);"
    constant = "__constant"
    global_ids = _per_axis("(uint)get_global_id({})", range(3))
    local_ids = _per_axis("(uint)get_local_id({})", range(3))
    group_ids = _per_axis("(uint)get_group_id({})", range(3))
    local_index = "(uint)get_local_linear_id()"
    lane = "get_sub_group_local_id()"
    atomics: ClassVar = {name: f"atomic_{name}(&$, $)" for name in ("add", "min", "max", "and", "or", "xor")}
    swaps = ("atomic_xchg(&$, $)", "atomic_cmpxchg(&$, $, $)")
    functions: ClassVar = {
        "f": ("fabs($)", "floor($)", "ceil($)", "trunc($)", "rint($)", "sqrt($)", "fma($, $, $)"),
        "i": ("mul_hi($, $)", "clz($)", "popcount($)", "add_sat($, $)"),
        "u": ("mul_hi($, $)", "clz($)", "popcount($)", "rotate($, $)"),
    }
    bit_counts = ("popcount($)", "clz($)", "ctz($)")
    sums = tuple(
        f"sub_group_{scan}_{op}($)"
        for scan in ("reduce", "scan_inclusive", "scan_exclusive")
        for op in ("add", "min", "max")
    )
    moves = ("sub_group_shuffle($, $)", "sub_group_shuffle_xor($, $)")
    votes = ("(sub_group_any($) != 0)", "(sub_group_all($) != 0)")
    more_sums = ()

    def name(self, type):
        if type == BOOL:
            return "bool"
        words = (
            {16: "half", 32: "float", 64: "double"}
            if type.kind == "f"
            else {8: "char", 16: "short", 32: "int", 64: "long"}
        )
        return "u" * (type.kind == "u") + words[type.bits] + (str(type.count) if type.count > 1 else "")

    def cast(self, type, text):
        return f"({self.name(type)})({text})" if type.count == 1 else f"convert_{self.name(type)}({text})"

    def construct(self, type, text):
        return f"(({self.name(type)})({text}))"

    def literal(self, type, value):
        if type == BOOL:
            return str(bool(value)).lower()
        if type in (INT, UINT, FLOAT) and value != -(2**31):
            return f"({value}{type.kind.replace('i', '')})"
        return self.cast(type, f"{value}{'UL' * (type.kind == 'u')}")

    def bits_of_float(self, text):
        return f"as_uint({text})"

    def float_of_bits(self, text):
        return f"as_float({text})"

    def arguments(self, memories, uniforms):
        """A function sees nothing but what it is passed: for each such thing, its declaration and its name."""
        pointers = [(f"__{each.space} {self.name(each.type)} *{each.name}", each.name) for each in memories]
        return pointers + [(f"{self.name(type)} {name}", name) for name, type in uniforms.items()]

    def parameter(self, type, name, by_reference):
        return (f"{self.name(type)} *{name}", f"(*{name})") if by_reference else (f"{self.name(type)} {name}", name)

    def reference(self, name):
        return f"&{name}"

    def shader(self, launch, buffers, shared, uniforms):
        lines = _per_axis("#pragma OPENCL EXTENSION cl_khr_fp{} : enable", (16, 64))
        parameters = ", ".join(declaration for declaration, _ in self.arguments(buffers, uniforms))
        arrays = "".join(f"\n    __local {self.name(each.type)} {each.name}[{each.length}];" for each in shared)
        return "\n".join([*lines, "$", f"__kernel void run({parameters}) {{{arrays}$}}\n"])


def both(glsl, wgsl):
    """Text that differs between the two shaders that a tree in `Twins` stands for."""
    return f"«{glsl}¦{wgsl}»"


class Twins(Glsl):
    """WGSL, and beside it the GLSL that must give the same bits."""

    barrier = both("barrier();", "workgroupBarrier();")
    global_ids = _per_axis(both("gl_GlobalInvocationID", "ids.in_grid") + ".{}", "xyz")
    local_ids = _per_axis(both("gl_LocalInvocationID", "ids.in_group") + ".{}", "xyz")
    group_ids = _per_axis(both("gl_WorkGroupID", "ids.group") + ".{}", "xyz")
    local_index = both("gl_LocalInvocationIndex", "ids.index")
    lane = both("gl_SubgroupInvocationID", "lane")
    atomics: ClassVar = {name: template.replace("(", "(" + both("", "&")) for name, template in Glsl.atomics.items()}
    swaps = ()  # they go with plain accesses to the same elements, which WGSL forbids
    functions: ClassVar = {
        kind: tuple(each.replace("roundEven", both("roundEven", "round")) for each in templates)
        for kind, templates in Glsl.functions.items()
    }
    bit_counts = tuple(
        both(*names) + "($)"
        for names in (
            ("bitCount", "countOneBits"),
            ("findMSB", "firstLeadingBit"),
            ("findLSB", "firstTrailingBit"),
            ("bitfieldReverse", "reverseBits"),
        )
    )
    sums = tuple(each for each in Glsl.sums if "clusive" not in each or each.endswith(("Add($)", "Mul($)")))
    more_sums = ("subgroupBroadcastFirst($)", both("subgroupQuad", "quad") + "SwapDiagonal($)")

    def own_name(self, type):
        scalar = "bool" if type.kind == "b" else f"{type.kind}{type.bits}"
        return scalar if type.count == 1 else f"vec{type.count}<{scalar}>"

    def name(self, type):
        is_mask = type.kind == "b" and type.count > 1
        return both(f"bvec{type.count}" if is_mask else Glsl().name(type), self.own_name(type))

    def variable(self, type, name):
        return both(f"{Glsl().name(type)} {name}", f"var {name}: {self.own_name(type)}")

    def array(self, type, name, lengths):
        opening, closing = both("{", "array("), both("}", ")")
        row = opening + ", ".join("$" * lengths[-1]) + closing
        values = row if len(lengths) == 1 else opening + ", ".join([row] * lengths[0]) + closing
        return both(Glsl().array(type, name, lengths).partition(" =")[0], f"var {name}") + f" = {values};"

    def function(self, result, name, parameters):
        """A WGSL parameter cannot be assigned to, so each is copied."""
        copies = "".join(f" var {each} = {each}_given;" for each in re.findall(r"(\w+)_given", parameters))
        tail = both("{", f"-> {self.own_name(result)} {{{copies}")
        return f"{both(Glsl().name(result), 'fn')} {name}({parameters}) {tail}$}}"

    def parameter(self, type, name, by_reference):
        glsl, _ = Glsl().parameter(type, name, by_reference)
        if by_reference:
            return both(glsl, f"{name}: ptr<function, {self.own_name(type)}>"), f"({both('', '*')}{name})"
        return both(glsl, f"{name}_given: {self.own_name(type)}"), name

    def reference(self, name):
        return both("", "&") + name

    def literal(self, type, value):
        if type.kind == "b":
            return str(bool(value)).lower()
        return self.cast(type, f"{value}{'u' * (type.kind == 'u')}")

    def bits_of_float(self, text):
        return f"{both('floatBitsToUint', 'bitcast<u32>')}({text})"

    def float_of_bits(self, text):
        return f"{both('uintBitsToFloat', 'bitcast<f32>')}({text})"

    def shader(self, launch, buffers, shared, uniforms):
        def element(memory):
            is_atomic = memory.name.startswith(("count", "tickets"))
            return f"atomic<{self.own_name(memory.type)}>" if is_atomic else self.own_name(memory.type)

        resources = [f"<storage, read_write> {each.name}: array<{element(each)}>" for each in buffers]
        resources += [f"<uniform> {name}: {self.own_name(type)}" for name, type in uniforms.items()]
        lines = ["enable f16, subgroups;"]
        lines += [f"@group(0) @binding({number}) var{each};" for number, each in enumerate(resources)]
        lines += [f"var<workgroup> {each.name}: array<{element(each)}, {each.length}>;" for each in shared]
        lines.append(_WGSL_IDS)
        glsl = Glsl().shader(launch, buffers, shared, uniforms).partition("$")[0]
        entry = _WGSL_ENTRY.format(*launch.local_size)
        return both(glsl, "\n".join(lines)) + "$\n" + both("void main() {", entry) + "$}\n"


_WGSL_IDS = """struct Ids {
    @builtin(global_invocation_id) in_grid: vec3u,
    @builtin(local_invocation_id) in_group: vec3u,
    @builtin(workgroup_id) group: vec3u,
    @builtin(local_invocation_index) index: u32,
}
var<private> ids: Ids;
var<private> lane: u32;
"""
_WGSL_ENTRY = """@compute @workgroup_size({}, {}, {})
fn main(given: Ids, @builtin(subgroup_invocation_id) given_lane: u32) {{
    ids = given;
    lane = given_lane;"""

DIALECTS = {"glsl": Glsl(), "opencl": OpenCL(), "wgsl": Twins()}
VECTORS = [Type(scalar.scalar, count) for scalar in (INT, UINT, FLOAT) for count in (2, 3, 4)]
