"""The macros, types and constants that every OpenCL program starts with."""

from __future__ import annotations

import math

from shdr.front.opencl.types import BOOLEAN, SAMPLER, SCALAR_NAMES, VECTOR_SIZES, Handle, numeric
from shdr.front.text.tokens import Preprocessed
from shdr.ir.program import ImageType
from shdr.ir.types import BOOL
from shdr.lower.types import Type

_EXTENSIONS = """
    cl_khr_fp16 cl_khr_fp64 cl_khr_byte_addressable_store cl_khr_3d_image_writes cl_khr_depth_images
    cl_khr_global_int32_base_atomics cl_khr_global_int32_extended_atomics cl_khr_local_int32_base_atomics
    cl_khr_local_int32_extended_atomics cl_khr_int64_base_atomics cl_khr_int64_extended_atomics cl_ext_float_atomics
    cl_khr_subgroups cl_khr_subgroup_extended_types cl_khr_subgroup_non_uniform_vote cl_khr_subgroup_ballot
    cl_khr_subgroup_non_uniform_arithmetic cl_khr_subgroup_shuffle cl_khr_subgroup_shuffle_relative
    cl_khr_subgroup_clustered_reduce cl_khr_subgroup_rotate cl_khr_extended_bit_ops cl_khr_integer_dot_product
    cl_intel_subgroups cl_intel_subgroups_short cl_intel_subgroups_char cl_intel_subgroups_long
    cl_intel_required_subgroup_size cl_clang_storage_class_specifiers
    __opencl_c_fp16 __opencl_c_fp64 __opencl_c_int64 __opencl_c_images __opencl_c_3d_image_writes
    __opencl_c_read_write_images __opencl_c_subgroups __opencl_c_generic_address_space
    __opencl_c_program_scope_global_variables __opencl_c_work_group_collective_functions
    __opencl_c_atomic_order_acq_rel __opencl_c_atomic_order_seq_cst __opencl_c_atomic_scope_device
    __opencl_c_atomic_scope_all_devices __opencl_c_integer_dot_product_input_4x8bit
    __opencl_c_integer_dot_product_input_4x8bit_packed __ENDIAN_LITTLE__ __IMAGE_SUPPORT__
"""

_VALUES = """
    __OPENCL_VERSION__=300 __OPENCL_C_VERSION__=300 CL_VERSION_1_0=100 CL_VERSION_1_1=110 CL_VERSION_1_2=120
    CL_VERSION_2_0=200 CL_VERSION_3_0=300 NULL=((void*)0) __has_builtin(x)=0 __has_feature(x)=0 __has_extension(x)=0

    CHAR_BIT=8 CHAR_MAX=127 CHAR_MIN=(-127-1) SCHAR_MAX=127 SCHAR_MIN=(-127-1) UCHAR_MAX=255 SHRT_MAX=32767
    SHRT_MIN=(-32767-1) USHRT_MAX=65535 INT_MAX=2147483647 INT_MIN=(-2147483647-1) UINT_MAX=0xffffffffU
    LONG_MAX=0x7fffffffffffffffL LONG_MIN=(-0x7fffffffffffffffL-1) ULONG_MAX=0xffffffffffffffffUL

    FLT_DIG=6 FLT_MANT_DIG=24 FLT_MAX_10_EXP=38 FLT_MAX_EXP=128 FLT_MIN_10_EXP=(-37) FLT_MIN_EXP=(-125) FLT_RADIX=2
    FLT_MAX=0x1.fffffep127f FLT_MIN=0x1p-126f FLT_EPSILON=0x1p-23f MAXFLOAT=0x1.fffffep127f
    DBL_DIG=15 DBL_MANT_DIG=53 DBL_MAX_10_EXP=308 DBL_MAX_EXP=1024 DBL_MIN_10_EXP=(-307) DBL_MIN_EXP=(-1021)
    DBL_RADIX=2 DBL_MAX=0x1.fffffffffffffp1023 DBL_MIN=0x1p-1022 DBL_EPSILON=0x1p-52
    HALF_DIG=3 HALF_MANT_DIG=11 HALF_MAX_10_EXP=4 HALF_MAX_EXP=16 HALF_MIN_10_EXP=(-4) HALF_MIN_EXP=(-13) HALF_RADIX=2
    HALF_MAX=0x1.ffcp15h HALF_MIN=0x1p-14h HALF_EPSILON=0x1p-10h
    INFINITY=0x1p128f HUGE_VALF=0x1p128f HUGE_VAL=0x1p1024 NAN=as_float(0x7fc00000)
    FP_ILOGB0=(-2147483647-1) FP_ILOGBNAN=2147483647

    CLK_LOCAL_MEM_FENCE=1 CLK_GLOBAL_MEM_FENCE=2 CLK_IMAGE_MEM_FENCE=4 ATOMIC_FLAG_INIT=0 ATOMIC_VAR_INIT(x)=(x)
    CLK_NORMALIZED_COORDS_FALSE=0 CLK_NORMALIZED_COORDS_TRUE=1 CLK_ADDRESS_NONE=0 CLK_ADDRESS_CLAMP_TO_EDGE=2
    CLK_ADDRESS_CLAMP=4 CLK_ADDRESS_REPEAT=6 CLK_ADDRESS_MIRRORED_REPEAT=8 CLK_FILTER_NEAREST=0x10
    CLK_FILTER_LINEAR=0x20
"""

_MATH = {
    "E": math.e,
    "LOG2E": math.log2(math.e),
    "LOG10E": math.log10(math.e),
    "LN2": math.log(2),
    "LN10": math.log(10),
    "PI": math.pi,
    "PI_2": math.pi / 2,
    "PI_4": math.pi / 4,
    "1_PI": 1 / math.pi,
    "2_PI": 2 / math.pi,
    "2_SQRTPI": 2 / math.sqrt(math.pi),
    "SQRT2": math.sqrt(2),
    "SQRT1_2": math.sqrt(0.5),
}

_ORDERS = "R A RG RA RGB RGBA BGRA ARGB INTENSITY LUMINANCE Rx RGx RGBx DEPTH DEPTH_STENCIL sRGB sRGBx sRGBA sBGRA ABGR"
_DATA_TYPES = """
    SNORM_INT8 SNORM_INT16 UNORM_INT8 UNORM_INT16 UNORM_SHORT_565 UNORM_SHORT_555 UNORM_INT_101010 SIGNED_INT8
    SIGNED_INT16 SIGNED_INT32 UNSIGNED_INT8 UNSIGNED_INT16 UNSIGNED_INT32 HALF_FLOAT FLOAT UNORM_INT24
"""
CHANNEL_CODES = {
    name: code
    for names, first in ((_ORDERS, 0x10B0), (_DATA_TYPES, 0x10D0))
    for code, name in enumerate(names.split(), first)
}

_KERNEL_EXEC = "__kernel __attribute__((work_group_size_hint(X, 1, 1), vec_type_hint(T)))"

MACROS: dict[str, str] = {
    **dict.fromkeys(_EXTENSIONS.split(), "1"),
    **dict(definition.split("=") for definition in _VALUES.split()),
    **{
        f"M_{name}{ending}": f"{value!r}{suffix}"
        for name, value in _MATH.items()
        for ending, suffix in (("", ""), ("_F", "f"), ("_H", "h"))
    },
    **{f"CLK_{name}": hex(code) for name, code in CHANNEL_CODES.items()},
    "__kernel_exec(X, T)": _KERNEL_EXEC,
    "kernel_exec(X, T)": _KERNEL_EXEC,
}

CONSTANTS = {
    "memory_order_relaxed": 0,
    "memory_order_acquire": 2,
    "memory_order_release": 3,
    "memory_order_acq_rel": 4,
    "memory_order_seq_cst": 5,
    "memory_scope_work_item": 0,
    "memory_scope_work_group": 1,
    "memory_scope_device": 2,
    "memory_scope_all_svm_devices": 3,
    "memory_scope_all_devices": 3,
    "memory_scope_sub_group": 4,
}

_ANY = BOOL  # an image's type does not say what its texels are; only its use may
_IMAGES = {
    "image1d_t": ImageType("1D", _ANY),
    "image1d_buffer_t": ImageType("Buffer", _ANY),
    "image1d_array_t": ImageType("1D", _ANY, arrayed=True),
    "image2d_t": ImageType("2D", _ANY),
    "image2d_array_t": ImageType("2D", _ANY, arrayed=True),
    "image2d_depth_t": ImageType("2D", _ANY),
    "image2d_array_depth_t": ImageType("2D", _ANY, arrayed=True),
    "image3d_t": ImageType("3D", _ANY),
}

TYPES: dict[str, Type] = {
    **{str(type): type for type in (numeric(each, count) for each in SCALAR_NAMES for count in (1, *VECTOR_SIZES))},
    **{name: Handle(name, image) for name, image in _IMAGES.items()},
    "bool": BOOLEAN,
    "sampler_t": SAMPLER,
}
_ALIASES = {
    "int": "atomic_int atomic_flag memory_order memory_scope",
    "uint": "atomic_uint cl_mem_fence_flags event_t",
    "long": "atomic_long ptrdiff_t intptr_t atomic_ptrdiff_t atomic_intptr_t",
    "ulong": "atomic_ulong size_t uintptr_t atomic_size_t atomic_uintptr_t",
    "float": "atomic_float",
    "double": "atomic_double",
}
TYPES |= {alias: TYPES[name] for name, aliases in _ALIASES.items() for alias in aliases.split()}

_WIDE_VECTORS = {str(type): type for type in (numeric(each, 32) for each in SCALAR_NAMES)}


def types_for(source: Preprocessed) -> dict[str, Type]:
    """Qualcomm's vectors of 32 exist only on request, as programs have their own uses for a name like `float32`."""
    words = (token.text for pragma in source.pragmas for token in pragma.tokens)
    return TYPES | _WIDE_VECTORS if "cl_qcom_extra_vector_types" in words else TYPES


# Types of features that shdr lacks, with the feature's name.
UNSUPPORTED_TYPES = {
    "reserve_id_t": "pipes",
    **dict.fromkeys(("queue_t", "ndrange_t", "clk_event_t", "kernel_enqueue_flags_t"), "device-side enqueues"),
    **{f"image2d{layers}_msaa{depth}_t": "multisample images" for layers in ("", "_array") for depth in ("", "_depth")},
}
