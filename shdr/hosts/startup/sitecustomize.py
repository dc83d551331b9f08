"""Runs as each Python under `shdr exec` starts, since that puts this folder on PYTHONPATH. It imports nothing yet.

Importing wgpu then chooses shdr's back end. And a Python of the same version that has no shdr borrows the command's.
"""

from __future__ import annotations

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder

# Each of these would choose wgpu's own back end.
_CHOOSERS = ("wgpu", "wgpu.backends.auto", "wgpu.backends.wgpu_native")


class _WgpuFinder:
    """Finds those modules as usual, and follows each with shdr's choice."""

    def find_spec(self, name: str, *args: object) -> ModuleSpec | None:
        others = (finder.find_spec(name, *args) for finder in sys.meta_path if finder is not self)  # type: ignore[arg-type]
        spec = next(filter(None, others), None) if name in _CHOOSERS else None
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def exec_module(module: object) -> None:
                execute(module)  # type: ignore[arg-type]
                from shdr.hosts.wgpu import choose

                module.gpu = choose()  # type: ignore[attr-defined]

            spec.loader.exec_module = exec_module  # type: ignore[method-assign]
        return spec


class _ShdrFinder:
    """It comes last, so it is asked only for what this Python lacks."""

    def find_spec(self, name: str, *args: object) -> ModuleSpec | None:
        if name != "shdr":
            return None
        import json

        with open(os.path.join(os.environ["SHDR_EXEC"], "settings.json"), encoding="utf-8") as stream:
            settings = json.load(stream)
        if settings["python"] != sys.implementation.cache_tag:
            raise ImportError(f"shdr runs inside the program, so install it for {sys.executable} too")
        sys.path += [folder for folder in settings["path"] if folder not in sys.path]
        return PathFinder.find_spec(name)


def _run_the_hidden_one() -> None:
    """This module hides any other of its name."""
    here = os.path.dirname(__file__)
    sys.path[:] = [folder for folder in sys.path if folder != here]
    if PathFinder.find_spec(__name__):
        del sys.modules[__name__]
        __import__(__name__)


if __name__ == "sitecustomize":
    sys.meta_path[:] = [_WgpuFinder(), *sys.meta_path, _ShdrFinder()]
    _run_the_hidden_one()
