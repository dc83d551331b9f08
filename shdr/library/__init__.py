"""Built-in functions: tables in the format of `table`, one module a family, each with a list `BUILTINS`."""

from __future__ import annotations

from functools import cache
from importlib import import_module

from shdr.library.table import Builtin, BuiltinParameter, InvalidArgument, Needs, Overload

__all__ = ["BuiltinParameter", "InvalidArgument", "Needs", "Overload", "overloads", "public_names"]

# The modules to search for a name, by its prefix. None is imported until a name with its prefix is looked up.
_FAMILIES: dict[str, tuple[str, ...]] = {
    "_cl_": ("opencl",),
    "_wgsl_": ("wgsl",),
    "_tex": ("images.access", "images.sampling"),
    "image": ("images.storage",),
    **dict.fromkeys(("texture", "texel", "shadow", "subpass"), ("images.textures",)),
    "_c_": ("cmath",),
    "": (
        "primitives",
        "common",
        "transcendental",
        "geometric",
        "matrix",
        "relational",
        "integer",
        "packing",
        "subgroups",
        "images.derivatives",
    ),
}


def overloads(name: str, *, private: bool = False) -> tuple[Overload, ...]:
    """Every form of a built-in; none if there is no such name. Only library source may ask for `private` ones."""
    if name.startswith("_") and not private:
        return ()
    prefix = next(prefix for prefix in _FAMILIES if name.startswith(prefix))
    return _expand(prefix, name) if name in _rows(prefix) else ()


def public_names() -> list[str]:
    return [name for name in _rows("") if not name.startswith("_")]


@cache
def _rows(prefix: str) -> dict[str, list[Builtin]]:
    rows: dict[str, list[Builtin]] = {}
    for family in _FAMILIES[prefix]:
        for row in import_module(f"{__name__}.{family}").BUILTINS:
            rows.setdefault(row.name, []).append(row)
    return rows


@cache
def _expand(prefix: str, name: str) -> tuple[Overload, ...]:
    by_types: dict[tuple[str, ...], Overload] = {}
    for row in _rows(prefix)[name]:
        for overload in row.overloads():
            by_types.setdefault(tuple(parameter.type for parameter in overload.parameters), overload)
    return tuple(by_types.values())
