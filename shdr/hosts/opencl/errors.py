"""OpenCL's error codes, as exceptions."""

from __future__ import annotations

import traceback

from shdr.hosts.opencl.constants import CL
from shdr.hosts.session import complain
from shdr.support.errors import ShdrError


class Error(Exception):
    """One of OpenCL's error codes, on its way to the host."""

    def __init__(self, code: int) -> None:
        self.code = code


class Interrupted(Exception):
    """Ctrl-C stopped a command. The call succeeds, so that the host sees the interruption and no other error."""


def require(condition: object, code: int = CL.INVALID_VALUE) -> None:
    if not condition:
        raise Error(code)


def code_for(error: BaseException) -> int:
    """Tells the user whatever the code cannot."""
    if isinstance(error, Error):
        return error.code
    if isinstance(error, MemoryError):
        return CL.OUT_OF_HOST_MEMORY
    if isinstance(error, Exception):
        complain(error if isinstance(error, ShdrError) else "".join(traceback.format_exception(error)))
    return CL.OUT_OF_RESOURCES
