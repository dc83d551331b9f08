"""The SPIR-V front end, for Vulkan's and OpenGL's modules.

    reading/        bytes to instructions, sorted into sections; names and lines
    types, pointers SPIR-V's types as those of `shdr.lower`, with their explicit layouts
    translator      what each id stands for while one entry point is translated
    instructions/   a handler for each instruction
    control/        functions; blocks and phis as structured statements
    interface/      global variables, and the entry point's modes

Only what an entry point reaches is translated, so a module may hold anything else.
"""

from shdr.front.spirv.module import SpirvModule, read, with_vertex_stage
from shdr.front.spirv.provenance import Provenance

__all__ = ["Provenance", "SpirvModule", "read", "with_vertex_stage"]
