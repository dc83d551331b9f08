"""Chooses the gang's width and shape, and which loops to repeat, from a first flattening of the program."""

from __future__ import annotations

import math
from collections import Counter

from shdr.ir.frame import WIDEST_GANG, Variant
from shdr.ir.nodes import Memory, Space
from shdr.ir.ops import Id, Op
from shdr.ir.program import Size
from shdr.lanes import switches, tuning
from shdr.lanes.access.positions import expanded
from shdr.lanes.analysis import estimates
from shdr.lanes.analysis.effects import incoming
from shdr.lanes.analysis.interior import InteriorSplitter
from shdr.lanes.analysis.linear import Splitter
from shdr.lanes.build.flatten import Choices, Flattener
from shdr.lanes.build.gang import Gang
from shdr.lanes.build.loops import PartialUnroll
from shdr.lanes.build.memories import ACCESS_WEIGHT
from shdr.lanes.build.survey import Survey
from shdr.lanes.ir.flow import (
    Access,
    ActiveMask,
    Barrier,
    Guard,
    Join,
    Jump,
    Loop,
    Machine,
    MachineOp,
    Step,
    crossed,
    parents,
    walk,
)
from shdr.lanes.ir.graph import weight
from shdr.lanes.ir.values import Node, Value, operands_first
from shdr.lanes.optimise.memory.coalescing import base_and_offset, lanes_are_far_apart
from shdr.lanes.routines import is_hot
from shdr.lanes.tuning import Vectors
from shdr.support.lazy import cached_property


def _box(width: int, order: list[int], variant: Variant, smallest: Size) -> Size:
    """Grows a box along the axes in order, each as far as the launch extends."""
    shape = list(smallest)
    for axis in order:
        while math.prod(shape) < width and shape[axis] < variant.extent[axis]:
            shape[axis] *= 2
    shape[order[0]] *= width // math.prod(shape)
    return shape[0], shape[1], shape[2]


def _in_workgroups(survey: Survey, variant: Variant, width: int) -> Gang:
    if survey.uses_subgroups:
        return Gang(variant.subgroup_size)
    return Gang(min(width, max(1 << (math.prod(variant.local_size) - 1).bit_length(), tuning.NARROWEST_GANG)))


def first_guess(survey: Survey, variant: Variant, vectors: Vectors) -> Choices:
    if survey.uses_workgroups:
        return Choices(_in_workgroups(survey, variant, vectors.lanes))
    smallest = (2, 2, 1) if survey.uses_neighbours else (1, 1, 1)
    return Choices(Gang(vectors.lanes, _box(vectors.lanes, [0, 1, 2], variant, smallest)))


class _Study:
    """Estimates, from code that was flattened for one gang, what gangs of other widths and shapes would cost."""

    def __init__(self, flattener: Flattener, root: Join) -> None:
        self.root, self.ids, self.launch = root, flattener.ids, flattener.launch
        self.invocations = math.prod(self.ids.get(Id.GLOBAL_SIZE, axis).high for axis in range(3))
        self.splitter = Splitter(flattener.g, root)
        self.interior = InteriorSplitter(flattener.g, root) if self.ids.variant.long_rows else None
        self.frequencies = estimates.frequencies(root)
        self.loops = [step for step in self.frequencies if isinstance(step, Loop)]
        self.accesses = [
            step
            for step in self.frequencies
            if isinstance(step, Access)
            and not (isinstance(step.place.memory, Memory) and step.place.memory.space is Space.PRIVATE)
        ]
        self.parent = parent = parents(root)
        self.leaves_loops_early = any(
            isinstance(step, Jump)
            and step.target.diverges
            and any(isinstance(nest, Loop) for nest in crossed(step, parent))
            for step in parent
        )

    def axis_order(self) -> list[int]:
        """The axes, with those first along which the fewest accesses would be gathers or scatters."""

        def scattered(axis: int) -> float:
            moves = self._slopes(axis)
            far = [access for access in self.accesses if estimates.bytes_moved(access, moves) > 4 * access.size]
            total = sum(self.frequencies[access] * (2 if access.values else 1) for access in far)
            return total * (1 if axis == 0 else 1.5)  # x is the usual one, so it takes a clear case

        long = [axis for axis in range(3) if self.ids.variant.extent[axis] > 1]
        return sorted(long, key=scattered) if len(long) > 1 else long or [0]

    def registers_wide(self, vectors: Vectors) -> int:
        """Several registers to a value hide latency, and share the uniform work."""
        size = estimates.size(self.root)
        carried = max([sum(result.varies for result in loop.results) for loop in self.loops], default=0)
        tested = sum(self._tests(access) for access in self.accesses if self._is_tested(access, vectors))
        if 8 * tested * ACCESS_WEIGHT > estimates.instructions(self.root) and not self._is_slow_walk_in_a_plane():
            return 1  # a test of the addresses would have to hold in all the registers at once
        if 3 * carried > vectors.registers or any(map(self._crowds_the_cache, self.loops)):
            return 1
        live = estimates.most_live(self.root)
        if self._is_long_formula(size, live, vectors):
            return 4 if size <= tuning.LARGE_PROGRAM and live <= vectors.registers else 2
        if size > tuning.LARGE_PROGRAM or live > tuning.MOST_SPILLED * vectors.registers:
            return self._for_whole_lines(size, live, vectors) if self._evicts_its_lines() else 1
        widest = self._widest(size, carried, vectors)
        if not tested and widest >= 4 and any(map(self._walks_down_columns, self.loops)):
            return widest
        if (loop := self._hottest_loop()) and not tested and self._waits_for_itself(loop, vectors):
            return 4
        may_double = 4 * size <= tuning.LARGE_PROGRAM and not self.leaves_loops_early
        return 4 if may_double and self._is_serial(size, carried, has_room=3 * live <= vectors.registers) else 2

    def _for_whole_lines(self, size: int, live: int, vectors: Vectors) -> int:
        """Enough registers to use all of a line; with room for four, each miss brings neighbouring lines too."""
        has_room = size <= 2 * tuning.LARGE_PROGRAM and live <= tuning.MOST_SPILLED * vectors.registers
        return 4 if has_room and self._may("long_runs") else max(tuning.CACHE_LINE // 4 // vectors.lanes, 1)

    def _is_slow_walk_in_a_plane(self) -> bool:
        """Whether a second register would be a second row of the launch, with a long chain to overlap."""
        is_plane = sum(length > 1 for length in self.ids.variant.extent) > 1
        is_slow = self.leaves_loops_early and estimates.longest_chain(self.root) >= tuning.LONG_CHAIN
        return is_plane and is_slow and not self.root.waits and self._may("second_row")

    def _may(self, optimisation: str) -> bool:
        """For one that costs compile time, which only a hot launch repays."""
        return is_hot(self.ids.variant) and switches.enabled(optimisation)

    def _is_long_formula(self, size: int, live: int, vectors: Vectors) -> bool:
        """Whether it is nearly straight code with deep chains, which cost the CPU more in waiting than spills would."""
        if self.loops or self.root.waits or not self._may("long_formulas"):
            return False
        branches = sum(isinstance(step, Guard) and step.condition.varies for step in self.parent)
        is_straight = branches * tuning.STRAIGHT_CODE <= size <= tuning.LARGEST_FORMULA
        has_room = live <= tuning.MOST_SPILLED_IN_FORMULA * vectors.registers
        return is_straight and has_room and estimates.longest_chain(self.root) >= tuning.DEEP_FORMULA

    def _is_serial(self, size: int, carried: int, *, has_room: bool) -> bool:
        """Whether the program is mostly one chain, has a very long one, or only sums a tile between its barriers."""
        chain = estimates.longest_chain(self.root)
        if (size > 64 and 2 * chain > size) or (has_room and chain >= 3 * tuning.LONG_CHAIN and 5 * chain >= size):
            return True
        has_one_sum = chain >= tuning.LONG_CHAIN and carried <= 1
        return self.root.waits and has_one_sum and all(map(self._is_static, self.accesses))

    def _widest(self, size: int, sums: int, vectors: Vectors) -> int:
        """The most registers to a value, for so much code that keeps so many values."""
        limits = (
            vectors.registers // 2 // max(sums, 1),
            tuning.REDUCTION_BUDGET // max(size, 1),
            min(self.invocations // tuning.FEWEST_ITEMS, WIDEST_GANG) // vectors.lanes,
        )
        return 1 << max(min(limits), 1).bit_length() - 1

    def _walks_down_columns(self, loop: Loop) -> bool:
        """Whether each trip goes to another page, so that a wider gang gets more for each miss."""
        moves = self._trip_slopes(loop)
        return switches.enabled("column_walks") and any(
            tuning.SAME_SET <= estimates.bytes_moved(step, moves) < math.inf
            and not lanes_are_far_apart(self.splitter, step.place, step.size)
            for step in loop.body
            if isinstance(step, Access) and step.scalars[0].varies and self._is_static(step)
        )

    def _evicts_its_lines(self) -> bool:
        """Whether so many rows compete for a set of the cache that the next gang finds none of this one's lines."""
        places = {base_and_offset(self.splitter.g, access) for access in self.accesses}
        sets = Counter((base, offset % tuning.SAME_SET) for base, offset in places)
        return max(sets.values(), default=0) > 2 * tuning.CACHE_WAYS

    def _waits_for_itself(self, loop: Loop, vectors: Vectors) -> bool:
        """Whether each trip is one long chain, as with `exp` or `pow`, which leaves the CPU little to overlap."""
        size, chain = estimates.size(loop), estimates.longest_chain(loop)
        largest = tuning.LARGE_PROGRAM // (2 if 3 * chain >= size else 8)
        has_room = 2 * estimates.kept_through(loop) < vectors.registers and size <= largest
        tests = [step.condition for step in loop.body if isinstance(step, Guard)]
        counts_alike = not any(value.varies and value.type.is_float for value in operands_first(tests))
        return has_room and counts_alike and chain >= tuning.LONG_CHAIN and 5 * chain >= size

    def _hottest_loop(self) -> Loop | None:
        """The innermost loop that most of the time goes to, if there is one."""
        inner = [loop for loop in self.loops if not any(isinstance(step, Loop) for step in walk(loop.body))]
        times = {loop: self.frequencies[loop] * estimates.size(loop) for loop in inner}
        hottest = max(times, key=times.__getitem__, default=None)
        return hottest if hottest and 2 * times[hottest] >= estimates.instructions(self.root) else None

    def reduction(self, vectors: Vectors) -> tuple[Loop, int] | None:
        """A small loop that only loads and sums waits for its sums. How many registers wide a gang should be for it."""
        if not (loop := self._hottest_loop()):
            return None
        steps, sums = list(walk(loop.body)), sum(result.varies for result in loop.results)
        accesses = [step for step in steps if isinstance(step, Access)]
        is_plain = all(not access.values and self._is_static(access) for access in accesses)
        if not sums or not is_plain or any(isinstance(step, Jump) and step.target.diverges for step in steps):
            return None
        registers = self._widest(estimates.size(loop), sums, vectors)
        return (loop, registers) if registers >= 4 else None

    def rows(self, loop: Loop, registers: int, order: list[int]) -> int:
        """Register tiling: a gang of several rows loads only once what they have in common, as in a matrix product."""
        if len(order) < 2:
            return 1
        moves = self._slopes(order[1])
        loads = [step for step in walk(loop.body) if isinstance(step, Access) and step.results[0].varies]
        common = [load for load in loads if not estimates.bytes_moved(load, moves)]
        if len(common) < len(loads) or not loads:
            return 1
        return min(registers if self.walks(loop) else registers // 2, self.ids.variant.extent[order[1]])

    def prefers_scalar_code(self, vectors: Vectors) -> bool:
        """Whether lanes share so little control and so few addresses that one invocation at a time is faster."""
        in_lanes = one_by_one = 0.0
        seen: set[Value] = set()
        for step, times in self.frequencies.items():
            values = list(operands_first(step.operands(), seen.__contains__))
            seen.update(values)
            work = sum(weight(value) for value in values)
            vector, scalar = work, work * tuning.SCALAR_OPERATION
            if isinstance(step, Access):
                unrelated = any(self.splitter.is_loaded(self.splitter.split(t.index)) for t in step.place.terms)
                vector += (vectors.scatter if step.values else vectors.gather) if unrelated else len(step.scalars)
                scalar += len(step.scalars) * tuning.SCALAR_ACCESS
            in_lanes += times * vector
            one_by_one += times * scalar * vectors.lanes * self._share_of_lanes(step)
        return self.leaves_loops_early and one_by_one < in_lanes and not self._reads_long_rows(vectors)

    def _reads_long_rows(self, vectors: Vectors) -> bool:
        """As a sparse product may. The lanes share out a buffer, so its size tells how long their rows are."""
        loop = self._hottest_loop()
        if not loop or any(isinstance(step, Access) and step.values for step in walk(loop.body)):
            return False
        lengths = [self.launch.size(access.place.memory).low // access.size for access in self.walks(loop)]
        return switches.enabled("long_walks") and max(lengths, default=0) >= vectors.long_walk * self.invocations

    def _share_of_lanes(self, step: Step) -> float:
        """About how many of a gang's lanes are on at a step. Only the branches that data decides count."""
        share = 1.0
        while step in self.parent:
            step = self.parent[step]
            if isinstance(step, Join) and step in self._parted_by_data:
                share *= tuning.LANES_LEFT_ON
        return max(share, tuning.LANES_LEFT_ON**3)

    @cached_property
    def _parted_by_data(self) -> set[Join]:
        guards = [
            step for step in self.parent if isinstance(step, Guard) and step.condition in self._conditions_on_data
        ]
        return {step.target for guard in guards for step in walk(guard.body) if isinstance(step, Jump)}

    @cached_property
    def _conditions_on_data(self) -> set[Value]:
        """Those that vary with what the lanes have loaded."""
        guards = [step for step in self.parent if isinstance(step, Guard) and step.condition.varies]
        loaded = {result for step in self.parent if isinstance(step, Access) for result in step.results}
        sources, found = incoming(self.root), set()
        for guard in guards:
            pending, seen = [guard.condition], set[Value]()
            while pending and len(seen) < 64:
                if (value := pending.pop()).varies and value not in seen:
                    seen.add(value)
                    pending += sources.get(value, value.args)
            if not loaded.isdisjoint(seen):
                found.add(guard.condition)
        return found

    def _is_static(self, access: Access) -> bool:
        return all(self.splitter.split(term.index).is_static for term in access.place.terms)

    def _slopes(self, axis: int) -> dict[Value, float]:
        return estimates.slopes(self.root.body, {self.ids.tile_position(axis): 1 / self.ids.tile[axis]})

    @staticmethod
    def _trip_slopes(loop: Loop) -> dict[Value, float]:
        counters: dict[Value, float] = {
            result: following.args[1].data
            for result, following in zip(loop.results, loop.following, strict=True)
            if following.op is Op.ADD and following.args[0] is result and following.args[1].op is Node.CONST
        }
        return estimates.slopes(loop.body, counters)

    def _tests(self, access: Access) -> int:
        """How often the lanes' addresses are compared. For windows that is once, if only their uniform part moves."""
        parts = [part for term in expanded(access.place) for part in self.splitter.split(term.index).terms]
        is_fixed = not access.values and access.size <= 4 and not any(part.born for part in parts)
        return 1 if is_fixed else self.frequencies[access]

    def _is_tested(self, access: Access, vectors: Vectors) -> bool:
        if vectors.lanes < 16 and vectors.permutes and not access.values and access.size <= 4:
            return False  # each register has windows of its own, which nearly always serve
        splitter = self.interior or self.splitter
        forms = [splitter.split(term.index) for term in access.place.terms]
        return not all(form.is_static or splitter.is_loaded(form) or splitter.unswapped(form) for form in forms)

    def walks(self, loop: Loop) -> list[Access]:
        """The accesses of an innermost loop by which each lane goes along memory of its own."""
        steps = list(walk(loop.body))
        if any(isinstance(step, Loop | Barrier) or (isinstance(step, Access) and step.update) for step in steps):
            return []
        moves = self._trip_slopes(loop)
        return [
            access
            for access in steps
            if isinstance(access, Access)
            and 0 < estimates.bytes_moved(access, moves) <= access.size
            and lanes_are_far_apart(self.splitter, access.place, access.size)
        ]

    def _crowds_the_cache(self, loop: Loop) -> bool:
        """Whether more lanes would be more streams than the CPU follows, or more lines than a cache's set holds."""
        walks = self.walks(loop)
        gaps = [
            (self.splitter.usual_step(self.splitter.split(term.index)) or 0) * term.stride
            for access in walks
            for term in expanded(access.place)
        ]
        return len({access.place.memory for access in walks}) > 1 or any(
            gap and gap % tuning.SAME_SET == 0 for gap in gaps
        )

    def repeat(self, loop: Loop) -> PartialUnroll:
        """The trips whose accesses can be made one."""
        steps = list(walk(loop.body))
        writes = any(isinstance(step, Access) and step.values for step in steps)
        if writes and any(isinstance(step, Jump) and step.target.diverges for step in steps):
            return PartialUnroll()
        sizes = [access.size for access in self.walks(loop)]
        if not any(size <= 8 for size in sizes):
            return PartialUnroll()
        budget = tuning.PARTIAL_UNROLL_BUDGET * (2 if writes and self.ids.variant.large else 1)  # stores are dearer
        most = min(max(tuning.WIDEST_MERGE // max(sizes), 8), budget // estimates.size(loop))
        times = next((times for times in (32, 16, 8, 4) if times <= most), 1)
        return PartialUnroll(times, with_remainder=writes)


def _may_be_scalar(survey: Survey, root: Join) -> bool:
    has_lanes = any(
        isinstance(s, ActiveMask) or (isinstance(s, Machine) and s.op is MachineOp.CALL) for s in walk([root])
    )
    return switches.enabled("scalar") and not survey.uses_neighbours and not has_lanes


def choose(guess: Choices, flattener: Flattener, root: Join, vectors: Vectors) -> Choices:
    survey, variant, study = flattener.survey, flattener.ids.variant, _Study(flattener, root)
    partial_unrolls = {loop.source: repeat for loop in study.loops if (repeat := study.repeat(loop)).times > 1}
    width = vectors.lanes * study.registers_wide(vectors)
    reduction = study.reduction(vectors) if is_hot(variant) and switches.enabled("register_tiling") else None
    if variant.ordered:  # what the checker finds must not depend on the tier
        return Choices(guess.gang, partial_unrolls)
    if guess.gang.shape is None:
        return Choices(_in_workgroups(survey, variant, width), partial_unrolls)
    may_be_scalar = is_hot(variant) and _may_be_scalar(survey, root)
    if may_be_scalar and (switches.forced("scalar") or study.prefers_scalar_code(vectors)):
        return Choices(Gang(1, (1, 1, 1)))
    width = max(min(width, math.prod(variant.extent)), vectors.lanes)
    order = study.axis_order()
    smallest = [1, 1, 1]
    if reduction:
        loop, registers = reduction
        rows, walks = study.rows(loop, registers, order), study.walks(loop)
        if rows > 1:
            smallest[order[1]] = rows
        if rows > 1 or not walks:  # more lanes that each walk a row would only be more streams
            width = vectors.lanes * (rows if walks else registers)
    elif study.leaves_loops_early and len(order) > 1:  # neighbours in a plane tend to go the same way
        smallest[order[1]] = min(width // vectors.lanes, variant.extent[order[1]])
    if survey.uses_neighbours and any(isinstance(step, ActiveMask) for step in study.frequencies):
        smallest = [max(smallest[0], 2), max(smallest[1], 2), 1]
    return Choices(Gang(width, _box(width, order, variant, (smallest[0], smallest[1], smallest[2]))), partial_unrolls)
