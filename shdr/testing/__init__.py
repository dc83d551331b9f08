"""Golden-output tests: `NAME.test.toml` describes the runs, and `NAME.golden.npz` records what they wrote."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from shdr.tools.golden.cases import load_cases

__all__ = ["load_cases"]


def __getattr__(name: str) -> Any:
    """Imports late: the pytest plug-in lives here, and must cost nothing in projects that have no shaders."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from shdr.tools.golden import cases

    return getattr(cases, name)
