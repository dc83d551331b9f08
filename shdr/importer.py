"""Importing this module lets shader files be imported: `from shaders import conv` gives the kernel of conv.comp."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType

__all__: list[str] = []

_SUFFIXES = (".comp", ".frag", ".glsl", ".wgsl", ".spv", ".hlsl", ".compute", ".slang", ".cl", ".cpp")


class _ShaderImporter(MetaPathFinder, Loader):
    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        name = fullname.rpartition(".")[2]
        for folder in sys.path if path is None else path:
            found = _shaders_named(name, folder) if isinstance(folder, str) else []
            if len(found) > 1:
                raise ImportError(f"'{fullname}' could be {' or '.join(found)}; use shdr.load", name=fullname)
            if found:
                spec = ModuleSpec(fullname, self, origin=found[0])
                spec.has_location = True
                return spec
        return None

    def exec_module(self, module: ModuleType) -> None:
        """Puts a kernel in the module's place. It is read at first use, so one that needs defines can be imported."""
        from shdr.runtime.kernel import Kernel, Origin
        from shdr.runtime.options import Options

        kernel = Kernel(Origin(module.__file__), Options())
        vars(kernel).update(__name__=module.__name__, __spec__=module.__spec__, __file__=module.__file__)
        sys.modules[module.__name__] = kernel  # type: ignore[assignment]


def _shaders_named(name: str, folder: str) -> list[str]:
    try:
        candidates = [entry for entry in os.listdir(folder or ".") if entry.startswith(name)]
    except (OSError, ValueError):
        return []
    paths = [
        os.path.abspath(os.path.join(folder, each)) for each in candidates if each[len(name) :].lower() in _SUFFIXES
    ]
    return sorted(path for path in paths if os.path.isfile(path) and _is_shader(path))


def _is_shader(path: str) -> bool:
    if not path.lower().endswith(".cpp"):
        return True
    from shdr.front.text.loading import includes_shdr_header

    return includes_shdr_header(path)


# Last in line, so that a real Python module wins.
if not any(type(finder).__module__ == __name__ for finder in sys.meta_path):
    sys.meta_path.append(_ShaderImporter())
