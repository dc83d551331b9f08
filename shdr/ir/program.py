"""A whole shader: its entry function, and what the host supplies."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Literal

from shdr.ir.nodes import Function, Memory, Space, Var
from shdr.ir.shapes import Shape
from shdr.ir.types import Scalar
from shdr.support.span import Span

Size = tuple[int, int, int]
Language = Literal["glsl", "opencl", "spirv", "wgsl", "hlsl", "slang"]
Stage = Literal["compute", "fragment", "vertex"]
Kind = Literal["compute", "fragment", "opencl"]  # the public name for a language and a stage together
PortKind = Literal[
    "buffer",
    "uniform_block",
    "push_constant",
    "uniform",
    "image",
    "texture",
    "atomic_counter",
    "input",
    "output",
    "local",
]


class Role(Enum):
    """What an input or output is for, where that changes how it is given or linked."""

    DEPTH = auto()  # kept only if an array is given for it
    OPAQUE_COLOUR = auto()  # an output whose usual host takes no notice of alpha
    TEXTURE_COORDINATES = auto()  # an array, in which what is left out is the pixel's centre
    CLIP_DISTANCES = auto()  # like these, an array that each stage may use part of
    CULL_DISTANCES = auto()
    VERTEX_INPUT = auto()  # takes a value for each vertex, or one for all


@dataclass(frozen=True, slots=True)
class ImageType:
    """What a shader declares of an image, a texture, a sampler or a fragment output."""

    dimension: Literal["1D", "2D", "3D", "Cube", "Rect", "Buffer", "Sampler"]
    scalar: Scalar  # of the texels as the shader sees them
    arrayed: bool = False
    shadow: bool = False
    format: str | None = None  # the layout qualifier, such as "rgba8"


@dataclass(eq=False, slots=True)
class Port:
    """Something that the host supplies, used or not.

    `memories` has one row, or one for each element of an array of blocks, images or counters. A row holds:
    - for a storage block, a BUFFER for each field of `shape`, which starts at that field: so members may be given as
      separate arrays, and are still used in place. An open array's memory is cut to whole elements;
    - for an OpenCL pointer, one BUFFER, or one unsized SHARED if it is local; `shape` is an open array;
    - for a uniform block, push constants, a loose uniform or a value parameter, one UNIFORM of `shape`'s size;
    - for an atomic counter, one BUFFER;
    - for images, textures, inputs and outputs, what `shdr.ir.images` says.
    """

    name: str  # a block's is the block name
    kind: PortKind
    memories: list[tuple[Memory, ...]]
    shape: Shape | None = None  # of one row
    instance: str | None = None  # a block's instance name
    array: tuple[int, ...] = ()  # the lengths of an array of resources
    set: int | None = None
    binding: int | None = None
    location: int | None = None
    default: bytes | None = None  # a uniform's initialiser, or a vertex input's usual values, laid out
    image: ImageType | None = None
    role: Role | None = None
    takes_any_dtype: bool = False  # a `void` pointer or a ByteAddressBuffer, whose `shape` says nothing of its content
    register: str = ""  # Direct3D numbers "t" and "u" apart, so buffers share a binding only if they have one letter
    constant: bool = False  # a pointer to OpenCL's constant memory, of which a device has little
    declaration: str = ""  # in the shader's own language, for messages: "readonly buffer In { float x[]; }"
    span: Span | None = field(default=None, repr=False)


@dataclass(frozen=True, slots=True)
class Constant:
    """A specialization constant, with the value that it was compiled with."""

    name: str
    id: int | None  # a WGSL override need not have one
    type: Scalar
    value: bool | int | float


@dataclass(eq=False, slots=True)
class Program:
    name: str
    stage: Stage  # how the host launches it; passes and engines never look
    entry: Function | None  # takes and returns nothing; None for a source of functions alone
    ports: list[Port] = field(default_factory=list)  # in declaration order
    globals: list[Var] = field(default_factory=list)  # each invocation has its own
    local_size: Size | None = None  # None where neither the shader nor the options give one
    subgroup_size: int | None = None  # where the shader itself requires one
    whole_subgroups: bool = False  # the local size must be a multiple of `subgroup_size`
    constants: list[Constant] = field(default_factory=list)
    internal: list[Memory] = field(default_factory=list)  # buffers and uniforms that shdr itself supplies
    functions: list[Function] = field(default_factory=list)  # all that the source defines, called or not
    language: Language = "glsl"  # decides how the host names its arguments; passes and engines never look
    barrier_flags: dict[Space, str] = field(default_factory=dict)  # for messages: what makes a barrier order a space

    @property
    def kind(self) -> Kind:
        return "opencl" if self.language == "opencl" else "fragment" if self.stage == "fragment" else "compute"
