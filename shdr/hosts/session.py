"""The link between `shdr exec` and the processes that it starts: a private folder, which a variable names.

The command leaves its settings there, and each process leaves messages. So findings reach the user whatever a program
does with its standard error, and are merged over all of its processes.
"""

from __future__ import annotations

import functools
import itertools
import json
import os
import pickle
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from shdr.support.errors import printable
from shdr.support.files import write_atomically

VARIABLE = "SHDR_EXEC"

_SETTINGS = "settings.json"
_numbers = itertools.count()


@dataclass(frozen=True)
class Session:
    folder: str | None = None  # None outside `shdr exec`
    check: bool = False
    ignore: list[str] = field(default_factory=list)
    capture: bool = False
    # For `startup/sitecustomize.py`, in a Python that has no shdr of its own.
    python: str = sys.implementation.cache_tag
    path: list[str] = field(default_factory=list)

    def begin(self) -> None:
        Path(self.folder or "", _SETTINGS).write_text(json.dumps(asdict(self)), encoding="utf-8")

    def send(self, message: object) -> None:
        """A process that outlives the command has no one to tell."""
        if self.folder:
            name = f"{time.time_ns():020}-{os.getpid()}-{next(_numbers)}.message"
            with suppress(FileNotFoundError):
                write_atomically(Path(self.folder, name), pickle.dumps(message))

    def received(self) -> Iterator[object]:
        """The messages that have come since the last call, oldest first."""
        for path in sorted(Path(self.folder or "").glob("*.message")):
            content = path.read_bytes()
            path.unlink()
            yield pickle.loads(content)


@functools.cache
def current() -> Session:
    with suppress(KeyError, FileNotFoundError):
        return Session(**json.loads(Path(os.environ[VARIABLE], _SETTINGS).read_text(encoding="utf-8")))
    return Session()


def complain(text: object) -> None:
    """Says why a call failed, where its interface has room only for a code."""
    print(f"shdr: {printable(str(text))}", file=sys.stderr, flush=True)
