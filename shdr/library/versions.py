"""The versions and extensions that brought built-ins, for the rows' `needs`."""

from shdr.library.table import Needs

GPU_SHADER5 = "GL_ARB_gpu_shader5"
INTEGER_FUNCTIONS = (GPU_SHADER5, "GL_MESA_shader_integer_functions")
PACKING = "GL_ARB_shading_language_packing"

GLSL_120 = Needs(120, 300)
GLSL_130 = Needs(130, 300)
INTEGER_ARITHMETIC = Needs(130, 300, ("GL_EXT_gpu_shader4",))
BIT_ENCODING = Needs(330, 300, ("GL_ARB_shader_bit_encoding", GPU_SHADER5))
BIT_FIELDS = Needs(400, 310, INTEGER_FUNCTIONS)
