"""The primitives. Each is total, and means the same on every engine and CPU; `semantics` computes them."""

from enum import Enum, auto


class _Kind(Enum):
    __hash__ = object.__hash__  # Enum's own is a Python call

    def __repr__(self) -> str:
        return self.name.lower()


class Op(_Kind):
    """A pure operation. Operands have the result's type unless stated. Integers wrap.

    Floats are IEEE, rounded to nearest even, with subnormals. A float16 operation is done in float32 and rounded
    again. The sign and payload of a NaN that arithmetic produces are not defined.
    """

    ADD = auto()
    SUB = auto()
    MUL = auto()
    DIV = auto()  # integers truncate; x / 0 is x, and lowest / -1 is lowest
    NEG = auto()
    ABS = auto()
    MIN = auto()  # a if a < b or b is NaN, else b: a NaN loses to a number
    MAX = auto()  # a if a > b or b is NaN, else b

    # Floats only.
    FMA = auto()  # a * b + c, rounded once
    SQRT = auto()
    FLOOR = auto()
    CEIL = auto()
    TRUNC = auto()
    ROUND_EVEN = auto()

    # Integers only.
    REM = auto()  # a - a / b * b, with the sign of a; x % 0 is 0
    MUL_HIGH = auto()  # the upper half of the full product
    SHL = auto()  # the count is taken modulo the width
    SHR = auto()  # likewise; copies the sign of a signed type
    COUNT_ONES = auto()
    LEADING_ZEROS = auto()  # the width, for 0
    TRAILING_ZEROS = auto()  # likewise
    REVERSE_BITS = auto()

    # Integers and bools. Both operands are always evaluated.
    AND = auto()
    OR = auto()
    XOR = auto()
    NOT = auto()

    # Two operands of one type give a bool. With a NaN, only NE is true. LT and LE take no bools.
    EQ = auto()
    NE = auto()
    LT = auto()
    LE = auto()

    SELECT = auto()  # (bool, if true, if false)

    # From any type to any other. Integer to integer wraps; float to integer truncates and saturates, and NaN gives 0;
    # to bool is `!= 0`; to float16 goes through float32.
    CONVERT = auto()
    BITCAST = auto()  # between types of one width, bool excepted


COMPARISONS = frozenset({Op.EQ, Op.NE, Op.LT, Op.LE})


class Id(_Kind):
    """What an invocation knows of its launch. All are uint32, and those above DIMENSIONS have an axis."""

    GLOBAL_ID = auto()  # GROUP_ID * LOCAL_SIZE + LOCAL_ID: the launch's offset is not added
    LOCAL_ID = auto()
    GROUP_ID = auto()
    LOCAL_SIZE = auto()  # as launched, even in an uneven last workgroup
    GROUP_COUNT = auto()
    GLOBAL_SIZE = auto()  # only invocations whose GLOBAL_ID is below it on every axis run
    GLOBAL_OFFSET = auto()

    DIMENSIONS = auto()
    UNEVEN = auto()  # 1 if the global size is not a multiple of the local size, else 0; known when compiling
    LOCAL_INDEX = auto()  # the LOCAL_ID as one number, x fastest
    SUBGROUP_SIZE = auto()
    SUBGROUP_ID = auto()  # LOCAL_INDEX / SUBGROUP_SIZE
    SUBGROUP_LANE = auto()  # LOCAL_INDEX % SUBGROUP_SIZE


class Update(_Kind):
    """What an atomic operation stores. Types are 32 or 64 bits wide; floats have all but the bitwise ones."""

    ADD = auto()
    MIN = auto()
    MAX = auto()
    AND = auto()
    OR = auto()
    XOR = auto()
    EXCHANGE = auto()
    COMPARE_EXCHANGE = auto()  # stores only if the old bits are those of `expected`
    LOAD = auto()  # stores nothing


class SubgroupOp(_Kind):
    """An exchange between the invocations of a subgroup that reach it together: the active ones.

    In reductions and scans an inactive lane holds the operation's identity (-0.0 for a float sum, NaN for a float
    minimum or maximum), and the order is fixed, so that floats round alike on every engine.
    """

    BALLOT = auto()  # (bool) -> uint64: bit n is set if lane n is active and gave true
    SHUFFLE = auto()  # (value, uint32 lane) -> that lane's value; zero if it is inactive or does not exist
    REDUCE = auto()  # for d = 1, 2, 4... below the cluster's size: v[n] = combine(v[n & ~d], v[n | d])
    SCAN = auto()  # inclusive; for d = 1, 2, 4...: v[n] = combine(v[n - d], v[n]) where n >= d
    EXCLUSIVE_SCAN = auto()  # SCAN's v[n - 1]; the first active lane gets 0, 1, all ones or the type's extreme (±inf)

    # The value of the invocation whose GLOBAL_ID differs in the lowest bit of x, or of y; one's own if that is
    # inactive. Such a program is launched in whole workgroups of 2x2x1.
    NEIGHBOUR_X = auto()
    NEIGHBOUR_Y = auto()
