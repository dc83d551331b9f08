"""How the host calls one function of a source: what a front end says of it, for `kernel.functions`."""

from __future__ import annotations

from dataclasses import dataclass

from shdr.ir.shapes import Shape


@dataclass(frozen=True, slots=True)
class Parameter:
    name: str
    shape: Shape | None  # None for what the host cannot pass, such as a sampler
    given: bool = True  # `in` or `inout`
    returned: bool = False  # `out` or `inout`


@dataclass(frozen=True, slots=True)
class Signature:
    """One overload.

    The `internal` memories of its program start with a buffer for each given parameter, then one for the result if
    there is one, then one for each returned parameter. Invocation x handles element x of each.
    """

    declaration: str
    parameters: tuple[Parameter, ...]
    result: Shape | None
