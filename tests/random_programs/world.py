"""What one random shader is made of, apart from its code: features, launch, memories and data."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .dialects import VECTORS
from .tree import FLOAT, INT, RARER_TYPES, UINT, Type

# Each shader has about half of these. Those without one take the compiler's paths for shaders that lack it.
FEATURES = (
    "local_ids",
    "barriers",
    "stray_barriers",
    "early_exits",
    "subgroups",
    "atomics",
    "private_arrays",
    "wild_indices",
    "vectors",
    "rare_types",
    "calls",
    "switch",
    "goto",
    "pointers",
)
LOCAL_SIZES = [(1, 1, 1), (3, 1, 1), (8, 1, 1), (13, 1, 1), (32, 1, 1), (33, 1, 1), (64, 1, 1), (70, 1, 1), (1, 32, 1)]
LOCAL_SIZES += [(4, 4, 1), (8, 8, 1), (16, 4, 1), (5, 3, 1), (32, 2, 1), (2, 2, 2), (3, 5, 3), (8, 2, 4), (1, 1, 9)]
SLOTS = 4  # elements of a written memory that each invocation owns


class Launch(NamedTuple):
    size: tuple
    local_size: tuple
    subgroup_size: int


@dataclass
class Memory:
    name: str
    type: Type
    length: int
    space: str  # as OpenCL names it
    rule: str = ""  # how an invocation finds the elements it owns, or the one atomic that all may apply


class BufferWorld:
    """What the families whose shaders use buffers have in common."""

    aliases = ()  # pairs of a buffer and another, whose array it is given

    @property
    def kind(self):
        return self.dialect.kind

    def arguments(self, buffers):
        arrays = {name: array.reshape(-1) for name, array in buffers.items()}
        return arrays | {alias: arrays[name] for alias, name in self.aliases}


class World(BufferWorld):
    def __init__(self, rng, dialect):
        self.rng, self.dialect = rng, dialect
        self.features = {feature for feature in FEATURES if rng.random() < 0.5}
        if dialect.kind != "opencl":
            self.features -= {"goto", "pointers"}
        self.scalars = [INT, UINT, FLOAT, *self.rarer_types()]
        self.types = self.scalars * 2 + rng.sample(VECTORS, 3 * self.has("vectors"))
        self.launch = self._launch()
        self.invocations, self.group_size = math.prod(self.launch.size), math.prod(self.launch.local_size)
        self.uniforms = {"u0": UINT, "u1": UINT, "i0": INT, "f0": FLOAT}

        layouts = ("planar", "planar", "interleaved", "reversed", "scattered")
        lengths = (0, 1, 7, self.invocations - 1, self.invocations, 3 * self.invocations + 5, 1000, 1000)
        self.inputs = [Memory(f"in{n}", self._stored_type(), rng.choice(lengths), "global") for n in range(3)]
        self.inputs.append(Memory("in3", self.inputs[0].type, 300, "global"))
        self.owned = [
            Memory(f"own{n}", type, SLOTS * self.invocations - rng.choice((0, 0, 3)), "global", rng.choice(layouts))
            for n, type in enumerate((UINT, self._stored_type()))
        ]
        if self.has("barriers"):
            types = (UINT, self._stored_type())
            self.owned += [
                Memory(f"tile{n}", type, SLOTS * self.group_size, "local", rng.choice(layouts))
                for n, type in enumerate(types)
            ]
        spaces = ["global", "global", *["local"] * self.has("barriers")] * self.has("atomics")
        self.counters = [
            Memory(f"count{n}", rng.choice((INT, UINT)), 8, space, rng.choice(list(dialect.atomics)))
            for n, space in enumerate(spaces)
        ]
        self.tickets = Memory("tickets", UINT, 8, "global")
        self.result = Memory("result", UINT, self.invocations, "global")
        self.memories = [*self.inputs, *self.owned, *self.counters, self.tickets, self.result]
        self.buffers = [each for each in self.memories if each.space == "global"]
        self.shared = [each for each in self.memories if each.space == "local"]

    def has(self, feature):
        return feature in self.features

    def rarer_types(self):
        return self.rng.sample(RARER_TYPES, 3 * self.has("rare_types"))

    def _stored_type(self):
        return self.rng.choice([type for type in self.types if type.count != 3])

    def _launch(self):
        rng = self.rng
        local_size = rng.choice(LOCAL_SIZES)
        size = list(local_size)
        for _ in range(rng.randrange(1, 8)):
            axis = rng.choice((0, 0, 1, 2))
            if math.prod(size) // size[axis] * (size[axis] + local_size[axis]) <= 150:
                size[axis] += local_size[axis]
        if self.dialect.kind == "opencl" and rng.random() < 0.3:  # an uneven last workgroup
            size = [total - rng.randrange(local) for total, local in zip(size, local_size, strict=True)]
        return Launch(tuple(size), local_size, rng.choice((4, 8, 16, 32, 32, 64)))

    def number(self, type):
        """Mostly small, as those steer control flow and make good indices, and sometimes extreme."""
        rng = self.rng
        if type.kind == "b":
            return rng.random() < 0.5
        if type.kind == "f":
            return rng.choice((0.0, -0.0, 1.0, 0.5, -2.5, 1000.0, round(rng.uniform(-9, 9), 3), rng.randrange(20) / 4))
        limits = np.iinfo(type.scalar)
        if rng.random() < 0.15:
            return rng.choice((limits.max, limits.max - 1, limits.min + 1, rng.randint(limits.min + 1, limits.max)))
        return rng.randrange(-4 * (type.kind == "i"), 12)

    def data(self):
        """The uniforms, and the buffers."""
        uniforms = {name: self.number(type) for name, type in self.uniforms.items()} | {"u0": self.rng.randrange(6)}
        buffers = {}
        for each in self.buffers:
            values = [self.number(each.type) for _ in range(97)]
            if each.type.kind == "f":
                values[-3:] = math.inf, math.nan, 1e-40
            buffers[each.name] = np.resize(np.array(values, each.type.scalar), (each.length, each.type.count))
        return uniforms, buffers
