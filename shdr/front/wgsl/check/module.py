"""Checks a whole source."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress

from shdr.front.wgsl import typed as t
from shdr.front.wgsl.check import attributes, declarations, entry_points, specifiers
from shdr.front.wgsl.check.unit import Frame, TooManyErrors, Unit
from shdr.front.wgsl.syntax import nodes as s
from shdr.ir.types import Number
from shdr.support import limits
from shdr.support.errors import CompileError
from shdr.support.span import Span

_Named = s.Declaration | s.Alias | s.Struct | s.Function


def check(tree: Sequence[s.Node], given: Mapping[str | int, Number]) -> Unit:
    """`given` has the host's values for overrides. Raises one `CompileError` with all that was found."""
    checker = _Checker(given)
    with suppress(TooManyErrors):
        checker.run(tree)
    if errors := checker.unit.errors:
        files = list(dict.fromkeys(node.span.file for node in tree))
        raise CompileError.of(sorted(errors, key=lambda each: (files.index(each.span.file), each.line, each.column)))
    return checker.unit


class _Checker:
    def __init__(self, given: Mapping[str | int, Number]) -> None:
        self.unit = Unit(given, self._check_global)
        self._waiting: dict[t.Global, _Named] = {}
        self._active: dict[t.Global, None] = {}  # being checked, each because the one before names it

    def run(self, tree: Sequence[s.Node]) -> None:
        unit = self.unit
        self._collect(tree)
        for node in tree:
            with unit.recovering():
                if isinstance(node, s.ConstAssert):
                    declarations.const_assert(unit, node)
                elif isinstance(node, _Named):
                    self._check_global(unit, unit.globals[node.name], node.span)
        for owner in unit.globals.values():
            if isinstance(owner.meaning, t.Function) and owner.meaning.entry:
                entry_points.check_uses(unit, owner, owner.meaning.entry)

    def _collect(self, tree: Sequence[s.Node]) -> None:
        unit = self.unit
        started = set()  # the files that have had a declaration; a prelude is one of its own
        for node in tree:
            if isinstance(node, s.Directive):
                with unit.recovering():
                    attributes.directive(unit, node)
                    if node.span.file in started:
                        raise CompileError(node.span, f"'{node.keyword}' must come before all declarations")
                continue
            started.add(node.span.file)
            if isinstance(node, _Named):
                earlier = unit.globals.get(node.name)
                unit.check_new_name(node.name, node.span, earlier.span if earlier else None)
                if earlier is None:
                    unit.globals[node.name] = t.Global(node.name, node.span)
                    self._waiting[unit.globals[node.name]] = node

    def _check_global(self, unit: Unit, owner: t.Global, use: Span) -> None:
        if owner in self._active:
            names = [each.name for each in self._active]
            cycle = " -> ".join([*names[names.index(owner.name) :], owner.name])
            raise CompileError(use, f"'{owner.name}' depends on itself: {cycle}", "WGSL has no recursion")
        if owner not in self._waiting:
            return
        if len(self._active) > limits.CALL_DEPTH:
            raise CompileError(use, f"declarations depend on one another deeper than the limit of {limits.CALL_DEPTH}")
        outer, unit.frame = unit.frame, Frame(owner, unit.severities)
        self._active[owner] = None
        with unit.recovering():
            owner.meaning = _meaning(unit, self._waiting.pop(owner))
        del self._active[owner]
        unit.frame = outer


def _meaning(unit: Unit, node: _Named) -> t.Meaning:
    match node:
        case s.Alias():
            return specifiers.resolve(unit, node.type)
        case s.Struct():
            return declarations.struct(unit, node)
        case s.Function():
            return declarations.function(unit, node)
    return declarations.global_value(unit, node)
