"""pycparser's C parser, taught OpenCL C and better error messages. A node's `coord` is a `Span`.

This is the only file that leans on pycparser's internals. Its public interface takes text and standard C alone, so it
can keep neither the preprocessor's positions nor address spaces, attributes and vector literals. Those internals took
their present form in 3.12. A later release may change them, so `Parser` first checks that they are all still there.
"""

from __future__ import annotations

import re
from types import FunctionType
from typing import Any, NoReturn

import pycparser
from pycparser import c_ast, c_parser

from shdr.front.opencl.errors import Unsupported
from shdr.front.opencl.parsing import literals
from shdr.front.opencl.parsing.packing import Packing
from shdr.front.opencl.parsing.syntax import PACK, Group, Literal, Node, Range, hint_for_unknown
from shdr.front.opencl.parsing.tokens import PUNCTUATORS, TokenStream
from shdr.front.opencl.predefined import UNSUPPORTED_TYPES, types_for
from shdr.front.text.tokens import Preprocessed
from shdr.ir.nodes import Const
from shdr.ir.types import I32
from shdr.support import limits
from shdr.support.errors import CompileError
from shdr.support.span import Span

_EXPECTED = {"ID": "a name", "WHILE": "'while'", **{type: f"'{text}'" for text, type in PUNCTUATORS.items()}}
_COMPLAINTS = {
    "At end of input": "the source ends too early",
    "Invalid expression": "expected an expression",
    "Invalid declarator": "expected a name",
    "Invalid function definition": "expected ';' or a function's body",
    "Invalid specifier list": "expected a type",
    "Invalid struct reference": "expected a member's name",
    "Invalid multiple types specified": "a declaration can have only one type",
}
_READ_ARGUMENTS = {"aligned", "ext_vector_type", "vector_size", "reqd_work_group_size", "intel_reqd_sub_group_size"}
_UNSUPPORTED_ATTRIBUTES = {
    "mode",
    "cleanup",
    "matrix_type",
    "scalar_storage_order",
}  # ignoring one would change results


_LAST_TRIED = "3.12"
_TAKING_TYPES = {f"__builtin_{name}" for name in ("convertvector", "astype", "bit_cast", "types_compatible_p")}


def missing_internals() -> list[str]:
    """The private names that `Parser` overrides or uses, and pycparser does not have."""
    methods = [each for each in vars(Parser).values() if isinstance(each, FunctionType)]
    names = {name for method in methods for name in (method.__name__, *method.__code__.co_names)}
    wanted = {name for name in names if re.fullmatch("_[a-z].*", name)}
    return sorted(wanted - {*dir(c_parser.CParser()), "_replace"})


class Parser(c_parser.CParser):
    """Function bodies are skipped at first, as most of a header's are never called; `body` parses one."""

    def __init__(self, source: Preprocessed) -> None:
        super().__init__()
        if missing := missing_internals():
            message = f"shdr cannot read OpenCL C with pycparser {pycparser.__version__}, which lacks {missing[0]}"
            raise CompileError(source.end, message, f"install pycparser=={_LAST_TRIED}")
        self._tokens: Any = TokenStream(source.tokens)
        self._scope_stack = [dict.fromkeys([*types_for(source), *UNSUPPORTED_TYPES], True), {}]
        self.end, self.packing = source.end, Packing(source.pragmas)
        self.bodies: dict[Node, tuple[int, dict[str, bool]]] = {}

    def declarations(self) -> list[Node]:
        try:
            return self._parse_translation_unit()
        except RecursionError:
            self.fail("the code is nested too deeply")

    def body(self, definition: Node) -> Node:
        start, parameters = self.bodies[definition.body]
        self._tokens.reset(start)
        self._scope_stack[2:] = [dict(parameters)]
        self._typedef_checked_token = None
        try:
            return super()._parse_compound_statement(new_scope=False)
        except RecursionError:
            self.fail("the code is nested too deeply")

    def _parse_compound_statement(self, *, new_scope: bool = True) -> Node:
        start, brace = self._mark(), self._tokens.peek()
        if new_scope or not self._tokens.skip_brackets():
            return super()._parse_compound_statement(new_scope=new_scope)
        skipped = c_ast.Compound(None, brace.span)
        self.bodies[skipped] = start, self._scope_stack[-1]
        return skipped

    # Errors

    def _tok_coord(self, tok: Any) -> Any:
        return tok.span

    def fail(self, message: str, hint: str | None = None) -> NoReturn:
        token = self._tokens.peek()
        if token is None:
            raise CompileError(self.end, message, hint)
        if token.type == "LPAREN" and self._peek_type(2) == "XOR":
            token = self._tokens.peek(2)
        if token.type in ("XOR", "ASM"):
            feature = "blocks are" if token.type == "XOR" else "inline assembly is"
            raise Unsupported(token.span, f"{feature} not supported")
        raise CompileError(token.span, message, hint)

    def _parse_error(self, msg: str, coord: Any) -> NoReturn:
        message = _COMPLAINTS.get(msg, msg[0].lower() + msg[1:])
        if isinstance(coord, Span) and not message.startswith("expected"):
            raise CompileError(coord, message)
        self.fail(message + self.before() * message.startswith("expected"))

    def before(self) -> str:
        token = self._tokens.peek()
        return f" before '{token.value}'" if token else " at the end of the source"

    def _expect(self, token_type: str) -> Any:
        if token := self._accept(token_type):
            return token
        message = f"expected {_EXPECTED.get(token_type, 'a name')}{self.before()}"
        previous, following = self._tokens.peek(0), self._tokens.peek()
        if token_type == "SEMI" and previous and following and previous.span.line != following.span.line:
            end = previous.span.column + previous.span.length
            raise CompileError(previous.span._replace(column=end, length=1), message)
        self.fail(message)

    def reject_unknown_type(self, *followers: str) -> None:
        """Fails at a name that stands where only a type can."""
        if self._peek_type() == "ID" and self._peek_type(2) in ("ID", "TYPEID", "CONST", "VOLATILE", *followers):
            name = self._tokens.peek().value
            types = [known for scope in self._scope_stack for known, is_type in scope.items() if is_type]
            self.fail(f"'{name}' is not a type", hint_for_unknown(name, [*types, "void", "kernel", "global"]))

    def _type_modify_decl(self, decl: Any, modifier: Any) -> Node:
        """Rejects a declarator of very many parts, which pycparser would take quadratic time over."""
        for part in decl, modifier:
            for _ in range(limits.NESTING):
                part = getattr(part, "type", None)
                if part is None:
                    break
            else:
                self.fail(f"this type is nested more than {limits.NESTING} deep")
        return super()._type_modify_decl(decl, modifier)

    def _parse_external_declaration(self) -> list[Node]:
        self.reject_unknown_type("TIMES", "VOID", "INT", "FLOAT", "INLINE")
        return super()._parse_external_declaration()

    def _parse_identifier_list(self) -> Node:
        self.reject_unknown_type("TIMES", "COMMA", "RPAREN", "INT", "FLOAT")
        self.fail(f"expected a parameter's type{self.before()}")

    def _parse_expression_statement(self) -> Node:
        first, second = self._tokens.peek(), self._tokens.peek(2)
        if first and second and first.span.line == second.span.line:  # else a semicolon is the likelier lack
            self.reject_unknown_type()
        return super()._parse_expression_statement()

    # Attributes: pycparser has places for C23's, and GNU's go in the same ones and a few more.

    def _parse_attribute_specifier_sequence(self) -> list[Any]:
        attributes = []
        while self._accept("ATTRIBUTE_BEGIN"):
            self._expect("LPAREN")
            self._expect("LPAREN")
            while not self._accept("RPAREN"):
                if not self._accept("COMMA"):
                    attributes.append(self.parse_attribute())
            self._expect("RPAREN")
        return attributes

    def parse_attribute(self) -> Node:
        token: Any = self._advance()
        name, arguments = token.value.strip("_"), []
        if name in _UNSUPPORTED_ATTRIBUTES:
            raise Unsupported(token.span, f"the attribute '{name}' is not supported")
        if name in _READ_ARGUMENTS and self._accept("LPAREN"):
            given: Node = self._parse_argument_expression_list()
            arguments = given.exprs
            self._expect("RPAREN")
        elif self._peek_type() == "LPAREN":
            self._tokens.skip_brackets()
        return c_ast.Attribute(name, None, arguments, token.span)

    def _parse_specifiers(self, *, allow_storage_and_function: bool) -> Any:
        """Attributes may stand among the specifiers, where C23's would end them."""
        merged: Any = None
        saw_type, first = False, None
        attributes = self._parse_attribute_specifier_sequence()
        while not (saw_type and self._peek_type() == "TYPEID"):
            spec: Any
            spec, has_type, coord = super()._parse_specifiers(allow_storage_and_function=allow_storage_and_function)
            saw_type, first = saw_type or has_type, first or coord
            if spec:
                merged = {kind: merged[kind] + spec[kind] for kind in spec} if merged else spec
            if not spec or not spec["type_attributes"]:
                break
        if not saw_type:
            self.reject_unknown_type("TIMES", "INT", "FLOAT", "VOID")
        if merged:
            merged["type_attributes"] += attributes
        return merged, saw_type, first

    def _parse_type_qualifier_list(self) -> list[str]:
        qualifiers = super()._parse_type_qualifier_list()
        while self._parse_attribute_specifier_sequence():
            qualifiers += super()._parse_type_qualifier_list()
        return qualifiers

    def _scan_declarator_name_info(self) -> tuple[str | None, bool]:
        while self._accept("TIMES"):
            self._parse_type_qualifier_list()
        return super()._scan_declarator_name_info()

    def _parse_struct_or_union_specifier(self) -> Node:
        limit = self.packing.limit_at(self._tokens.origin())
        record: Node = super()._parse_struct_or_union_specifier()
        if record.decls is not None:
            pack = c_ast.Attribute(PACK, None, [Literal(Const(I32, limit), record.coord)], record.coord)
            record.attributes = [*record.attributes, pack, *self._parse_attribute_specifier_sequence()]
        return record

    def _parse_enum_specifier(self) -> Node:
        enum: Node = super()._parse_enum_specifier()
        if enum.values is not None:
            enum.attributes = [*enum.attributes, *self._parse_attribute_specifier_sequence()]
        return enum

    # Expressions

    def _parse_constant_expression(self) -> Node:
        first = self._parse_conditional_expression()
        dots: Any = self._accept("ELLIPSIS")
        return Range(first, self._parse_conditional_expression(), dots.span) if dots else first

    def _parse_conditional_expression(self) -> Node:
        """As pycparser's, but the middle of `a ?: b` may be left out."""
        condition = self._parse_binary_expression()
        if not self._accept("CONDOP"):
            return condition
        middle = None if self._peek_type() == "COLON" else self._parse_expression()
        self._expect("COLON")
        return c_ast.TernaryOp(condition, middle, self._parse_conditional_expression(), condition.coord)

    def _parse_binary_expression(self, min_prec: int = 0, lhs: Node = None) -> Node:
        """As pycparser's, but a node's place is that of its operator."""
        left = self._parse_cast_expression()
        while (precedence := c_parser._BINARY_PRECEDENCE.get(self._peek_type() or "", -1)) >= min_prec:
            operator: Any = self._advance()
            left = c_ast.BinaryOp(operator.value, left, self._parse_binary_expression(precedence + 1), operator.span)
        return left

    def _parse_primary_expression(self) -> Node:
        token = self._tokens.peek()
        expression = super()._parse_primary_expression()
        if token.value in _TAKING_TYPES:
            return c_ast.FuncCall(expression, c_ast.ExprList(self.types_or_expressions()), token.span)
        return Group(expression, token.span) if token.type == "LPAREN" else expression

    def types_or_expressions(self) -> list[Node]:
        self._expect("LPAREN")
        operands: list[Node] = []
        while not operands or self._accept("COMMA"):
            operands.append(
                self._parse_type_name() if self._starts_declaration() else self._parse_assignment_expression()
            )
        self._expect("RPAREN")
        return operands

    def _parse_constant(self) -> Node:
        token: Any = self._advance()
        read = literals.character if token.type == "CHAR_CONST" else literals.number
        return Literal(read(token.value, token.span), token.span)

    def _parse_unified_string_literal(self) -> Node:
        first = self._expect("STRING_LITERAL")
        text = literals.string(first.value)
        while token := self._accept("STRING_LITERAL"):
            text += literals.string(token.value)
        return Literal(text, first.span)
