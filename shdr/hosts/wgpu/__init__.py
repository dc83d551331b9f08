"""A back end of wgpu-py, for compute. Each class completes the one of wgpu-py's that it is named after.

Commands are checked as they are recorded, and run when they are submitted. So every promise is already kept.
"""

from __future__ import annotations

from typing import Any


def choose() -> Any:
    """Makes this the back end, and gives its `wgpu.gpu`."""
    try:
        import wgpu
    except ImportError as error:
        raise ImportError("shdr.wgpu needs wgpu-py: pip install 'shdr[wgpu]'") from error
    from shdr.hosts.wgpu.adapter import GPU

    return wgpu.backends._register_backend(GPU)  # its way for back ends to announce themselves
