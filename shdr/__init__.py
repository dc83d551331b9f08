"""Runs GPU shaders, unedited, on the CPU.

>>> kernel = shdr.load("scale.comp")
>>> kernel[groups](values=array, gain=2.0)
"""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from shdr.support.errors import BindingError, CheckError, CompileError, ShdrError, Timeout
from shdr.support.version import VERSION

if TYPE_CHECKING:
    from shdr.runtime.addresses import address
    from shdr.runtime.arrays import Local, Raw
    from shdr.runtime.images.texture import Texture
    from shdr.runtime.interface import Resource
    from shdr.runtime.kernel import Kernel, compile, load
    from shdr.runtime.steps import Pipeline, Step

__version__ = VERSION

__all__ = [
    "BindingError",
    "CheckError",
    "CompileError",
    "Kernel",
    "Local",
    "Pipeline",
    "Raw",
    "Resource",
    "ShdrError",
    "Step",
    "Texture",
    "Timeout",
    "address",
    "compile",
    "load",
]

# Imported at first use, so that a stage can be imported without those after it, and `shdr --help` without NumPy.
_HOMES = {
    "Kernel": "kernel",
    "Local": "arrays",
    "Pipeline": "steps",
    "Raw": "arrays",
    "Resource": "interface",
    "Step": "steps",
    "Texture": "images.texture",
    "address": "addresses",
    "compile": "kernel",
    "load": "kernel",
}


def __getattr__(name: str) -> Any:
    if name == "dask":
        return importlib.import_module("shdr.dask")
    if name not in _HOMES:
        raise AttributeError(f"module 'shdr' has no attribute '{name}'")
    value = globals()[name] = getattr(importlib.import_module(f"shdr.runtime.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, *(name for name in globals() if name.startswith("__"))]
