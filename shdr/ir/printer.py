"""The IR as text. It is complete and the same on every run, so its hash can key compiled code."""

from __future__ import annotations

from collections import Counter

from shdr.ir import nodes as n
from shdr.ir import semantics, walk
from shdr.ir.program import Program

_INDENT = "  "
_PATH_MARKS = str.maketrans(".[]", "___")


def program_text(program: Program) -> str:
    """Everything that decides what a program computes, and where its frame keeps things. Spans are left out."""
    printer = _Printer()
    head = [f"program {program.name!r} {program.kind} local_size={program.local_size}"]
    head += [f"subgroup_size {program.subgroup_size}"] * bool(program.subgroup_size)
    for port in program.ports:
        rows = "; ".join(", ".join(map(printer.memory, row)) for row in port.memories)
        head.append(f"port {port.kind} {port.name!r}: {rows}")
    head += [f"internal {printer.memory(memory)}" for memory in program.internal]
    head += [f"global {printer.target(variable)}" for variable in program.globals]
    for function in walk.functions(program.entry) if program.entry else ():
        printer.function(function)
    return "\n".join([*head, *printer.declarations.values(), *printer.lines, ""])


def _literal(constant: n.Const) -> str:
    type, value = constant.type, constant.value
    return f"nan({semantics.to_bits(type, value):#x}):{type!r}" if value != value else f"{value!r}:{type!r}"


def _omissions(node: n.Barrier | n.Fence) -> str:
    return "".join(f" omits {space.value}" for space in node.omits)


class _Printer:
    """Writes IR as indented text, and gives each variable, memory and label a name of its own."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.declarations: dict[n.Memory, str] = {}
        self._names: dict[object, str] = {}
        self._namesakes: Counter[str] = Counter()

    def name(self, thing: n.Var | n.Memory | n.Label | n.Function, sigil: str) -> str:
        """A name that nothing else has."""
        if thing not in self._names:
            plain = not thing.name or thing.name.translate(_PATH_MARKS).isidentifier()
            stem = sigil + (thing.name if plain else repr(thing.name))
            count = self._namesakes[stem]
            self._namesakes[stem] += 1
            self._names[thing] = f"{stem}{count}" if not thing.name else f"{stem}#{count}" if count else stem
        return self._names[thing]

    def memory(self, memory: n.Memory | n.Expr) -> str:
        if not isinstance(memory, n.Memory):
            return f"*{self.expression(memory)}"
        name = self.name(memory, "@")
        if memory not in self.declarations:
            details = " static" * memory.static + f" data={memory.data.hex()}" * bool(memory.data)
            self.declarations[memory] = f"memory {name} {memory.space.value} size={memory.size}{details}"
        return name

    def target(self, variable: n.Var) -> str:
        return f"{'let ' * variable.fixed}{self.name(variable, '%')}:{variable.type!r}"

    def targets(self, variables: tuple[n.Var, ...]) -> str:
        return ", ".join(map(self.target, variables))

    def expression(self, node: n.Expr) -> str:
        match node:
            case n.Var():
                # A variable that nothing has assigned yet has not shown its type.
                return self._names.get(node) or self.target(node)
            case n.Apply():
                return f"{node.op!r}.{node.type!r}({self.expressions(node.args)})"
            case n.Const():
                return _literal(node)
            case n.LaunchId():
                return f"{node.id!r}[{node.axis}]"
            case n.Region():
                return f"region({self.memory(node.memory)})"
            case n.SizeOf():
                return f"sizeof({self.memory(node.memory)})"

    def expressions(self, nodes: tuple[n.Expr, ...]) -> str:
        return ", ".join([self.expression(node) for node in nodes])

    def address(self, address: n.Address) -> str:
        terms = [str(address.offset)] if address.offset or not address.subscripts else []
        for subscript in address.subscripts:
            limit = "" if subscript.length is None else f" below {subscript.length}"
            terms.append(f"{self.expression(subscript.index)}{limit} * {subscript.stride}")
        return f"{self.memory(address.memory)}[{' + '.join(terms)}]"

    def function(self, function: n.Function) -> None:
        results = ", ".join(map(repr, function.results))
        signature = f"{self.name(function, '&')}({self.targets(function.parameters)}) -> ({results})"
        self.lines += ["", f"{'cold ' * function.cold}function {signature}"]
        pending: list[tuple[int, n.Statement | str]] = [(1, statement) for statement in reversed(function.body)]
        while pending:  # no recursion, as a chain of `else if` nests very deep
            depth, item = pending.pop()
            self.lines.append(_INDENT * depth + (item if isinstance(item, str) else self.statement(item)))
            if isinstance(item, n.If | n.Loop | n.Block | n.Serial):
                first, *rest = walk.bodies(item)
                if rest and rest[0]:
                    pending += [(depth + 1, statement) for statement in reversed(rest[0])]
                    pending.append((depth, "else" if isinstance(item, n.If) else "step"))
                pending += [(depth + 1, statement) for statement in reversed(first)]

    def statement(self, node: n.Statement) -> str:
        """A statement's own line."""
        match node:
            case n.Assign():
                value = self.expression(node.value)
                return f"{self.target(node.target)} = {value}"
            case n.Load():
                return f"{self.targets(node.targets)} = load {self.address(node.address)}"
            case n.Store():
                return f"store{' part' * node.part} {self.address(node.address)} = {self.expressions(node.values)}"
            case n.If():
                return f"if {self.expression(node.condition)}"
            case n.Call():
                call = f"call {self.name(node.function, '&')}({self.expressions(node.args)})"
                return f"{self.targets(node.targets)} = {call}" if node.targets else call
            case n.Return():
                return f"return {self.expressions(node.values)}".rstrip()
            case n.Loop() | n.Block() | n.Break() | n.Continue():
                return f"{type(node).__name__.lower()} {self.name(node.label, '^')}"
            case n.Declare():
                target = node.target
                return f"declare {self.target(target) if isinstance(target, n.Var) else self.memory(target)}"
            case n.Atomic():
                operands = self.expressions((node.value, node.expected) if node.expected else (node.value,))
                return f"{self.target(node.target)} = atomic {node.update!r} {self.address(node.address)}, {operands}"
            case n.Collective():
                how = f" {node.combine!r}" * bool(node.combine) + f" cluster={node.cluster}" * bool(node.cluster)
                return f"{self.target(node.target)} = {node.share!r}{how} {self.expressions(node.args)}"
            case n.Barrier():
                return f"barrier {node.scope}{' fences' * node.fences}{_omissions(node)}"
            case n.Fence():
                return f"fence {node.scope}{'' if node.releases else ' acquire'}{_omissions(node)}"
            case n.BeginCopy() | n.AwaitCopy():
                return f"{type(node).__name__.lower()} {self.expressions(walk.operands(node))}"
            case n.Require():
                resource = repr(node.resource) if isinstance(node.resource, str) else self.memory(node.resource)
                index = self.expressions(node.index)
                return f"require {node.kind} {self.expression(node.condition)} of {resource}[{index}]"
            case n.Print():
                args = [repr(arg) if isinstance(arg, str) else f"({self.expressions(arg)})" for arg in node.args]
                return f"print {', '.join([repr(node.format), *args])}"
        return type(node).__name__.lower()
