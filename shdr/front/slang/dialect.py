"""HLSL as DXC and FXC read it, where Slang differs.

A few spellings are replaced in the source, each by one of the same length so that columns stay as they are. The rest
is Slang's own language, read along with the source: an overload there wins over a function of its library.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator
from enum import Enum, auto
from itertools import combinations, product


class Dialect(Enum):
    """In the order in which they are tried. So what the later ones allow never changes a source that does without."""

    PLAIN = auto()
    LENIENT = auto()  # with what Slang lacks, under names that a source may also define for itself
    FXC = auto()  # and a `for` loop's variable outlives the loop


# An old name of `uint`, and hints on a `switch`.
_REFUSED = re.compile(r"\b(unsigned[ \t]+int)\b|\[(?:branch|flatten|forcecase|call)\](?=\s*switch\b)")
_COUNTING = re.compile(r"\b(\w+)\.((?:In|De)crementCounter)\b")
_STRUCTURED_BUFFER = re.compile(r"\bRWStructuredBuffer\s*<[^;(){}]*?>\s*(\w+)\s*([;:,)=])")

# By a word that calls for each. The names of generic parameters are none that a macro is likely to have.
_CORRECTIONS = {
    "countbits": """
        uint countbits(int16_t value) { return countbits(uint(uint16_t(value))); }
        vector<uint, N_> countbits<let N_ : int>(vector<int16_t, N_> value) {
            return countbits(vector<uint, N_>(vector<uint16_t, N_>(value)));
        }""",
    "WaveActiveAllEqual": """
        vector<bool, N_> WaveActiveAllEqual<T_ : __BuiltinType, let N_ : int>(vector<T_, N_> value) {
            vector<bool, N_> equal;
            [ForceUnroll] for (int at = 0; at < N_; at++) equal[at] = WaveActiveAllEqual(value[at]);
            return equal;
        }""",
    **{
        f"Interlocked{name}64": f"""
        extension RWByteAddressBuffer {{
            void Interlocked{name}64(uint address, uint64_t value) {{ Interlocked{name}U64(address, value); }}
        }}"""
        for name in ("Min", "Max")
    },
}
_COUNTER = """
    RWStructuredBuffer<int> NAME_counter;
    uint NAME_IncrementCounter() { int old; InterlockedAdd(NAME_counter[0], 1, old); return old; }
    uint NAME_DecrementCounter() { int old; InterlockedAdd(NAME_counter[0], -1, old); return old - 1; }"""
_SIZES = ["", *"234", *(f"{rows}x{columns}" for rows in "234" for columns in "234")]
_LEAST_PRECISIONS = {"min16float": "float", "min10float": "float", "min16int": "int", "min12int": "int"}
_ADDITIONS = {
    "asdouble": """
        vector<double, N_> asdouble<let N_ : int>(vector<uint, N_> low, vector<uint, N_> high) {
            vector<double, N_> joined;
            [ForceUnroll] for (int at = 0; at < N_; at++) joined[at] = asdouble(low[at], high[at]);
            return joined;
        }""",
    **{
        name + size: f"typedef {full}{size} {name}{size};"
        for name, full in {**_LEAST_PRECISIONS, "min16uint": "uint", "dword": "uint"}.items()
        for size in _SIZES
    },
}


def _truncations() -> Iterator[str]:
    """A vector converts to a shorter one or a scalar, and is cut to the length of the other operand.

    As in HLSL, that costs more than any conversion of components, and the more the more is dropped.
    """
    for short, long in combinations((1, 2, 3, 4), 2):
        cut = "xyz"[:short]
        for target, source in product(("float", "int", "uint"), repeat=2):
            type, cost = target + str(short) * (short > 1), 2000 * (long - short) + 1000 * (source != target)
            conversion = f"__implicit_conversion({cost}) __init({source}{long} v) {{ this = {type}(v.{cut}); }}"
            yield f"extension {type} {{ {conversion} }}"
        kept, dropped, generic = f"vector<T_, {short}>", f"vector<T_, {long}>", "<T_ : __BuiltinArithmeticType>"
        for sign in "+-*/" if short > 1 else "":
            yield f"{kept} operator {sign}{generic}({kept} a, {dropped} b) {{ return a {sign} b.{cut}; }}"
            yield f"{kept} operator {sign}{generic}({dropped} a, {kept} b) {{ return a.{cut} {sign} b; }}"
            yield f"{kept} operator {sign}={generic}(inout {kept} a, {dropped} b) {{ return a {sign}= b.{cut}; }}"


def options(dialect: Dialect) -> list[str]:
    """To Slang, HLSL is its own language with FXC's loops, of which it cannot even take two that both declare `i`."""
    language = "hlsl" if dialect is Dialect.FXC else "slang"
    return ["-lang", language, "-D__HLSL__=1", "-D__SLANG__=0", *["-unscoped-enum"] * (dialect is not Dialect.PLAIN)]


def preface(dialect: Dialect, words: Collection[str]) -> str:
    """What a source with these words needs ahead of it."""
    known = _CORRECTIONS if dialect is Dialect.PLAIN else _CORRECTIONS | _ADDITIONS
    texts = [text for word, text in known.items() if word in words]
    return _without_lines(texts if dialect is Dialect.PLAIN else [*texts, *_truncations()])


def counted_buffers(code: str) -> list[str]:
    """The globals whose hidden counters it uses. A parameter or a local could be any buffer, so it gets no counter."""
    declarations = _STRUCTURED_BUFFER.findall(code)
    names = {name for name, end in declarations if end in ";:"} - {name for name, end in declarations if end in ",)="}
    return sorted(names.intersection(name for name, _ in _COUNTING.findall(code)))


def counters(buffers: Iterable[str]) -> str:
    """To follow the source, so that its own resources keep their bindings."""
    return _without_lines([_COUNTER.replace("NAME", name) for name in buffers])


def _without_lines(texts: list[str]) -> str:
    """So that a finding in one of them shows the line of its caller."""
    return f"#line 0\n{' '.join(' '.join(texts).split())}\n" if texts else ""


def respelled(text: str, counted: Collection[str]) -> str:
    text = _REFUSED.sub(lambda found: ("uint" if found[1] else "").ljust(len(found[0])), text)
    return _COUNTING.sub(lambda found: "_".join(found.groups()) if found[1] in counted else found[0], text)
