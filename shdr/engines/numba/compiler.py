"""Compiles one variant of a program: lane passes, Python AST, LLVM IR, machine code."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

import llvmlite.binding as llvm

from shdr.engines.numba.codegen import huge
from shdr.engines.numba.codegen.translator import translate
from shdr.engines.numba.locking import llvm_lock
from shdr.engines.numba.machine_code import MachineCode
from shdr.engines.numba.target import Target, host
from shdr.ir.frame import Variant
from shdr.ir.program import Program
from shdr.lanes import switches
from shdr.lanes.build.survey import Survey
from shdr.lanes.ir.printer import steps_text
from shdr.lanes.masks import gang_module
from shdr.lanes.pipeline import Observer, lower
from shdr.lanes.remarks import Remark
from shdr.lanes.routines import GangProgram, Routine
from shdr.lanes.tuning import Vectors
from shdr.support import limits


def _lowered(
    program: Program, variant: Variant, target: Target, observer: Observer | None = None, quick: bool = False
) -> GangProgram:
    registers = 32 if target.avx512 else 16 if target.is_modern else 8
    vectors = Vectors(target.lanes, registers, target.avx2, target.gathers_quickly, masks_stores=target.avx512)
    return lower(program, variant, vectors, observer, quick=quick)


def _optimised(text: str, machine: llvm.TargetMachine) -> llvm.ModuleRef:
    """The lane passes have done the usual optimisations, so LLVM only tidies up before it generates code."""
    module = llvm.parse_assembly(text, llvm.create_context())
    module.data_layout = str(machine.target_data)
    module.verify()
    with (
        llvm.create_pipeline_tuning_options() as tuning,
        llvm.create_pass_builder(machine, tuning) as builder,
        llvm.create_new_module_pass_manager() as passes,
    ):
        passes.add_sroa_pass()
        passes.add_simplify_cfg_pass()
        passes.add_aggressive_dce_pass()
        passes.run(module, builder)
    return module


@contextmanager
def _passes_for(tree: ast.Module, program: GangProgram) -> Iterator[None]:
    """Skips the passes of LLVM that do harm. Its options belong to the whole process, so they are put back."""
    # Values are already scheduled. LLVM would sink them past the bounds tests, and keep their operands alive.
    options = {"disable-machine-sink": True}
    if huge.is_huge(tree):  # these make long-lived values of constants
        options |= {"disable-machine-licm": True, "disable-machine-cse": True}
    # Its scheduler puts a gang's chains of operations one after another, where the source interleaves them. That only
    # pays with few registers, and in a crowded loop it spills twice as much even then.
    if program.vectors.registers > 16 or program.has_crowded_loop:
        options |= {"enable-misched": False}
    with llvm_lock():
        try:
            for name, value in options.items():
                llvm.set_option("shdr", f"-{name}={value:d}")
            yield
        finally:
            for name, value in options.items():
                llvm.set_option("shdr", f"-{name}={not value:d}")


@limits.without_collection()
def compile_variant(
    program: Program, variant: Variant, quick: bool = False, target: Target | None = None
) -> MachineCode:
    target = target or host()
    lowered = _lowered(program, variant, target, quick=quick)
    tree = gang_module(lowered)
    text = translate(tree, target, lowered)
    level = 2 if switches.enabled("llvm_optimiser") and not quick else 0
    with target.machine(level) as machine, _optimised(text, machine) as module, _passes_for(tree, lowered):
        code = machine.emit_object(module)
    guess = lowered.guess() if quick else None
    return MachineCode(code, lowered.gang.tile(variant), lowered.scratch.size, lowered.cost, guess)


def lanes_text(program: Program, variant: Variant, after: str = "lay_out_memories") -> str:
    """The lane IR after the last run of a pass; by default just before accesses become machine operations."""
    texts: dict[str, str] = {}

    def observe(name: str, routine: Routine) -> None:
        if name == after:
            steps = steps_text([*routine.prologue, routine.root, *routine.epilogue])
            texts[routine.name] = f"routine {routine.name}, for {routine.g.width} lanes\n{steps}\n"

    _lowered(program, variant, host(), observe)
    return "\n".join(texts.values())


def listing(program: Program, variant: Variant, stage: Literal["lanes", "gang", "llvm", "asm"]) -> str:
    if stage == "lanes":
        return lanes_text(program, variant)
    lowered = _lowered(program, variant, host())
    tree = gang_module(lowered)
    if stage == "gang":
        return ast.unparse(tree) + "\n"
    text = translate(tree, host(), lowered)
    with host().machine() as machine, _optimised(text, machine) as module, _passes_for(tree, lowered):
        return str(module) if stage == "llvm" else str(machine.emit_assembly(module))


def specialisable_uniforms(program: Program) -> list[tuple[int, int]]:
    return Survey(program).specialisable_uniforms()


def remarks(program: Program, variant: Variant) -> list[Remark]:
    return list(dict.fromkeys(_lowered(program, variant, host()).remarks))
