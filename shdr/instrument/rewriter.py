"""Copies a program, and lets observers add code around each of its statements.

A *site* is a place in the shader together with the calls that led there. Each function numbers its own sites and
those of its callees, and is passed the number of its first, so that once calls are inlined every site is a constant.
A function of the library has no places of its own: all of it is at the site of the call.
"""

from __future__ import annotations

import bisect
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, TypeVar

from shdr.instrument.access import ObservedAccess
from shdr.instrument.analysis.divergence import divergent_statements
from shdr.instrument.analysis.transfers import Holder
from shdr.instrument.code import Code, Term
from shdr.instrument.launch import ObservedLaunch
from shdr.instrument.memories import MemoryNumbers
from shdr.ir import nodes as n
from shdr.ir import walk
from shdr.ir.program import Program
from shdr.ir.stages import FragmentProgram
from shdr.ir.types import BOOL, U32, Scalar
from shdr.support import limits
from shdr.support.errors import ShdrError
from shdr.support.lazy import cached_property
from shdr.support.span import Span

S = TypeVar("S", bound=n.Statement)


class Observer:
    """A check or a probe. `supply` and `collect` run on the host around each launch; the other methods emit code."""

    def __init__(self, rewriter: Rewriter) -> None:
        self.rewriter, self.code = rewriter, rewriter.code

    def start(self) -> None:
        """At the start of an invocation. It is called last, when all sites are known."""

    def enter(self, function: n.Function) -> None:
        """At the start of a function."""

    def leave(self, function: n.Function) -> None:
        """Wherever a function returns."""

    def arm(self, branch: n.If, taken: bool) -> None:
        """At the start of one arm of a branch."""

    def before(self, statement: n.Statement) -> None:
        """Ahead of a statement."""

    def after(self, statement: n.Statement) -> None:
        """Behind a statement."""

    def supply(self, launch: ObservedLaunch) -> None:
        """Puts the contents of its memories in `launch.contents`."""

    def collect(self, launch: ObservedLaunch) -> None:
        """Reads them, even if the launch was stopped."""


class CallSite(NamedTuple):
    function: str
    span: Span


@dataclass(slots=True)
class _Sites:
    """The sites of one function, as ranges of numbers: one for a place of its own, or all a callee's for a call."""

    function: str
    count: int = 0
    starts: list[int] = field(default_factory=list)
    runs: list[tuple[Span | None, _Sites | None]] = field(default_factory=list)
    own: dict[Span | None, int] = field(default_factory=dict)

    def add(self, span: Span | None, callee: _Sites | None = None) -> int:
        self.starts.append(self.count)
        self.runs.append((span, callee))
        self.count += max(callee.count, 1) if callee else 1
        return self.starts[-1]


class Rewriter:
    """Walks a program once, callees first. Observers ask it where they are, and for variables and memories."""

    def __init__(self, program: Program) -> None:
        assert program.entry is not None
        self.source, self.entry, self.code = program, program.entry, Code()
        self.statements = {each: list(walk.statements(each.body)) for each in walk.functions(self.entry)}
        self.function = self.entry
        self.span: Span | None = None  # of the statement, or else of the last one that had any
        self.starts_line = False  # the statement is the first of a run that shares a line
        self._internal: list[n.Memory] = []
        self._globals: list[n.Var] = []
        self._copies: dict[n.Function, n.Function] = {}
        self._sites: dict[n.Function, _Sites] = {}
        self._first_site = self.code.constant(U32, 0)
        self._observers: Sequence[Observer] = ()
        self._access: ObservedAccess | None = None
        self._site_count = n.Memory("sites", n.Space.CONSTANT, 4)  # filled in last

    @cached_property
    def memories(self) -> MemoryNumbers:
        return MemoryNumbers(self.source, self.statements)

    @cached_property
    def divergent(self) -> set[n.Statement]:
        """The statements that only part of a workgroup may reach."""
        return divergent_statements(self.source, self.memories)

    @cached_property
    def used(self) -> set[n.Expr]:
        """The expressions that some statement reads, variables among them."""
        return set(walk.subexpressions(*(each for user in self.every(n.Statement) for each in walk.operands(user))))

    @cached_property
    def _crossing_calls(self) -> set[n.Var]:
        return {*self.source.globals, *(each for function in self.statements for each in function.parameters)}

    def is_real(self) -> Term:
        """False in a fragment shader's helper invocations, which run only for their neighbours' derivatives."""
        if isinstance(self.source, FragmentProgram) and self.source.helper in self.source.globals:
            return ~self.code(self.source.helper)
        return self.code.constant(BOOL, True)

    def every(self, kind: type[S]) -> list[S]:
        return [each for statements in self.statements.values() for each in statements if isinstance(each, kind)]

    def has(self, kind: type[n.Statement]) -> bool:
        return bool(self.every(kind))

    def new_memory(self, name: str, space: n.Space, size: int | None = None, *, static: bool = False) -> n.Memory:
        """A buffer or uniform whose content an observer supplies, or shared memory whose size it does."""
        self._internal.append(n.Memory(name, space, size, static=static))
        return self._internal[-1]

    def new_global(self, type: Scalar) -> Term:
        self._globals.append(n.Var(type))
        return self.code(self._globals[-1])

    def new_companion(self, holder: Holder, type: Scalar) -> Term:
        """A variable that goes with one of the shader's. It crosses calls as a global, so no signature changes."""
        if isinstance(holder, n.Var) and holder not in self._crossing_calls:
            return self.code(n.Var(type))
        return self.new_global(type)

    def is_library(self, function: n.Function | None = None) -> bool:
        """Of the function being copied, unless one of its callees is given."""
        return (function or self.function) not in self._sites

    def access(self, statement: n.Statement) -> ObservedAccess | None:
        """What observers share about a load, store or atomic. They must first ask outside any branch of theirs."""
        if not isinstance(statement, n.Load | n.Store | n.Atomic):
            return None
        if self._access is None:
            self._access = ObservedAccess(self.code, self.memories, statement)
        return self._access

    def site(self, span: Span | None = None) -> Term:
        if self.is_library():
            return self._first_site
        sites, span = self._sites[self.function], span or self.span
        if span not in sites.own:
            sites.own[span] = sites.add(span)
        return self._first_site + sites.own[span]

    @property
    def site_count(self) -> int:
        return max(self._sites[self.entry].count, 1)

    def site_total(self) -> Term:
        """`site_count`, for code that is emitted before that is known."""
        return self.code.load(U32, n.Address(self._site_count))[0]

    def frames(self, site: int) -> list[CallSite]:
        """The place of a site, followed by each call that led there."""
        frames = []
        sites = self._sites.get(self.entry)
        while sites and sites.runs:
            index = bisect.bisect(sites.starts, site) - 1
            span, callee = sites.runs[index]
            if span:
                frames.append(CallSite(sites.function, span))
            site, sites = site - sites.starts[index], callee
        return frames[::-1]

    def rewrite(self, observers: Sequence[Observer]) -> Program:
        self._observers = observers
        for function in self.statements:
            self._copy_function(function)
        if self.site_count > limits.INLINED_OPERATIONS:
            raise ShdrError(f"'{self.source.name}' has over {limits.INLINED_OPERATIONS:,} operations once inlined")
        self._site_count.data = self.site_count.to_bytes(4, "little")
        entry = self._copies[self.entry]
        self.code.builder.span = None
        with self.code.builder.into([]) as prologue:
            for observer in observers:
                observer.start()
        entry.body[:0] = prologue
        source = self.source
        return replace(
            source, entry=entry, globals=source.globals + self._globals, internal=source.internal + self._internal
        )

    def _copy_function(self, function: n.Function) -> None:
        statements = self.statements[function]
        calls_shader = any(isinstance(each, n.Call) and each.function in self._sites for each in statements)
        if function is self.entry or function.span or calls_shader or any(each.span for each in statements):
            self._sites[function] = _Sites(function.name)
        site = () if function is self.entry else (n.Var(U32),)
        self._first_site = self.code(site[0]) if site else self.code.constant(U32, 0)
        self.function = function
        self.span = self.code.builder.span = function.span
        with self.code.builder.into([]) as body:
            for observer in self._observers:
                observer.enter(function)
            self._copy_body(function.body)
            if not (function.body and isinstance(function.body[-1], n.Return)):
                self._leave()
        self._copies[function] = replace(function, parameters=function.parameters + site, body=body, product=None)

    def _leave(self) -> None:
        for observer in self._observers:
            observer.leave(self.function)

    def _copy_body(self, body: n.Body) -> None:
        line = None
        for statement in body:
            self.span = span = statement.span or self.span
            self.starts_line = statement.span is not None and statement.span[:2] != line
            self.code.builder.span, self._access = span, None
            for observer in self._observers:
                observer.before(statement)
            if isinstance(statement, n.Return):
                self._leave()
            if not isinstance(statement, n.Annotation):
                self.code.builder.body.append(self._copy(statement))
            self.span = self.code.builder.span = span
            for observer in self._observers:
                observer.after(statement)
            line = statement.span[:2] if statement.span else line

    def _nested(self, body: n.Body) -> n.Body:
        with self.code.builder.into([]) as copy:
            self._copy_body(body)
        return copy

    def _arm(self, branch: n.If, taken: bool) -> n.Body:
        with self.code.builder.into([]) as copy:
            for observer in self._observers:
                observer.arm(branch, taken)
            self._copy_body(branch.then if taken else branch.otherwise)
        return copy

    def _copy(self, statement: n.Statement) -> n.Statement:
        match statement:
            case n.If():
                return replace(statement, then=self._arm(statement, True), otherwise=self._arm(statement, False))
            case n.Call(function=callee):
                if self.is_library(callee):
                    site = self.site()
                else:
                    site = self._first_site + self._sites[self.function].add(statement.span, self._sites[callee])
                return replace(statement, function=self._copies[callee], args=(*statement.args, site.node))
        return walk.with_bodies(statement, self._nested)
