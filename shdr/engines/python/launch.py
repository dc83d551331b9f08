"""Compiles a translated program, gives its global names their values, and runs every invocation of a frame."""

from __future__ import annotations

import ast
import contextlib
import linecache
from collections.abc import Iterator
from types import CodeType
from typing import Any

from shdr.engines.python.emit import module as m
from shdr.engines.python.emit import translate
from shdr.engines.python.exchanges import exchange
from shdr.engines.python.memory import Bytes, Regions, bytes_at, within
from shdr.engines.python.workgroup import Cancelled, Finished, Invocation, Namespace, Scheduler
from shdr.ir import nodes as n
from shdr.ir import semantics
from shdr.ir.frame import HEADER, ROW, FrameLayout, Variant
from shdr.ir.ops import Id
from shdr.ir.program import Program, Size
from shdr.support import limits
from shdr.support.span import SourceFile

_LAST_LINE = 1_000_000  # `#line` may give any number, and each line before it takes memory
_SUPPORT = {"within": within, "range": range, "Finished": Finished, "Cancelled": Cancelled, "barrier": None}


def prepare(program: Program, variant: Variant) -> PythonCode:
    return PythonCode(program, variant)


def _compile(file: SourceFile | None, function: ast.FunctionDef) -> CodeType:
    """Debuggers and tracebacks take the code for the shader's own."""
    return compile(ast.Module([function], []), file.name if file else "<built-in>", "exec", dont_inherit=True)


def _cached_lines(file: SourceFile) -> tuple[int, None, list[str], str]:
    """An entry for `linecache`, through which they find the lines even of a shader that has no file."""
    skipped = min(file.first_line - 1, _LAST_LINE)
    return len(file.text), None, ["\n"] * skipped + [f"{line}\n" for line in file.text.split("\n")], file.name


class PythonCode:
    def __init__(self, program: Program, variant: Variant) -> None:
        self.variant, self.layout = variant, FrameLayout(program)
        self.module = translate(program)
        with limits.deep_recursion():
            self.code = [_compile(file, function) for file, function in self.module.functions]
        self._lines = {file.name: _cached_lines(file) for file in {file for file, _ in self.module.functions if file}}
        self.module.functions.clear()

    def run(self, frame_address: int) -> None:
        """Returns early if the frame's stop flag is set. Several threads may call it at once."""
        linecache.cache.update(self._lines)  # again at each run, as shaders without a file share one name
        with contextlib.suppress(Cancelled):
            _Launch(self, frame_address).run()


def _memory_of(meaning: m.Meaning) -> n.Memory | None:
    if isinstance(meaning, m.Elements | m.UniformValue):
        return meaning.memory
    return meaning if isinstance(meaning, n.Memory) else None


def _points(size: Size) -> Iterator[Size]:
    return ((x, y, z) for z in range(size[2]) for y in range(size[1]) for x in range(size[0]))


class _Launch:
    """One run of a prepared program: reads the frame, gives the generated code its globals, runs the workgroups."""

    def __init__(self, prepared: PythonCode, frame: int) -> None:
        self.module, self.variant, self.layout, self.frame = prepared.module, prepared.variant, prepared.layout, frame
        stop, x, y, z, *self.offset, self.dimensions, rows = HEADER.unpack(bytes_at(frame, HEADER.size))
        self.stop = bytes_at(stop, 4).cast("i") if stop else [0]
        self.size: Size = (x, y, z)
        width, height, depth = self.variant.local_size
        self.groups: Size = (-(-x // width), -(-y // height), -(-z // depth))

        table = ROW.iter_unpack(bytes_at(frame + self.layout.table, rows * ROW.size))
        self.buffers = [Bytes(bytes_at(address, size), writable=bool(open_size)) for address, size, open_size in table]
        used = filter(None, map(_memory_of, self.module.meanings.values()))
        self.storages = {memory: self.storage(memory) for memory in [*used, *self.module.regions]}
        self.private = [memory for memory in self.storages if memory.space is n.Space.PRIVATE]
        self.ids = {each: name for name, each in self.module.meanings.items() if isinstance(each, m.LaunchValue)}
        self.variables = {
            name: semantics.normalise(each.type, 0)
            for name, each in self.module.meanings.items()
            if isinstance(each, n.Var)
        }

        self.namespace: Namespace = {"__name__": "shader"}
        self.namespace |= {name: self.value(each, self.storages) for name, each in self.module.meanings.items()}
        for code in prepared.code:
            exec(code, self.namespace)

    def storage(self, memory: n.Memory) -> Bytes:
        if memory.space is n.Space.BUFFER:
            return self.buffers[self.layout.regions[memory]]
        if memory.space is n.Space.UNIFORM:
            return Bytes(bytes_at(self.frame + self.layout.uniforms[memory], memory.size or 0), writable=False)
        if memory.space is n.Space.CONSTANT:
            return Bytes(memoryview(memory.data), writable=False)
        if memory.size is None:
            return Bytes(memoryview(bytearray(self.variant.shared_sizes[self.layout.launch_sized.index(memory)])))
        return Bytes(memoryview(bytearray(memory.size)))

    def value(self, meaning: m.Meaning, storages: dict[n.Memory, Bytes]) -> Any:
        """What a global name holds at the launch's start."""
        match meaning:
            case m.Operation(op, type, operand):
                return semantics.operation(op, type, operand) if op else semantics.fitting(type)
            case m.Special(type, bits):
                return semantics.from_bits(type, bits)
            case m.Elements(memory, type):
                return storages[memory].elements(type)
            case m.UniformValue(memory, offset, type):
                return getattr(storages[memory], repr(type))[offset]
            case n.Memory():
                return storages[meaning]
            case m.Exchange():
                return exchange(meaning, self.variant.subgroup_size)
            case m.LaunchValue(id, axis):
                return self.launch_ids().get(id, (0, 0, 0))[axis]
            case m.Support("regions"):
                numbered = {region: storages[memory] for memory, region in self.module.regions.items()}
                return Regions(dict(enumerate(self.buffers)) | numbered)
            case m.Support(name):
                return self.stop if name == "stop" else _SUPPORT[name]
        return None

    def launch_ids(self) -> dict[Id, Any]:
        return {
            Id.LOCAL_SIZE: self.variant.local_size,
            Id.GROUP_COUNT: self.groups,
            Id.GLOBAL_SIZE: self.size,
            Id.GLOBAL_OFFSET: self.offset,
            Id.DIMENSIONS: (self.dimensions,),
            Id.UNEVEN: (int(self.variant.uneven),),
            Id.SUBGROUP_SIZE: (self.variant.subgroup_size,),
        }

    def named(self, id: Id, values: tuple[int, ...]) -> Namespace:
        """Those of an id's components that the program uses."""
        return {
            self.ids[key]: value for axis, value in enumerate(values) if (key := m.LaunchValue(id, axis)) in self.ids
        }

    def first_state(self, index: int, local_id: Size) -> tuple[Namespace, list[Bytes]]:
        """The names that an invocation starts with in every workgroup, and its private memories."""
        subgroup, lane = divmod(index, self.variant.subgroup_size)
        state = self.variables | self.named(Id.LOCAL_ID, local_id) | self.named(Id.LOCAL_INDEX, (index,))
        state |= self.named(Id.SUBGROUP_ID, (subgroup,)) | self.named(Id.SUBGROUP_LANE, (lane,))
        storages = self.storages
        if self.module.waits and self.private:  # otherwise invocations run one by one, and one copy serves them all
            storages = storages | {memory: self.storage(memory) for memory in self.private}
            for name, meaning in self.module.meanings.items():
                if meaning == m.Support("regions") or _memory_of(meaning) in self.private:
                    state[name] = self.value(meaning, storages)
        return state, [storages[memory] for memory in self.private]

    def run(self) -> None:
        local_ids = list(_points(self.variant.local_size))
        slots = [(index, local_id, *self.first_state(index, local_id)) for index, local_id in enumerate(local_ids)]
        shared = [storage for memory, storage in self.storages.items() if memory.space is n.Space.SHARED]
        entry = self.namespace[self.module.entry]
        scheduler = Scheduler(self.namespace, list(self.variables), self.variant.subgroup_size)
        for group in _points(self.groups):
            self.namespace |= self.named(Id.GROUP_ID, group)
            for storage in shared:
                storage.clear()
            if self.module.waits:
                scheduler.run([Invocation(index, state.copy(), entry(())) for index, state in self.start(group, slots)])
                continue
            for _, state in self.start(group, slots):
                self.namespace |= state
                try:  # noqa: SIM105 (`suppress` costs as much as a small shader)
                    entry()
                except Finished:
                    pass

    def start(
        self, group: Size, slots: list[tuple[int, Size, Namespace, list[Bytes]]]
    ) -> Iterator[tuple[int, Namespace]]:
        """Readies each invocation of a workgroup in turn, and gives its index and state."""
        corner = [index * size for index, size in zip(group, self.variant.local_size, strict=True)]
        width, height, depth = (size - start for size, start in zip(self.size, corner, strict=True))
        global_ids = self.named(Id.GLOBAL_ID, (0, 1, 2)).items()
        for index, local_id, state, private in slots:
            if self.stop[0]:
                raise Cancelled
            if local_id[0] < width and local_id[1] < height and local_id[2] < depth:
                for name, axis in global_ids:
                    state[name] = corner[axis] + local_id[axis]
                for storage in private:
                    storage.clear()
                yield index, state
