"""Runs the lane passes in order."""

from __future__ import annotations

from dataclasses import dataclass, field

from shdr.ir.frame import Variant
from shdr.ir.nodes import Function, Memory
from shdr.ir.program import Program
from shdr.lanes.access import lower_accesses
from shdr.lanes.access.site import Context
from shdr.lanes.analysis import estimates, shaping
from shdr.lanes.analysis.interior import InteriorSplitter
from shdr.lanes.analysis.linear import Splitter
from shdr.lanes.analysis.uniformity import infer_uniformity
from shdr.lanes.build.flatten import Choices, Flattener
from shdr.lanes.build.gang import Gang, Vectors
from shdr.lanes.build.memories import NeedsMemory
from shdr.lanes.build.storage import SLACK, Storage, promotable
from shdr.lanes.build.survey import Survey
from shdr.lanes.ir.flow import Join, Machine, MachineOp, Steps, walk
from shdr.lanes.ir.values import Value
from shdr.lanes.optimise.coalescing import coalesce
from shdr.lanes.optimise.counters import split_counters
from shdr.lanes.optimise.dead_code import eliminate_dead_code
from shdr.lanes.optimise.division import replace_divisions
from shdr.lanes.optimise.floats import simplify_floats
from shdr.lanes.optimise.hoisting import hoist_invariant_loads
from shdr.lanes.optimise.prefetching import Prefetcher
from shdr.lanes.optimise.private import lay_out_private_memories
from shdr.lanes.optimise.privatised_atomics import privatise_atomics
from shdr.lanes.optimise.schedule import schedule
from shdr.lanes.remarks import Remark, divergent_branches

MOST_PROMOTIONS = 3  # rounds; an array that moves to variables may make another's indices constant


@dataclass(slots=True)
class Routine:
    """Scheduled machine operations."""

    prologue: Steps  # runs once, before any item
    root: Join
    epilogue: Steps


@dataclass(slots=True)
class GangProgram:
    gang: Gang
    gangs: int  # in an item
    cost: int | None  # of an item
    remarks: list[Remark]
    tile_counts: list[Value]
    routines: dict[str, Routine] = field(default_factory=dict)  # callees first; the last is what each gang runs
    shared_size: int = 0
    scratch_size: int = SLACK


def _flattened(survey: Survey, function: Function, variant: Variant, choices: Choices) -> tuple[Flattener, Join]:
    """Flattens until no more private memories can be kept in variables, which `choices` collects."""
    refused: set[Memory] = set()
    rounds = 0
    while True:
        flattener = Flattener(survey, variant, choices)
        try:
            root = flattener.flatten(function)
        except NeedsMemory as needs:
            refused.add(needs.memory)
            del choices.cells[needs.memory]
            continue
        found = {memory: scalars for memory, scalars in promotable(root).items() if memory not in refused}
        if not found or rounds == MOST_PROMOTIONS:
            eliminate_dead_code(root)
            infer_uniformity(flattener.g, root)
            split_counters(flattener.g, root)
            return flattener, root
        choices.cells.update(found)
        rounds += 1


def _finished(program: GangProgram, flattener: Flattener, root: Join, vectors: Vectors, first: list[Value]) -> Routine:
    g, variant = flattener.g, flattener.ids.variant
    hoist_invariant_loads(root, variant.no_alias)
    if not variant.huge:  # there an index may wrap between two accesses that are both in bounds
        coalesce(g, root, variant.no_alias)
    storage = Storage(g, flattener.launch, root, program.gangs, program.scratch_size)
    lay_out_private_memories(g, root, storage)
    private_copies = privatise_atomics(g, root, storage) if variant.no_alias else {}
    prefetcher = Prefetcher(g, root, program.gangs) if variant.no_alias else None
    interior = InteriorSplitter(g, root) if variant.long_rows else None
    lower_accesses(Context(g, storage, vectors, Splitter(g, root), private_copies, program.remarks, interior), root)
    eliminate_dead_code(root)
    if prefetcher:
        prefetcher.add(flattener.ids.tile_position(0))
    infer_uniformity(g, root)
    simplify_floats(g, root)
    replace_divisions(g, root)
    program.shared_size += storage.shared_size
    program.scratch_size = storage.size
    before = [step for copy in private_copies.values() for step in copy.before]
    after = [step for copy in private_copies.values() for step in copy.after]
    prologue = schedule(root, [*first, *[operand for step in after for operand in step.operands()]])
    return Routine(prologue + before, root, after)


def _callees(root: Join) -> set[str]:
    return {
        step.options["function"] for step in walk([root]) if isinstance(step, Machine) and step.op is MachineOp.CALL
    }


def lower(source: Program, variant: Variant, vectors: Vectors) -> GangProgram:
    survey = Survey(source)
    guess = shaping.first_guess(survey, variant, vectors)
    flattener, root = _flattened(survey, survey.entry, variant, guess)
    choices = shaping.choose(guess, flattener, root, vectors)
    if choices != guess:
        flattener, root = _flattened(survey, survey.entry, variant, choices)

    gang = choices.gang
    gangs, cost = gang.per_item(variant), estimates.cost(root)
    tile_counts = [flattener.ids.tile_count(axis) for axis in range(2)]
    program = GangProgram(gang, gangs, cost and cost * gangs, divergent_branches(root), tile_counts)
    routines = {"work": _finished(program, flattener, root, vectors, tile_counts)}
    called = _callees(root)
    for function, outline in reversed(survey.outlines.items()):
        if outline.name in called:
            flattener, root = _flattened(survey, function, variant, Choices(gang))
            routines[outline.name] = _finished(program, flattener, root, vectors, [])
            called |= _callees(root)
    program.scratch_size += SLACK
    program.routines = dict(reversed(routines.items()))
    return program
