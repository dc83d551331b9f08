"""The vertex and fragment stages: what a front end says of a shader, and what the runtime needs to launch one."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, IntEnum, auto
from typing import Any, Literal, NamedTuple

from shdr.ir.nodes import Memory, Var
from shdr.ir.program import Port, Program, Size
from shdr.ir.program import Role as Role
from shdr.ir.shapes import Shape

Interpolation = Literal["smooth", "noperspective", "flat"]

QUAD = (2, 2, 1)  # the local size of a fragment program that takes derivatives, whatever is bound
VERTICES = 4  # of the strip of two triangles that the vertex stage runs on


class Api(Enum):
    """Whose rules lead from clip space to pixels."""

    OPENGL = auto()  # y = -1 is row 0; depths run from -1; a flat input comes from a triangle's last vertex
    VULKAN = auto()  # y = -1 is row 0; depths run from 0; a flat input comes from the first vertex
    WEBGPU = auto()  # as Vulkan, but y = 1 is row 0. Direct3D has the same rules


class StageValue(Enum):
    """A value that passes between a shader and its stage, rather than its caller."""

    FRAG_COORD = auto()  # four floats
    POINT_COORD = auto()  # two floats
    FRONT_FACING = auto()
    PRIMITIVE_INDEX = auto()
    HELPER = auto()  # a bool: the pixel runs only for its neighbours' derivatives
    VERTEX_INDEX = auto()
    POSITION = auto()  # four floats, which a vertex shader writes


@dataclass(frozen=True, eq=False)
class Varying:
    """An input or output: a scalar, a vector, a matrix or an array of one of those. A struct has one a member."""

    port: Port
    place: tuple[Var, ...] | Memory  # where the shader keeps it: its scalars in order, or packed in private memory
    interpolation: Interpolation = "smooth"
    component: int = 0  # its first channel, within its location
    index: int = 0  # an output's, for dual-source blending
    alias: str = ""  # the name by which the other stage knows it, where that is not its port's
    semantic: str = ""  # such as "TEXCOORD0"; between two HLSL shaders it counts instead of the location

    @property
    def link_name(self) -> str:
        return self.alias or self.port.name


@dataclass(frozen=True, eq=False)
class StageInterface:
    """How a vertex or fragment shader's variables meet the world."""

    varyings: Sequence[Varying] = ()
    builtins: Mapping[StageValue, tuple[Var, ...]] = field(default_factory=dict)
    api: Api = Api.OPENGL
    counts_from_last_row: bool = False  # of FRAG_COORD, as with GLSL's `origin_upper_left`
    integer_centres: bool = False  # likewise, `pixel_center_integer`

    @property
    def inputs(self) -> list[Varying]:
        return [each for each in self.varyings if each.port.kind == "input"]

    @property
    def outputs(self) -> list[Varying]:
        return [each for each in self.varyings if each.port.kind == "output"]


class StagePhase(IntEnum):
    """What one launch of a program with both stages does."""

    VERTICES = 0
    WHOLE_VIEWPORT = 1  # shades pixels, all of them covered, from the first triangle's planes and with no perspective
    TRIANGLES = 2  # shades pixels, and tests each against both triangles


@dataclass(frozen=True, eq=False)
class Raster:
    """How a linked program's vertices reach its pixels. Between the two launches, the host sets up the triangles.

    `vertices` has a record for each vertex, of 8-byte slots: the position, the clip distances, and a value for each of
    `interpolations`. All are float64 but the flat values, which keep their types.

    `planes` has the first triangle's rows, then the second's. A row is four float32, `a, b, c, least`, and stands for
    `a * x + b * y + c` at a pixel's centre. A triangle covers the pixels where each of its first `tests` rows gives
    `least` or more; row 0 is the edge that the triangles share. The rows of `Plane` follow, and then one for each
    value. A smooth value's gives it divided by w, and a flat value's simply starts with it.
    """

    phase: Memory  # static; one uint32
    vertices: Memory
    planes: Memory
    clip_distances: int
    interpolations: tuple[Interpolation, ...]
    api: Api
    numbers_triangles: bool  # the shader asks which triangle it is in

    SLOT = 8
    ROW = 16

    @property
    def slots(self) -> int:
        return 4 + self.clip_distances + len(self.interpolations)

    @property
    def tests(self) -> int:
        """Three edges, the near and far planes, and the clip distances."""
        return 5 + self.clip_distances

    @property
    def rows(self) -> int:
        return self.tests + len(Plane) + len(self.interpolations)


class Plane(IntEnum):
    INVERSE_W = 0
    DEPTH = 1
    FRONT_FACING = 2  # flat; a uint32


class Sizes(NamedTuple):
    """What a default may depend on."""

    viewport: tuple[int, int]
    textures: Mapping[str, Size]  # those that were given, by name


@dataclass(frozen=True, eq=False)
class Default:
    """What a shader's usual host supplies, where the caller does not: for a uniform or a member of a block."""

    port: Port
    value: Callable[[Sizes], Any]  # numbers, with a matrix by columns
    shape: Shape
    offset: int = 0  # in a block


@dataclass(eq=False, kw_only=True)
class VertexProgram(Program):
    """A vertex shader as its front end left it. It runs only once it is linked to a fragment program."""

    interface: StageInterface


@dataclass(eq=False, kw_only=True)
class FragmentProgram(Program):
    """A program whose invocations are pixels."""

    shader: Program  # as its front end left it, to be linked from
    interface: StageInterface
    helper: Var  # true in a helper invocation
    viewport: Memory  # width and height, as int32
    quads: Memory | None  # static; a uint32, not zero if the launch is in whole quads. None if it never is
    raster: Raster | None = None  # None without a vertex stage
    defaults: Sequence[Default] = ()
    aliases: Mapping[str, Port] = field(default_factory=dict)  # further names for some ports; they come first
    top_row_first: bool = False  # its host shows row 0 at the top, as a picture file does
