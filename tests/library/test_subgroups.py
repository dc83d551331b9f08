"""Two subgroups of eight, in which some invocations sit out."""

import functools

import numpy as np
import pytest
from library.harness import FLOATS, HEADER, INTEGERS, check

import shdr

SIZE = 8
ACTIVE = np.array([0, 1, 1, 1, 0, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1], bool)
INDEX = np.arange(len(ACTIVE))
LANE = INDEX % SIZE
MATES = ACTIVE & (INDEX[:, None] // SIZE == INDEX // SIZE)  # [invocation, other]
BEFORE, UP_TO = INDEX[:, None] > INDEX, INDEX[:, None] >= INDEX


@pytest.fixture
def build(build):
    return functools.partial(build, subgroup_size=SIZE)


def combinations(dtype):
    """Each way to combine values of the type, and its identity."""
    if dtype == "bool":
        return {"And": (np.logical_and, True), "Or": (np.logical_or, False), "Xor": (np.logical_xor, False)}
    low, high = (-np.inf, np.inf) if dtype in FLOATS else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    arithmetic = {"Add": (np.add, 0), "Mul": (np.multiply, 1), "Min": (np.minimum, high), "Max": (np.maximum, low)}
    bitwise = {"And": (np.bitwise_and, low + high), "Or": (np.bitwise_or, 0), "Xor": (np.bitwise_xor, 0)}
    return arithmetic if dtype in FLOATS else arithmetic | bitwise


def from_lane(x, lane):
    source = INDEX - LANE + lane % SIZE
    return np.where(ACTIVE[source] & (lane >= 0) & (lane < SIZE), x[source], x.dtype.type(0))


@pytest.mark.parametrize("dtype", [*FLOATS, *INTEGERS, "bool"])
def test_values_of_every_type_are_exchanged_and_combined(build, dtype):
    x = np.array([9, 2, -1, 3, 9, 1, -2, 1, 1, 2, 0, 3, -1, 2, 1, 4]).astype(dtype)
    first = MATES.argmax(1) % SIZE
    lanes = {
        "subgroupBroadcast(x, 2u)": 0 * LANE + 2,
        "subgroupBroadcastFirst(x)": first,
        "readInvocationARB(x, 3u)": 0 * LANE + 3,
        "readFirstInvocationARB(x)": first,
        "subgroupShuffle(x, 7u - gl_SubgroupInvocationID)": 7 - LANE,
        "subgroupShuffleXor(x, 5u)": LANE ^ 5,
        "subgroupShuffleUp(x, 2u)": LANE - 2,
        "subgroupShuffleDown(x, 3u)": LANE + 3,
        "subgroupRotate(x, 3u)": (LANE + 3) % SIZE,
        "subgroupClusteredRotate(x, 1u, 4u)": LANE // 4 * 4 + (LANE + 1) % 4,
        "subgroupQuadBroadcast(x, 1u)": LANE // 4 * 4 + 1,
        "subgroupQuadSwapHorizontal(x)": LANE ^ 1,
        "subgroupQuadSwapVertical(x)": LANE ^ 2,
        "subgroupQuadSwapDiagonal(x)": LANE ^ 3,
    }
    expected = {call: from_lane(x, lane) for call, lane in lanes.items()}
    reaches = {
        "subgroup{}(x)": MATES,
        "subgroupInclusive{}(x)": MATES & UP_TO,
        "subgroupExclusive{}(x)": MATES & BEFORE,
        "subgroupClustered{}(x, 4u)": MATES & (INDEX[:, None] // 4 == INDEX // 4),
    }
    for name, (combine, identity) in combinations(dtype).items():
        for call, reach in reaches.items():
            expected[call.format(name)] = combine.reduce(np.where(reach, x, x.dtype.type(identity)), 1, dtype)
    expected["subgroupAllEqual(x)"] = (~MATES | (x[:, None] == x)).all(1)
    expected["subgroupAllEqual(subgroupBroadcastFirst(x))"] = np.ones(16, bool)
    check(build, expected, only=ACTIVE, x=x)


def test_votes_and_ballots(build):
    yes = np.array([0, 1, 1, 1, 0, 1, 1, 1, 0, 0, 1, 0, 1, 1, 0, 0], bool)
    votes, same = MATES & yes, INDEX[:, None] // SIZE == INDEX // SIZE
    everyone, anyone = (votes == MATES).all(1), votes.any(1)

    def ballot(lanes):
        return np.uint32(np.outer(lanes @ (1 << LANE), [1, 0, 0, 0]))

    def older(name):
        return [f"{name}{suffix}(yes)" for suffix in ("", "ARB", "EXT")]

    expected = {
        "subgroupElect()": MATES.argmax(1) == INDEX,
        **dict.fromkeys(["subgroupAll(yes)", *older("allInvocations")], everyone),
        **dict.fromkeys(["subgroupAny(yes)", *older("anyInvocation")], anyone),
        **dict.fromkeys(["subgroupAllEqual(vec2(1, yes))", *older("allInvocationsEqual")], everyone),
        "subgroupQuadAll(yes)": np.repeat([True, True, False, False], 4),
        "subgroupQuadAny(!yes)": np.repeat([False, False, True, True], 4),
        "subgroupAny(!yes)": ~everyone,
        "votes = subgroupBallot(yes)": ballot(votes),
        "ballotARB(yes)": np.uint64(ballot(votes)[:, 0]),
        "subgroupInverseBallot(votes)": yes,
        "subgroupBallotBitExtract(votes, 1u)": yes[INDEX - LANE + 1],
        "subgroupBallotBitCount(votes)": np.uint32(votes.sum(1)),
        "subgroupBallotBitCount(uvec4(~0u))": np.full(16, SIZE, np.uint32),
        "subgroupBallotInclusiveBitCount(votes)": np.uint32((votes & UP_TO).sum(1)),
        "subgroupBallotExclusiveBitCount(votes)": np.uint32((votes & BEFORE).sum(1)),
        "subgroupBallotFindLSB(votes)": np.uint32(np.repeat([1, 2], SIZE)),
        "subgroupBallotFindMSB(votes)": np.uint32(np.repeat([7, 5], SIZE)),
        "gl_SubgroupEqMask": ballot(UP_TO & ~BEFORE),
        "gl_SubgroupLtMask": ballot(same & BEFORE),
        "gl_SubgroupLeMask": ballot(same & UP_TO),
        "gl_SubgroupGtMask": ballot(same & ~UP_TO),
        "gl_SubgroupGeMask": ballot(same & ~BEFORE),
    }
    check(build, expected, prelude="uvec4 votes;", only=ACTIVE, yes=yes)


def test_a_cluster_must_be_a_power_of_two():
    with pytest.raises(shdr.CompileError, match="power of two"):
        shdr.compile(HEADER + "layout(std430) buffer B { int x; }; void main() { x = subgroupClusteredAdd(x, 3u); }")
