"""Arrays outside Python: in files as people save them, in short literals, and from seeds."""

from __future__ import annotations

from collections.abc import Callable

from shdr.support.errors import ShdrError

# Told of each liberty that is taken with the user's data: a conversion, a skipped header.
Notify = Callable[[str], None]


class DataError(ShdrError):
    """A data file, a literal or a description cannot be used."""


def ignore(notice: str) -> None:
    """The `Notify` of callers that want no notices."""
