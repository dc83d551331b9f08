"""The fragment stage: a pixel is an invocation, whose inputs and outputs are globals that a wrapper moves."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from shdr.front.glsl.evaluating.members import Unsized
from shdr.front.glsl.qualifiers import AUXILIARY, INTERPOLATION
from shdr.front.glsl.stages import fragment_shadertoy, varyings
from shdr.front.glsl.stages.fragment_pixel import Pixel
from shdr.front.glsl.stages.fragment_quads import Quads
from shdr.front.glsl.stages.stage import Declared, Stage
from shdr.ir import images, walk
from shdr.ir.builder import Builder, const
from shdr.ir.nodes import Body, Function, Load, Memory, Region, Store, Var
from shdr.ir.program import ImageType, Port
from shdr.ir.types import F32, I32, U32
from shdr.lower import layouts
from shdr.lower.storage import Stored
from shdr.lower.types import (
    BOOLEAN,
    FLOAT,
    INT,
    ArrayType,
    Numeric,
    Qualifiers,
    StructType,
    Type,
    child_count,
    child_type,
    innermost,
    lengths,
    numeric,
)
from shdr.lower.values import Access, Computed, Group, Operand, Variables
from shdr.support.errors import CompileError
from shdr.support.span import Span

if TYPE_CHECKING:
    from shdr.front.glsl.unit import Unit

_VEC2, _VEC4 = numeric(F32, 2), numeric(F32, 4)
_MOST_ELEMENTS = 8  # gl_MaxDrawBuffers, gl_MaxTextureCoords and gl_MaxClipDistances
_INPUT = "is an input"

# The built-in variables that the host supplies or receives.
_PORTS: dict[str, tuple[str, Type]] = {
    "gl_FragColor": ("out", _VEC4),
    "gl_FragData": ("out", ArrayType(_VEC4, _MOST_ELEMENTS)),
    "gl_FragDepth": ("out", FLOAT),
    "gl_TexCoord": ("in", ArrayType(_VEC4, None)),
    "gl_Color": ("in", _VEC4),
    "gl_SecondaryColor": ("in", _VEC4),
    "gl_FogFragCoord": ("in", FLOAT),
    "gl_ClipDistance": ("in", ArrayType(FLOAT, None)),
    "gl_CullDistance": ("in", ArrayType(FLOAT, None)),
}
# Those that the stage keeps to itself. With one sample a pixel, the mask has no effect.
_OWN: dict[str, tuple[str, Type]] = {
    "gl_FragCoord": ("in", _VEC4),
    "gl_PointCoord": ("in", _VEC2),
    "gl_SampleMask": ("out", ArrayType(INT, 1)),
}
# Those that are the same in every pixel of a full-screen pass.
_FIXED: dict[str, tuple[Type, tuple[float, ...]]] = {
    "gl_FrontFacing": (BOOLEAN, (True,)),
    "gl_SamplePosition": (_VEC2, (0.5, 0.5)),
    "gl_SampleMaskIn": (ArrayType(INT, 1), (1,)),
    "gl_NumSamples": (INT, (1,)),
    **dict.fromkeys(("gl_SampleID", "gl_PrimitiveID", "gl_Layer", "gl_ViewportIndex", "gl_ViewIndex"), (INT, (0,))),
}
_BUILT_IN = _PORTS | _OWN
_ALIASES = {"gl_FragDepthEXT": "gl_FragDepth"}

# Layout qualifiers that only one variable takes.
_OWN_LAYOUTS = {
    **dict.fromkeys(("origin_upper_left", "pixel_center_integer"), "gl_FragCoord"),
    **dict.fromkeys(("depth_any", "depth_greater", "depth_less", "depth_unchanged"), "gl_FragDepth"),
}
_STAGE_LAYOUTS = {"in": ("early_fragment_tests", "post_depth_coverage"), "out": ("blend_support_",)}


class FragmentStage(Stage):
    kind = "fragment"

    def __init__(self, unit: Unit) -> None:
        super().__init__(unit)
        self._pixel = Pixel(unit)
        self._quads = Quads(unit, self._pixel)
        self._built_in: dict[str, Operand] = {}
        self._layouts: dict[str, set[str]] = {}  # of the built-in variables that were redeclared
        self._ports: dict[Port, Stored | Variables] = {}
        self._layout_of: dict[Port, Mapping[str, int | None]] = {}

    def variable(self, name: str, span: Span) -> Operand | None:
        name = _ALIASES.get(name, name)
        if name in _FIXED:
            type, values = _FIXED[name]
            parts = tuple(map(const, type.scalars, values))
            # Not a `Value`, which would count as a constant expression.
            return Computed(type, lambda builder: parts, Access(name, _INPUT))
        if name == "gl_HelperInvocation":
            return Variables(BOOLEAN, (self._quads.is_helper,), Access(name, _INPUT))
        if name in _BUILT_IN and name not in self._built_in:
            storage, type = _BUILT_IN[name]
            self._built_in[name] = self._new_built_in(Declared(name, type, Qualifiers(storage), span))
        return self._built_in.get(name)

    def declare(self, declared: Declared) -> Operand:
        for word in declared.qualifiers.layout:
            if _OWN_LAYOUTS.get(word, declared.name) != declared.name:
                raise CompileError(declared.span, f"only {_OWN_LAYOUTS[word]} can be {word}")
        return self._redeclare(declared) if declared.name.startswith("gl_") else self._new(declared)

    def configure(self, qualifiers: Qualifiers, span: Span) -> None:
        for word in qualifiers.layout:
            if not word.startswith(_STAGE_LAYOUTS.get(qualifiers.storage or "", ())):
                raise CompileError(span, f"a fragment shader cannot declare layout({word}) {qualifiers.storage}")

    def discard(self, builder: Builder, word: str, span: Span) -> None:
        builder.call(self._quads.demote if word == "demote" else self._quads.discard, ())

    def entry(self, initialisers: Body) -> Function | None:
        main = self.unit.main()
        builder, everything = Builder(), [routine.function for routine in self.unit.routines]
        self._check_colour_outputs(_Touched(everything).written)
        for name, variable in self._built_in.items():
            if isinstance(variable, Unsized):
                _check_length(name, variable.highest + 1, variable.key)
        if main is None:
            return None
        fragment_shadertoy.give_defaults(self.unit.source, self.unit.ports)
        shader = Function("shade", (), (), list(initialisers), main.span)
        Builder(shader.body).call(main, ())
        reachable = walk.functions(shader)
        touched = _Touched(reachable)

        self._pixel.locate(builder)
        self.local_size = self._quads.start(builder, reachable)
        self._set_coordinates(builder)
        for port, place in self._ports.items():
            if _storage(place) & touched.read and port.kind == "input":
                self._pixel.load(builder, port, _elements(place), self._quads.is_helper)
        builder.body += shader.body
        # Where one array is given for several outputs, the first colour wins.
        outputs = [port for port, place in self._ports.items() if _storage(place) & touched.written]
        with self._quads.unless_helper(builder):
            for port in sorted(outputs, key=lambda port: port.name == "gl_FragDepth")[::-1]:
                self._pixel.store(builder, port, list(self._texels(port, outputs)))
        return Function("<fragment>", (), (), builder.body)

    def _texels(self, port: Port, outputs: list[Port]) -> Iterator[dict[int, Operand]]:
        """What goes into the target of each row, by first channel. `component` lets outputs share a target."""
        for row, place in enumerate(_elements(self._ports[port])):
            sharing = {self._layout_of[port].get("component") or 0: place}
            for other in outputs:
                own, its = self._layout_of[port], self._layout_of[other]
                if (
                    port.location is None
                    or other.location is None
                    or (own.get("index") or 0) != (its.get("index") or 0)
                ):
                    continue
                elements, position = _elements(self._ports[other]), port.location + row - other.location
                if 0 <= position < len(elements):
                    sharing.setdefault(its.get("component") or 0, elements[position])
            yield sharing

    def _redeclare(self, declared: Declared) -> Operand:
        name, type, span, layout = declared.name, declared.type, declared.span, set(declared.qualifiers.layout)
        if name not in _BUILT_IN or name in ("gl_FragColor", "gl_FragData"):
            raise CompileError(span, f"'{name}' cannot be redeclared")
        storage, wanted = _BUILT_IN[name]
        has_type = innermost(type) == innermost(wanted) and len(lengths(type)) == len(lengths(wanted))
        if not has_type or declared.qualifiers.storage != storage:
            raise CompileError(span, f"'{name}' can only be redeclared as '{storage} {wanted}'")
        if name in _OWN and (words := declared.qualifiers.words & (INTERPOLATION | AUXILIARY)):
            raise CompileError(span, f"'{name}' cannot be {min(words)}")
        earlier = self._built_in.get(name)
        if earlier and name not in self._layouts and not isinstance(earlier, Unsized):
            raise CompileError(span, f"'{name}' must be redeclared before it is used")
        if self._layouts.setdefault(name, layout) != layout or (earlier and earlier.type not in (type, wanted)):
            raise CompileError(span, f"'{name}' has already been redeclared otherwise")

        if earlier is None:
            self._built_in[name] = self._new_built_in(declared)
        elif isinstance(earlier, Unsized) and (length := child_count(type)):
            _check_length(name, length, span)
            if length <= earlier.highest:
                raise CompileError(span, f"'{name}' has already been used with subscript {earlier.highest}")
            self._built_in[name] = Group(type, _elements(earlier.array)[:length], earlier.access)
        return self._built_in[name]

    def _new_built_in(self, declared: Declared) -> Operand:
        type = declared.type
        if not isinstance(type, ArrayType) or type.length:
            _check_length(declared.name, child_count(type), declared.span)
            return self._new(declared)
        array = self._new(replace(declared, type=ArrayType(type.element, _MOST_ELEMENTS)))
        self.unit.hindsight[declared.span] = I32.highest  # so that no subscript calls for another translation
        return Unsized(type, array, declared.span, is_resource=False)

    def _new(self, declared: Declared) -> Operand:
        """A variable with its port. Each member of a struct or a block has its own."""
        name, type, qualifiers = declared.name, declared.type, declared.qualifiers
        locked = _INPUT if qualifiers.storage == "in" else None
        element = innermost(type)
        if not isinstance(element, Numeric):
            return Group(type, [self._new(part) for part in _parts(declared)], Access(name, locked, qualifiers))
        if None in lengths(type):
            raise CompileError(declared.span, f"the array '{name}' needs a length")
        place = self.unit.new_global(name, type, declared.span, locked, qualifiers)
        if name not in _OWN:
            port = _port(declared, element)
            self.unit.ports.append(port)
            self._ports[port], self._layout_of[port] = place, qualifiers.layout
        return place

    def _set_coordinates(self, builder: Builder) -> None:
        if coordinate := self._built_in.get("gl_FragCoord"):
            layout = self._layouts.get("gl_FragCoord", ())
            centre = 0.0 if "pixel_center_integer" in layout else 0.5
            coordinate.write(builder, self._pixel.coordinate(builder, centre, from_top="origin_upper_left" in layout))
        if point := self._built_in.get("gl_PointCoord"):
            point.write(builder, self._pixel.centre(builder)[:2])

    def _check_colour_outputs(self, written: set[Var | Memory]) -> None:
        colours = [port for port, place in self._ports.items() if _storage(place) & written]
        colours = [port for port in colours if port.name != "gl_FragDepth"]
        old = next((port for port in colours if port.name.startswith("gl_")), None)
        if old and old.span and len(colours) > 1:
            other = next(port for port in colours if port is not old)
            raise CompileError(old.span, f"a shader cannot write both {old.name} and {other.name}")


class _Touched:
    """The variables and memories that some functions name directly."""

    def __init__(self, functions: list[Function]) -> None:
        self.read: set[Var | Memory] = set()
        self.written: set[Var | Memory] = set()
        for statement in (statement for function in functions for statement in walk.statements(function.body)):
            self.written.update(walk.targets(statement))
            for node in walk.subexpressions(*walk.operands(statement)):
                if isinstance(node, Var):
                    self.read.add(node)
                elif isinstance(node, Region):  # a large array, passed to a function
                    self.read.add(node.memory)
            if isinstance(statement, Load | Store) and isinstance(statement.address.memory, Memory):
                (self.read if isinstance(statement, Load) else self.written).add(statement.address.memory)


def _check_length(name: str, length: int, span: Span) -> None:
    if length > _MOST_ELEMENTS:
        raise CompileError(span, f"'{name}' can have at most {_MOST_ELEMENTS} elements")


def _storage(place: Stored | Variables) -> set[Var | Memory]:
    if isinstance(place, Variables):
        return set(place.parts)
    assert isinstance(place.memory, Memory)
    return {place.memory}


def _elements(place: Operand) -> list[Operand]:
    """One for each row of the variable's port."""
    if not isinstance(place.type, ArrayType):
        return [place]
    return [element for position in range(child_count(place.type)) for element in _elements(place.child(position))]


def _parts(declared: Declared) -> Iterator[Declared]:
    name, type, qualifiers = declared.name, declared.type, declared.qualifiers
    location = qualifiers.layout.get("location")
    for position in range(child_count(type)):
        if isinstance(type, StructType):
            member = type.members[position]
            own = Qualifiers(qualifiers.storage, qualifiers.words | member.qualifiers.words, member.qualifiers.layout)
            part = Declared(f"{name}.{member.name}" if name else member.name, member.type, own, member.span)
            location = own.layout.get("location", location)
        else:
            part = Declared(f"{name}[{position}]", child_type(type), qualifiers, declared.span)
        if location is not None:
            layout = {**part.qualifiers.layout, "location": location}
            part = replace(part, qualifiers=replace(part.qualifiers, layout=layout))
            location += varyings.locations_taken(part.type)
        yield part


def _port(declared: Declared, element: Numeric) -> Port:
    array = tuple(length or 0 for length in lengths(declared.type))
    port = Port(
        declared.name,
        "input",
        images.rows(declared.name, "input", array),
        layouts.packed(element),
        array=array,
        location=declared.qualifiers.layout.get("location"),
        declaration=declared.text,
        span=declared.span,
    )
    if declared.qualifiers.storage != "in":
        scalar = F32 if element.scalar.is_float else I32 if element.scalar.is_signed else U32
        port.kind, port.image = "output", ImageType("2D", scalar)
    return port
