"""What the code that an entry function can reach reads, writes and waits for."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from shdr.ir import nodes as n
from shdr.ir import walk
from shdr.ir.analysis.points_to import HostPointer, PointsTo
from shdr.ir.ops import Id, SubgroupOp, Update
from shdr.ir.program import Port, Program

_NEIGHBOURS = (SubgroupOp.NEIGHBOUR_X, SubgroupOp.NEIGHBOUR_Y)
_POSITIONS = (Id.GLOBAL_ID, Id.LOCAL_ID, Id.GROUP_ID)
_SHAPELESS = (Id.GLOBAL_ID, Id.GLOBAL_SIZE, Id.GLOBAL_OFFSET, Id.DIMENSIONS)


@dataclass(slots=True)
class Usage:
    """A uniform or an id counts as read only if its value can have an effect."""

    read: set[n.Memory] = field(default_factory=set)
    written: set[n.Memory] = field(default_factory=set)
    loads: dict[n.Memory, list[tuple[n.Load, int]]] = field(default_factory=dict)  # each with the target that matters
    ids: set[tuple[Id, int]] = field(default_factory=set)  # with the axis
    followed: set[HostPointer] = field(default_factory=set)  # addresses from the host that are dereferenced
    written_through: set[HostPointer] = field(default_factory=set)
    atomic_sizes: dict[n.Memory, int] = field(default_factory=dict)  # in bytes, of the widest atomic on each memory
    atomic_size_by_address: int = 0  # likewise, of those through an address from the host
    barriers: bool = False
    atomics: bool = False
    subgroups: bool = False
    reports: bool = False  # a printf or an assert

    def bytes_read(self, memory: n.Memory, size: int) -> int:
        """A mask in which bit k is set if byte k of the memory's first `size` can have an effect."""
        mask = 0
        for load, component in self.loads.get(memory, ()):
            mask |= _bytes_read(load, component, size)
        return mask

    def touches(self, memory: n.Memory) -> bool:
        return memory in self.read or memory in self.written

    def uses(self, port: Port) -> bool:
        return any(self.touches(memory) for row in port.memories for memory in row)

    def writes(self, port: Port) -> bool:
        return any(memory in self.written for row in port.memories for memory in row)

    @property
    def shared(self) -> bool:
        return any(memory.space is n.Space.SHARED for memory in self.read | self.written)

    def bytes_in(self, space: n.Space) -> int:
        """Of the memories that have a fixed size."""
        return sum(memory.size or 0 for memory in self.read | self.written if memory.space is space)

    @property
    def private_bytes(self) -> int:
        return self.bytes_in(n.Space.PRIVATE)

    @property
    def beyond_x(self) -> bool:
        """Whether an invocation asks where it is along y or z."""
        return any(id in _POSITIONS and axis > 0 for id, axis in self.ids)

    @property
    def sees_workgroups(self) -> bool:
        """Whether the result can depend on the local size."""
        return self.barriers or self.subgroups or self.shared or any(id not in _SHAPELESS for id, _ in self.ids)


def usage_of(program: Program) -> Usage:
    return _Survey(program).usage


# A value that matters only if something that matters depends on it: a variable, or a function's nth result.
_Value = n.Var | tuple[n.Function, int]


class _Survey:
    """Collects what the statements that the entry reaches read, write and need of an engine."""

    def __init__(self, program: Program) -> None:
        self.usage = Usage()
        self.code: dict[n.Function, list[n.Statement]] = {}
        self.effective: list[n.Expr] = []
        self.sources: dict[_Value, list[n.Expr | _Value | n.Load]] = defaultdict(list)
        pending = [program.entry] if program.entry else []
        while pending:
            function = pending.pop()
            if function not in self.code:
                self.code[function] = list(_reachable(function.body))
                pending += [each.function for each in self.code[function] if isinstance(each, n.Call)]
        self.pointers = PointsTo(program, self.code)
        for function, statements in self.code.items():
            for statement in statements:
                self._note(function, statement)
        self._follow_effects()

    def _note(self, function: n.Function, statement: n.Statement) -> None:
        match statement:
            case n.Assign():
                self.sources[statement.target].append(statement.value)
            case n.Call():
                for parameter, argument in zip(statement.function.parameters, statement.args, strict=True):
                    self.sources[parameter].append(argument)
                for index, target in enumerate(statement.targets):
                    self.sources[target].append((statement.function, index))
            case n.Return():
                for index, value in enumerate(statement.values):
                    self.sources[function, index].append(value)
            case n.Load():
                self._note_load(statement)
            case _:
                self.effective += walk.operands(statement)
                self._note_effect(statement)

    def _note_load(self, load: n.Load) -> None:
        memories, pointers = self.pointers.targets(load.address.memory)
        self.usage.followed |= pointers
        self.usage.read.update(memory for memory in memories if memory.space is not n.Space.UNIFORM)
        for target in load.targets:
            self.sources[target] += [load, *walk.operands(load)]

    def _note_effect(self, statement: n.Statement) -> None:
        usage = self.usage
        match statement:
            case n.Store() | n.Atomic():
                memories, pointers = self.pointers.targets(statement.address.memory)
                usage.followed |= pointers
                if isinstance(statement, n.Atomic):
                    usage.atomics = True
                    usage.read |= memories
                    self._note_atomic(statement.target.type.size, memories, bool(pointers))
                if isinstance(statement, n.Store) or statement.update is not Update.LOAD:
                    usage.written.update(memory for memory in memories if memory.space is not n.Space.UNIFORM)
                    usage.written_through |= pointers
            case n.Collective(share=share) if share in _NEIGHBOURS:
                pass  # a quad is no subgroup, and whoever launches one fixes its shape
            case n.Collective() | n.Barrier(scope="subgroup"):
                usage.subgroups = True
            case n.Barrier():
                usage.barriers = True
            case n.Print() | n.Require(kind="assert"):
                usage.reports = True

    def _note_atomic(self, size: int, memories: set[n.Memory], by_address: bool) -> None:
        usage = self.usage
        for memory in memories:
            usage.atomic_sizes[memory] = max(usage.atomic_sizes.get(memory, 0), size)
        if by_address:
            usage.atomic_size_by_address = max(usage.atomic_size_by_address, size)

    def _follow_effects(self) -> None:
        pending: list[n.Expr | _Value] = list(self.effective)
        while pending:
            value = pending.pop()
            if isinstance(value, n.Apply):
                pending += value.args
            elif isinstance(value, n.Var | tuple):
                for source in self.sources.pop(value, ()):
                    if isinstance(source, n.Load):
                        self._note_effective_load(source, source.targets.index(value))
                    else:
                        pending.append(source)
            elif isinstance(value, n.LaunchId) and not value.for_quad:
                self.usage.ids.add((value.id, value.axis))
            elif isinstance(value, n.SizeOf):
                self.usage.read |= self.pointers.targets(value.memory)[0]
                if not isinstance(value.memory, n.Memory):
                    pending.append(value.memory)

    def _note_effective_load(self, load: n.Load, component: int) -> None:
        for memory in self.pointers.targets(load.address.memory)[0]:
            self.usage.read.add(memory)
            self.usage.loads.setdefault(memory, []).append((load, component))


def _reachable(body: n.Body) -> Iterator[n.Statement]:
    """Like `walk.statements`, but skips the arms that a constant condition rules out."""
    pending = body[::-1]
    while pending:
        statement = pending.pop()
        if isinstance(statement, n.If) and isinstance(statement.condition, n.Const):
            pending += reversed(statement.then if statement.condition.value else statement.otherwise)
            continue
        yield statement
        for nested in reversed(walk.bodies(statement)):
            pending += reversed(nested)


def _bytes_read(load: n.Load, component: int, size: int) -> int:
    """The bytes of a memory of `size` that one of a load's targets may come from, as a bit mask."""
    width = load.targets[component].type.size
    start = load.address.offset + component * width
    steps = []
    for subscript in load.address.subscripts:
        if isinstance(subscript.index, n.Const):
            start += int(subscript.index.value) * subscript.stride
        elif subscript.length is None or subscript.stride <= 0:
            return (1 << size) - 1
        else:
            steps.append((subscript.stride, subscript.length))
    if not 0 <= start < size:
        return 0
    mask = ((1 << width) - 1) << start
    for stride, length in steps:
        copies = 1
        while copies < length:  # doubling keeps a long array cheap
            more = min(copies, length - copies)
            mask |= mask << more * stride
            copies += more
    return mask & ((1 << size) - 1)
