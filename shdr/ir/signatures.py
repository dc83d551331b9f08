"""How the host calls one function of a source: what a front end says of it, for `kernel.functions`."""

from __future__ import annotations

from dataclasses import dataclass

from shdr.ir.shapes import Shape


@dataclass(frozen=True, slots=True)
class HostParameter:
    name: str
    shape: Shape | None  # None for what is not made of numbers
    given: bool = True  # `in` or `inout`
    returned: bool = False  # `out` or `inout`
    port: str | None = None  # for an image or a sampler, the port that takes it in place of a buffer


@dataclass(frozen=True, slots=True)
class Signature:
    """One overload.

    The `internal` memories of its program start with a buffer for each given parameter, then one for the result if
    there is one, then one for each returned parameter. Invocation x handles element x of each.
    """

    declaration: str
    parameters: tuple[HostParameter, ...]
    result: Shape | None
