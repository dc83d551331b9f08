"""Random kernels in the idioms of array code: stencils, rows, records, tiles and histograms.

The lane passes have a fast way for each of these, which programs made of arbitrary expressions seldom reach. An
invocation writes only its own slots, and reads those of others only in a tile, between barriers.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np

from .tree import FLOAT, INT, UINT, Body, Type, expression, statement
from .world import BufferWorld, Launch, Memory

TYPES = [INT, UINT, FLOAT] * 3 + [Type(name) for name in ("uint8", "int16", "int64", "float16", "float64")]
TYPES += [Type("float32", 4), Type("uint32", 2)]
LOCAL_SIZES = [
    (64, 1),
    (64, 1),
    (32, 1),
    (128, 1),
    (1, 1),
    (8, 8),
    (16, 16),
    (16, 4),
    (32, 2),
    (1, 32),
    (24, 1),
    (5, 3),
]
LAYOUTS = (
    "id * slots + {}",
    "id * slots + {}",
    "({}) * n + id",
    "(x * h + y) * slots + {}",
    "(y * slots + {}) * w + x",
    "(n - 1 - id) * slots + {}",
)
TILE_LAYOUTS = ("lid * 3 + {}", "({}) * lanes + lid")
SIZES = ((300, 1), (128, 1), (130, 2), (70, 1), (40, 3), (37, 4), (16, 8), (7, 17))
BINS = 40


def _whole_workgroups(size, local_size):
    return [-(-total // local) * local for total, local in zip(size, local_size, strict=True)]


class ArrayWorld(BufferWorld):
    most_invocations = 520  # the Python engine runs each by itself

    def __init__(self, rng, dialect):
        self.rng, self.dialect = rng, dialect
        self.index_type = rng.choice((INT, INT, UINT, *[Type("uint64"), Type("int64")] * (dialect.kind == "opencl")))
        self.has_tile = rng.random() < 0.3
        local_size = rng.choice(LOCAL_SIZES)
        padded = {each: _whole_workgroups(each, local_size) for each in SIZES}
        most = max(self.most_invocations, min(map(math.prod, padded.values())))
        (width, height), size = rng.choice([pair for pair in padded.items() if math.prod(pair[1]) <= most])
        if self.has_tile or rng.random() < 0.3:
            width, height = size
        self.launch, self.is_exact = Launch((*size, 1), (*local_size, 1), 32), size == [width, height]
        count, slots = width * height, rng.choice((1, 2, 3, 4, 8, 9, 16, 19, 32))
        self.sizes = {"w": width, "h": height, "n": count, "slots": slots, "radius": rng.randrange(4)}
        self.uniforms = {name: INT for name in self.sizes if rng.random() < 0.6}
        lengths = (count, count, count * slots, count * slots, count * slots - 5, 4 * count + 99, 50)
        self.inputs = [Memory(f"in{n}", rng.choice(TYPES), max(rng.choice(lengths), 1), "global") for n in range(3)]
        self.owned = [
            Memory(f"own{n}", rng.choice(TYPES), count * slots, "global", rng.choice(LAYOUTS)) for n in (0, 1)
        ]
        if rng.random() < 0.3:
            self.owned[1].type, self.owned[1].rule = self.owned[0].type, self.owned[0].rule
            self.aliases = rng.choice(([], [("own1", "own0")]))
        others = [("starts", INT, count + 1), ("order", INT, count), ("bins", UINT, BINS), ("result", UINT, count)]
        self.buffers = [*self.inputs, *self.owned, *(Memory(*each, "global") for each in others)]
        tile = Memory("tile", rng.choice(TYPES), 3 * math.prod(local_size), "local", rng.choice(TILE_LAYOUTS))
        self.shared = [tile] * self.has_tile

    def data(self):
        numbers, buffers = np.random.default_rng(self.rng.getrandbits(32)), {}
        for each in self.buffers:
            shape = each.length, each.type.count
            values = numbers.integers(0, each.length if each.name == "order" else 200, shape)
            if each.name == "starts":
                values = np.maximum(np.cumsum(values % 13 * (values > 30), axis=0) - 20, 0)
            buffers[each.name] = (values / 8 - 9 if each.type.kind == "f" else values).astype(each.type.scalar)
        return {name: self.sizes[name] for name in self.uniforms}, buffers


class Nest(NamedTuple):
    counters: tuple = ()
    slots: tuple = ()  # the counters that stay between 0 and `slots`
    in_loop: bool = False
    depth: int = 0


class ArrayStatements:
    def __init__(self, world):
        self.world, self.rng, self.dialect = world, world.rng, world.dialect
        self.index_name = self.dialect.name(world.index_type)
        self.numbers = itertools.count()
        self.recent = []  # indices, since neighbours of an earlier access are what gets merged

    def shader(self):
        world, dialect, name = self.world, self.dialect, self.index_name
        cast = lambda text: dialect.cast(world.index_type, text)  # noqa: E731
        x, y = (cast(each.removeprefix("(uint)")) for each in dialect.global_ids[:2])
        lines = [f"const int {size} = {value};" for size, value in world.sizes.items() if size not in world.uniforms]
        lines += [f"{name} x = {x}, y = {y}, id = y * w + x, lid = {cast(dialect.local_index)};"]
        lines += [
            f"const int lanes = {math.prod(world.launch.local_size)}; int origin = 0; uint hash = 1u; float sum = 0.5f;"
        ]
        if not world.is_exact or (not world.has_tile and self.rng.random() < 0.5):
            lines.append("if (x >= w || y >= h) return;")
        body = Body([self.outermost() for _ in range(self.rng.choice((1, 1, 1, 2, 2, 5)))])
        ending = f"result[id] = hash + {dialect.bits_of_float('sum')};"
        template = dialect.shader(world.launch, world.buffers, world.shared, world.uniforms)
        return statement(template, Body([]), statement("\n    ".join(["", *lines]) + f"$    {ending}\n", body))

    def outermost(self):
        return self.exchange() if self.world.has_tile and self.rng.random() < 0.5 else self.statement(Nest())

    def body(self, nest):
        return Body([self.statement(nest._replace(depth=nest.depth + 1)) for _ in range(self.rng.randrange(1, 4))])

    def statement(self, nest):
        kinds = [self.reads] * 4 + [self.writes] * 3 + [self.tally] + [self.jump] * nest.in_loop
        if nest.depth < 3:
            kinds += [self.branch] + [self.loop] * (5, 2, 0)[len(nest.counters)]
        return self.rng.choice(kinds)(nest)

    def signed(self, text):
        return self.dialect.cast(INT, text)

    def step(self, nest):
        return self.rng.choice(("0", "1", "-1", "2", "-3", "radius", *map(self.signed, nest.counters * 4)))

    def neighbour(self, axis, size, nest):
        at = f"({self.signed(axis)} {self.rng.choice('+-')} {self.step(nest)})"
        forms = [axis] * 3 + [at, f"clamp({at}, 0, {size} - 1)", f"min({at}, {size} - 1)", f"max({at}, 0)"]
        forms += [f"({at} + {size}) % {size}", f"({at} < 0 ? -{at} : {at})", f"({at} >= {size} ? 0 : {at})"]
        forms += [f"({at} & 63)", f"({axis} / 2)", f"({at} >> 2)", f"(2 * {at})", f"({size} - 1 - {at})"]
        return f"({self.rng.choice(forms)})"

    def index(self, nest):
        rng = self.rng
        usable = [text for text, counters in self.recent[-3:] if set(counters) <= set(nest.counters)]
        if usable and rng.random() < 0.35:
            return f"{rng.choice(usable)} + {rng.randrange(-1, 4)}"
        k, x, y = self.step(nest), self.neighbour("x", "w", nest), self.neighbour("y", "h", nest)
        forms = [f"{y} * w + {x}"] * 6 + [f"{x} * h + {y}", f"({y} * w + {x}) * 3", self.neighbour("id", "n", nest)]
        forms += [f"id * slots + {k}"] * 3 + [f"{k} * n + id", f"y * slots + {k}", f"{k} * w + x", f"origin + {k}"]
        forms += [f"(id ^ (1 << ({k} & 7)))", "id / w + id % w * h", f"id / 3 + {k}", f"id % 5 + {k}"]
        forms += [
            "order[id]",
            f"order[origin + {k}]",
            f"order[id] * 4 + {k}",
            f"id / slots * 2 * slots + id % slots + {k}",
        ]
        self.recent.append((rng.choice(forms), nest.counters))
        return self.recent[-1][0]

    def own(self, memory, nest, slots=None):
        rng, slots = self.rng, slots or self.world.sizes["slots"]
        forms = [str(rng.randrange(slots)), str(rng.randrange(min(slots, 3))), f"{self.signed('hash & 63u')} % {slots}"]
        for k in nest.slots * (memory.space == "global"):
            forms += [k] * 6 + [f"slots - 1 - {k}", f"({k} + 1) % slots", f"({k} > 0 ? {k} - 1 : 0)"]
        return f"{memory.name}[{memory.rule.format(f'({rng.choice(forms)})')}]"

    def element(self, nest):
        """A scalar from memory."""
        memory = self.rng.choice(self.world.inputs * 2 + self.world.owned)
        text = self.own(memory, nest) if memory.rule else f"{memory.name}[{self.index(nest)}]"
        return self.component(text, memory.type)

    def component(self, text, type):
        suffix = f".{self.rng.choice('xyzw'[: type.count])}" * (type.count > 1)
        return expression(type.component, text + suffix)

    def absorbed(self, value):
        if value.type.kind == "f" or self.rng.random() < 0.2:
            return statement(f"sum = sum * 0.5f + {self.dialect.cast(FLOAT, '$')};", value)
        return statement(f"hash = hash * 31u + {self.dialect.cast(UINT, '$')};", value)

    def reads(self, nest):
        return statement("{$}", Body([self.absorbed(self.element(nest)) for _ in range(self.rng.randrange(1, 4))]))

    def write(self, memory, place, nest, operators=("=", "=", "+=")):
        source = self.rng.choice((self.element(nest), self.element(nest), expression(UINT, "hash % 97u")))
        value = self.dialect.cast(memory.type.component, "$")
        value = self.dialect.construct(memory.type, value) if memory.type.count > 1 else value
        return statement(f"{place} {self.rng.choice(operators)} {value};", source)

    def writes(self, nest):
        memories = self.rng.choices(self.world.owned, k=self.rng.randrange(1, 4))
        return statement("{$}", Body([self.write(each, self.own(each, nest), nest) for each in memories]))

    def tally(self, nest):
        add = self.dialect.atomics["add"].replace("$", f"bins[{self.dialect.cast(UINT, '$')} % {BINS + 3}u]", 1)
        return statement(add.replace(", $", f", {self.rng.choice(('1u', 'hash'))}") + ";", self.element(nest))

    def condition(self, nest):
        k, x, y = self.step(nest), self.signed("x"), self.signed("y")
        forms = [f"{x} + {k} >= 0 && {x} + {k} < w", f"{y} + {k} >= 0 && {y} + {k} < h", "x > 0 && x < w - 1"]
        forms += [f"{k} < radius", f"{k} == 2", "id % 2 == 0", "hash % 8u != 0u", "hash % 8u == 0u", f"{k} > {x} % 9"]
        return self.rng.choice([*forms, "id < n - 3", "lid < 5", "order[id] > 20"])

    def branch(self, nest):
        template = self.rng.choice(("if (?) {$}", "if (?) {$}", "if (?) {$} else {$}"))
        arms = [self.body(nest) for _ in range(template.count("$"))]
        return statement(template.replace("?", self.condition(nest)), *arms)

    def jump(self, nest):
        return statement(f"if ({self.condition(nest)}) {self.rng.choice(('break', 'continue'))};")

    def loop(self, nest):
        rng, k, name = self.rng, f"k{next(self.numbers)}", self.rng.choice((self.index_name, "int"))
        own = [f"{name} ? = 0; ? < slots; ?++"] * 4 + [
            f"{name} ? = 1; ? < slots; ? += 2",
            "int ? = slots - 1; ? >= 0; ?--",
        ]
        own += [f"int ? = {self.signed('x')} % 3; ? < slots; ?++", "int ? = 0; ? < order[id] % (slots + 1); ?++"]
        short = ["int ? = -radius; ? <= radius; ?++", "int ? = -1; ? <= 1; ?++", "int ? = 1; ? < 20; ? *= 2"]
        short += [f"int ? = {self.signed('lid')}; ? < 3 * lanes + 7; ? += lanes"]
        long = ["int ? = starts[id]; ? < starts[id + 1]; ?++", f"int ? = {self.signed('id')}; ? < n * 4 - 9; ? += n"]
        header = rng.choice(short + own[:2] * (not nest.slots) if nest.counters else own + short + long * 2)
        inner = Nest((*nest.counters, k), nest.slots + (k,) * (header in own), True, nest.depth)
        return statement(f"for ({header.replace('?', k)}) {{$}}", self.body(inner))

    def exchange(self):
        """Fills the tile, and reads what others put there."""
        rng, [tile], barrier = self.rng, self.world.shared, self.dialect.barrier
        fills = [self.write(tile, f"tile[{tile.rule.format(slot)}]", Nest(), ("=",)) for slot in range(3)]
        forms = [
            "lid + k",
            "lid - k",
            "lid * 3 + k",
            "k",
            "lid ^ k",
            "(lid + k) % lanes",
            "lid * 2 * k",
            "lid / 4 + k * 4",
        ]
        forms += ["lid % 4 * 16 + lid / 4 + k", "k * lanes + lid", "lanes - 1 - lid + k"]
        reads = Body([self.absorbed(self.component(f"tile[{form}]", tile.type)) for form in rng.sample(forms, 2)])
        if rng.random() < 0.4:
            chosen = f"({rng.choice(('lid >= k', 'lid % 3 == 0'))} ? tile[{rng.choice(forms)}] : tile[lid])"
            reads = Body([self.absorbed(self.component(chosen, tile.type))])
        counting = rng.choice(("k = 0; k < 3; k++", "k = 1; k <= radius; k++", "k = 16; k > 0; k >>= 1"))
        guard = rng.choice(("", "", "if (lid < k) ", "if (lid >= k) ", "if (lid % (2 * k + 2) == 0) "))
        reading = f"for (int {counting}) {{ {guard}{{$}}"
        if rng.random() < 0.5:
            reading += f" {barrier} {self.write(tile, self.own(tile, Nest(), 3), Nest())} {barrier}"
        return statement(f"{{ $ $ $ {barrier}\n{reading} }} {barrier} }}", *fills, reads)
