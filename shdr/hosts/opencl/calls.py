"""From a C call to a Python function, and from what that gives to the call's result.

A function's annotations give its C signature. `Uint` and `Int` have 32 bits, and `Word` has 64: a size, a pointer or a
bit field. A parameter whose type is a kind of `Object` takes a handle, and gets the object.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias, TypeVar

from shdr.hosts.opencl.cdata import answer, uints, write
from shdr.hosts.opencl.constants import CL
from shdr.hosts.opencl.errors import Interrupted, code_for
from shdr.hosts.opencl.objects import Object, handles

Uint: TypeAlias = int
Int: TypeAlias = int
Word: TypeAlias = int
Answers = dict[int, bytes]  # to each name that a query knows
F = TypeVar("F", bound=Callable[..., Any])

_LETTERS = {"Uint": "u", "Int": "i"}


class Entry(NamedTuple):
    function: Callable[..., object]
    types: str  # as `icd.c` reads them


ENTRIES: dict[str, Entry] = {}


def object_kinds(function: Callable[..., Any]) -> dict[int, type[Object]]:
    """Of the parameters that take handles, by position."""
    kinds = (function.__globals__.get(kind) for name, kind in function.__annotations__.items() if name != "return")
    return {at: kind for at, kind in enumerate(kinds) if isinstance(kind, type) and issubclass(kind, Object)}


def register(function: Callable[..., Any], more: str = "", body: Callable[..., Any] | None = None) -> None:
    """Makes an entry that takes the function's parameters, then `more`, and hands them to `body` or the function.

    If `more` ends in "e", the entry returns a pointer, and its error code goes where that last argument points.
    """
    letters = "".join(_LETTERS.get(kind, "w") for name, kind in function.__annotations__.items() if name != "return")
    objects, held = list(object_kinds(function).items()), handles.held.get
    run, creates = body or function, more.endswith("e")

    def call(*args: Any) -> object:
        try:
            values = [*args]
            for at, kind in objects:
                found = held(args[at])  # `of` without the call, as every launch comes through here several times
                values[at] = found if type(found) is kind else kind.of(args[at])
            return run(*values) or 0
        except Exception as error:
            if not creates:
                return error.__cause__ if isinstance(error, Interrupted) else code_for(error)
            write(args[-1], uints(code_for(error)))
            return 0

    ENTRIES[function.__name__] = Entry(call, letters + more)


def entry(function: F) -> F:
    """A function that gives an error code: none unless it raises."""
    register(function)
    return function


def creator(function: F) -> F:
    """A function that makes an object."""

    def create(*args: Any) -> int:
        handle = function(*args[:-1]).published()
        write(args[-1], uints(CL.SUCCESS))
        return handle

    register(function, "e", create)
    return function


def query(function: F) -> F:
    """A function that gives `Answers`. Its entry takes a name, and the usual three arguments for the answer."""

    def ask(*args: Any) -> None:
        answer(function(*args[:-4]).get(args[-4]), *args[-3:])

    register(function, "uwww", ask)
    return function


def counted(kind: type[Object], noun: str) -> None:
    """Makes the entries that retain and release a kind of object."""
    ENTRIES[f"clRetain{noun}"] = Entry(_counting(kind, kind.retain), "w")
    ENTRIES[f"clRelease{noun}"] = Entry(_counting(kind, kind.release), "w")


def _counting(kind: type[Object], change: Callable[[Any], None]) -> Callable[[int], int]:
    def call(handle: int) -> int:
        try:
            change(kind.of(handle))
        except Exception as error:
            return code_for(error)
        return CL.SUCCESS

    return call
