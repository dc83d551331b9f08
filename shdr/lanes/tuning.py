"""The numbers that steer the lane passes. None changes a result, only how fast it comes.

Costs count plain vector instructions, as `graph.weight` does. They were measured on Zen 3 to Zen 5.
"""

from __future__ import annotations

from dataclasses import dataclass, replace


@dataclass(frozen=True, slots=True)
class Vectors:
    """What the passes know of the CPU: its registers, and what the operations cost that differ most between CPUs."""

    lanes: int  # 32-bit lanes in a register
    registers: int
    permutes: bool  # it can pick lanes from registers by a run-time index
    gathers_quickly: bool = False  # its gather instruction beats a load for each lane
    masks_stores: bool = False  # a masked store costs no more than a plain one

    @property
    def gather(self) -> int:
        """Loading one register from unrelated addresses."""
        return 2 * self.lanes

    @property
    def scatter(self) -> int:
        return 3 * self.lanes

    @property
    def long_walk(self) -> int:
        """If each lane reads so many scalars of its own in a row, a gang beats scalar code."""
        return 8 if self.gathers_quickly else 64

    @property
    def transpose(self) -> int:
        """Turning four registers of rows into columns, or back."""
        return 12 if self.lanes < 16 else 8


@dataclass(frozen=True, slots=True)
class Budgets:
    """How much code flattening may make."""

    unroll: int  # for one loop
    array_unroll: int  # where unrolling may move a private array into registers
    early_exit: int  # where lanes may leave before the count is reached
    crowded: int  # in a routine that has this much, those three shrink to an eighth
    inlined_function: int  # in the copies of one function, before it may stay a call
    inlined_program: int  # in all routines, likewise
    inlined_accesses: int  # the same, for a shader's own function that touches memory

    def shared_by(self, registers: int) -> Budgets:
        """For a gang that has to be so many registers wide, in which each operation is as many instructions."""
        return replace(self, unroll=self.unroll // registers, crowded=self.crowded // registers)


# Flattening
HOT_BUDGETS = Budgets(
    unroll=900,
    array_unroll=5000,
    early_exit=150,
    crowded=12_000,
    inlined_function=400,
    inlined_program=16_000,
    inlined_accesses=20_000,
)
QUICK_BUDGETS = Budgets(
    unroll=40, array_unroll=120, early_exit=0, crowded=12_000, inlined_function=0, inlined_program=0, inlined_accesses=0
)
MOST_UNROLLED_TRIPS = 128
SELECT_BUDGET = 20  # branches that compute no more than this, and do nothing, become selects
SMALLEST_CALLEE = 40
CALL_WEIGHT = 8
MOST_CELLS = 256  # scalars of one private memory that may become variables
SMALL_ARRAY = 64  # bytes

# The cache
CACHE_LINE = 64  # bytes in a line of the cache
SAME_SET = 2048  # rows that are a multiple of these bytes apart compete for two sets of the first cache
CACHE_WAYS = 8  # lines in a set
MOST_OPEN_LINES = 4  # that non-temporal stores may leave half written, for the next gang to finish

# The gang's width and shape
NARROWEST_GANG = 4  # lanes, in a small workgroup
LARGE_PROGRAM = 2000  # a program of this size has work enough to overlap, and would take long to compile twice over
PARTIAL_UNROLL_BUDGET = 480  # the size of a loop's body, once repeated
UNKNOWN_TRIPS = 16  # what a loop with no known bound counts as
FEARED_TRIPS, FEARED_INNER_TRIPS = 64, 4  # the same, where guessing too few costs more than guessing too many
MOST_SPILLED = 2  # times as many live values as registers, beyond which a wider gang only spills more
LONG_CHAIN = 14  # operations in a trip that each wait for the one before
DEEP_FORMULA = 32  # the same, in a program without loops
STRAIGHT_CODE = 100  # operations for each branch that may part the lanes
LARGEST_FORMULA = 8000  # a larger one would take too long to compile twice over
MOST_SPILLED_IN_FORMULA = 3
REDUCTION_BUDGET = 400  # the size of a summing loop, times the registers in the gang
FEWEST_ITEMS = 16  # to share among the threads

# Scalar code, against a gang
SCALAR_OPERATION = 0.6
SCALAR_ACCESS = 1.5  # with its bounds test
LANES_LEFT_ON = 0.55  # by a branch that data decides
LARGEST_VERSIONED_LOOP = 120  # in a larger one, bounds tests count for little
MOST_PREDICATED = 4  # scalars that a branch loads and stores

# Accesses
SMALLEST_PIECE = 4  # lanes that share one run
SPARSEST_READ, SPARSEST_WRITE = 8, 4  # a run may be this many times as long as what is wanted from it
FARTHEST_NEIGHBOUR = 1 << 14  # indices
SHORTEST_PERIOD = 16  # of a division or a mask, in gangs
MOST_TERMS = 8  # in a linear form
LARGEST_CONE = 64  # values that an index is traced through
DEEPEST_SUM = 12  # that an address is taken apart to
WIDEST_MERGE = 32  # bytes
FAR_LANES = 16  # bytes between lanes
LARGEST_PRIVATE_COPY = 16384  # bytes; merging a larger one may cost more than it saves
FEWEST_SPECIALISED_LOADS = 5  # in a program without loops, for it to be compiled for a launch's sizes
MOST_INLINED_STORES = 64  # scalars of a scatter

# Loops
MOST_COUNTED_TRIPS = 1 << 20  # a higher bound says little about a loop
MOST_SAMPLED_TRIPS = 32  # that are followed one by one, to see how long a loop is
MOST_UNPOLLED_TRIPS = 4096
MOST_PROMOTED = 32  # scalars of memory that one loop keeps in variables

# Register pressure
SPILL = 2  # what an operation costs more if its result lives in memory
VARYING_LOAD = 2  # for each scalar
SPARE_REGISTERS = 3  # for operands, beside the results that a loop keeps
MOST_REPEATED = 1.05  # the arithmetic of all turns, against that of one loop
SHORTEST_FISSION = 4  # operations for each result
MOST_COPIES = 4  # of a value that several branches compute
FEWEST_FISSION_LOADS = 8
MOST_FISSIONS = 16  # stretches that are looked at, since each takes a walk over the routine

# Tables
LONGEST_TABLE = 256  # entries
MOST_TABLES = 64
CHEAPEST_LOOKUP = 24  # what a function must cost for a lookup to pay
CHEAPEST_RECALL = 4  # likewise for a function of the local index

# Cooperative matrices
PRODUCT_ACCUMULATORS = 8  # registers: two FMA units, with a latency of four cycles each
DEEPEST_PRODUCT = 128  # the terms of each sum are unrolled

# Prefetches
FARTHEST_PREFETCH = 1 << 17  # bytes from a gang's rows to the next one's
TRIPS_AHEAD = 4
ITEMS_AHEAD = 2  # with more, a plain stream from memory is a tenth slower than with no prefetch
NEIGHBOURHOOD = 8192  # bytes from a cell of a mesh, within which its neighbours mostly lie
FEWEST_PREFETCHED_TRIPS = 24  # a shorter loop is over before its prefetches pay
LONG_ITEM = 4000  # instructions, during which the next item's memory has time to arrive
PREFETCH_SHARE = 8  # a nest may prefetch for one access in this many of its instructions

# Masks and barriers
CHEAP_BRANCH = 8  # so many operations cost less than testing whether any lane needs them
MOST_UNTESTED_GUARDS = 16  # guards in a row
MOST_RECOMPUTED = 12  # operations
LONG_STEP = 10_000  # instructions
