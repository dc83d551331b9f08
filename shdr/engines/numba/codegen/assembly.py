"""Writes LLVM IR as text, which is several times as fast as building it from objects."""

from __future__ import annotations

import itertools
import re
import struct
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from shdr.ir.types import BOOL, F16, F32, F64, Number, Scalar
from shdr.lanes import switches

_FLOAT_NAMES = {F32: "float", F64: "double"}
_ODDS = {
    "": "",
    "rarely": ', !prof !{!"branch_weights", i32 1, i32 2000}',
    "usually": ', !prof !{!"branch_weights", i32 2000, i32 1}',
}
_MANGLED = {"float": "f32", "double": "f64", "ptr": "p0"}
_ABORT_IF = """declare i32 @puts(ptr)
declare i32 @fflush(ptr)
declare void @abort()
define internal void @abort_if(i1 %wrong, ptr %message) noinline #0 {
  br i1 %wrong, label %report, label %fine
report:
  call i32 @puts(ptr %message)
  call i32 @fflush(ptr null)
  call void @abort()
  unreachable
fine:
  ret void
}"""


class Extent(NamedTuple):
    """The bytes that may be reached through a pointer, and why its loads and stores stay within them.

    Every pointer that is dereferenced has one. When bounds are asserted, each access is tested against it.
    """

    reason: str
    start: Operand | None = None  # a pointer or an i64. None where the test is made by other code
    size: Operand | int = 0


class Operand(NamedTuple):
    type: str
    text: str
    extent: Extent | None = None  # of a pointer

    def __str__(self) -> str:
        return f"{self.type} {self.text}"

    @property
    def lanes(self) -> int:
        return int(self.type[1 : self.type.index(" ")]) if self.type[0] == "<" else 0

    @property
    def element(self) -> str:
        return self.type[self.type.rindex(" ") + 1 : -1] if self.type[0] == "<" else self.type

    def with_element(self, element: str) -> str:
        return vector_of(element, self.lanes)

    def owning(self, size: Operand | int, reason: str) -> Operand:
        """This pointer, as the start of an extent."""
        return Operand(self.type, self.text, Extent(reason, self, size))

    @property
    def size(self) -> int:
        """In memory, in bytes."""
        bits = int(mangled(self.element).replace("p0", "i64")[1:])
        return -(-bits * max(self.lanes, 1) // 8)


_VARIABLE = Extent("a variable is read and written whole, at its own type")


def llvm_type(type: Scalar) -> str:
    """A half is kept as its bits."""
    return _FLOAT_NAMES.get(type) or f"i{type.bits}"


def vector_of(element: str, lanes: int) -> str:
    return f"<{lanes} x {element}>" if lanes else element


def mangled(type: str) -> str:
    match = re.fullmatch(r"<(\d+) x (\w+)>", type)
    return f"v{match[1]}{mangled(match[2])}" if match else _MANGLED.get(type, type)


def constant(type: Scalar, number: Number) -> Operand:
    if type is F16:
        number = struct.unpack("h", struct.pack("e", number))[0]
    elif type.is_float:
        return Operand(llvm_type(type), "0x" + struct.pack(">d", number).hex())
    return Operand(llvm_type(type), ("true" if number else "false") if type is BOOL else str(int(number)))


def integer(number: int, like: str = "i64") -> Operand:
    """A constant of an integer type, or of a vector of them."""
    return Operand(like, f"splat ({Operand(like, '').element} {number})" if like[0] == "<" else str(number))


def vector(elements: Sequence[Operand]) -> Operand:
    return Operand(vector_of(elements[0].type, len(elements)), f"<{', '.join(map(str, elements))}>")


class LlvmModule:
    def __init__(self, triple: str) -> None:
        self._parts: dict[str, str] = {}
        self._tables: dict[bytes, str] = {}
        self.triple = triple

    def add(self, name: str, write: Callable[[], str]) -> str:
        """Adds a declaration or a definition, unless the module has it."""
        if name not in self._parts:
            self._parts[name] = ""
            self._parts[name] = write()
        return name

    def table(self, data: bytes) -> Operand:
        name = self._tables.setdefault(data, f"@table{len(self._tables)}")
        content = "\\" + data.hex("\\") if data else ""
        self.add(name, lambda: f'{name} = private constant [{len(data)} x i8] c"{content}", align 64')
        return Operand("ptr", name)

    def text(self) -> str:
        attributes = 'nounwind "min-legal-vector-width"="512" "prefer-vector-width"="512"'
        if "windows" not in self.triple:  # there LLVM always probes large frames, by calling `__chkstk`
            attributes += ' "probe-stack"="inline-asm"'
        return "\n".join(
            [f'target triple = "{self.triple}"', *self._parts.values(), f"attributes #0 = {{ {attributes} }}\n"]
        )


class Assembly:
    """The body of one function."""

    def __init__(self, module: LlvmModule) -> None:
        self.module = module
        self.asserts = switches.current().assert_bounds
        self.has_streamed = False
        self._entry: list[str] = []
        self._lines: list[str] = []
        self._numbers = itertools.count()
        self._open = True

    def definition(self, signature: str) -> str:
        return "\n".join([f"define {signature} #0 {{", *self._entry, *self._lines, "}"])

    def do(self, instruction: str) -> None:
        if not self._open:
            self.place(self.label())
        self._lines.append(instruction)

    def get(self, type: str, instruction: str) -> Operand:
        name = f"%r{next(self._numbers)}"
        self.do(f"{name} = {instruction}")
        return Operand(type, name)

    def binary(self, instruction: str, a: Operand, b: Operand | int) -> Operand:
        return self.get(a.type, f"{instruction} {a}, {(integer(b, a.type) if isinstance(b, int) else b).text}")

    def compare(self, predicate: str, a: Operand, b: Operand | int) -> Operand:
        return self.binary(predicate, a, b)._replace(type=a.with_element("i1"))

    def select(self, condition: Operand, a: Operand, b: Operand) -> Operand:
        return self.get(a.type, f"select {condition}, {a}, {b}")

    def cast(self, instruction: str, value: Operand, type: str) -> Operand:
        return value if value.type == type else self.get(type, f"{instruction} {value} to {type}")

    def call(self, result: str, name: str, *args: Operand) -> Operand:
        """Calls an intrinsic. In its name, `{0}` stands for the first argument's type, and so on."""
        name = "@" + name.format(*[mangled(arg.type) for arg in args], result=mangled(result))
        self.module.add(name, lambda: f"declare {result} {name}({', '.join(arg.type for arg in args)})")
        return self.invoke(result, name, args)

    def invoke(self, result: str, name: str, args: Sequence[Operand], convention: str = "") -> Operand:
        instruction = f"call {convention} {result} {name}({', '.join(map(str, args))})"
        if result == "void":
            self.do(instruction)
            return Operand("void", "")
        return self.get(result, instruction)

    def shuffle(self, a: Operand, b: Operand | None, lanes: Sequence[int | None]) -> Operand:
        if list(lanes) == list(range(a.lanes)):
            return a
        mask = vector([Operand("i32", "poison" if lane is None else str(lane)) for lane in lanes])
        return self.get(
            vector_of(a.element, len(lanes)), f"shufflevector {a}, {b or Operand(a.type, 'poison')}, {mask}"
        )

    def concatenate(self, parts: Sequence[Operand]) -> Operand:
        """Joins vectors of one type, padding their number to a power of two."""
        while len(parts) > 1:
            pairs = itertools.zip_longest(parts[::2], parts[1::2])
            parts = [self.shuffle(a, b, range(2 * a.lanes)) for a, b in pairs]
        return parts[0]

    def splat(self, scalar: Operand, lanes: int) -> Operand:
        type = vector_of(scalar.type, lanes)
        if scalar.text[0] != "%":
            return Operand(type, f"splat ({scalar})")
        first = self.get(type, f"insertelement {type} poison, {scalar}, i32 0")
        return self.get(type, f"shufflevector {first}, {type} poison, <{lanes} x i32> zeroinitializer")

    def assemble(self, scalars: Sequence[Operand]) -> Operand:
        result = Operand(vector_of(scalars[0].type, len(scalars)), "poison")
        for lane, scalar in enumerate(scalars):
            result = self.get(result.type, f"insertelement {result}, {scalar}, i32 {lane}")
        return result

    def extract(self, source: Operand, lane: int) -> Operand:
        return self.get(source.element, f"extractelement {source}, i32 {lane}")

    def offset(self, pointer: Operand, index: Operand | int, scale: int = 1) -> Operand:
        index = integer(index) if isinstance(index, int) else index
        moved = self.get(index.with_element("ptr"), f"getelementptr [{scale} x i8], {pointer}, {index}")
        return Operand(moved.type, moved.text, pointer.extent)

    def check(self, pointer: Operand, size: int, enabled: Operand | None = None) -> None:
        """Must come before each instruction that touches memory. Of a vector of pointers, only the `enabled` count."""
        assert pointer.extent, "a raw access needs a reason to be in bounds"
        if self.asserts:
            reason, start, room = pointer.extent
            if start:
                self._require(self._is_outside(pointer, size, start, room), enabled, reason)
            self.do(f"; in bounds: {reason}")

    def _is_outside(self, pointer: Operand, size: int, start: Operand, room: Operand | int) -> Operand:
        def number(operand: Operand) -> Operand:
            operand = self.cast("ptrtoint", operand, operand.with_element("i64"))
            return self.splat(operand, pointer.lanes) if operand.lanes < pointer.lanes else operand

        offset = self.binary("sub", number(pointer), number(start))
        room = number(integer(room) if isinstance(room, int) else room)
        is_late = self.compare("icmp ugt", offset, self.binary("sub", room, size))
        return self.binary("or", is_late, self.compare("icmp ult", room, size))

    def _require(self, outside: Operand, enabled: Operand | None, reason: str) -> None:
        outside = self.binary("and", outside, enabled) if enabled else outside
        if outside.lanes:
            outside = self.compare("icmp ne", self.cast("bitcast", outside, f"i{outside.lanes}"), 0)
        message = self.module.table(f"shdr: an access is out of bounds, though {reason}\0".encode())
        self.invoke("void", self.module.add("@abort_if", lambda: _ABORT_IF), [outside, message])

    def load(self, type: str, pointer: Operand, *, volatile: bool = False, invariant: bool = False) -> Operand:
        self.check(pointer, Operand(type, "").size if self.asserts else 0)
        note = ", !invariant.load !{}" if invariant else ""
        return self.get(type, f"load {'volatile ' if volatile else ''}{type}, {pointer}, align 1{note}")

    def store(self, value: Operand, pointer: Operand) -> None:
        self.check(pointer, value.size if self.asserts else 0)
        self.do(f"store {value}, {pointer}, align 1")

    def stream(self, value: Operand, pointer: Operand, alignment: int) -> None:
        """A non-temporal store. LLVM splits a vector into pieces that are no longer than their alignment."""
        self.check(pointer, value.size if self.asserts else 0)
        self.do(f"store {value}, {pointer}, align {alignment}, !nontemporal !{{i32 1}}")
        self.has_streamed = True

    def prefetch(self, pointer: Operand, *, write: bool = False) -> None:
        """A hint, which cannot fault."""
        self.call("void", "llvm.prefetch.p0", pointer, *[integer(n, "i32") for n in (int(write), 3, 1)])

    def variable(self, type: str) -> Operand:
        """Room for a value, zero at first. LLVM moves it to a register."""
        name = f"%s{next(self._numbers)}"
        self._entry += [f"{name} = alloca {type}", f"store {type} zeroinitializer, ptr {name}, align 1"]
        return Operand("ptr", name, _VARIABLE)

    def label(self) -> str:
        return f"b{next(self._numbers)}"

    def end(self, instruction: str) -> None:
        if self._open:
            self._lines.append(instruction)
        self._open = False

    def jump(self, label: str) -> None:
        self.end(f"br label %{label}")

    def place(self, label: str) -> None:
        self.jump(label)
        self._lines.append(f"{label}:")
        self._open = True

    def jump_if(self, condition: Operand, label: str, odds: str = "") -> None:
        following = self.label()
        self.end(f"br {condition}, label %{label}, label %{following}" + _ODDS[odds])
        self.place(following)

    @contextmanager
    def when(self, condition: Operand, odds: str = "") -> Iterator[None]:
        body, after = self.label(), self.label()
        self.jump_if(condition, body, odds)
        self.jump(after)
        self.place(body)
        yield
        self.place(after)

    @contextmanager
    def counting(self, first: Operand, stop: Operand) -> Iterator[Operand]:
        """A loop that runs at least once."""
        if (first.text, stop.text) == ("0", "1"):
            yield first
            return
        counter, top = self.variable(first.type), self.label()
        self.store(first, counter)
        self.place(top)
        current = self.load(first.type, counter)
        yield current
        self.store(following := self.binary("add", current, 1), counter)
        self.jump_if(self.compare("icmp ne", following, stop), top)
