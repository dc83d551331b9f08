"""Random expressions. They have no effects, but for subgroup operations, which depend on who reaches them."""

from dataclasses import dataclass, replace

from .tree import BOOL, FLOAT, INT, UINT, Type, expression
from .world import SLOTS


@dataclass(frozen=True)
class Variable:
    name: str
    type: Type
    lengths: tuple = ()  # of an array; of a pointer, a guess
    uniform: bool = False  # sure to be the same in a whole workgroup
    writable: bool = True


@dataclass(frozen=True)
class Scope:
    variables: tuple = ()
    uniform: bool = False  # only what is the same in a whole workgroup may be used

    def plus(self, *variables):
        return replace(self, variables=self.variables + variables)

    def narrowed(self):
        return Scope(tuple(each for each in self.variables if each.uniform), True)


class Expressions:
    def __init__(self, world):
        self.world, self.rng, self.dialect = world, world.rng, world.dialect

    def pick(self, *options):
        """Calls one of some (weight, function) pairs."""
        weights, functions = zip(*options, strict=True)
        return self.rng.choices(functions, weights)[0]()

    def literal(self, type, value=None):
        if type.count > 1:
            return self.vector(type, lambda: self.literal(type.component))
        return expression(type, self.dialect.literal(type, self.world.number(type) if value is None else value))

    def vector(self, type, component):
        parts = [component() for _ in range(type.count)]
        return expression(type, self.dialect.construct(type, ", ".join("$" * type.count)), *parts)

    def converted(self, type, value):
        if value.type == type:
            return value
        if value.type.count > type.count:
            return self.converted(type, expression(value.type.component, f"($).{self.rng.choice('xy')}", value))
        if value.type.count < type.count:
            scalar = self.converted(type.component, value)
            return expression(type, self.dialect.construct(type, "$"), scalar)
        return expression(type, self.dialect.cast(type, "$"), value)

    def operation(self, type, template, *operands):
        """With C's promotions undone."""
        promotes = self.dialect.kind == "opencl" and type.bits < 32 and type != BOOL
        return expression(type, self.dialect.cast(type, template) if promotes else f"({template})", *operands)

    def choice(self, condition, yes, no):
        return self.operation(yes.type, "$ ? $ : $", condition, yes, no)

    def any(self, type, scope, depth=3):
        if not scope.uniform and self.rng.random() < 0.1:  # values that the compiler can prove uniform
            scope = scope.narrowed()
        if type == BOOL:
            return self.condition(scope, depth)
        if depth <= 0 or self.rng.random() < 0.15:
            return self.leaf(type, scope)

        def operand(of=type):
            return self.any(of, scope, depth - 1)

        is_scalar, varies = type.count == 1, not scope.uniform
        return self.pick(
            (10, lambda: self.arithmetic(type, operand)),
            (2, lambda: self.function(type, operand)),
            (2, lambda: self.converted(type, operand(self.rng.choice([*self.world.types, BOOL])))),
            (2, lambda: self.choice(operand(BOOL), operand(), operand())),
            (5, lambda: self.converted(type, self.load(scope, depth - 1))),
            (6 * (not is_scalar), lambda: self.vector(type, lambda: operand(type.component))),
            (2 * (not is_scalar), lambda: self.swizzle(operand())),
            (type in (INT, UINT), lambda: self.converted(type, self.bit_count(operand(UINT)))),
            (type == FLOAT, lambda: expression(type, self.dialect.float_of_bits("$ & 0xBFFFFFFFu"), operand(UINT))),
            (3 * (is_scalar and varies and self.world.has("subgroups")), lambda: self.subgroup(type, operand)),
        )

    def leaf(self, type, scope):
        plain = [each for each in scope.variables if not each.lengths]
        alike = [each for each in plain if each.type == type] or plain

        def named(name, its_type):
            return self.converted(type, expression(its_type, name))

        return self.pick(
            (2, lambda: self.literal(type)),
            (2, lambda: named(*self.rng.choice(list(self.world.uniforms.items())))),
            (3, lambda: self.converted(type, self.id(scope))),
            (8 * bool(alike), lambda: named((each := self.rng.choice(alike)).name, each.type)),
        )

    def id(self, scope):
        dialect, world = self.dialect, self.world
        names = [] if scope.uniform else ["GID", "GID", dialect.global_ids[0], *dialect.global_ids]
        if world.has("local_ids"):
            names += dialect.group_ids + ([] if scope.uniform else ["LID", dialect.local_index, *dialect.local_ids])
        if world.has("subgroups") and not scope.uniform:
            names.append(dialect.lane)
        return expression(UINT, self.rng.choice(names or ["u0"]))

    def arithmetic(self, type, operand):
        rng = self.rng
        operator = rng.choice("++--**/" if type.kind == "f" else [*"+++--**/%&|^", "<<", ">>", ">>"])
        if rng.random() < 0.1:
            return self.operation(type, rng.choice("-" if type.kind == "f" else "-~") + "($)", operand())
        right = self.literal(type, rng.randrange(1, 8)) if type.kind != "f" and rng.random() < 0.4 else operand()
        return self.operation(type, f"$ {operator} $", operand(), right)

    def function(self, type, operand):
        templates = ("min($, $)", "max($, $)", "clamp($, $, $)", *self.dialect.functions[type.kind])
        template = self.rng.choice(templates + ("sin($)", "exp($)") * (type == FLOAT))
        return self.operation(type, template, *(operand() for _ in range(template.count("$"))))

    def bit_count(self, value):
        return expression(UINT, self.dialect.cast(UINT, self.rng.choice(self.dialect.bit_counts)), value)

    def swizzle(self, value):
        letters = self.rng.choices("xyzw"[: value.type.count], k=value.type.count)
        return expression(value.type, f"($).{''.join(letters)}", value)

    def subgroup(self, type, operand):
        if self.rng.random() < 0.7:
            return self.operation(type, self.rng.choice(self.dialect.sums + self.dialect.more_sums), operand())
        lane = self.pick((1, lambda: self.literal(UINT, self.rng.randrange(5))), (1, lambda: operand(UINT)))
        return self.operation(type, self.rng.choice(self.dialect.moves), operand(), expression(UINT, "($ % 70u)", lane))

    def condition(self, scope, depth=3):
        rng, type = self.rng, self.rng.choice(self.world.scalars)
        flags = [each for each in scope.variables if each.type == BOOL]
        comparison = rng.choice(("<", "<=", ">", ">=", "==", "!="))

        def operand(of=type):
            return self.any(of, scope, depth - 1)

        def inner():
            return self.condition(scope, depth - 1)

        return self.pick(
            (4, lambda: expression(BOOL, f"($ {comparison} $)", operand(), operand())),
            (4, lambda: expression(BOOL, f"($ % {rng.randrange(2, 6)}u {comparison} 1u)", operand(UINT))),
            (2, lambda: expression(BOOL, f"($ {comparison} {rng.randrange(self.world.invocations)}u)", self.id(scope))),
            (2 * bool(flags), lambda: expression(BOOL, rng.choice(flags).name)),
            (2 * (depth > 1), lambda: expression(BOOL, f"($ {rng.choice(('&&', '||', '!='))} $)", inner(), inner())),
            (depth > 1, lambda: expression(BOOL, "(!$)", inner())),
            (
                depth > 1 and self.world.has("subgroups") and not scope.uniform,
                lambda: expression(BOOL, rng.choice(self.dialect.votes), inner()),
            ),
        )

    def index(self, length, scope, depth):
        """Linear, strided, uniform, varying or wild. It is never a constant, which GLSL would refuse if too large."""
        rng, type = self.rng, self.rng.choice((INT, UINT))
        counters = [
            each.name for each in scope.variables if not each.writable and each.type == UINT and not each.lengths
        ]

        def base():
            return expression(UINT, rng.choice([*counters, *counters, "u0", "(u0 * 3u)", "0u", "1u"]))

        def varying(of):
            return self.operation(of, "$ + $", self.any(of, scope, depth), self.converted(of, expression(UINT, "u0")))

        def wild():
            wide = [each for each in self.world.scalars if each.kind != "f" and self.dialect.kind == "opencl"]
            return varying(rng.choice([type, *wide]))

        stride, divisor = rng.choice((2, 3, 4, 17)), rng.choice((2, 3, 8, 32))
        near = self.pick(
            (4, lambda: expression(UINT, f"($ {rng.choice('++-')} $)", self.id(scope), base())),
            (2, lambda: expression(UINT, f"($ * {stride}u + $)", self.id(scope), base())),
            (1, lambda: expression(UINT, f"($ {rng.choice('/%')} {divisor}u + $)", self.id(scope), base())),
            (1, lambda: expression(UINT, f"({length}u - $)", self.id(scope))),
            (2, lambda: expression(UINT, "(u0 + $)", base())),
            (4, lambda: expression(UINT, f"($ % {max(length, 1)}u)", varying(UINT))),
        )
        return wild() if self.world.has("wild_indices") and rng.random() < 0.25 else self.converted(type, near)

    def element(self, array, scope, depth):
        def subscript(length):
            if self.rng.random() < 0.3:
                return expression(INT, str(self.rng.randrange(length)))
            return self.index(length, scope, depth)

        return expression(array.type, array.name + "[$]" * len(array.lengths), *map(subscript, array.lengths))

    def owned(self, memory, scope, depth):
        """An element that no other invocation touches, or none at all."""
        who, count = ("GID", self.world.invocations) if memory.space == "global" else ("LID", self.world.group_size)
        slot = self.pick(
            (1, lambda: self.literal(UINT, self.rng.randrange(SLOTS))), (1, lambda: self.any(UINT, scope, depth))
        )
        index = {
            "planar": f"{who} + $ % {SLOTS}u * {count}u",
            "interleaved": f"{who} * {SLOTS}u + $ % {SLOTS}u",
            "reversed": f"{SLOTS * count - 1}u - {who} - $ % {SLOTS}u * {count}u",
            "scattered": f"{who} * 151u % {count}u + $ % {SLOTS}u * {count}u",
        }[memory.rule]
        if self.world.has("wild_indices") and self.rng.random() < 0.2:
            far = self.rng.choice((SLOTS * count, 1 << 30, 1 << 31, 2**32 - SLOTS * count))
            jump = self.choice(self.condition(scope, 1), expression(UINT, f"{far}u"), expression(UINT, "0u"))
            return expression(memory.type, f"{memory.name}[{index} + $]", slot, jump)
        return expression(memory.type, f"{memory.name}[{index}]", slot)

    def load(self, scope, depth):
        rng, source = self.rng, self.rng.choice(self.world.inputs)
        arrays = [each for each in scope.variables if each.lengths]
        return self.pick(
            (4, lambda: expression(source.type, f"{source.name}[$]", self.index(source.length, scope, depth))),
            (2 * (not scope.uniform), lambda: self.owned(rng.choice(self.world.owned), scope, depth)),
            (4 * bool(arrays), lambda: self.element(rng.choice(arrays), scope, depth)),
            (self.world.has("pointers") and source.type.kind != "f", lambda: self.reinterpreted(source, scope, depth)),
        )

    def reinterpreted(self, source, scope, depth):
        """A load through a cast pointer, which need not be aligned."""
        type = self.rng.choice([each for each in self.world.types if each.kind != "f"])
        pointer = f"(__global {self.dialect.name(type)} *)((__global char *){source.name} + $)"
        return expression(type, f"({pointer})[$]", self.index(8, scope, 0), self.index(source.length, scope, depth))

    def digest(self, value):
        """A uint that depends on every bit of a value, but for those of a NaN, which are not defined."""
        type, dialect = value.type, self.dialect
        if type.count > 1:
            parts = [self.digest(expression(type.component, f"{value}.{letter}")) for letter in "xyzw"[: type.count]]
            return expression(UINT, f"({' + 7u * '.join(map(str, parts))})")
        if type.kind == "f":
            single = dialect.cast(FLOAT, value)
            rest = dialect.cast(FLOAT, f"{value} - {dialect.cast(type, single)}")
            tested = [(f"{each} != {each}", "1u", dialect.bits_of_float(each)) for each in (single, rest)]
            parts = [str(self.choice(*(expression(UINT, text) for text in texts))) for texts in tested]
            return expression(UINT, f"({' + '.join(parts[: 1 + (type.bits == 64)])})")
        return expression(UINT, dialect.cast(UINT, f"{value} + ({value} >> 32)" if type.bits == 64 else value))
