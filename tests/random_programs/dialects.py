"""How GLSL and OpenCL C spell the same things."""

from typing import ClassVar

from .tree import BOOL, FLOAT, INT, UINT, Type


def _per_axis(template, axes):
    return [template.format(axis) for axis in axes]


class Glsl:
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


class OpenCL:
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


DIALECTS = {"glsl": Glsl(), "opencl": OpenCL()}
VECTORS = [Type(scalar.scalar, count) for scalar in (INT, UINT, FLOAT) for count in (2, 3, 4)]
