"""Values as the CPU holds them: one scalar if uniform, else a vector for each register's worth of lanes."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

from shdr.engines.numba.codegen import assembly
from shdr.engines.numba.codegen.assembly import Assembly, Extent, Operand, integer, llvm_type, vector_of
from shdr.engines.numba.target import Target
from shdr.ir.types import BOOL, Number, Scalar
from shdr.lanes.build.storage import Scratch

FRAME, SCRATCH = Operand("ptr", "%frame"), Operand("ptr", "%scratch")
WIDEST_SCALAR = max(type.size for type in Scalar)
_TESTED = "the lane passes test each access against its memory's size"


class Held(NamedTuple):
    type: Scalar
    parts: tuple[Operand, ...]
    constant: Number | None = None
    pattern: tuple[Number, ...] | None = None  # each lane's number, if they are known and differ
    base: tuple[Operand, int] | None = None  # of an address: a pointer or a number, and the constant added to it

    @property
    def varies(self) -> bool:
        return self.parts[0].type[0] == "<"

    @property
    def scalar(self) -> Operand:
        assert not self.varies
        return self.parts[0]


class Registers:
    """Without mask registers a varying bool is all ones or all zeros in 32 bits, which is what comparisons give."""

    def __init__(self, out: Assembly, target: Target, width: int, scratch: Scratch) -> None:
        self.out, self.target, self.width = out, target, width
        self.lanes = min(width, target.lanes)
        self.count = width // self.lanes
        self.staging_row = width * WIDEST_SCALAR  # bytes for any one value
        self.extent: tuple[Held, Held] | None = None  # of the machine operation at hand, when bounds are asserted
        self._mask_type = vector_of("i1" if target.avx512 else "i32", self.lanes)
        self._scratch = scratch
        self._staging = self._shuffled = range(0)
        self.is_hot = False  # whether the code at hand is worth making longer to make it faster

    @property
    def prefers_scalar_loads(self) -> bool:
        return self.is_hot and not self.target.gathers_quickly

    def literal(self, type: Scalar, data: Number | tuple[Number, ...]) -> Held:
        if not isinstance(data, tuple):
            return Held(type, (assembly.constant(type, data),), data)
        if type is BOOL and not self.target.avx512:
            lanes = [integer(-int(number), "i32") for number in data]
        else:
            lanes = [assembly.constant(type, number) for number in data]
        parts = tuple(assembly.vector(lanes[at : at + self.lanes]) for at in range(0, self.width, self.lanes))
        return Held(type, parts, pattern=data)

    def part_type(self, type: Scalar) -> str:
        return self._mask_type if type is BOOL else vector_of(llvm_type(type), self.lanes)

    def lane(self, value: Held, number: int) -> Held:
        part, place = divmod(number, self.lanes)
        scalar = self.out.extract(value.parts[part], place)
        return Held(value.type, (self.truth(scalar) if value.type is BOOL else scalar,))

    def spread(self, value: Held) -> Held:
        if value.varies:
            return value
        scalar = value.scalar
        if value.type is BOOL and not self.target.avx512:
            known = value.constant is not None
            scalar = integer(-bool(value.constant), "i32") if known else self.out.cast("sext", scalar, "i32")
        return Held(value.type, (self.out.splat(scalar, self.lanes),) * self.count, value.constant)

    def each(self, type: Scalar, compute: Callable[..., Operand], *args: Held) -> Held:
        """Applies something to the arguments' parts in turn."""
        if any(arg.varies for arg in args):
            args = tuple(map(self.spread, args))
        return Held(type, tuple(map(compute, *[arg.parts for arg in args])))

    def truth(self, mask: Operand) -> Operand:
        """Part of a bool, as LLVM's `i1`s."""
        return mask if mask.element == "i1" else self.out.compare("icmp slt", mask, 0)

    def mask(self, truth: Operand) -> Operand:
        return self.out.cast("sext", truth, self._mask_type) if truth.lanes else truth

    def _bits(self, mask: Operand) -> Operand:
        return self.out.cast("bitcast", self.truth(mask), f"i{self.lanes}")

    def ballot(self, mask: Held) -> Operand:
        words = [self.out.cast("zext", self._bits(part), "i64") for part in self.spread(mask).parts]
        shifted = [self.out.binary("shl", word, at * self.lanes) if at else word for at, word in enumerate(words)]
        return functools.reduce(functools.partial(self.out.binary, "or"), shifted)

    def _all_are(self, mask: Held, combine: str, bits: int) -> Operand:
        combined = functools.reduce(functools.partial(self.out.binary, combine), self.spread(mask).parts)
        return self.out.compare("icmp eq", self._bits(combined), bits)

    def none(self, mask: Held) -> Operand:
        return self._all_are(mask, "or", 0)

    def all(self, mask: Held) -> Operand:
        return self._all_are(mask, "and", -1)

    def branch_on_all(self, mask: Held, whole: Callable[[], None], masked: Callable[[], None]) -> None:
        if mask.constant:
            whole()
            return
        after = self.out.label()
        with self.out.when(self.all(mask)):
            whole()
            self.out.jump(after)
        masked()
        self.out.place(after)

    def joined(self, type: Scalar, pieces: Sequence[Operand]) -> Held:
        """The value whose lanes are those of some equal vectors, in order."""
        together = len(pieces) // self.count
        return Held(
            type, tuple(self.out.concatenate(pieces[at : at + together]) for at in range(0, len(pieces), together))
        )

    def pieces(self, value: Held, count: int) -> list[Operand]:
        size = self.width // count
        starts = range(0, self.lanes, size)
        return [
            self.out.shuffle(part, None, range(at, at + size)) for part in self.spread(value).parts for at in starts
        ]

    def allocate(self, size: int) -> range:
        """Scratch memory for the code generator's own use."""
        start = self._scratch.allocate(size)
        return range(start, start + size)

    def in_scratch(self, room: range, reason: str) -> Operand:
        return self.out.offset(SCRATCH, room.start).owning(len(room), reason)

    def staging(self, rows: int = 1) -> Operand:
        """Room to pass values to code that works lane by lane, each in a row. It lasts for one operation."""
        if len(self._staging) < rows * self.staging_row:
            self._staging = self.allocate(max(rows * self.staging_row, 2 * len(self._staging)))
        return self.in_scratch(self._staging, "staging memory has a row for each value")

    def shuffled(self) -> Operand:
        """Room for a value that lanes pick from. A gather stages its indices, so this must lie apart from `staging`."""
        self._shuffled = self._shuffled or self.allocate(self.staging_row)
        return self.in_scratch(self._shuffled, "the lane is taken modulo the gang's width")

    def pointer(self, address: Held) -> Operand:
        """For a machine operation's address."""
        base, displacement = address.base or (address.scalar, 0)  # so that the addition is left to the instruction
        pointer = self.out.offset(self.out.cast("inttoptr", base, "ptr"), displacement)
        if not self.out.asserts:
            return pointer._replace(extent=Extent(_TESTED))
        assert self.extent, "a machine operation on memory needs an extent"
        start, size = self.extent
        if start.varies:  # each lane has its own memory, which `check_lanes` tests
            return pointer._replace(extent=Extent(_TESTED))
        return pointer._replace(extent=Extent(_TESTED, start.scalar, size.scalar))

    def check_lanes(self, lanes: Operand, base: Operand, index: Held, scale: int, size: int) -> None:
        """Like `Assembly.check`, for `size` bytes at `base + index * scale` in the lanes whose bits are set."""
        out, extent = self.out, base.extent
        assert extent, "a raw access needs a reason to be in bounds"
        for at, part in enumerate(self.spread(index).parts if out.asserts else ()):
            bits = out.cast("trunc", out.binary("lshr", lanes, at * self.lanes), f"i{self.lanes}")
            if self.extent and self.extent[0].varies and extent.reason == _TESTED:
                base = base._replace(extent=Extent(_TESTED, *[self.spread(each).parts[at] for each in self.extent]))
            out.check(out.offset(base, part, scale), size, out.cast("bitcast", bits, vector_of("i1", self.lanes)))

    def write(self, value: Held, pointer: Operand) -> None:
        for at, part in enumerate(self.spread(value).parts):
            self.out.store(part, self.out.offset(pointer, at, self.lanes * value.type.size))

    def read(self, type: Scalar, pointer: Operand) -> Held:
        part, size = self.part_type(type), self.lanes * type.size
        return Held(type, tuple(self.out.load(part, self.out.offset(pointer, at, size)) for at in range(self.count)))
