"""The lane passes in order: from the IR of one invocation to the scheduled machine operations of a gang.

`flatten` builds the lane IR. `ANALYSIS` makes it fit to be studied, and `shaping` then chooses the gang. `LOWERING`
optimises it, and turns its accesses into machine operations.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from shdr.ir.frame import Variant
from shdr.ir.nodes import Space
from shdr.ir.program import Program
from shdr.lanes import switches, tuning
from shdr.lanes.access import lower_accesses
from shdr.lanes.access.site import Context
from shdr.lanes.analysis import estimates, shaping
from shdr.lanes.analysis.interior import InteriorSplitter
from shdr.lanes.analysis.linear import Splitter
from shdr.lanes.analysis.trips import expected_trips
from shdr.lanes.analysis.uniformity import infer_uniformity
from shdr.lanes.build.flatten import Choices, Findings, Flattener, ProgramFlattener
from shdr.lanes.build.storage import Addresses, accesses_in
from shdr.lanes.build.survey import Survey
from shdr.lanes.ir.flow import Machine, MachineOp, values_in, walk
from shdr.lanes.ir.validate import Form, validate
from shdr.lanes.ir.values import Node
from shdr.lanes.optimise.counters import split_counters
from shdr.lanes.optimise.dead_code import eliminate_dead_code
from shdr.lanes.optimise.division import replace_divisions
from shdr.lanes.optimise.fission import split_for_registers
from shdr.lanes.optimise.floats import simplify_floats
from shdr.lanes.optimise.interleaving import interleave_vectors
from shdr.lanes.optimise.memory.clears import remove_dead_clears
from shdr.lanes.optimise.memory.coalescing import coalesce
from shdr.lanes.optimise.memory.constant_arrays import share_constant_arrays
from shdr.lanes.optimise.memory.forwarding import forward_stores
from shdr.lanes.optimise.memory.hoisting import hoist_invariant_loads
from shdr.lanes.optimise.memory.predication import predicate_stores, speculate_loads
from shdr.lanes.optimise.memory.prefetching import Prefetcher
from shdr.lanes.optimise.memory.private import clear_private_memories, lay_out_private_memories
from shdr.lanes.optimise.memory.privatised_atomics import privatise_atomics
from shdr.lanes.optimise.memory.promotion import promote_scalars
from shdr.lanes.optimise.memory.streaming import streaming_stores
from shdr.lanes.optimise.memory.versioning import version_loops
from shdr.lanes.optimise.polls import insert_polls
from shdr.lanes.optimise.schedule import schedule
from shdr.lanes.optimise.simplify import simplify
from shdr.lanes.optimise.tables import tabulate
from shdr.lanes.remarks import divergent_branches
from shdr.lanes.routines import ENTRY, GangProgram, Routine, is_hot
from shdr.lanes.tuning import Vectors

Observer = Callable[[str, Routine], None]  # is shown each routine after each pass, with the pass's name


@dataclass(frozen=True, slots=True)
class Pass:
    name: str
    run: Callable[[Routine], None]
    needs: tuple[str, ...] = ()  # the passes that must come before it
    optional: bool = False  # skipping it costs only speed, and `switches` can
    is_cheap: bool = False  # optional, but quick code has it too
    applies: Callable[[Variant], bool] = lambda _: True
    gives: Form = Form.NONE  # what holds from here on, which the validator then checks


def _simplify(r: Routine) -> None:
    simplify(r.g, r.root, r.variant.no_alias, tabulates=r.name == ENTRY and switches.enabled("tabulate"))
    eliminate_dead_code(r.root)
    infer_uniformity(r.g, r.root, r.variant.no_alias)


def _promote_scalars(r: Routine) -> None:
    if promote_scalars(r.g, r.root, r.flattener.launch):
        infer_uniformity(r.g, r.root, r.variant.no_alias)
        _simplify(r)


def _forward_stores(r: Routine) -> None:
    forward_stores(r.g, r.root, r.flattener.launch)


def _split_for_registers(r: Routine) -> None:
    vectors = r.program.vectors
    if split_for_registers(r.g, r.root, vectors.registers * vectors.lanes // max(r.g.width, vectors.lanes)):
        eliminate_dead_code(r.root)


def _interleave(r: Routine) -> None:
    if interleave_vectors(r.g, r.root, r.program.vectors):
        eliminate_dead_code(r.root)


def _tabulate(r: Routine) -> None:
    if r.name == ENTRY:
        tabulate(r.g, r.root, r.storage, r.program.gangs, r.program.vectors.lanes)


def _estimate_cost(r: Routine) -> None:
    r.program.costs[r.name] = estimates.cost(r.root, r.g.width, r.program.costs)
    r.trips = expected_trips(r.g, r.root) if r.program.is_quick else {}
    r.program.remarks += divergent_branches(r.root) if r.name == ENTRY else []


def _lay_out_memories(r: Routine) -> None:
    r.storage = Addresses(r.g, r.flattener.launch, r.root, r.program.gangs, r.program.scratch)
    lay_out_private_memories(r.g, r.root, r.storage)


def _privatise_atomics(r: Routine) -> None:
    if r.name == ENTRY:  # no other routine runs once for each thread
        r.private_copies = privatise_atomics(r.g, r.root, r.storage)


def _version_loops(r: Routine) -> None:
    if r.g.width == 1:
        version_loops(r.g, r.root, r.flattener.launch)


def _predicate_stores(r: Routine) -> None:
    if r.g.width == 1:
        predicate_stores(r.g, r.root)


def _stream_stores(r: Routine) -> None:
    if r.name == ENTRY and r.variant.no_alias and r.variant.outgrows_cache:
        r.streaming = streaming_stores(r.root, r.flattener.ids.tile_position(0), r.program.gangs * r.g.width)


def _plan_prefetches(r: Routine) -> None:
    r.prefetcher = Prefetcher(r.g, r.root, r.program.gangs)


def _lower_accesses(r: Routine) -> None:
    interior = InteriorSplitter(r.g, r.root) if r.variant.long_rows and switches.enabled("row_interiors") else None
    splitter, program = Splitter(r.g, r.root), r.program
    is_frugal = program.is_quick or r.flattener.is_cold
    context = Context(
        r.g,
        r.storage,
        program.vectors,
        splitter,
        r.private_copies,
        r.streaming,
        program.remarks,
        interior,
        program.is_hot,
        is_frugal,
    )
    lower_accesses(context, r.root)


def _prefetch(r: Routine) -> None:
    if r.prefetcher:
        r.prefetcher.add(r.flattener.ids.tile_position(0))


def _schedule(r: Routine) -> None:
    before = [step for copy in r.private_copies.values() for step in copy.before]
    r.epilogue = [step for copy in r.private_copies.values() for step in copy.after]
    needed = [operand for step in before + r.epilogue for operand in step.operands()]
    r.prologue = schedule(r.root, r.tile_counts + needed, is_quick=r.program.is_quick) + before


def _no_alias(variant: Variant) -> bool:
    return variant.no_alias


def _is_hot_not_huge(variant: Variant) -> bool:
    return is_hot(variant) and not variant.huge


ANALYSIS = (
    Pass("dead_code", lambda r: eliminate_dead_code(r.root)),
    Pass("constant_arrays", lambda r: share_constant_arrays(r.root), optional=True, is_cheap=True),
    Pass("uniformity", lambda r: infer_uniformity(r.g, r.root, r.variant.no_alias), gives=Form.UNIFORMITY),
    Pass("split_counters", lambda r: split_counters(r.g, r.root), ("uniformity",), optional=True, is_cheap=True),
    Pass("simplify_floats", lambda r: simplify_floats(r.g, r.root), optional=True, applies=is_hot),
    Pass("simplify", _simplify, ("uniformity",), optional=True, applies=is_hot),
    Pass("promote_scalars", _promote_scalars, ("dead_code",), optional=True, applies=_is_hot_not_huge),
)

LOWERING = (
    Pass("clear_private", lambda r: clear_private_memories(r.root), ("dead_code",)),
    Pass("dead_clears", lambda r: remove_dead_clears(r.root), ("clear_private",), optional=True),
    Pass("cost", _estimate_cost, ("uniformity", "clear_private")),
    Pass("polls", lambda r: insert_polls(r.root, r.g.width, r.program.costs), ("cost",)),
    Pass("hoist_loads", lambda r: hoist_invariant_loads(r.g, r.root, r.variant.no_alias), optional=True),
    Pass("forward_stores", _forward_stores, ("uniformity",), optional=True, applies=_is_hot_not_huge),
    Pass(
        "coalesce",
        lambda r: coalesce(r.g, r.root, r.variant.no_alias),
        ("uniformity",),
        optional=True,
        applies=lambda variant: not variant.huge,  # there an index may wrap between two accesses that are in bounds
    ),
    Pass("fission", _split_for_registers, ("uniformity", "coalesce"), optional=True, applies=is_hot),
    Pass("version_loops", _version_loops, ("cost", "hoist_loads"), optional=True, applies=_is_hot_not_huge),
    Pass("predicate_stores", _predicate_stores, ("uniformity",), optional=True, applies=is_hot),
    Pass("speculate_loads", lambda r: speculate_loads(r.g, r.root), ("uniformity",), optional=True, applies=is_hot),
    Pass("lay_out_memories", _lay_out_memories, ("uniformity", "clear_private")),
    Pass("privatise_atomics", _privatise_atomics, ("dead_code", "lay_out_memories"), optional=True, applies=_no_alias),
    Pass("stream_stores", _stream_stores, ("dead_code",), optional=True, applies=is_hot),
    Pass("plan_prefetches", _plan_prefetches, optional=True, applies=_no_alias),
    Pass("lower_accesses", _lower_accesses, ("uniformity", "lay_out_memories"), gives=Form.MACHINE_OPERATIONS),
    Pass("dead_code", lambda r: eliminate_dead_code(r.root)),
    Pass("prefetch", _prefetch, ("plan_prefetches", "lower_accesses"), optional=True),
    Pass("uniformity", lambda r: infer_uniformity(r.g, r.root, r.variant.no_alias)),
    Pass("simplify_floats", lambda r: simplify_floats(r.g, r.root), optional=True),
    Pass("replace_divisions", lambda r: replace_divisions(r.g, r.root), ("uniformity",), optional=True, is_cheap=True),
    Pass("interleave", _interleave, ("uniformity", "lower_accesses"), optional=True, applies=is_hot),
    Pass("tabulate", _tabulate, ("uniformity", "lower_accesses"), optional=True, applies=is_hot),
    Pass("schedule", _schedule, ("uniformity", "lower_accesses"), gives=Form.SCHEDULED),
)


class _Pipeline:
    """Flattens a program for the gang that suits it, and runs the passes on its entry and on what that calls."""

    def __init__(
        self, source: Program, variant: Variant, vectors: Vectors, quick: bool, observer: Observer | None
    ) -> None:
        self.survey, self.variant, self.vectors = Survey(source), variant, vectors
        self.quick, self.observer = quick, observer
        self._findings = Findings()

    def run(self) -> GangProgram:
        entry = self._shaped_entry()
        program = entry.program
        entry.tile_counts = [entry.flattener.ids.tile_count(axis) for axis in range(2)]
        routines, called = [entry], _callees(entry)
        for callee in reversed(entry.flattener.builder.outliner.callees):
            if callee.name in called:
                routines.append(self._analysed(callee.name, program, callee.flattener))
                called |= _callees(routines[-1])
        shared = [memory for routine in routines for memory in accesses_in(routine.root, Space.SHARED)]
        program.scratch.share({memory: entry.flattener.launch.static_size(memory) for memory in shared})
        for routine in reversed(routines):
            program.routines[routine.name] = routine
            self._run_passes(LOWERING, routine, Form.UNIFORMITY)
        program.scratch.close()
        return program

    def _shaped_entry(self) -> Routine:
        """The best gang shows only in flattened code, which is for one gang. So a wrong guess costs a second try."""
        choices = guess = shaping.first_guess(self.survey, self.variant, self.vectors)
        flattener = self._flattened(guess)
        if not self.quick and (called := flattener.builder.outliner.mostly_called()):
            self._findings.called = called  # flattening again costs less than compiling their first copies
            flattener = self._flattened(guess)
        if not self.quick and switches.enabled("shaping"):
            entry = self._entry(flattener)
            choices = shaping.choose(guess, flattener, entry.root, self.vectors)
            if choices == guess and not flattener.memories.is_spoilt:
                return entry
            flattener = self._flattened(choices)
        while flattener.memories.is_spoilt:
            flattener = self._flattened(choices)
        return self._entry(flattener)

    def _flattened(self, choices: Choices) -> Flattener:
        budgets = tuning.QUICK_BUDGETS if self.quick else tuning.HOT_BUDGETS
        if self.survey.uses_subgroups:  # any other gang is made wide only for little code
            budgets = budgets.shared_by(max(choices.gang.width // self.vectors.lanes, 1))
        return ProgramFlattener(self.survey, self.variant, choices, budgets, self._findings).entry()

    def _entry(self, flattener: Flattener) -> Routine:
        program = GangProgram(self.variant, self.vectors, flattener.gang, self.quick, self.survey.layout.table)
        return self._analysed(ENTRY, program, flattener)

    def _analysed(self, name: str, program: GangProgram, flattener: Flattener) -> Routine:
        routine = Routine(name, program, flattener, flattener.root)
        self._finished("flatten", routine, Form.NONE)
        self._run_passes(ANALYSIS, routine, Form.NONE)
        return routine

    def _run_passes(self, passes: Iterable[Pass], routine: Routine, form: Form) -> None:
        for each in passes:
            if each.optional and ((self.quick and not each.is_cheap) or not switches.enabled(each.name)):
                continue
            if each.applies(self.variant):
                each.run(routine)
                form |= each.gives
                self._finished(each.name, routine, form)

    def _finished(self, name: str, routine: Routine, form: Form) -> None:
        if switches.current().validate:
            validate([*routine.prologue, routine.root, *routine.epilogue], form, f"{routine.name} after {name}")
        if self.observer:
            self.observer(name, routine)


def _callees(routine: Routine) -> set[str]:
    calls = [step for step in walk([routine.root]) if isinstance(step, Machine) and step.op is MachineOp.CALL]
    patches = [value for value in values_in(routine.root) if value.op is Node.PATCHED]
    return {call.options["function"] for call in calls} | {patch.data for patch in patches}


def lower(
    source: Program, variant: Variant, vectors: Vectors, observer: Observer | None = None, *, quick: bool = False
) -> GangProgram:
    """`quick` code has the first gang that comes to mind, little unrolling, many calls, and only the cheap passes."""
    return _Pipeline(source, variant, vectors, quick, observer).run()
