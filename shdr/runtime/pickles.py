"""The form in which shdr's objects are pickled: a call of `restore`, with a version, a kind and plain values.

Stored pickles name that function, so it never moves. They name nothing else of shdr's, so all else may.
Version 0.1 named the classes and functions themselves; the tests hold one of its pickles, and so those names.
"""

from __future__ import annotations

import dataclasses
import io
import pickle
import pkgutil
from typing import Any

VERSION = 1

_MAKERS = {
    "Function": "shdr.runtime.functions:_function_of",
    "Kernel": "shdr.runtime.kernel:_restored",
    "Launch": "shdr.runtime.steps:_restored_launch",
    "Local": "shdr:Local",
    "Pipeline": "shdr.runtime.steps:_restored_pipeline",
    "Raw": "shdr:Raw",
    "Step": "shdr.runtime.steps:_rebound",
    "Texture": "shdr:Texture",
}

# Version 0.1 kept the fields of these by position.
_FIRST_FIELDS = {
    "Origin": "path text name includes",
    "Options": "kind defines include_dirs constants local_size entry unset check engine subgroup_size threads timeout",
}


def reduced(kind: str, /, **state: object) -> tuple[Any, ...]:
    """What `__reduce__` returns. The kind's maker is called with `state` as its keywords."""
    return restore, (VERSION, kind, state)


def restore(version: int, kind: str, state: dict[str, Any]) -> Any:
    if version > VERSION:
        raise pickle.UnpicklingError(f"this {kind} has format {version}, but this shdr reads up to {VERSION}")
    return pkgutil.resolve_name(_MAKERS[kind])(**state)


def fields_of(instance: Any) -> dict[str, Any]:
    """The arguments that make a dataclass again. Defaults are left out, so that an older shdr can often read it."""
    values = {field: getattr(instance, field.name) for field in dataclasses.fields(instance) if field.init}
    return {field.name: value for field, value in values.items() if value is not field.default}


class _Positional:
    values: list[object]

    def __setstate__(self, values: list[object]) -> None:
        self.values = values


class _FirstUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        return _Positional if name in _FIRST_FIELDS else super().find_class(module, name)


def upgraded_kernel(state: bytes) -> bytes:
    """A kernel's origin and options as version 0.1 pickled them, in the present form."""
    pairs = zip(_FIRST_FIELDS.values(), _FirstUnpickler(io.BytesIO(state)).load(), strict=True)
    return pickle.dumps([dict(zip(names.split(), each.values, strict=True)) for names, each in pairs])
