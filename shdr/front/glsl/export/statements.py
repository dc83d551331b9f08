"""Prints statements, functions and the declarations that are a shader's own business."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from shdr.front.glsl import qualifiers
from shdr.front.glsl.export.expressions import SEQUENCE, Expressions
from shdr.front.glsl.export.survey import Survey, declared_type, parameters_of
from shdr.front.glsl.export.targets import Profile
from shdr.front.glsl.parsing import syntax as s
from shdr.lower import types
from shdr.lower.types import Opaque, Type
from shdr.support.span import Span

_ONLY_HINTS = ("nonprivate", "nontemporal", "nonuniformEXT")


class Line(NamedTuple):
    text: str
    span: Span | None = None  # what it was made from


class Statements(Expressions):
    """Adds statements and declarations to the printer of expressions."""

    def __init__(self, target: Profile, survey: Survey, keeps_precision: bool) -> None:
        super().__init__(target, survey)
        self.lines: list[Line] = []
        self.dropped_calls: tuple[str, ...] = ()  # built-ins that only report
        self._keeps_precision = keeps_precision
        self._indent = ""
        self._result: Type | None = None
        self._selectors: list[Type | None] = []

    def line(self, text: str, span: Span | None = None) -> None:
        self.lines.append(Line(self._indent + text, span))

    @contextmanager
    def braces(self, head: str, span: Span | None, tail: str = "") -> Iterator[None]:
        """An indented scope."""
        self.line(f"{head} {{".lstrip(), span)
        outer = self._indent, self.constant
        self._indent, self.constant = self._indent + "    ", self.constant.new_child()
        try:
            yield
        finally:
            self._indent, self.constant = outer
        self.line("}" + tail, span)

    def words(self, given: Sequence[s.Qualifier], type: Type | None) -> list[str]:
        """The qualifiers outside `layout`, as the target spells them."""
        words = []
        for qualifier in given:
            word = "coherent" if qualifier.word in qualifiers.COHERENCE else qualifier.word
            if (
                word != "layout"
                and word not in _ONLY_HINTS
                and (self._keeps_precision or word not in qualifiers.PRECISION)
            ):
                words.append("in" if word == "varying" else self.word(word, qualifier.span))
        handle = types.innermost(type) if type else None
        if self.target.api == "es" and isinstance(handle, Opaque) and qualifiers.PRECISION.isdisjoint(words):
            words.append("highp")
        if "varying" in (qualifier.word for qualifier in given) and "out" in words:
            words.remove("in")
        if "in" in words and "out" in words:
            words = ["inout" if word == "out" else word for word in words if word != "in"]
        return list(dict.fromkeys(words))

    def declarator(self, words: Sequence[str], declarator: s.Declarator) -> str:
        element, dimensions = self.split_type(declarator.type, declarator.span)
        return " ".join((*words, element, self.survey.name(declarator.name) + dimensions))

    def structs(self, type: s.Expression) -> None:
        """Defines on their own the structs that a declaration defines in passing."""
        while isinstance(type, s.Index):
            type = type.base
        if not isinstance(type, s.Struct) or type.type is None:
            return
        for member in type.members:
            self.structs(member.type)
        if not type.name:
            self.struct_names[type.type] = self.survey.fresh("Anonymous")
        with self.braces(f"struct {self.type(type.type, type.span)}", type.span, ";"):
            for member in type.members:
                for each in member.declarators:
                    self.line(self.declarator(self.words(member.qualifiers, each.type), each) + ";", each.span)

    def variable(self, declaration: s.Declaration, declarator: s.Declarator) -> str:
        words, value = self.words(declaration.qualifiers, declarator.type), declarator.initialiser
        is_constant = "const" in words and value is not None and self.is_constant(value)
        initialiser = f" = {self.as_type(value, declarator.type)}" if value else ""
        if not is_constant:  # ES has no variables that are merely read-only
            words = [word for word in words if word != "const"]
        self.constant[declarator.name] = is_constant
        return self.declarator(words, declarator) + initialiser

    def function(self, node: s.Function) -> None:
        self._result = node.result.type
        self.structs(node.result)
        result = " ".join((*self.words(node.qualifiers, None), self.type(self._result, node.span)))
        head = f"{result} {self.survey.name(node.name)}({', '.join(map(self._parameter, parameters_of(node)))})"
        if node.body is None:
            self.line(head + ";", node.span)
            return
        with self.braces(head, node.span):
            self.constant.update((each.name, False) for parameter in node.parameters for each in parameter.declarators)
            self._body(node.body)

    def _parameter(self, node: s.Declaration) -> str:
        words = self.words(node.qualifiers, declared_type(node))
        if node.declarators:
            return self.declarator(words, node.declarators[0])
        return " ".join((*words, self.type(node.type.type, node.span)))

    def _body(self, node: s.Node) -> None:
        for statement in node.statements if isinstance(node, s.Compound) else [node]:
            self._statement(statement)

    def _statement(self, node: s.Node) -> None:
        match node:
            case s.Declaration():
                self.structs(node.type)
                for declarator in node.declarators:
                    self.line(self.variable(node, declarator) + ";", declarator.span)
            case s.Simple(expression=s.Call(callee=s.Name(text=name)) as call) if (
                name in self.dropped_calls and not self.survey.functions(call)
            ):
                self.line(f"; // {name} is left out", node.span)
            case s.Simple(expression=s.Expression() as expression):
                self.line(self.text(expression) + ";", node.span)
            case s.Compound():
                with self.braces("", node.span):
                    self._body(node)
            case s.If():
                self._branch(node)
            case s.Switch():
                self._switch(node)
            case s.Case():
                label = f"case {self.as_type(node.value, self._selectors[-1])}:" if node.value else "default:"
                self.lines.append(Line(self._indent[2:] + label, node.span))
            case s.For():
                self._loop(node)
            case s.DoWhile():
                with self.braces("do", node.span, f" while ({self.text(node.condition)});"):
                    self._body(node.body)
            case s.Jump():
                value = " " + self.as_type(node.value, self._result, SEQUENCE) if node.value else ""
                self.line(f"{node.word}{value};", node.span)
            case s.Requalification(names=[_, *_]):
                self.requalification(node)

    def requalification(self, node: s.Requalification) -> None:
        names = ", ".join(self.text(name) for name in node.names)
        self.line(f"{' '.join(self.words(node.qualifiers, None))} {names};", node.span)

    def _branch(self, first: s.If) -> None:
        node: s.Node | None = first
        prefix = ""
        while node is not None:
            head = f"{prefix}if ({self.text(node.condition)})" if isinstance(node, s.If) else prefix.rstrip()
            if prefix:
                self.lines.pop()
            with self.braces(head, node.span):
                self._body(node.then if isinstance(node, s.If) else node)
            node, prefix = node.otherwise if isinstance(node, s.If) else None, "} else "

    def _switch(self, node: s.Switch) -> None:
        self._selectors.append(node.selector.type)
        with self.braces(f"switch ({self.text(node.selector)})", node.span):
            self._body(node.body)
            if self.lines[-1].text.endswith(":"):
                self.line("break;")
        self._selectors.pop()

    def _loop(self, node: s.For) -> None:
        outer, self.constant = self.constant, self.constant.new_child()
        start = node.start
        if isinstance(start, s.Declaration) and (len(start.declarators) != 1 or isinstance(start.type, s.Struct)):
            with self.braces("", node.span):
                self._statement(start)
                self._loop(s.For(node.span, s.Simple(node.span, None), node.condition, node.step, node.body))
        else:
            first = self._clause(start.expression if isinstance(start, s.Simple) else start)
            condition, step = self._clause(node.condition), self._clause(node.step)
            with self.braces(f"for ({first}; {condition}; {step})" if start else f"while ({condition})", node.span):
                self._body(node.body)
        self.constant = outer

    def _clause(self, node: s.Node | None) -> str:
        if isinstance(node, s.Declaration):
            return self.variable(node, node.declarators[0])
        return self.text(node) if isinstance(node, s.Expression) else ""
