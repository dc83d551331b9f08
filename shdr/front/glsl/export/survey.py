"""Which declarations an export needs, and what to call things whose names a newer version has taken."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields

from shdr import library
from shdr.front.glsl import qualifiers
from shdr.front.glsl.dialect import SOMETIMES_RESERVED
from shdr.front.glsl.parsing import syntax as s
from shdr.lower import types
from shdr.lower.builtins import IMAGE_TYPES
from shdr.lower.types import Type

_KEYWORDS = frozenset().union(
    SOMETIMES_RESERVED,
    types.NAMED,
    IMAGE_TYPES,
    qualifiers.MEMORY,
    ("switch", "default", "demote", "nonuniformEXT", "packed", "row_major"),
)
_OLD_LOOKUP = re.compile(
    r"(texture|shadow|texelFetch|textureSize)(?:[123]D|Cube|Buffer)(?:Rect|Array)?(\w*?)(?:EXT|ARB)?"
)
_MODERN_LOOKUP = re.compile(r"texture(Proj)?(Lod|Grad)?(Offset)?|texelFetch|textureSize")
_OTHER_NEW_NAMES = {"truncate": "trunc", "textureQueryLOD": "textureQueryLod"}


def modern_name(function: str) -> str:
    """Today's name for a built-in such as `texture2DLodEXT`."""
    if match := _OLD_LOOKUP.fullmatch(function):
        return match[1].replace("shadow", "texture") + match[2]
    return _OTHER_NEW_NAMES.get(function, function)


def nodes(*roots: s.Node) -> Iterator[s.Node]:
    """The roots and everything inside them."""
    pending: list[object] = list(roots)
    while pending:
        node = pending.pop()
        if isinstance(node, list):
            pending += node
        elif isinstance(node, s.Node):
            yield node
            pending += (getattr(node, field.name) for field in fields(node))


def words_of(declaration: s.Declaration | s.Block | s.Requalification) -> list[str]:
    return [qualifier.word for qualifier in declaration.qualifiers]


def parameters_of(function: s.Function) -> list[s.Declaration]:
    return [each for each in function.parameters if each.type.type is not types.VOID]


def declared_type(declaration: s.Declaration) -> Type | None:
    """That of a parameter."""
    return declaration.declarators[0].type if declaration.declarators else declaration.type.type


def is_interface(node: s.Node) -> bool:
    """Whether the host sees a global declaration."""
    return isinstance(node, s.Block | s.Declaration | s.Requalification) and any(
        word in qualifiers.STORAGE and word != "shared" for word in words_of(node)
    )


class Survey:
    """An index of a syntax tree's global declarations, and of what each of them mentions."""

    def __init__(self, tree: Sequence[s.Node], es: bool) -> None:
        self._functions: dict[str, list[s.Function]] = defaultdict(list)
        self._globals: dict[str, list[s.Node]] = defaultdict(list)
        self._calls: dict[s.Call, str] = {}  # those that mean one of the shader's own functions
        self.prototypes_and_definitions: list[s.Function] = []
        for node in tree:
            self._note(node)
        inner = list(nodes(*tree))
        declared = {each.name for each in inner if isinstance(each, s.Declarator | s.Struct | s.Block) and each.name}
        self._taken = declared | set(self._functions)
        # ES lets nothing global take the name of a built-in function.
        clashing = [
            name
            for name in sorted(self._taken)
            if name in _KEYWORDS
            or _MODERN_LOOKUP.fullmatch(name)
            or ((name in self._functions or (es and name in self._globals)) and library.overloads(name))
        ]
        self._renamed = {name: self.fresh(name) for name in clashing}

    def _note(self, declaration: s.Node) -> None:
        """A call sees only the functions declared before it. Prototypes inside functions move out, as ES demands."""
        inner = list(nodes(declaration))
        for function in reversed([node for node in inner if isinstance(node, s.Function)]):
            self._functions[function.name].append(function)
            self.prototypes_and_definitions.append(function)
        for name in _declared_names(declaration):
            self._globals[name].append(declaration)
        for node in inner:
            name = node.callee.text if isinstance(node, s.Call) and isinstance(node.callee, s.Name) else ""
            if isinstance(node, s.Call) and node.parameters in list(map(_signature, self._functions.get(name, ()))):
                self._calls[node] = name

    def fresh(self, name: str) -> str:
        """`name`, or one like it, that nothing else has."""
        candidates = (name, f"{name}_", *(f"{name}_{number}" for number in range(2, len(self._taken) + 3)))
        name = next(each for each in candidates if each not in self._taken and each not in _KEYWORDS)
        self._taken.add(name)
        return name

    def rename(self, name: str, new: str) -> None:
        self._renamed[name] = self.fresh(new)

    def name(self, name: str) -> str:
        return self._renamed.get(name, name)

    def path(self, path: str) -> str:
        """As `name`, for something like `lights[2].colour`."""
        return re.sub(r"[A-Za-z_]\w*", lambda match: self.name(match[0]), path)

    def functions(self, call: s.Call) -> list[s.Function]:
        """The prototypes and the definition that a call means; none for a built-in or a constructor."""
        if call not in self._calls:
            return []
        return [each for each in self._functions[self._calls[call]] if _signature(each) == call.parameters]

    def main(self) -> list[s.Function]:
        return self._functions.get("main", [])

    def needed_by(self, roots: Iterable[s.Node]) -> set[s.Node]:
        """The roots and the globals that they mention, directly or not. A shadowed name counts too."""
        needed, pending = set(), list(roots)
        while pending:
            declaration = pending.pop()
            if declaration in needed:
                continue
            needed.add(declaration)
            for node in nodes(declaration):
                if isinstance(node, s.Name):
                    pending += self._globals.get(node.text, ())
                elif isinstance(node, s.Call):
                    pending += self.functions(node)
        return needed


def _signature(function: s.Function) -> tuple[Type | None, ...]:
    return tuple(map(declared_type, parameters_of(function)))


def _declared_names(node: s.Node) -> Iterator[str]:
    match node:
        case s.Declaration():
            yield from (declarator.name for declarator in node.declarators)
            yield from (inner.name for inner in nodes(node.type) if isinstance(inner, s.Struct) and inner.name)
        case s.Block(instance=s.Declarator() as instance):
            yield from (node.name, instance.name)
        case s.Block():
            yield node.name
            yield from (declarator.name for member in node.members for declarator in member.declarators)
        case s.Requalification():
            yield from (name.text for name in node.names)
