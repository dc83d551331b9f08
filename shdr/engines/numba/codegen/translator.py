"""Walks a gang's Python AST (see `shdr.lanes.masks`) and writes the function that runs a range of items."""

from __future__ import annotations

import ast
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from shdr.engines.numba.codegen import (
    arithmetic,
    atomics,
    conversions,
    crossing,
    huge,
    memory,
    products,
    runs,
    scattered,
    transposes,
)
from shdr.engines.numba.codegen.assembly import Assembly, LlvmModule, Operand, integer
from shdr.engines.numba.codegen.calls import Calls
from shdr.engines.numba.codegen.registers import FRAME, Held, Registers
from shdr.engines.numba.machine_code import SYMBOL
from shdr.engines.numba.target import Target
from shdr.ir import frame
from shdr.ir.ops import Op
from shdr.ir.types import BOOL, U32, Scalar
from shdr.lanes.masks.syntax import COMPARATORS, OPERATORS
from shdr.lanes.routines import ENTRY, GangProgram

_OPS: dict[type, Op] = {syntax: Op(op) for op, syntax in (OPERATORS | COMPARATORS).items()} | {ast.Invert: Op.NOT}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "all": crossing.every,
    "spread": Registers.spread,
    **{
        function.__name__: function
        for function in (
            *(conversions.convert, conversions.bitcast, conversions.truncate),
            *(crossing.frame_start, crossing.scratch, crossing.table),
            *(crossing.ballot, crossing.none, crossing.pieces, crossing.permute, crossing.shuffle),
            *(transposes.interleave, transposes.component, transposes.repeated, crossing.recall),
            *(runs.load_runs, runs.load_windows, runs.store_runs, scattered.load_lanes, scattered.store_lanes),
            *(scattered.gather, scattered.gather_rows, scattered.scatter, scattered.lookup),
            products.product,
            *(memory.load, memory.store, memory.clear_shared, memory.clear_lanes),
            *(memory.prefetch, memory.fence, memory.separate, atomics.atomic, atomics.fill, atomics.merge_copy),
        )
    },
}


@dataclass(slots=True)
class _Slot:
    """Where a name is kept, part by part: in a variable, or in the scratch memory."""

    type: Scalar
    part_type: str
    places: list[Operand | range]
    stride: int = 0  # from one gang's to the next one's


def _name(node: ast.expr) -> str:
    assert isinstance(node, ast.Name)
    return node.id


def _called(node: ast.expr) -> tuple[str, ast.Call]:
    assert isinstance(node, ast.Call)
    return _name(node.func), node


class Translator(ast.NodeVisitor):
    """Writes one function. Names that are assigned once are LLVM's own values, and the others get a `_Slot`."""

    def __init__(self, module: LlvmModule, target: Target, program: GangProgram, calls: Calls) -> None:
        self.out = out = Assembly(module)
        self.r = Registers(out, target, program.gang.width, program.scratch)
        self.r.is_hot = program.is_hot
        self.gangs, self.is_entry = 1, True
        self.calls = calls
        self.values: dict[str, Held] = {}
        self.declared: dict[str, str] = {}
        self.in_memory: set[str] = set()
        self.slots: dict[str, _Slot] = {}
        self.stopped = out.label()
        header = FRAME.owning(frame.HEADER.size, "every frame has a header")
        self.stop_flag = out.load("ptr", out.offset(header, frame.STOP_FLAG)).owning(4, "the header names the flag")
        size: Operand | int = 0
        if out.asserts:
            rows = out.load("i64", out.offset(header, frame.REGION_COUNT))
            size = out.binary("add", out.binary("mul", rows, frame.ROW.size), program.frame_table)
        self.frame = FRAME.owning(size, "uniforms are read at constant offsets, and rows only below their count")

    def function(self, node: ast.FunctionDef) -> str:
        self.calls.names, self.is_entry = self.values, node.name == ENTRY
        if huge.is_huge(node):
            self.in_memory = huge.long_lived_names(node)
        self.block(node.body)
        self.out.place(self.stopped)
        if node.name != ENTRY:
            return self.calls.finish(self.r, node.name)
        if self.out.has_streamed:  # other threads may otherwise see those stores late
            self.out.do("fence seq_cst")
        self.out.end("ret void")
        return self.out.definition(f"void @{SYMBOL}({FRAME}, ptr align 64 %scratch, i64 %start, i64 %stop)")

    def block(self, body: list[ast.stmt]) -> None:
        for statement in body:
            self.visit(statement)

    # Names

    def _new_slot(self, name: str, like: Held) -> _Slot:
        part = like.parts[0]
        gangs = self.gangs if self.declared.get(name) == "per_gang" else 1
        if self.declared.get(name) == "variables" and name not in self.in_memory:
            return _Slot(like.type, part.type, [self.out.variable(part.type) for _ in like.parts])
        places: list[Operand | range] = [self.r.allocate(part.size * gangs) for _ in like.parts]
        return _Slot(like.type, part.type, places, part.size if gangs > 1 else 0)

    def _pointers(self, slot: _Slot) -> list[Operand]:
        out, reason = self.out, "a name's slot has room for each gang"
        pointers = [self.r.in_scratch(place, reason) if isinstance(place, range) else place for place in slot.places]
        return [out.offset(each, self.values["gang"].scalar, slot.stride) if slot.stride else each for each in pointers]

    def _bind(self, name: str, value: Held) -> None:
        if name not in self.declared and (name not in self.in_memory or value.constant is not None):
            self.values[name] = value
            return
        if name not in self.slots:
            self.slots[name] = self._new_slot(name, value)
        slot = self.slots[name]
        assert slot.part_type == value.parts[0].type
        for part, pointer in zip(value.parts, self._pointers(slot), strict=True):
            self.out.store(part, pointer)

    def visit_Name(self, node: ast.Name) -> Held:
        if slot := self.slots.get(node.id):
            return Held(slot.type, tuple(self.out.load(slot.part_type, pointer) for pointer in self._pointers(slot)))
        return self.values[node.id]

    def visit_Tuple(self, node: ast.Tuple) -> list[Held]:
        return [self.visit(element) for element in node.elts]

    def visit_Assign(self, node: ast.Assign) -> None:
        target, values = node.targets[0], self.visit(node.value)
        targets = target.elts if isinstance(target, ast.Tuple) else [target]
        for name, value in zip(targets, [values] if isinstance(values, Held) else values, strict=True):
            self._bind(_name(name), value)

    # Expressions

    def visit_BinOp(self, node: ast.BinOp) -> Held:
        return arithmetic.apply(self.r, _OPS[type(node.op)], self.visit(node.left), self.visit(node.right))

    def visit_UnaryOp(self, node: ast.UnaryOp) -> Held:
        return arithmetic.apply(self.r, _OPS[type(node.op)], self.visit(node.operand))

    def visit_Compare(self, node: ast.Compare) -> Held:
        return arithmetic.apply(self.r, _OPS[type(node.ops[0])], self.visit(node.left), self.visit(node.comparators[0]))

    def visit_Constant(self, node: ast.Constant) -> object:
        return node.value

    def visit_Call(self, node: ast.Call) -> Any:
        name = _name(node.func)
        args = [self.visit(arg) for arg in node.args]
        options = {keyword.arg or "": self.visit(keyword.value) for keyword in node.keywords}
        if "type" in options:
            options["type"] = Scalar[options["type"]]
        if name in _FUNCTIONS:
            return _FUNCTIONS[name](self.r, *args, **options)
        if name == "frame":
            return crossing.frame(self.r, self.frame, args[0], options["type"])
        if name in ("arguments", "results", "call", "patched"):
            return getattr(self.calls, name)(self.r, *args, **options)
        if name.isupper():
            return self.r.literal(Scalar[name], args[0])
        return arithmetic.apply(self.r, Op[name.upper()], *args)

    # Control

    def visit_Expr(self, node: ast.Expr) -> None:
        name, call = _called(node.value)
        if name == "leave":
            self.out.jump(_name(call.args[0]))
        elif name == "poll":
            self._poll()
        elif name == "within":
            self.r.extent = self.visit(call.args[0]), self.visit(call.args[1])
        elif name in ("variables", "per_gang"):
            self.declared.update({_name(arg): name for arg in call.args})
        else:
            self.visit(call)

    def _poll(self) -> None:
        flag = self.out.load("i32", self.stop_flag, volatile=True)
        self.out.jump_if(self.out.compare("icmp ne", flag, 0), self.stopped, "rarely")

    def visit_If(self, node: ast.If) -> None:
        test, odds = node.test, ""
        if isinstance(test, ast.Call) and _name(test.func) in ("rarely", "usually"):
            odds, test = _name(test.func), test.args[0]
        condition: Held = self.visit(test)
        assert condition.type is BOOL
        was_hot = self.r.is_hot
        self.r.is_hot = was_hot and odds != "rarely"
        with self.out.when(condition.scalar, odds):
            self.block(node.body)
        self.r.is_hot = was_hot

    def visit_With(self, node: ast.With) -> None:
        self.block(node.body)
        self.out.place(_name(_called(node.items[0].context_expr)[1].args[0]))

    def visit_While(self, node: ast.While) -> None:
        self.out.place(top := self.out.label())
        self.block(node.body)
        self.out.jump(top)

    def visit_For(self, node: ast.For) -> None:
        name, call = _called(node.iter)
        if name == "tiles":
            self._tiles(node, *[self.visit(arg).scalar for arg in call.args])
            return
        self.gangs = self.visit(call.keywords[0].value)
        with self.out.counting(integer(0, "i32"), integer(self.gangs, "i32")) as gang:
            if self.is_entry:  # any other function runs as its caller's gang
                self.values["gang"] = Held(U32, (gang,))
            self.block(node.body)

    def _tiles(self, node: ast.For, across: Operand, down: Operand) -> None:
        """Runs the items row by row, so that only a row's first takes a division."""
        out = self.out
        across, down = (out.cast("zext", count, "i64") for count in (across, down))
        start, stop = Operand("i64", "%start"), Operand("i64", "%stop")
        out.jump_if(out.compare("icmp uge", start, stop), self.stopped)
        last_row = out.binary("udiv", out.binary("sub", stop, 1), across)
        with out.counting(out.binary("udiv", start, across), out.binary("add", last_row, 1)) as row:
            before = out.binary("mul", row, across)
            first = out.call("i64", "llvm.usub.sat.{0}", start, before)
            end = out.call("i64", "llvm.umin.{0}", out.binary("sub", stop, before), across)
            y, z = out.binary("urem", row, down), out.binary("udiv", row, down)
            with out.counting(first, end) as x:
                assert isinstance(node.target, ast.Tuple)
                for target, position in zip(node.target.elts, (x, y, z), strict=True):
                    self.values[_name(target)] = Held(U32, (out.cast("trunc", position, "i32"),))
                self.values["first_item"] = Held(BOOL, (out.compare("icmp eq", out.binary("add", before, x), start),))
                self._poll()
                self.block(node.body)


def translate(tree: ast.Module, target: Target, program: GangProgram) -> str:
    """The LLVM IR. The program's scratch memory grows by what that needs."""
    module, calls = LlvmModule(target.triple), Calls()
    for function in tree.body:
        assert isinstance(function, ast.FunctionDef)
        module.add(function.name, partial(Translator(module, target, program, calls).function, function))
    return module.text()
