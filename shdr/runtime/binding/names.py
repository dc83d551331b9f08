"""From the name of an argument to the resource, or the part of one, that it stands for."""

from __future__ import annotations

import math
import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, replace

from shdr.ir.program import Port, Program
from shdr.ir.shapes import Array, Matrix, Shape, Struct, Vector
from shdr.ir.stages import FragmentProgram
from shdr.runtime.binding.dtypes import type_name
from shdr.runtime.options import OptionArguments
from shdr.support.errors import BindingError, Remedy, did_you_mean

BLOCKS = ("buffer", "uniform_block", "push_constant")
PICTURES = ("image", "texture", "input", "output")

_LONGEST_DECLARATION = 160
_STEP = re.compile(r"\.([^.\[\]]+)|\[\s*(\d{1,18})\s*\]")
_PLACE = re.compile(r"@(?:push|(\d{1,10})\.(\d{1,10}))(?=$|[.\[])", re.ASCII)
_COMPONENTS = {letter: index for letters in ("xyzw", "rgba", "stpq") for index, letter in enumerate(letters)}


@dataclass(frozen=True, slots=True)
class Selection:
    """What an argument's name selects: a resource, some of an array of them, or a member or element within one."""

    port: Port
    name: str  # a spelling that leads here
    shape: Shape | None
    indices: tuple[int, ...] = ()  # into an array of resources; fewer than it has axes stand for a run of its rows
    path: tuple[int, ...] = ()  # the members and elements taken, in order
    offset: int = 0  # in bytes, from the start of the row

    @property
    def several(self) -> bool:
        return len(self.indices) < len(self.port.array)

    @property
    def whole(self) -> bool:
        return not self.path

    @property
    def row(self) -> int:
        strides = (math.prod(self.port.array[axis + 1 :]) for axis in range(len(self.indices)))
        return sum(index * stride for index, stride in zip(self.indices, strides, strict=True))

    @property
    def _wraps_array(self) -> bool:
        """Whether it is the block around a buffer that its source declares as a bare array, and so has its name."""
        fields = self.shape.fields if isinstance(self.shape, Struct) and self.whole and not self.several else ()
        own = self.port.name.rpartition(".")[2]
        return len(fields) == 1 and fields[0].name == own and isinstance(fields[0].shape, Array)

    def member(self, name: str) -> Selection:
        shape = self.shape
        if self.several:
            raise BindingError(f"'{self.name}' is an array, so '{name}' needs an index: '{self.name}[0].{name}'")
        if isinstance(shape, Vector) and _COMPONENTS.get(name, shape.count) < shape.count:
            return replace(self.element(_COMPONENTS[name]), name=f"{self.name}.{name}")
        fields = shape.fields if isinstance(shape, Struct) else ()
        for index, field in enumerate(fields):
            if field.name == name:
                return self._part("" if self._wraps_array else f".{name}", field.shape, index, field.offset)
        names = [field.name for field in fields]
        hint = did_you_mean(name, names) or (f"it has {', '.join(names)}" if names else "it has no members")
        raise BindingError(f"'{self.name}' has no member '{name}'; {hint}")

    def element(self, index: int) -> Selection:
        if self._wraps_array:
            return self.member(self.port.name.rpartition(".")[2]).element(index)
        if self.several:
            length: int | None = self.port.array[len(self.indices)]
            found = replace(self, name=f"{self.name}[{index}]", indices=(*self.indices, index))
        else:
            array = _as_array(self.shape)
            if array is None:
                raise BindingError(f"'{self.name}' is not an array, so it has no element {index}")
            length, found = array.length, self._part(f"[{index}]", array.element, index, index * array.stride)
        if length is not None and index >= length:
            raise BindingError(f"'{self.name}' has {length} elements, so there is no '{found.name}'")
        return found

    def follow(self, steps: str) -> Selection:
        """The part that a path such as `[2].color` leads to."""
        target, at = self, 0
        while at < len(steps):
            step = _STEP.match(steps, at)
            if step is None:
                raise BindingError(f"'{self.name}{steps}' is not a path such as 'lights[2].color'")
            target, at = target.member(step[1]) if step[1] else target.element(int(step[2])), step.end()
        return target

    def parts_within(self, mask: int) -> Iterator[Selection]:
        """The members and elements that hold a byte of `mask`, whose bit 0 is this target's first byte."""
        shape = self.shape
        if isinstance(shape, Struct):
            for field in shape.fields:
                if inner := (mask >> field.offset) & ((1 << (field.shape.size or mask.bit_length())) - 1):
                    yield from self.member(field.name).parts_within(inner)
        elif isinstance(shape, Array) and (mask & 1 == 0 or isinstance(shape.element, Struct | Array)):
            while mask:
                index = ((mask & -mask).bit_length() - 1) // shape.stride
                inner = (mask >> index * shape.stride) & ((1 << shape.stride) - 1)
                mask ^= inner << index * shape.stride
                yield from self.element(index).parts_within(inner)
        else:
            yield self

    def _part(self, step: str, shape: Shape, index: int, offset: int) -> Selection:
        return Selection(self.port, self.name + step, shape, self.indices, (*self.path, index), self.offset + offset)

    def described(self, in_context: bool = False) -> str:
        """The name and what the shader declares, for a message."""
        declared = textwrap.shorten(self.port.declaration, _LONGEST_DECLARATION, placeholder=" ...")
        if not self.whole and self.shape is not None:
            declared = type_name(self.shape) + (f" in {declared}" if in_context and declared else "")
        return f"'{self.name}' ({declared})" if declared else f"'{self.name}'"

    def __str__(self) -> str:
        return self.described(in_context=True)


def _as_array(shape: Shape | None) -> Array | None:
    """Whatever can be indexed, seen as an array."""
    if isinstance(shape, Vector) and shape.count > 1:
        return Array(replace(shape, count=1), shape.count, shape.scalar.size)
    if isinstance(shape, Matrix) and shape.row_major:
        return Array(Array(Vector(shape.scalar), shape.rows, shape.stride), shape.columns, shape.scalar.size)
    if isinstance(shape, Matrix):
        return Array(Vector(shape.scalar, shape.rows), shape.columns, shape.stride)
    return shape if isinstance(shape, Array) else None


def is_block(port: Port) -> bool:
    return port.kind in BLOCKS and isinstance(port.shape, Struct)


class Names:
    """A program's keywords and positions."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._roots: dict[str, Selection] = {}
        self._members: dict[str, list[Selection]] = {}  # of blocks that have an instance name
        self.ports: dict[Port, Selection] = {}
        # What the shader's own code can say comes before block names, which have a scope of their own.
        for port in program.ports:
            if (name := port.instance if is_block(port) else port.name) is not None:
                self.ports[port] = self._roots[name] = Selection(port, name, port.shape)
        for port in filter(is_block, program.ports):
            self._add_block(port)
        for alias, port in program.aliases.items() if isinstance(program, FragmentProgram) else ():
            self._roots[alias] = self.ports[port]
        self._dotted = [name for name in self._roots if "." in name]
        for name in self._dotted:
            if self._roots[name].port.kind == "input":
                self._members.setdefault(name.rpartition(".")[2], []).append(self._roots[name])

    def _add_block(self, port: Port) -> None:
        assert isinstance(port.shape, Struct)
        name = port.name
        while name in self._roots and port.instance is None:
            name += "_"
        block = self._roots.setdefault(name, Selection(port, name, port.shape))
        if block.port is port:
            self.ports[port] = block
        if port.array:
            return
        for field in port.shape.fields:
            if port.instance is None:
                self._members[field.name] = [replace(block.member(field.name), name=field.name)]
            elif not any(each.port.instance is None for each in self._members.get(field.name, ())):
                member = self._roots[port.instance].member(field.name)
                self._members.setdefault(field.name, []).append(member)

    def resolve(self, keyword: str) -> Selection:
        if keyword in self._roots:
            return self._roots[keyword]
        if place := _PLACE.match(keyword):
            return self._at(place).follow(keyword[place.end() :])
        # A struct's samplers and an input block's members are ports, with dots in their names.
        for end in [match.start() for match in re.finditer(r"[.\[]", keyword)][::-1]:
            if keyword[:end] in self._roots:
                return self._roots[keyword[:end]].follow(keyword[end:])
        first = re.split(r"[.\[]", keyword, maxsplit=1)[0]
        candidates = self._members.get(first, [])
        if len(candidates) == 1:
            return candidates[0].follow(keyword[len(first) :])
        if candidates:
            raise BindingError(f"'{first}' is ambiguous: say {' or '.join(repr(each.name) for each in candidates)}")
        raise self._unknown(keyword, first)

    def _at(self, place: re.Match[str]) -> Selection:
        """The resource that "@SET.BINDING" or "@push" stands for. Of blocks that are views of one memory, the first."""
        wanted = f"@{int(place[1])}.{int(place[2])}" if place[1] else place[0]
        places = {port: self._place_of(port) for port in self._program.ports}
        found = [port for port in places if places[port] == wanted]
        if not found:
            known = ", ".join(dict.fromkeys(filter(None, places.values()))) or "none with a binding"
            raise BindingError(f"{self._program.name} has no resource at {wanted}; it has {known}")
        if len(found) > 1 and found not in self.sharing():
            names = " or ".join(repr(self.ports[port].name) for port in found)
            raise BindingError(f"'{wanted}' is ambiguous: say {names}")
        return self.ports[found[0]]

    def _place_of(self, port: Port) -> str | None:
        if self._program.kind == "opencl":
            return f"@0.{self._program.ports.index(port)}"
        if port.kind == "push_constant":
            return "@push"
        return None if port.binding is None else f"@{port.set or 0}.{port.binding}"

    def is_place(self, keyword: str) -> bool:
        """Whether a keyword names a whole binding, and so any of the blocks that share it."""
        return _PLACE.fullmatch(keyword) is not None

    def group(self, keyword: str) -> Selection | None:
        """A name that stands for no data itself, but begins the names of resources: `layer`, for `layer.map`."""
        first = next((name for name in self._dotted if name.startswith((f"{keyword}.", f"{keyword}["))), None)
        return None if first is None or keyword in self._roots else Selection(self._roots[first].port, keyword, None)

    def row(self, port: Port, number: int) -> Selection:
        """One element of an array of resources, counting through all its axes; or the port, if it is no array."""
        target = self.ports[port]
        for axis, length in enumerate(port.array):
            target = target.element(number // math.prod(port.array[axis + 1 :]) % length)
        return target

    def spelled(self, name: str) -> str:
        """A resource's name, with its members if it is a block: `Params{width, height}`."""
        port = self._roots[name].port
        fields = port.shape.fields if is_block(port) and isinstance(port.shape, Struct) else ()
        return f"{name}{{{', '.join(field.name for field in fields)}}}" if fields else name

    def _unknown(self, keyword: str, word: str) -> BindingError:
        """`word` is the keyword's first part."""
        message = f"{self._program.name} has no parameter '{keyword}'"
        if any(constant.name == word for constant in self._program.constants):
            return BindingError(message).advising(Remedy.CONSTANT, word)
        if hint := did_you_mean(word, [*self._roots, *self._members]):
            return BindingError(f"{message}; {hint}")
        if word in OptionArguments.__annotations__:
            return BindingError(message).advising(Remedy.OPTION, word)
        listed = ", ".join(self.spelled(self.ports[port].name) for port in self._program.ports)
        return BindingError(f"{message}; it has {listed or 'none'}")

    def positional(self) -> list[Port]:
        """The ports that may be given by position, in order. A fragment shader's outputs come last."""
        ports = self._program.ports
        if self._program.kind == "opencl":
            return list(ports)
        order: dict[Port, tuple[int, int]] = {}
        place = (0, 0)
        for port in ports:
            if port.kind in ("buffer", "image", "texture") and not (port.image and port.image.dimension == "Sampler"):
                # With no binding, a resource stays behind the one declared before it.
                order[port] = place = place if port.binding is None else (port.set or 0, port.binding)
        outputs = sorted((port for port in ports if port.kind == "output"), key=lambda port: port.location or 0)
        return sorted(order, key=order.__getitem__) + outputs

    def sharing(self) -> list[list[Port]]:
        """The groups of blocks that are views of one memory."""
        groups: dict[tuple[str, str, int, int], list[Port]] = {}
        for port in self._program.ports:
            if is_block(port) and port.binding is not None:
                groups.setdefault((port.kind, port.register, port.set or 0, port.binding), []).append(port)
        return [group for group in groups.values() if len(group) > 1]
