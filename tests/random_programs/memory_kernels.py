"""Small random kernels that strain the reasoning about memory.

They have runs of narrow stores, pointers cast to other widths, indices that wrap or lie far away, declarations that are
jumped over, and functions that meet both uniform and varying arguments. An invocation writes only its own record in
each memory, and reads only that, or what nobody writes.
"""

import itertools

import numpy as np

from .tree import INT, UINT, Body, Type, statement
from .world import BufferWorld, Launch, Memory

BYTE = Type("uint8")
TYPES = [BYTE, BYTE, UINT, UINT, INT, Type("int8"), Type("uint16"), Type("uint64")]
CASTS = [*TYPES, Type("uint8", 4), Type("uint16", 2), Type("uint32", 4), Type("uint8", 16), Type("uint64", 2)]
ROW = 24  # elements that `walk` may write in one call
BATCH = 64  # invocations that take a turn together: whole gangs, on every CPU


class MemoryWorld(BufferWorld):
    def __init__(self, rng, dialect):
        self.rng, self.dialect, self.has_pointers = rng, dialect, dialect.kind == "opencl"
        self.has_barriers = rng.random() < 0.5
        group = rng.choice((2 * BATCH, 2 * BATCH, 32, 40) if self.has_barriers else (1, 8, 32, 37))
        self.count = count = group * -(-rng.choice((33, 64, 70)) // group)
        self.launch = Launch((count, 1, 1), (group, 1, 1), rng.choice((8, 32, 32)))
        wide = [Type("uint64")] * 3 + [Type("int64")] if self.has_pointers else []
        self.index_type = rng.choice((INT, UINT, *wide))
        self.uniforms = {"n": UINT, "near": INT, "far": self.index_type}
        self.slots = slots = rng.choice((rng.randrange(1, 17), rng.randrange(17, 41)))

        def small():
            return rng.choice((1, 3, 4, 8, 16, 17, 40))

        self.source = Memory("source", rng.choice(TYPES), rng.choice((0, 5, count, 300)), "global")
        self.table = Memory("table", rng.choice(TYPES), small(), "constant")
        self.shelf = Memory("shelf", rng.choice(TYPES), min(small(), group), "local")
        self.stack = Memory("stack", rng.choice(TYPES), small(), "private")
        self.records = Memory("records", rng.choice(TYPES), count * slots - rng.choice((0, 0, 3)), "global", "id")
        self.tile = Memory("tile", rng.choice(TYPES), group * slots, "local", "lid")
        others = [("rows", 3 * count * ROW), ("result", count)]
        self.buffers = [self.source, self.records, *(Memory(name, UINT, length, "global") for name, length in others)]
        self.shared = [self.shelf, self.tile, Memory("turns", UINT, 3, "local")] if self.has_barriers else []

    def data(self):
        rng, numbers = self.rng, np.random.default_rng(self.rng.getrandbits(32))
        limits = np.iinfo(self.index_type.scalar)
        far = rng.choice((limits.max, limits.max - 1, limits.max // 4 + 1, limits.max // 2 + 2, limits.min + 1, 2**30))
        buffers = {each.name: numbers.integers(1, 120, each.length).astype(each.type.scalar) for each in self.buffers}
        return {"n": rng.randrange(ROW + 1), "near": rng.choice((-2, -1, -1, 0, 1, 2)), "far": far}, buffers


class MemoryStatements:
    def __init__(self, world):
        self.world, self.rng, self.dialect = world, world.rng, world.dialect
        self.index_name = self.dialect.name(world.index_type)
        self.numbers = itertools.count()
        self.functions = []
        self.has_walked = self.has_taken_turns = False

    def shader(self):
        world, dialect, name = self.world, self.dialect, self.index_name
        table, stack, shelf = world.table, world.stack, world.shelf
        values = ", ".join(dialect.cast(table.type, self.rng.randrange(1, 99)) for _ in range(table.length))
        self.functions.append(statement(f"{dialect.constant} {self.declared(table)} = {{{values}}};"))
        lines = [
            f"{name} id = {self.as_index(dialect.global_ids[0])}, lid = {self.as_index(dialect.local_ids[0])};",
            f"uint hash = {dialect.cast(UINT, 'source[id]')} + {dialect.cast(UINT, 'id')};",
            f"{self.declared(stack)};",
            f"for (int j = 0; j < {stack.length}; j++) stack[j] = {dialect.cast(stack.type, 'j + 1')};",
        ]
        if world.has_barriers:
            lines.append(
                f"if (lid < {shelf.length}) shelf[lid] = {dialect.cast(shelf.type, 'hash')}; {dialect.barrier}"
            )
        body = Body([self.statement() for _ in range(self.rng.randrange(1, 4))])
        main = statement("\n    ".join(["", *lines]) + "$    result[id] = hash;\n", body)
        template = dialect.shader(world.launch, world.buffers, world.shared, world.uniforms)
        return statement(template, Body(self.functions), main)

    def statement(self):
        kinds = (
            [self.wild_read] * 4 + [self.run] * 4 + [self.stray_write, self.stateful_calls, self.skipped_declaration]
        )
        kinds += [] if self.has_walked else [self.walks]
        if self.world.launch.local_size[0] > BATCH and not self.has_taken_turns:
            kinds += [self.turns] * 2
        made = self.rng.choice(kinds)()
        ending = self.dialect.barrier if self.world.has_barriers and self.rng.random() < 0.5 else ""
        return statement(f"$ {ending}", self.guarded(made) if made.template[0] != "{" else made)

    def guarded(self, made):
        """What starts with a brace stays as it is, since all must reach it."""
        condition = self.rng.choice(("id % 3 != 1", "id < 35", "hash % 4u != 0u", "n > 3u"))
        return statement(f"if ({condition}) {{ $ }}", made) if self.rng.random() < 0.25 else made

    def declared(self, memory):
        return f"{self.dialect.name(memory.type)} {memory.name}[{memory.length}]"

    def as_index(self, text):
        return self.dialect.cast(self.world.index_type, text)

    def absorbed(self, place, type):
        component = f".s{self.rng.randrange(min(type.count, 10))}" if type.count > 1 else ""
        return f"hash = hash * 31u + {self.dialect.cast(UINT, place + component)};"

    def counted(self, most, body):
        """A loop over `j` from 0, which stays below `most`."""
        limits = [most] * 4 + [f"min(n, {most}u)", f"{self.dialect.cast(UINT, 'id')} % {most + 1}u"]
        return statement(
            f"for ({self.index_name} j = 0; j < {self.as_index(self.rng.choice(limits))}; j++) {{ {body} }}"
        )

    def pointer(self, memory, type, offset):
        """To `offset` bytes into a memory."""
        space = f"__{memory.space}"
        return f"(({space} {self.dialect.name(type)} *)(({space} uchar *){memory.name} + {offset}))"

    def wild_index(self):
        rng, near = self.rng, self.as_index("near")
        stride = self.as_index(f"{rng.choice((3, 1000, 10**8, 2**28, 2**30, 2**31 - 1))}u")
        forms = ["j - 1", "j - 2", "1 - j", f"{near} - 1", f"id - {near}", "(id & 7) - j", "far + j", "far * id + j"]
        forms += [f"id * {stride} + {near}", f"id * {stride} + {near}", f"j * {stride} + {near}", "far - id", "id - 1"]
        forms += [self.as_index("hash % 9u") + " - j", f"{self.as_index('source[id]')} * far + j"]
        if self.world.index_type.bits == 64:
            forms += [f"id + {self.as_index(f'1UL << {rng.randrange(60, 64)}')}", "(id << 62) + j"]
            forms += [f"id * {stride} + {near}"] * 2 + [f"id * {stride} + {near} - 6"] * 4  # starts below the memory
        return rng.choice(forms)

    def wild_read(self):
        rng, world = self.rng, self.world
        memory = rng.choice([world.source, world.table, world.table, world.stack] + [world.shelf] * world.has_barriers)
        start, type = memory.name, memory.type
        if world.has_pointers and rng.random() < 0.4:
            type = rng.choice(CASTS)
            start = self.pointer(memory, type, rng.randrange(9))
        elif world.has_pointers and rng.random() < 0.7:
            start = f"({start} + {rng.randrange(1, 4)})"
        return self.counted(rng.randrange(1, 4), self.absorbed(f"{start}[{self.wild_index()}]", type))

    def record(self):
        """A memory, the index at which the invocation's own part starts, and that part's length."""
        world = self.world
        memory = self.rng.choice([world.records] * 3 + [world.stack] + [world.tile] * world.has_barriers)
        return (memory, f"{memory.rule} * {world.slots}", world.slots) if memory.rule else (memory, "0", memory.length)

    def run(self):
        """Consecutive elements of a record, read or written in its own type or in another."""
        rng, dialect, (memory, first, length) = self.rng, self.dialect, self.record()
        place, type, size = f"{memory.name}[{first} + j]", memory.type, memory.type.bits // 8
        cast, skipped = rng.choice(CASTS), rng.choice((0, 0, 1, 2, 5))
        fitting = (length * size - skipped) // (cast.bits // 8 * cast.count)
        if self.world.has_pointers and fitting > 0 and rng.random() < 0.5:
            place = self.pointer(memory, cast, f"{first} * {size} + {skipped}") + "[j]"
            type, length = cast, min(fitting, 33 // cast.count)
        value = dialect.cast(type.component, f"hash + {dialect.cast(UINT, 'j')}")
        write = f"{place} = {dialect.construct(type, value) if type.count > 1 else value};"
        body = rng.choice((write, write, write, self.absorbed(place, type), f"{self.absorbed(place, type)} {write}"))
        return self.counted(rng.choice((length, length, rng.randint(1, length))), body)

    def stray_write(self):
        rng, (memory, first, length) = self.rng, self.record()
        beyond = self.as_index(f"{rng.choice((memory.length + 3, 2**30, 2**31 - 1, 2**32 - memory.length - 3))}u")
        index = self.wild_index() if memory.space == "private" else f"{first} + j + (hash % 3u == 0u ? {beyond} : 0)"
        return self.counted(min(length, 3), f"{memory.name}[{index}] = {self.dialect.cast(memory.type, 'hash')};")

    def define(self, parameters, body):
        """Adds a function that gives a uint, and returns its name."""
        name = f"function{next(self.numbers)}"
        self.functions.append(statement(f"uint {name}({parameters}) {{ {body} }}"))
        return name

    def walks(self):
        """One loop along a row, which some calls run for a uniform number of trips and some for a varying one."""
        rng, dialect, self.has_walked = self.rng, self.dialect, True
        count = f"{dialect.sums[0].replace('$', '1u')} + j"
        value = rng.choice((count, count, self.define("uint j", f"return {count};") + "(j)", "total += j"))
        rows, passed = ("__global uint *rows, ", "rows, ") if self.world.has_pointers else ("", "")
        loop = f"for (uint j = 0u; j < trips; j++) rows[row * {ROW}u + j] = {value};"
        walk = self.define(f"{rows}uint row, uint trips", f"uint total = 0u; {loop} return total;")
        id = dialect.cast(UINT, "id")
        trips = rng.sample(("n", "n", f"{id} % {ROW}u", f"hash % {ROW}u", "5u"), rng.randrange(2, 4))
        calls = [f"hash += {walk}({passed}{id} + {at * self.world.count}u, {each});" for at, each in enumerate(trips)]
        return statement("if (true) {$}", Body([statement(call) for call in calls]))

    def skipping(self, selector, index):
        """Code in which an array's declaration is passed by some invocations, and jumped over by the others."""
        name, length = f"kept{next(self.numbers)}", self.rng.choice((2, 4, 19))
        declaring = f"uint {name}[{length}]; {name}[{index} % {length}u] = 1000u;"
        using = f"{name}[({index} + 1u) % {length}u] += 5u; hash += {name}[0] + 3u * {name}[{index} % {length}u];"
        if self.world.has_pointers and self.rng.random() < 0.5:
            return f"if ({selector} != 0u) goto {name}_later; {declaring} {name}_later: {using}"
        return f"switch ({selector}) {{ case 0u: {declaring} default: {using} }}"

    def skipped_declaration(self):
        id = self.dialect.cast(UINT, "id")
        selector = self.rng.choice((f"{id} / 32u", f"{id} % 3u", "n % 2u", f"({id} / 32u + {id} / 64u) % 2u"))
        return statement(f"if (true) {{ {self.skipping(selector, id)} }}")

    def stateful_calls(self):
        """A function whose array may keep something from one call to the next."""
        rng = self.rng
        if self.world.has_pointers or rng.random() < 0.5:
            body = self.skipping("x % 2u", "x")
        else:
            name = f"calls{next(self.numbers)}"
            self.functions.append(statement(f"uint {name}[4];"))
            body = f"hash += ++{name}[x & 3u];"
        function = self.define("uint x", f"uint hash = x; {body} return hash;")
        arguments = rng.choices(("n", "hash", self.dialect.cast(UINT, "id"), "2u"), k=rng.randrange(2, 4))
        return statement("if (true) {$}", Body([statement(f"hash += {function}({each});") for each in arguments]))

    def turns(self):
        """Each batch waits for the one before, and reads a total to which its last invocation then adds."""
        dialect, self.has_taken_turns = self.dialect, True

        def add(slot, amount):
            return dialect.atomics["add"].replace("$", f"turns[{slot}]", 1).replace("$", amount)

        lines = [
            dialect.barrier,  # or the Python engine would spin while the first batch waits in a subgroup operation
            f"while ({add(0, '0u')} < {dialect.cast(UINT, 'lid')} / {BATCH}u) {{}}",
            f"{dialect.fence} uint total = turns[2]; {dialect.fence}",
            f"if ({add(1, '1u')} % {BATCH}u == {BATCH - 1}u) {{",
            f"    {dialect.fence} turns[2] = total + n + 1u; {dialect.fence} {add(0, '1u')}; }}",
            f"{dialect.barrier} hash += total * turns[1];",
        ]
        return statement("{ " + "\n".join(lines) + " }")
