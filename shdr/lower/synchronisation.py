"""Fences and barriers, from scopes and memory semantics as SPIR-V and GL_KHR_memory_scope_semantics number them."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from shdr.ir.builder import Builder
from shdr.ir.nodes import Barrier, Fence, Space

DEVICE, WORKGROUP, SUBGROUP, INVOCATION = 1, 2, 3, 4  # scopes; any other is as wide as the device

# Semantics are an order, and the kinds of memory that it applies to.
ACQUIRE, RELEASE, ACQUIRE_RELEASE, SEQUENTIAL = 0x2, 0x4, 0x8, 0x10
SHARED_MEMORY, BUFFER_MEMORY = 0x100, 0xE40  # the second has storage blocks, global memory, counters and images

_ACQUIRES, _RELEASES = ACQUIRE | ACQUIRE_RELEASE | SEQUENTIAL, RELEASE | ACQUIRE_RELEASE | SEQUENTIAL
_SPACES = {Space.SHARED: SHARED_MEMORY, Space.BUFFER: BUFFER_MEMORY}


def _omitted(semantics: int) -> tuple[Space, ...]:
    return tuple(space for space, bits in _SPACES.items() if not semantics & bits)


def fence(builder: Builder, scope: int, semantics: int) -> None:
    """Older compilers name memory but no order. They mean it to both acquire and release."""
    omits, releases = _omitted(semantics), bool(semantics & _RELEASES or not semantics & _ACQUIRES)
    if scope != INVOCATION and len(omits) < len(_SPACES):
        builder.emit(
            Fence("subgroup" if scope == SUBGROUP else "workgroup" if scope == WORKGROUP else "device", omits, releases)
        )


def barrier(builder: Builder, execution: int, scope: int, semantics: int) -> None:
    """Waits for the invocations in `execution`, and orders memory for those in `scope`."""
    if execution == INVOCATION:
        fence(builder, scope, semantics)
        return
    is_too_narrow = scope == INVOCATION or (scope == SUBGROUP and execution != SUBGROUP)
    omits = _omitted(0 if is_too_narrow else semantics)
    for_device = scope not in (WORKGROUP, SUBGROUP, INVOCATION) and Space.BUFFER not in omits
    builder.emit(Barrier("subgroup" if execution == SUBGROUP else "workgroup", for_device, omits))


@contextmanager
def ordering(builder: Builder, scope: int, semantics: int) -> Iterator[None]:
    """Puts the fences of its semantics around an atomic operation."""
    memory = semantics & (SHARED_MEMORY | BUFFER_MEMORY)
    if semantics & _RELEASES:
        fence(builder, scope, memory | RELEASE)
    yield
    if semantics & _ACQUIRES:
        fence(builder, scope, memory | ACQUIRE)
