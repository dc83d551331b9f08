"""The generated Python as text, with the shader's lines beside it."""

from __future__ import annotations

import ast

from shdr.engines.python.emit import module as m
from shdr.engines.python.emit import syntax as py
from shdr.engines.python.emit.statements import translate
from shdr.ir import nodes as n
from shdr.ir.program import Program
from shdr.support import limits
from shdr.support.errors import printable
from shdr.support.span import SourceFile

_LEGEND = """\
# {name}, as the Python engine runs it: once for each invocation.
# u32(), i32() and f32() wrap or round to the shader's type. Reading outside an array gives zero, and writing there
# does nothing. Each `yield` waits for other invocations."""


def source_text(program: Program) -> str:
    """Python for a person to read. The engine compiles the syntax tree, never this text."""
    module = translate(program)
    supplied = [f"#   {name}: {text}" for name, each in module.meanings.items() if (text := _description(each))]
    parts = ["\n".join([_LEGEND.format(name=_one_line(program.name)), *sorted(supplied)])]
    with limits.deep_recursion():
        for file, function in module.functions:
            if file:
                _quote_lines(function.body, file, {function.lineno})
            parts.append(ast.unparse(function))
    return "\n\n\n".join(parts) + "\n"


def _one_line(text: str) -> str:
    return printable(" ".join(text.split()))


def _description(meaning: m.Meaning) -> str | None:
    match meaning:
        case m.Elements():
            return f"{meaning.memory.space.value} array of {meaning.type.value}"
        case m.UniformValue():
            return f"uniform {meaning.type.value}"
        case n.Memory():
            return f"{meaning.space.value} memory, by the byte"
        case n.Var():
            return f"{meaning.type.value}, one for each invocation"
    return None


def _quote_lines(body: list[ast.stmt], file: SourceFile, quoted: set[int]) -> None:
    """Puts each of the shader's lines, as a comment, ahead of the first statement made from it."""
    statements, body[:] = body[:], []
    for statement in statements:
        if statement.lineno not in quoted:
            quoted.add(statement.lineno)
            body.append(ast.Expr(py.name(f"# {statement.lineno}: {_one_line(file.line_text(statement.lineno))}")))
        body.append(statement)
        if isinstance(statement, ast.If | ast.While | ast.For | ast.FunctionDef):
            _quote_lines(statement.body, file, quoted)
        if isinstance(statement, ast.If):
            if len(statement.orelse) == 1 and isinstance(statement.orelse[0], ast.If):
                quoted.add(statement.orelse[0].lineno)  # a comment would break up the `elif`
            _quote_lines(statement.orelse, file, quoted)
