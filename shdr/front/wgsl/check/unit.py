"""The state of the check of one source: its errors, its scopes, and the declaration that is being checked."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

from shdr.front.wgsl import typed as t
from shdr.front.wgsl.types import NOWHERE
from shdr.ir.program import Stage
from shdr.ir.types import Number
from shdr.lower.lowering import Lowering
from shdr.support import limits
from shdr.support.errors import CompileError
from shdr.support.span import Span

Scope = dict[str, tuple[t.Meaning | None, Span]]  # None for a name whose declaration has an error


class AlreadyReported(Exception):
    """Abandons a construct that uses a name whose declaration has an error."""


class TooManyErrors(Exception):
    pass


@dataclass
class Target:
    """An enclosing statement that `break` or `continue` refers to."""

    is_loop: bool
    scope: Scope = field(default_factory=dict)  # of a loop's body
    first_continue: tuple[Span, int] | None = None  # with the number of names that `scope` had by then
    in_continuing: bool = False


@dataclass
class Frame:
    """Where the check is, within one global declaration."""

    owner: t.Global
    severities: Mapping[str, str]  # of diagnostic rules, as the filters in force have set them
    function: t.Function | None = None
    scopes: list[Scope] = field(default_factory=list)
    targets: list[Target] = field(default_factory=list)
    bypassed: dict[Span, Span] = field(default_factory=dict)  # declarations, each with a `continue` that skips it
    skipped_by: t.Time | None = None  # in an operand that a constant `&&` or `||` does not evaluate
    deepest: int = 0
    is_incomplete: bool = False  # something was left out for an error
    is_comment: bool = False  # in a `// shdr:` comment, which must change nothing


class Unit:
    """Global declarations may come in any order, so each is checked when it is first named, in a `Frame` of its own."""

    def __init__(self, given: Mapping[str | int, Number], check_global: Callable[[Unit, t.Global, Span], None]) -> None:
        self.given = given  # the host's values for overrides
        self.errors: list[CompileError] = []
        self.extensions: set[str] = set()  # enabled or required
        self.severities: dict[str, str] = {}  # as directives set them
        self.frame = Frame(t.Global("", NOWHERE), self.severities)
        self.globals: dict[str, t.Global] = {}
        self.override_ids: dict[int, t.Global] = {}
        self.member_slots: dict[object, list[t.Slot]] = {}  # by struct type
        self.folding = Lowering()  # computes constants, and counts the large ones towards the limits
        self._check_global = check_global
        self.depth = 0

    def report(self, error: CompileError) -> None:
        self.errors.append(error)
        if len(self.errors) >= limits.ERRORS:
            raise TooManyErrors

    @contextmanager
    def recovering(self) -> Iterator[None]:
        """Reports an error, and goes on after the block."""
        depth = self.depth
        try:
            yield
        except (CompileError, AlreadyReported) as error:
            self.frame.is_incomplete = True
            if isinstance(error, CompileError):
                self.report(error)
        self.depth = depth

    def descend(self, span: Span) -> None:
        self.depth += 1
        self.reach(span, 0)

    def reach(self, span: Span, further: int) -> None:
        """Notes that the tree goes on for so many more levels."""
        if (depth := self.depth + further) > limits.TREE_DEPTH:
            raise CompileError(span, f"this is nested deeper than the limit of {limits.TREE_DEPTH:,}")
        if depth > self.frame.deepest:
            self.frame.deepest = depth

    def ascend(self) -> None:
        self.depth -= 1

    def reject(self, time: t.Time, span: Span, message: str, hint: str | None = None) -> None:
        """An error in a value that is known at `time`. It may count later, or not at all, so this may return."""
        if self.frame.skipped_by is t.Time.CONST:
            return
        if time is t.Time.CONST:
            raise CompileError(span, message, hint)
        if self.frame.skipped_by is None:
            self.frame.owner.pipeline_errors.append(CompileError(span, message, hint))

    def need_extension(self, name: str, span: Span, what: str) -> None:
        if name not in self.extensions:
            raise CompileError(span, f"{what} needs the extension {name}", f"start the shader with 'enable {name};'")

    def limit_stages(self, stages: tuple[Stage, ...], span: Span, what: str) -> None:
        self.frame.owner.stage_limits.append(t.StageLimit(stages, span, what))

    def note_read(self, root: t.Variable | None) -> None:
        if self.frame.function and root and (root.is_global or root.keyword == "parameter"):
            self.frame.function.reads.add(root)

    def note_write(self, root: t.Variable | None, span: Span) -> None:
        """With no `root`, an effect that is not on a variable."""
        if self.frame.is_comment:
            raise CompileError(span, "this has effects, so the shader would differ where the comment is ignored")
        if root:
            root.is_written = True
        if self.frame.function and root is None:
            self.frame.function.has_effects = True
        elif self.frame.function and root and (root.is_global or root.keyword == "parameter"):
            self.frame.function.writes.add(root)

    @contextmanager
    def scope(self, scope: Scope | None = None) -> Iterator[None]:
        self.frame.scopes.append({} if scope is None else scope)
        try:
            yield
        finally:
            self.frame.scopes.pop()

    def declare(self, name: str, span: Span, meaning: t.Meaning | None) -> None:
        scope = self.frame.scopes[-1]
        self.check_new_name(name, span, scope[name][1] if name in scope else None)
        scope[name] = meaning, span

    def check_new_name(self, name: str, span: Span, earlier: Span | None) -> None:
        if earlier:
            self.report(CompileError(span, f"'{name}' is already declared", notes=[(earlier, "here")]))
        elif name.startswith("__"):
            self.report(CompileError(span, "a name cannot start with two underscores"))

    def find(self, name: str, span: Span) -> t.Meaning | None:
        """What the shader has declared by that name; None leaves it to mean what is predeclared."""
        for scope in reversed(self.frame.scopes):
            if name in scope:
                meaning, declared = scope[name]
                if skipping := self.frame.bypassed.get(declared):
                    message = f"this skips the declaration of '{name}', which the continuing block uses"
                    raise CompileError(skipping, message, notes=[(declared, "declared here"), (span, "used here")])
                break
        else:
            if (found := self.globals.get(name)) is None:
                return None
            self._check_global(self, found, span)
            self.frame.owner.uses[found] = None
            meaning = found.meaning
        if meaning is None:
            raise AlreadyReported
        return meaning

    def visible_names(self) -> list[str]:
        return [*self.globals, *(name for scope in self.frame.scopes for name in scope)]
