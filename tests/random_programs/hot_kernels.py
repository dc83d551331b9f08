"""Random kernels for what only a large launch gets: sums in memory, counted loops, vectors, products and tables."""

from .array_kernels import ArrayStatements, ArrayWorld, Nest
from .tree import FLOAT, UINT, Body, Type, expression, statement

VECTOR = Type("float32", 4)


class HotWorld(ArrayWorld):
    force = ("large_launch",)
    most_invocations = 260  # as its loops are long

    def __init__(self, rng, dialect):
        super().__init__(rng, dialect)
        for memory, type in zip(self.inputs, (FLOAT, VECTOR, Type("uint8")), strict=True):
            memory.type = type
        self.owned[0].type, self.owned[1].type, self.aliases = rng.choice((FLOAT, FLOAT, UINT, VECTOR)), VECTOR, ()
        for memory in self.owned:  # a sum that is out of bounds stays zero
            memory.length -= rng.choice((0, 0, 0, 7))


class HotStatements(ArrayStatements):
    def outermost(self):
        kinds = [self.vectors] * 3 + [self.accumulation] * 3 + [self.product, self.function, super().outermost]
        kinds += [self.block_product, self.histogram, self.search, self.search, self.table, self.recurrence]
        kinds += [self.punning] * (self.dialect.kind == "opencl") + [self.exchange] * 6 * self.world.has_tile
        return self.rng.choice(kinds)()

    def statement(self, nest):
        if self.rng.random() < 0.1:
            return self.function(nest)
        return super().statement(nest)

    def counted(self, nest, body):
        """A loop too long to unroll, or with a bound that is only known at the launch."""
        rng, k = self.rng, f"k{next(self.numbers)}"
        headers = ["int ? = 0; ? < 131; ?++", "uint ? = 3u; ? <= 300u; ? += 2u", "int ? = 140; ? >= 0; ?--"]
        headers += ["int ? = 0; ? < w; ?++", "int ? = -radius; ? < slots; ?++", "int ? = min(n, 200); ? > 5; ? -= 3"]
        headers += ["int ? = starts[id] - 2; ? < starts[id + 1]; ?++"] * 3
        headers += [f"int ? = {self.signed('x')}; ? < w + 2; ? += 4", "int ? = 0; ? < order[id] % 5; ?++"]
        short = ["int ? = 0; ? < 3; ?++", "int ? = 0; ? < radius; ?++", headers[-1]]
        header = rng.choice(short if nest.counters else headers + short).replace("?", k)
        return statement(f"for ({header}) {{$}}", body(Nest((*nest.counters, k), (), True, nest.depth + 1)))

    def uniform_index(self, nest):
        return f"origin + {self.step(nest)}"

    def fixed_slot(self, memory):
        return f"{memory.name}[{memory.rule.format(self.rng.randrange(min(self.world.sizes['slots'], 2)))}]"

    def accumulation(self):
        def one(nest):
            memory = self.rng.choice(self.world.owned)
            place = self.fixed_slot(memory)
            choices = [lambda: self.write(memory, place, nest, ("+=", "+=", "="))] * 5
            choices += [lambda: self.absorbed(self.component(place, memory.type)), lambda: self.jump(nest)]
            choices += [lambda: statement(f"if ({self.condition(nest)}) {{$}}", body(nest._replace(depth=9)))]
            choices += [lambda: statement(f"if ({self.condition(nest)} && hash % 16u == 1u) return;")] * (
                not self.world.has_tile
            )
            return self.rng.choice(choices + [lambda: self.counted(nest, body)] * (nest.depth < 2))()

        def body(nest):
            return Body([one(nest) for _ in range(self.rng.randrange(1, 4 if nest.depth < 9 else 2))])

        return self.counted(Nest(), body)

    def vector(self, nest, depth=2):
        rng, four = self.rng, lambda text: self.dialect.construct(VECTOR, text)
        scalar = f"in0[{rng.choice((self.index(nest), self.uniform_index(nest)))}]"
        if not depth or rng.random() < 0.2:
            leaves = (
                [f"in1[{self.index(nest)}]"] * 4 + [f"in1[id + {self.step(nest)}]"] * 4 + ["acc", "acc", "acc.yxwz"]
            )
            leaves += [f"in1[{self.uniform_index(nest)}]", four("0.5f, 2.0f, -1.0f, 0.25f"), four(scalar)]
            return rng.choice([*leaves, four(f"sum, 1.0f, {scalar}, acc.x")])
        a, b = self.vector(nest, depth - 1), self.vector(nest, depth - 1)
        forms = [f"({a} + {b})", f"({a} * 0.25f - {b})", f"({a} * {scalar})", f"max({a}, {b})", f"floor({a})"]
        return rng.choice([*forms, f"(({self.condition(nest)}) ? {a} : {b})", f"step({a}, {b})"])

    def vectors(self):
        def one(nest):
            choices = [lambda: statement(f"acc = acc * 0.5f + {self.vector(nest)};")] * 5
            choices += [lambda: statement("sum += acc.y;"), lambda: store(nest)] + [
                lambda: self.jump(nest)
            ] * nest.in_loop
            if nest.depth < 2:
                branch = f"if ({self.condition(nest)}) {{$}}"
                choices += [lambda: self.counted(nest, body)] * 3
                choices += [lambda: statement(branch, body(nest._replace(depth=nest.depth + 1)))]
            return self.rng.choice(choices)()

        def body(nest):
            return Body([one(nest) for _ in range(self.rng.randrange(1, 3))])

        def store(nest):
            return statement(f"{self.own(self.world.owned[1], nest)} = acc + {self.vector(nest, 1)};")

        start = f"{self.dialect.name(VECTOR)} acc = in1[id];"
        return statement(f"{{ {start} $ $ }}", body(Nest()), Body([store(Nest())]))

    def product(self):
        rows, columns = self.rng.choice(((2, 2), (4, 4), (3, 5)))
        cells = [(row, column) for row in range(rows) for column in range(columns)]

        def body(nest):
            lines = [f"float a{row} = in0[{self.index(nest)}];" for row in range(rows)]
            lines += [f"float b{column} = in0[origin + {self.step(nest)} * 3 + {column}];" for column in range(columns)]
            sums = [statement(f"s{row}{column} += a{row} * b{column};") for row, column in cells]
            return statement(" ".join(lines) + "$", Body(sums))

        start = ", ".join(f"s{row}{column} = {row}.0f" for row, column in cells)
        end = " ".join(f"sum = sum * 0.5f + s{row}{column};" for row, column in cells)
        return statement(f"{{ float {start}; $ {end} }}", self.counted(Nest(), body))

    def block_product(self):
        """Unrolled, with a vector for each lane times scalars that all share."""
        cells = [(row, column) for row in "xyzw" for column in range(self.rng.choice((2, 3)))]
        lines = ["float " + ", ".join(f"s{row}{column} = sum" for row, column in cells) + ";"]
        for k in range(self.rng.randrange(2, 5)):
            lines.append(
                f"{self.dialect.name(VECTOR)} a{k} = in1[{self.rng.choice(('id', self.index(Nest())))} + {k}];"
            )
            lines += [f"s{row}{column} += a{k}.{row} * in0[origin + {3 * k + column}];" for row, column in cells]
        lines += [f"sum = sum * 0.5f + s{row}{column};" for row, column in cells]
        return statement(f"{{ {' '.join(lines)} }}")

    def histogram(self):
        """In a private array. The bytes are below 200, so its last bins are never set or read."""
        rng, nest = self.rng, Nest()
        type, k = rng.choice((VECTOR, VECTOR, FLOAT)), f"k{next(self.numbers)}"
        source = "in1" if type is VECTOR else "in0"
        *places, last = [f"bin[{self.signed(f'in2[{self.index(nest)}]')} * 2 / 3]" for _ in range(3)]
        start = f"{self.dialect.name(type)} bin[180]; for (int {k} = 0; {k} < 134; {k}++) bin[{k}] = {source}[{k} % 3];"
        adds = [f"if ({self.condition(nest)}) " * rng.randrange(2) + f"{place} += {source}[id];" for place in places]
        end = f"{self.dialect.name(type)} total = {last} + bin[radius + 9];"
        template = f"if ({rng.choice(('true', self.condition(nest)))}) {{ {start} {' '.join(adds)} {end} $ }}"
        return statement(template, self.absorbed(expression(FLOAT, "dot(total, total)")))

    def table(self):
        """A private array of constants, which may be changed later."""
        rng, nest = self.rng, Nest()
        fill = " ".join(f"t[{at}] = {rng.randrange(-9, 9)}.5f;" for at in rng.sample(range(5), 5))
        change = rng.choice(("", "", "t[1] = 3.0f;", f"if ({self.condition(nest)}) t[2] = 7.0f;", "t[0] = sum;"))
        read = f"sum = sum * 0.5f + t[{self.signed(f'in2[{self.index(nest)}]')} % 5];"
        return statement(f"{{ float t[5]; {fill} for (int at = 0; at <= radius; at++) {{ {read} {change} }} }}")

    def recurrence(self):
        """Along an invocation's own slots, in either direction."""
        memory, k = self.rng.choice(self.world.owned), f"k{next(self.numbers)}"
        slots = self.rng.choice(((k, f"{k} - 1"), (f"slots - 1 - {k}", f"slots - {k}")))
        new, old = (f"{memory.name}[{memory.rule.format(f'({slot})')}]" for slot in slots)
        rest = self.statement(Nest((k,), (k,), True, 2)) if self.rng.random() < 0.4 else statement("")
        return statement(f"for (int {k} = 1; {k} < slots; {k}++) {{ {new} += {old}; $ }}", Body([rest]))

    def search(self):
        """A short branch on an indirect load, as in the walks for which a gang has one lane."""
        self.world.force += ("scalar",) * (self.rng.random() < 0.7)

        def arm(nest):
            memory = self.rng.choice(self.world.owned)
            return Body([self.write(memory, self.own(memory, nest), nest), self.reads(nest)][: self.rng.randint(1, 2)])

        def body(nest):
            index = self.rng.choice((f"id + {self.step(nest)}", nest.counters[-1], nest.counters[-1]))
            test = f"if ({self.signed(f'in2[order[{index}]]')} < 90) {{$}}"
            template = test + " else {$}" * (self.rng.random() < 0.4)
            return Body([statement(template, *[arm(nest) for _ in range(template.count("$"))])])

        return self.counted(Nest(), body)

    def punning(self):
        """Scalars of all sizes at constant places in one private array."""
        rng, sizes = self.rng, {"uchar": 1, "char": 1, "short": 2, "uint": 4, "int": 4, "ulong": 8}

        def place():
            name = rng.choice(list(sizes))
            return f"(({name} *)((uchar *)words + {rng.randrange(0, 17 - sizes[name], sizes[name])}))[0]"

        def one(nest):
            forms = [
                f"{place()} = hash * 2654435761u + id;",
                f"{place()} += {place()};",
                f"hash = hash * 31u + {place()};",
            ]
            return statement(f"if ({self.condition(nest)}) " * (rng.random() < 0.3) + rng.choice(forms))

        def body(nest):
            return Body([one(nest) for _ in range(rng.randrange(2, 6))])

        start = "ulong words[2]; for (int at = 0; at < 16 / sizeof(?); at++) ((? *)words)[at] = id * 77 - at;"
        end = "hash ^= words[0] % 1000003 + words[1] % 999983;"
        start = start.replace("?", rng.choice(list(sizes)))
        return statement(f"{{ {start} $ $ {end} }}", body(Nest()), Body([self.counted(Nest(), body)]))

    def function(self, nest=None):
        """Something dear, of a small integer or of the local index."""
        rng, byte = self.rng, self.signed(f"in2[{self.index(nest or Nest())}]")
        keys = [byte, byte, f"({byte} - 100)", self.signed("hash & 0xf00u"), self.signed("lid"), self.signed("lid % 8")]
        x = f"({self.dialect.cast(FLOAT, rng.choice(keys))} * {rng.choice(('0.01f', '3.7f', '9000.0f'))})"
        forms = [f"sin({x}) / (1.0f + {x})", f"({x} < 0.3f ? {x} / 12.0f : pow({x} + 0.5f, 2.4f))", f"log({x})"]
        forms += [f"pow({x}, {self.dialect.cast(FLOAT, 'radius')} * 0.35f)", f"sqrt({x}) * cos({x})"]
        return statement(f"sum = sum * 0.5f + clamp({rng.choice(forms)}, -9.0f, 9.0f);")
