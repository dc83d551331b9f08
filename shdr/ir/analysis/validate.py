"""Checks that a program keeps the IR's rules. A failure is a bug in shdr, never an error in the shader."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from shdr.ir import nodes as n
from shdr.ir import semantics, walk
from shdr.ir.ops import COMPARISONS, Id, Op, SubgroupOp, Update
from shdr.ir.program import Program
from shdr.ir.types import BOOL, U32, U64, Scalar


class InvalidProgram(AssertionError):
    """The IR breaks one of its rules."""


_Accepts = Callable[[Scalar], bool]
_SIGNATURES: list[tuple[str, int, _Accepts]] = [
    ("ADD SUB MUL DIV MIN MAX LT LE", 2, lambda type: type is not BOOL),
    ("NEG ABS", 1, lambda type: type is not BOOL),
    ("FMA", 3, lambda type: type.is_float),
    ("SQRT FLOOR CEIL TRUNC ROUND_EVEN", 1, lambda type: type.is_float),
    ("REM MUL_HIGH SHL SHR", 2, lambda type: type.is_integer),
    ("COUNT_ONES LEADING_ZEROS TRAILING_ZEROS REVERSE_BITS", 1, lambda type: type.is_integer),
    ("AND OR XOR", 2, lambda type: not type.is_float),
    ("NOT", 1, lambda type: not type.is_float),
    ("EQ NE", 2, lambda type: True),
]
_OPERANDS = {Op[name]: (count, accepts) for names, count, accepts in _SIGNATURES for name in names.split()}
_COMBINERS = {Op.ADD, Op.MUL, Op.MIN, Op.MAX, Op.AND, Op.OR, Op.XOR}
_WITHOUT_AXIS = {id for id in Id if id.value >= Id.DIMENSIONS.value}


def validate(program: Program) -> None:
    """Raises `InvalidProgram` at the first broken rule. It recurses as deep as the statements nest."""
    if program.entry is None:
        return
    validator = _Validator(program)
    validator.require(not program.entry.parameters and not program.entry.results, "the entry takes or returns values")
    try:
        functions = walk.functions(program.entry)
    except RecursionError:
        raise InvalidProgram("a function calls itself") from None
    for function in functions:
        validator.check_function(function)


def _types(values: Sequence[n.Expr]) -> list[Scalar]:
    return [value.type for value in values]


def _is_well_typed(node: n.Apply) -> bool:
    types = _types(node.args)
    if node.op is Op.SELECT:
        return types == [BOOL, node.type, node.type]
    if node.op is Op.CONVERT:
        return len(types) == 1
    if node.op is Op.BITCAST:
        return len(types) == 1 and types[0].bits == node.type.bits > 1
    count, accepts = _OPERANDS[node.op]
    result = BOOL if node.op in COMPARISONS else types[0]
    return types == types[:1] * count and accepts(types[0]) and node.type is result


def _is_exact(node: n.Const) -> bool:
    normal = semantics.normalise(node.type, node.value)
    return type(normal) is type(node.value) and (normal == node.value or normal != normal)


class _Validator:
    """Walks each function once, tracking the labels and the fixed variables that are in scope."""

    def __init__(self, program: Program) -> None:
        self.supplied = {memory for port in program.ports for row in port.memories for memory in row}
        self.supplied.update(program.internal)
        self.globals = set(program.globals)
        self.owners: dict[n.Var, n.Function] = {}
        self.waiting: set[n.Function] = set()  # those that `Serial` may not call
        self.assigned: set[n.Var] = set()  # fixed variables
        self.visible: set[n.Var] = set()  # those of them that may be read here
        self.labels: dict[n.Label, bool] = {}  # those around the statement, and whether `Continue` may name them
        self.in_serial = False
        self.function = n.Function("", (), ())
        self.statement = n.Statement()

    def require(self, condition: object, problem: str, subject: object = None) -> None:
        if not condition:
            span = self.statement.span
            place = f" ({span.file.name}:{span.line})" if span else ""
            where = f"{type(self.statement).__name__} in {self.function.name!r}{place}"
            raise InvalidProgram(f"{where}: {problem}" + (f": {subject!r:.400}" if subject else ""))

    def check_function(self, function: n.Function) -> None:
        self.function = function
        self.require(len(set(function.parameters)) == len(function.parameters), "a parameter is repeated")
        for parameter in function.parameters:
            self.check_target(parameter)
        self.check_body(function.body)

    def check_body(self, body: n.Body) -> None:
        introduced: list[n.Var] = []
        for statement in body:
            self.statement = statement
            for node in walk.subexpressions(*walk.operands(statement)):
                self.check_expression(node)
            for target in walk.targets(statement):
                self.check_target(target)
                introduced.append(target)
            self.check_statement(statement)
        self.visible.difference_update(introduced)

    def check_variable(self, variable: n.Var) -> None:
        owned = variable in self.globals or self.owners.setdefault(variable, self.function) is self.function
        self.require(owned, "a variable of another function", variable)

    def check_target(self, variable: n.Var) -> None:
        self.require(isinstance(variable, n.Var), "the target is no variable", variable)
        self.check_variable(variable)
        if variable.fixed:
            self.require(variable not in self.assigned, "a fixed variable is assigned twice", variable)
            self.assigned.add(variable)
            self.visible.add(variable)

    def check_expression(self, node: n.Expr) -> None:
        match node:
            case n.Var():
                self.check_variable(node)
                readable = not node.fixed or node in self.visible or node in self.globals
                self.require(readable, "a fixed variable is read before or outside its assignment's block", node)
            case n.Apply():
                self.require(_is_well_typed(node), "wrong operand types", node)
            case n.Const():
                self.require(_is_exact(node), "a constant that its type does not hold", node)
            case n.LaunchId():
                self.require(node.axis in ((0,) if node.id in _WITHOUT_AXIS else (0, 1, 2)), "no such axis", node)
            case n.Region() | n.SizeOf():
                self.check_memory(node.memory)
            case _:
                self.require(False, "not an expression", node)

    def check_memory(self, memory: n.Memory | n.Expr) -> None:
        if not isinstance(memory, n.Memory):
            self.require(memory.type is U32, "a region is not a uint32", memory)
        elif memory.space in (n.Space.BUFFER, n.Space.UNIFORM) or memory.size is None:
            self.require(memory in self.supplied, "nothing supplies this memory", memory)
        elif memory.space is n.Space.CONSTANT:
            self.require(len(memory.data) == memory.size, "a constant's data is not of its size", memory)

    def check_access(self, address: n.Address, values: Sequence[n.Expr], *, writes: bool) -> None:
        self.check_memory(address.memory)
        types = set(_types(values))
        self.require(len(types) == 1 and BOOL not in types, "needs scalars of one type, not bool", values)
        self.require(all(each.index.type.is_integer for each in address.subscripts), "an index is no integer", address)
        if writes and isinstance(address.memory, n.Memory):
            self.require(address.memory.space not in (n.Space.UNIFORM, n.Space.CONSTANT), "read-only", address.memory)

    def check_statement(self, node: n.Statement) -> None:
        match node:
            case n.Assign():
                self.require(node.target.type is node.value.type, "the types differ", node)
            case n.Declare(target=n.Memory() as memory):
                self.require(memory.space is n.Space.PRIVATE, "the memory is not private", memory)
            case n.Load():
                self.check_access(node.address, node.targets, writes=False)
            case n.Store():
                self.check_access(node.address, node.values, writes=True)
            case n.Atomic():
                self.check_atomic(node)
            case n.Collective():
                self.check_collective(node)
                self.note_wait()
            case n.Barrier() | n.Stop():
                self.note_wait()
            case n.Call():
                self.require(_types(node.args) == _types(node.function.parameters), "wrong arguments", node)
                self.require(_types(node.targets) == list(node.function.results), "wrong targets", node)
                if node.function in self.waiting:
                    self.note_wait()
            case n.Require():
                self.require(node.condition.type is BOOL, "the condition is no bool")
            case _:
                self.check_control(node)

    def note_wait(self) -> None:
        self.require(not self.in_serial, "Serial waits, exchanges or stops")
        self.waiting.add(self.function)

    def check_atomic(self, node: n.Atomic) -> None:
        type = node.target.type
        self.check_access(node.address, (node.target, *walk.operands(node)[-1:], node.value), writes=True)
        self.require(type.bits >= 32, "the type is too narrow")
        self.require(type.is_integer or node.update not in (Update.AND, Update.OR, Update.XOR), "bits of a float")
        self.require((node.expected is not None) == (node.update is Update.COMPARE_EXCHANGE), "wrong `expected`")

    def check_collective(self, node: n.Collective) -> None:
        type = node.target.type
        expected = {SubgroupOp.BALLOT: [BOOL], SubgroupOp.SHUFFLE: [type, U32]}.get(node.share, [type])
        self.require(
            _types(node.args) == expected and (type is U64 or node.share is not SubgroupOp.BALLOT), "wrong types"
        )
        if node.share in (SubgroupOp.REDUCE, SubgroupOp.SCAN, SubgroupOp.EXCLUSIVE_SCAN):
            self.require(
                node.combine in _COMBINERS and node.combine and _OPERANDS[node.combine][1](type), "no combiner"
            )
        self.require(node.cluster is None or node.cluster.bit_count() == 1, "the cluster is no power of two")

    def check_control(self, node: n.Statement) -> None:
        match node:
            case n.If():
                self.require(node.condition.type is BOOL, "the condition is no bool")
                self.check_body(node.then)
                self.check_body(node.otherwise)
            case n.Loop() | n.Block():
                self.require(node.label not in self.labels, "a label is nested in itself")
                for index, body in enumerate(walk.bodies(node)):
                    self.labels[node.label] = isinstance(node, n.Loop) and index == 0
                    self.check_body(body)
                del self.labels[node.label]
            case n.Break():
                self.require(node.label in self.labels, "outside its loop or block")
            case n.Continue():
                self.require(self.labels.get(node.label), "outside its loop's body")
            case n.Return():
                self.require(not self.in_serial, "leaves Serial")
                self.require(_types(node.values) == list(self.function.results), "wrong results", node)
            case n.Serial():
                outer = self.labels, self.in_serial
                self.labels, self.in_serial = {}, True
                self.check_body(node.body)
                self.labels, self.in_serial = outer
