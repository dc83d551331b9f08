"""Exchanges between the invocations of a subgroup. A ballot is 64 bits wide inside, and a uvec4 outside."""

from shdr.ir.builder import Builder
from shdr.ir.nodes import Const, Expr, LaunchId
from shdr.ir.ops import Id, Op, SubgroupOp
from shdr.ir.types import Scalar
from shdr.library.table import BOOLS, INTEGERS, NUMBERS, Builtin, InvalidArgument, Needs, Primitive, extension

_ANY_TYPE = NUMBERS + BOOLS


def _collective(share: SubgroupOp, combine: Op | None = None) -> Primitive:
    def emit(builder: Builder, type: Scalar, *args: Expr) -> Expr:
        return builder.exchange(share, *args, combine=combine)

    return emit


def _clustered(combine: Op) -> Primitive:
    def emit(builder: Builder, type: Scalar, value: Expr, size: Expr) -> Expr:
        if not isinstance(size, Const) or int(size.value).bit_count() != 1:
            raise InvalidArgument("the size of a cluster must be a constant power of two")
        return builder.exchange(SubgroupOp.REDUCE, value, combine=combine, cluster=int(size.value))

    return emit


def _khr(family: str) -> Needs:
    return extension(f"GL_KHR_shader_subgroup_{family}")


def _family(needs: Needs, bodies: dict[str, str]) -> list[Builtin]:
    return [Builtin(signature, T=_ANY_TYPE, needs=needs, body=body) for signature, body in bodies.items()]


_PRIVATE = [
    Builtin("uint _lane()", op=lambda builder, type: LaunchId(Id.SUBGROUP_LANE)),
    Builtin("uint _laneCount()", op=lambda builder, type: LaunchId(Id.SUBGROUP_SIZE)),
    Builtin("uint64_t _ballot(bool value)", op=_collective(SubgroupOp.BALLOT)),
    Builtin("uint _firstLane()", body="return uint(_trailingZeros(_ballot(true)));"),
    Builtin("uint64_t _allLanes()", body="return ~0ul >> (64u - _laneCount());"),
    Builtin("uint64_t _lanesBelow()", body="return (1ul << _lane()) - 1ul;"),
    Builtin("uint64_t _lanesUpTo()", body="return (2ul << _lane()) - 1ul;"),
    Builtin("uint64_t _lanesOf(uvec4 ballot)", body="return pack64(ballot.xy) & _allLanes();"),
    Builtin("uvec4 _ballotOf(uint64_t lanes)", body="return uvec4(unpack32(lanes), 0u, 0u);"),
    # The values of gl_SubgroupEqMask and its kin.
    Builtin("uvec4 _subgroupEqMask()", body="return _ballotOf(1ul << _lane());"),
    Builtin("uvec4 _subgroupLtMask()", body="return _ballotOf(_lanesBelow());"),
    Builtin("uvec4 _subgroupLeMask()", body="return _ballotOf(_lanesUpTo());"),
    Builtin("uvec4 _subgroupGeMask()", body="return _ballotOf(_allLanes() & ~_lanesBelow());"),
    Builtin("uvec4 _subgroupGtMask()", body="return _ballotOf(_allLanes() & ~_lanesUpTo());"),
]

# Every other family implies the basic one.
_FAMILIES = ("basic", "vote", "ballot", "shuffle", "shuffle_relative", "arithmetic", "clustered", "quad", "rotate")
_BASIC = _family(
    extension(*(f"GL_KHR_shader_subgroup_{family}" for family in _FAMILIES)),
    {"bool subgroupElect()": "return _lane() == _firstLane();"},
)

_VOTE = _family(
    _khr("vote"),
    {
        "bool subgroupAny(bool value)": "return _ballot(value) != 0ul;",
        "bool subgroupAll(bool value)": "return _ballot(!value) == 0ul;",
        "bool subgroupAllEqual(V value)": "return subgroupAll(value == subgroupBroadcastFirst(value));",
    },
)

_BALLOT = _family(
    _khr("ballot"),
    {
        "T subgroupBroadcast(T value, uint lane)": "return subgroupShuffle(value, lane);",
        "T subgroupBroadcastFirst(T value)": "return subgroupShuffle(value, _firstLane());",
        "uvec4 subgroupBallot(bool value)": "return _ballotOf(_ballot(value));",
        "bool subgroupInverseBallot(uvec4 ballot)": "return subgroupBallotBitExtract(ballot, _lane());",
        "bool subgroupBallotBitExtract(uvec4 ballot, uint lane)": "return (_lanesOf(ballot) >> lane & 1ul) != 0ul;",
        "uint subgroupBallotBitCount(uvec4 ballot)": "return bitCount(_lanesOf(ballot));",
        "uint subgroupBallotInclusiveBitCount(uvec4 ballot)": "return bitCount(_lanesOf(ballot) & _lanesUpTo());",
        "uint subgroupBallotExclusiveBitCount(uvec4 ballot)": "return bitCount(_lanesOf(ballot) & _lanesBelow());",
        "uint subgroupBallotFindLSB(uvec4 ballot)": "return findLSB(_lanesOf(ballot));",
        "uint subgroupBallotFindMSB(uvec4 ballot)": "return findMSB(_lanesOf(ballot));",
    },
)


def _shuffles(family: str, lanes: dict[str, str]) -> list[Builtin]:
    return _family(_khr(family), {head: f"return subgroupShuffle(value, {lane});" for head, lane in lanes.items()})


_SHUFFLES = [
    Builtin(
        "T subgroupShuffle(T value, uint lane)", T=_ANY_TYPE, needs=_khr("shuffle"), op=_collective(SubgroupOp.SHUFFLE)
    ),
    *_shuffles("shuffle", {"T subgroupShuffleXor(T value, uint mask)": "_lane() ^ mask"}),
    *_shuffles(
        "shuffle_relative",
        {
            "T subgroupShuffleUp(T value, uint delta)": "_lane() - delta",
            "T subgroupShuffleDown(T value, uint delta)": "_lane() + delta",
        },
    ),
    *_shuffles(
        "rotate",
        {
            "T subgroupRotate(T value, uint delta)": "(_lane() + delta) & (_laneCount() - 1u)",
            "T subgroupClusteredRotate(T value, uint delta, const uint size)": (
                "(_lane() & ~(size - 1u)) | ((_lane() + delta) & (size - 1u))"
            ),
        },
    ),
    *_shuffles(
        "quad",
        {
            "T subgroupQuadBroadcast(T value, uint corner)": "(_lane() & ~3u) | (corner & 3u)",
            "T subgroupQuadSwapHorizontal(T value)": "_lane() ^ 1u",
            "T subgroupQuadSwapVertical(T value)": "_lane() ^ 2u",
            "T subgroupQuadSwapDiagonal(T value)": "_lane() ^ 3u",
        },
    ),
]

_QUAD_VOTES = _family(
    extension("GL_EXT_shader_quad_control"),
    {
        "bool subgroupQuadAny(bool value)": "return (_ballot(value) >> (_lane() & ~3u) & 15ul) != 0ul;",
        "bool subgroupQuadAll(bool value)": "return !subgroupQuadAny(!value);",
    },
)

_COMBINATIONS = {
    **dict.fromkeys((Op.ADD, Op.MUL, Op.MIN, Op.MAX), NUMBERS),
    **dict.fromkeys((Op.AND, Op.OR, Op.XOR), INTEGERS + BOOLS),
}
_ORDERS = {"": SubgroupOp.REDUCE, "Inclusive": SubgroupOp.SCAN, "Exclusive": SubgroupOp.EXCLUSIVE_SCAN}

_ARITHMETIC = [
    Builtin(
        f"T subgroup{order}{op.name.title()}(T value)", T=types, needs=_khr("arithmetic"), op=_collective(share, op)
    )
    for op, types in _COMBINATIONS.items()
    for order, share in _ORDERS.items()
]

_CLUSTERED = [
    Builtin(
        f"T subgroupClustered{op.name.title()}(T value, const uint size)",
        T=types,
        needs=_khr("clustered"),
        op=_clustered(op),
    )
    for op, types in _COMBINATIONS.items()
]

_OLDER_VOTES = [
    Builtin(f"bool {name}{suffix}(bool value)", needs=needs, body=f"return {modern}(value);")
    for suffix, needs in (
        ("", Needs(460, None)),
        ("ARB", extension("GL_ARB_shader_group_vote")),
        ("EXT", extension("GL_EXT_shader_group_vote")),
    )
    for name, modern in (
        ("anyInvocation", "subgroupAny"),
        ("allInvocations", "subgroupAll"),
        ("allInvocationsEqual", "subgroupAllEqual"),
    )
]

_OLDER_BALLOTS = _family(
    extension("GL_ARB_shader_ballot"),
    {
        "uint64_t ballotARB(bool value)": "return _ballot(value);",
        "T readInvocationARB(T value, uint lane)": "return subgroupShuffle(value, lane);",
        "T readFirstInvocationARB(T value)": "return subgroupBroadcastFirst(value);",
    },
)

BUILTINS = [
    *(*_PRIVATE, *_BASIC, *_VOTE, *_BALLOT, *_SHUFFLES, *_QUAD_VOTES),
    *(*_ARITHMETIC, *_CLUSTERED, *_OLDER_VOTES, *_OLDER_BALLOTS),
]
