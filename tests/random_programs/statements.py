"""Random statements and functions. They always end, and are free of races.

An invocation writes only elements that it owns. It reads those of others only between two barriers, which stand where
the whole workgroup is *together*: under uniform conditions, and in constructs that nothing leaves alone. What all may
update gets one commutative atomic, whose old value is used only in ways that the order cannot change.
"""

import itertools
from dataclasses import dataclass, replace
from typing import NamedTuple

from .expressions import Expressions, Scope, Variable
from .tree import BOOL, INT, UINT, Body, expression, statement

_MOST_WORK = 60  # how often, roughly, one statement may run in an invocation


class Jump(NamedTuple):
    template: str
    together: bool  # it may be taken only by all at once
    results: tuple = ()  # the types for the template's places


class Function(NamedTuple):
    name: str
    result: object
    parameters: list  # of (type, whether by reference, whether uniform)
    together: bool
    work: int


@dataclass(frozen=True)
class Context:
    scope: Scope
    together: bool
    jumps: dict
    depth: int
    work: int = 1

    def inner(self, *variables, together=True, rounds=1, **jumps):
        """For a nested body. `jumps` are the templates that leave it, by keyword."""
        together = self.together and together
        more = {keyword: Jump(template, together) for keyword, template in jumps.items()}
        return Context(self.scope.plus(*variables), together, self.jumps | more, self.depth - 1, self.work * rounds)


class Statements(Expressions):
    def __init__(self, world):
        super().__init__(world)
        self.numbers = itertools.count()
        self.functions = []
        self.budget = 0  # of statements
        self.most_work = 1
        self.passed = self.dialect.arguments(world.memories, world.uniforms)

    def shader(self):
        world, dialect = self.world, self.dialect
        width, height, _ = world.launch.size
        local_width, local_height, _ = world.launch.local_size
        macros = [
            "#define GID ({} + {}u * ({} + {}u * {}))".format(*_interleaved(dialect.global_ids, (width, height))),
            "#define LID ({} + {}u * ({} + {}u * {}))".format(
                *_interleaved(dialect.local_ids, (local_width, local_height))
            ),
        ]
        functions = [self.definition() for _ in range(self.rng.randrange(1, 4) * world.has("calls"))]
        leave = Jump("result[GID] = hash; return;", not world.has("early_exits"))
        context = Context(Scope(), world.has("barriers"), {"return": leave}, depth=4)
        body = self.outermost(context, self.rng.choice((3, 3, 4, 4, 5, 6, 6, 8, 12, 20)))
        body.children.append(statement("result[GID] = hash;"))
        template = dialect.shader(world.launch, world.buffers, world.shared, world.uniforms)
        return statement(template, Body([*map(statement, macros), *functions]), body)

    def outermost(self, context, budget):
        self.budget, self.most_work = budget, 1
        hash = Variable("hash", UINT)
        body = self.body(replace(context, scope=context.scope.plus(hash)), budget, declarations=3)
        body.children.insert(0, statement(f"{self.dialect.variable(UINT, 'hash')} = 1u;"))
        return body

    def definition(self):
        rng, dialect = self.rng, self.dialect
        name, result = self.fresh("function"), rng.choice(self.world.types)
        together = self.world.has("barriers") and rng.random() < 0.5
        parameters = [(rng.choice(self.world.types), rng.random() < 0.3, False) for _ in range(rng.randrange(1, 4))]
        parameters += [(UINT, True, False), *[(UINT, False, True)] * together]
        spelled = [dialect.parameter(type, self.fresh("p"), by_reference) for type, by_reference, _ in parameters]
        variables = [
            Variable(use, type, uniform=uniform)
            for (_, use), (type, _, uniform) in zip(spelled, parameters, strict=True)
        ]
        leave = Jump(f"{variables[-1 - together].name} ^= hash; return $;", together, (result,))
        context = Context(Scope(tuple(variables)), together, {"return": leave}, depth=3)
        body = self.outermost(context, rng.randrange(3, 12))
        body.children.append(statement(leave.template, self.any(result, context.scope)))
        self.functions.append(Function(name, result, parameters, together, self.most_work))
        declarations = ", ".join(declaration for declaration, _ in spelled + self.passed)
        return statement(dialect.function(result, name, declarations), body)

    def fresh(self, stem):
        return f"{stem}_{next(self.numbers)}"

    def body(self, context, most=4, declarations=0):
        """Ends by adding what it declared to the hash, so that no wrong value goes unseen."""
        self.most_work = max(self.most_work, context.work)
        children, declared = [], []
        for index in range(declarations + self.rng.randint(most // 2 or 1, most)):
            if index < declarations or self.rng.random() < 0.15:
                variable, declaration = self.declaration(context)
                context = replace(context, scope=context.scope.plus(variable))
                declared.append(variable)
                children.append(declaration)
            elif self.budget > 0 or not children:
                self.budget -= 1
                children.append(self.statement(context))
        return Body(children + [self.observation(each, context.scope) for each in declared])

    def observation(self, variable, scope):
        value = self.element(variable, scope, 0) if variable.lengths else expression(variable.type, variable.name)
        seen = self.digest(expression(variable.type, "seen"))
        return statement(
            f"{{ {self.dialect.variable(variable.type, 'seen')} = $; hash = hash * 31u + {seen}; }}", value
        )

    def declaration(self, context):
        rng, scope, name = self.rng, context.scope, self.fresh("v")
        if self.world.has("pointers") and rng.random() < 0.25:
            return self.pointer(name, scope)
        type = rng.choice([*self.world.types, BOOL])
        if self.world.has("private_arrays") and type != BOOL and rng.random() < 0.35:
            lengths = rng.choice(((1,), (3,), (4,), (9,), (2, 3)))
            template = self.dialect.array(type, name, lengths)
            return Variable(name, type, lengths), statement(
                template, *(self.any(type, scope, 0) for _ in range(template.count("$")))
            )
        uniform = context.together and rng.random() < 0.3
        value = self.any(type, scope.narrowed() if uniform or rng.random() < 0.3 else scope, 2)
        return Variable(name, type, uniform=uniform), statement(f"{self.dialect.variable(type, name)} = $;", value)

    def pointer(self, name, scope):
        """One of two memories, chosen at run time."""
        arrays = [each for each in scope.variables if len(each.lengths) == 1 and each.writable]
        if arrays and self.rng.random() < 0.5:
            first, space = self.rng.choice(arrays), "__private"
            second = self.rng.choice([each for each in arrays if each.type == first.type])
        else:
            first, second, space = self.world.inputs[0], self.world.inputs[-1], "__global"
        template = f"{space} {self.dialect.name(first.type)} *{name} = $ ? {first.name} + $ : {second.name};"
        declaration = statement(template, self.condition(scope, 2), self.index(2, scope, 0))
        return Variable(name, first.type, (4,), writable=space == "__private"), declaration

    def statement(self, context):
        world, nests = self.world, context.depth > 0 and self.budget > 0
        loops = nests and context.work * 4 <= _MOST_WORK
        jumps = [each for each in context.jumps.values() if context.together or not each.together]
        callable = [
            each
            for each in self.functions
            if (context.together or not each.together) and context.work * each.work <= 2 * _MOST_WORK
        ]
        options = [
            (8, self.assignment),
            (4, self.store),
            (2, lambda context: statement("hash = hash * 31u + $;", self.any(UINT, context.scope))),
            (6 * nests, self.branch),
            (5 * loops, self.loop),
            (2 * nests * world.has("switch"), self.switch),
            (2 * loops * world.has("goto"), self.labelled),
            (min(2 * len(jumps), 5), lambda context: self.jump(self.rng.choice(jumps), context)),
            (4 * bool(callable), lambda context: self.call(self.rng.choice(callable), context)),
            (3 * world.has("atomics"), self.atomic),
            (6 * context.together, self.exchange),
            (world.has("barriers") and world.has("stray_barriers"), lambda _: statement(self.dialect.barrier)),
        ]
        return self.pick(*((weight, lambda make=make: make(context)) for weight, make in options))

    def assignment(self, context):
        scope = context.scope
        target = self.rng.choice(
            [each for each in scope.variables if each.writable and (context.together or not each.uniform)]
        )
        scope = scope.narrowed() if target.uniform else scope
        if target.lengths:
            return self.update(self.element(target, scope, 1), scope)
        if target.type.count > 1 and self.rng.random() < 0.5:
            if self.dialect.kind == "compute" and self.rng.random() < 0.5:
                return self.update(
                    self.element(Variable(target.name, target.type.component, (target.type.count,)), scope, 1), scope
                )
            return self.update(expression(target.type.component, f"{target.name}.{self.rng.choice('xy')}"), scope)
        return self.update(expression(target.type, target.name), scope, "^=" if target.name == "hash" else None)

    def update(self, place, scope, operator=None):
        operator = operator or ("=" if place.type == BOOL else self.rng.choice(("=", "=", "+=", "-=")))
        return statement(f"{place.template} {operator} $;", *place.children, self.any(place.type, scope))

    def store(self, context):
        return self.update(self.owned(self.rng.choice(self.world.owned), context.scope, 1), context.scope)

    def steering(self, context):
        """The scope for a condition, and whether a workgroup stays together under it."""
        uniform = self.rng.random() < (0.6 if context.together else 0.25)
        return context.scope.narrowed() if uniform else context.scope, uniform

    def branch(self, context):
        scope, uniform = self.steering(context)
        template = self.rng.choice(("if ($) {$}", "if ($) {$} else {$}"))
        arms = [self.body(context.inner(together=uniform)) for _ in range(template.count("{"))]
        return statement(template, self.condition(scope), *arms)

    def jump(self, jump, context):
        scope = context.scope.narrowed() if jump.together else self.steering(context)[0]
        results = [self.any(type, context.scope, 2) for type in jump.results]
        return statement(f"if ($) {{ {jump.template} }}", self.condition(scope), *results)

    def loop(self, context):
        rng, (scope, uniform), i = self.rng, self.steering(context), self.fresh("i")
        together = context.together and uniform and rng.random() < 0.8
        counter = Variable(i, UINT, uniform=together, writable=False)
        body = self.body(
            context.inner(counter, together=together, rounds=4, **{"break": "break;", "continue": "continue;"})
        )
        number, test = self.any(UINT, scope, 2), self.condition(scope, 2)
        new = self.dialect.variable(UINT, i)
        test_first, test_last = self.loops_with_tests(i)
        template, *children = rng.choice(
            (
                (f"for ({new} = 0u; {i} < {rng.randrange(1, 6)}u; {i}++) {{$}}", body),
                (f"for ({new} = 0u; {i} < u0; {i}++) {{$}}", body),
                (f"for ({new} = 0u; {i} < $ % 6u; {i}++) {{$}}", number, body),
                (f"for ({new} = $ % 8u; {i} <= 9u; {i} += 3u) {{$}}", number, body),
                (f"for ({new} = $ % 32u; {i} > 0u; {i} >>= 1) {{$}}", number, body),
                (f"{{ {new} = 0u; {test_first} hash += {i}; }}", test, body),
                (f"{{ {new} = 0u; {test_last} hash += {i}; }}", body, test),
                (f"{{ {new} = 0u; for (;; {i}++) {{ if ({i} >= $ % 5u) {{ break; }}$}} hash += {i}; }}", number, body),
            )
        )
        return statement(template, *children)

    def loops_with_tests(self, i):
        """Each has a place for a condition and one for a body, in the order in which they run."""
        return f"while ($ && {i}++ < 4u) {{$}}", f"do {{$}} while (++{i} < 4u && $);"

    def switch(self, context):
        rng, (scope, uniform) = self.rng, self.steering(context)
        inner = context.inner(together=uniform, **{"break": "break;"})
        cases = self.cases(rng.sample([*(f"case {value}" for value in range(5)), "default"], rng.randrange(2, 5)))
        selector = self.converted(INT, expression(UINT, "($ % 5u)", self.any(UINT, scope, 2)))
        return statement(f"switch ($) {{{cases}\n}}", selector, *(self.body(inner, 2) for _ in range(cases.count("$"))))

    def cases(self, labels):
        return "".join(f"\n{label}: {{$}}{' break;' * (self.rng.random() < 0.7)}" for label in labels)

    def labelled(self, context):
        """A block that `goto` leaves, or goes round again."""
        label, together = self.fresh("label"), self.rng.random() < 0.5
        if self.rng.random() < 0.6:
            return statement(
                f"{{$}} {label}:;", self.body(context.inner(together=together, **{label: f"goto {label};"}))
            )
        again = f"if ({label}_count++ < 2u) goto {label};"
        body = self.body(context.inner(together=together, rounds=3, **{label: again}))
        return statement(f"{{ uint {label}_count = 0u; {label}: {{$}} }}", body)

    def call(self, function, context):
        self.most_work = max(self.most_work, context.work * function.work)
        names = [self.fresh("a") for _ in function.parameters]
        values = [
            self.any(type, context.scope.narrowed() if uniform else context.scope, 2)
            for type, _, uniform in function.parameters
        ]
        lines, arguments, digests = [], [], [self.digest(expression(function.result, "returned"))]
        for name, (type, by_reference, _) in zip(names, function.parameters, strict=True):
            lines.append(f"{self.dialect.variable(type, name)} = $;")
            arguments.append(self.dialect.reference(name) if by_reference else name)
            digests += [self.digest(expression(type, name))] * by_reference
        arguments += [name for _, name in self.passed]
        lines.append(f"{self.dialect.variable(function.result, 'returned')} = {function.name}({', '.join(arguments)});")
        lines += [f"hash = hash * 31u + {digest};" for digest in digests]
        return statement("{\n    " + "\n    ".join(lines) + "\n}", *values)

    def atomic(self, context):
        rng, scope, dialect = self.rng, context.scope, self.dialect
        counter = rng.choice(self.world.counters)
        choice = rng.random()
        if choice < 0.5:
            template = dialect.atomics[counter.rule].replace("$", f"{counter.name}[$]", 1)
            return statement(f"{template};", self.index(8, scope, 1), self.any(counter.type, scope, 2))
        if choice < 0.75 or not dialect.swaps:  # (old + n)² - old² adds up to the same in any order
            take = dialect.atomics["add"].replace("$", "tickets[$ % 4u]", 1).replace(", $", ", n")
            total = dialect.atomics["add"].replace("$", "tickets[4]", 1).replace("$", "n * (2u * old + n)")
            n, old = dialect.variable(UINT, "n"), dialect.variable(UINT, "old")
            template = f"{{ {n} = $; {old} = {take}; {total}; }}"
            return statement(template, self.any(UINT, scope, 1), self.any(UINT, scope, 1))
        place = self.owned(rng.choice([each for each in self.world.owned if each.type == UINT]), scope, 1)
        template = rng.choice([*dialect.atomics.values(), *dialect.swaps])
        operands = [self.any(UINT, scope, 1) for _ in range(template.count("$") - 1)]
        use = "hash = hash * 31u + " * (choice < 0.92)
        return statement(f"{use}{template.replace('$', place.template, 1)};", *place.children, *operands)

    def plain_read(self, memory):
        return f"{memory.name}[$]"

    def exchange(self, context):
        memory, barrier = self.rng.choice(self.world.shared), self.dialect.barrier
        read = f"{self.dialect.variable(memory.type, 'seen')} = {self.plain_read(memory)};"
        seen = self.digest(expression(memory.type, "seen"))
        index = self.index(memory.length, context.scope, 0)
        steps = statement(f"{{ {barrier} {read} {barrier} hash = hash * 31u + {seen}; }}", index)
        if memory in self.world.owned and self.rng.random() < 0.7:
            return statement("$\n$", self.update(self.owned(memory, context.scope, 1), context.scope), steps)
        return steps


def _interleaved(ids, sizes):
    return ids[0], sizes[0], ids[1], sizes[1], ids[2]
