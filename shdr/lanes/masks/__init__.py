"""A gang program as a Python AST, in which every `if` and loop is uniform and varying control has become masks.

Python never runs it: the Numba engine turns it into vector code. Its forms are:

- `for tile_x, tile_y, tile_z in tiles(across, down)` over the items, and `for gang in gangs(count)` inside one;
- `with block(name)`, which `leave(name)` leaves from any depth; `while True`; `if`; and `poll()`, which ends the
  launch if it was stopped;
- `call(mask, ...)`, whose function starts with `arguments()` and ends with `results(...)`;
- assignments and calls. A name holds one scalar, or one for each lane; `spread` turns the first into the second;
- `within(start, size)`, only when bounds are asserted: the memory that the next operation must stay in;
- `variables(...)` and `per_gang(...)`, which declare the names that are assigned in several places, and those that
  each gang keeps from one loop over the gangs to the next.
"""

from __future__ import annotations

import ast

from shdr.lanes.masks.control import ControlWriter
from shdr.lanes.masks.syntax import call, statement
from shdr.lanes.routines import ENTRY, GangProgram


def _function(name: str, program: GangProgram) -> ast.FunctionDef:
    routine, is_entry = program.routines[name], name == ENTRY
    writer = ControlWriter(routine.root, program.gangs if is_entry else 1)
    prologue = writer.collect(lambda: writer.steps(routine.prologue))
    body = writer.collect(lambda: writer.steps([routine.root]))
    if is_entry:
        shared = program.scratch.shared
        clearing = [statement(call("clear_shared", start=shared.start, size=len(shared)))] if shared else []
        position = ast.Tuple([ast.Name(f"tile_{axis}") for axis in "xyz"])
        body = [
            ast.For(position, call("tiles", *map(writer.operand, routine.tile_counts)), clearing + body, [], lineno=0)
        ]
    body += writer.collect(lambda: writer.steps(routine.epilogue))
    no_parameters = ast.arguments([], [], None, [], [], None, [])
    return ast.FunctionDef(name, no_parameters, [*writer.declarations(), *prologue, *body], [], lineno=0)


def gang_module(program: GangProgram) -> ast.Module:
    """The functions that stay calls, and last `work`."""
    return ast.Module([_function(name, program) for name in program.routines], [])
