"""`shdr exec`: running a program with shdr as its OpenCL platform and its back end of wgpu-py."""

from __future__ import annotations

import json
import os
import signal
import subprocess
import sys
import tempfile
from argparse import REMAINDER, ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import shdr
from shdr.hosts import session
from shdr.hosts.opencl import library
from shdr.support.errors import printable
from shdr.support.files import replacing
from shdr.tools.cli.console import FAULT, UsageError, counted, notify, report

if TYPE_CHECKING:
    from shdr.hosts.kernels import Found

EXAMPLES = """
shdr exec -- ./program input.dat
shdr exec --check -- python train.py
shdr exec --check --ignore race:program.cl:12 --json findings.json -- pytest
shdr exec --check --capture captured -- ./program
"""

JSON_VERSION = 1

_NOT_FOUND, _NOT_RUNNABLE, _SIGNALLED = 127, 126, 128  # as shells have them
_POLL_SECONDS = 0.1
_STARTUP = Path(session.__file__).with_name("startup")
# These would add a platform, or choose one that is no longer there.
_OTHER_PLATFORMS = ("OCL_ICD_FILENAMES", "OCL_ICD_DEFAULT_PLATFORM")
_PYOPENCL_CHOICES = ("PYOPENCL_CTX", "PYOPENCL_TEST")


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--check", action="store_true", help="run every kernel under the checker")
    add("--ignore", action="append", default=[], metavar="KIND[:FILE[:LINE]]", help="leave these findings out")
    add("--json", type=Path, metavar="FILE", help="also write the findings there, as JSON")
    add("--capture", type=Path, metavar="FOLDER", help="save first launches, and those with findings, as golden tests")
    add("command", nargs=REMAINDER, metavar="COMMAND", help="the program and its arguments")
    parser.usage = "%(prog)s [options] -- COMMAND [ARGUMENT ...]"


def main(arguments: Namespace) -> int:
    command = arguments.command[arguments.command[:1] == ["--"] :]
    if not command:
        raise UsageError("give a command to run")
    if arguments.ignore:
        _check_ignore(arguments)
    with ExitStack() as stack:  # a file that cannot be written is an error before the program runs
        json_file = stack.enter_context(replacing(arguments.json)) if arguments.json else None
        if arguments.capture:
            arguments.capture.mkdir(parents=True, exist_ok=True)
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="shdr-", ignore_cleanup_errors=True))
        path = [str(Path(shdr.__file__).parents[1]), *filter(os.path.isabs, sys.path[1:])]
        own = session.Session(folder, arguments.check, arguments.ignore, bool(arguments.capture), path=path)
        own.begin()
        listener = _Listener(own, arguments.capture)
        status = _run(command, _environment(Path(folder)), listener.listen)
        listener.conclude()
        if json_file:
            findings = [{"kernel": each.kernel, **asdict(each.finding)} for each in listener.found.values()]
            record = {"shdr": JSON_VERSION, "command": command, "status": status, "findings": findings}
            json_file.write(f"{json.dumps(record, indent=2)}\n".encode())
    return status or (FAULT if listener.found else 0)


def _check_ignore(arguments: Namespace) -> None:
    from shdr.runtime.options import Options

    if not arguments.check:
        raise UsageError("--ignore needs --check")
    Options().changed({"ignore": arguments.ignore})


def _environment(folder: Path) -> dict[str, str]:
    variables = {name: value for name, value in os.environ.items() if name not in _OTHER_PLATFORMS}
    variables |= {name: "0" for name in _PYOPENCL_CHOICES if name in variables}
    variables[session.VARIABLE] = str(folder)
    variables["OCL_ICD_VENDORS"] = f"{folder}{os.sep}"  # even if it stays empty: another driver would check nothing
    variables["PYTHONPATH"] = os.pathsep.join(filter(None, (str(_STARTUP), variables.get("PYTHONPATH"))))
    try:
        return variables | library.install(folder)
    except library.NoPlatform as error:
        notify(f"only wgpu-py runs on shdr here: {error}")
        return variables


def _run(command: list[str], environment: dict[str, str], listen: Callable[[], None]) -> int:
    try:
        child = subprocess.Popen(command, env=environment, close_fds=False)
    except OSError as error:
        error.filename = command[0]
        report(error)
        return _NOT_FOUND if isinstance(error, FileNotFoundError) else _NOT_RUNNABLE
    with child, _passing_signals_to(child):
        while child.returncode is None:
            with suppress(subprocess.TimeoutExpired):
                child.wait(_POLL_SECONDS)
            listen()
    return _SIGNALLED - child.returncode if child.returncode < 0 else child.returncode


@contextmanager
def _passing_signals_to(child: subprocess.Popen[bytes]) -> Iterator[None]:
    """The program decides when to end, and its findings are still reported."""

    def pass_on(number: int, frame: object) -> None:
        if number != signal.SIGINT or not _is_in_the_foreground():  # a terminal sends Ctrl-C to both
            child.send_signal(number)

    numbers = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
    previous = {number: signal.signal(number, pass_on) for number in numbers}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def _is_in_the_foreground() -> bool:
    if sys.platform == "win32":
        return True
    with suppress(OSError), open("/dev/tty", "rb") as terminal:
        return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    return False


class _Listener:
    """Deals with the messages of the program's processes."""

    def __init__(self, own: session.Session, captures: Path | None) -> None:
        self._session, self._captures = own, captures
        self.found: dict[object, Found] = {}
        self._ignored: list[Any] = []
        self._captured: set[object] = set()  # kernels, and findings
        self._saved = 0

    def listen(self) -> None:
        for message in self._session.received():
            from shdr.hosts.capture import Capture  # a program with nothing to report never waits for NumPy
            from shdr.hosts.kernels import Found, Ignored

            if isinstance(message, Found) and self.found.setdefault(message.key, message) is message:
                print(
                    f"shdr: in the kernel {printable(message.kernel)}:\n{message.finding}", file=sys.stderr, flush=True
                )
            elif isinstance(message, Ignored):
                self._ignored.append(message.places)
            elif isinstance(message, Capture) and not self._captured >= (keys := {message.identity, *message.findings}):
                self._captured |= keys
                self._save(message)

    def _save(self, capture: Any) -> None:
        from shdr.tools.data import DataError
        from shdr.tools.golden.captured import save_capture

        assert self._captures
        try:
            path = save_capture(self._captures, capture)
        except (DataError, OSError) as error:
            notify(f"a launch of {capture.kernel} was not captured: {error}")
            return
        self._saved += 1
        if capture.findings:
            notify(f"that launch of {capture.kernel} is saved as {path}")

    def conclude(self) -> None:
        if self._session.ignore:
            from shdr.instrument.ignoring import summary

            for line in summary([{text: set() for text in self._session.ignore}, *self._ignored]):
                notify(line)
        if self._captures:
            notify(f"{counted(self._saved, 'golden test')} saved in {self._captures}")
        if self.found:
            print(f"shdr: {counted(len(self.found), 'finding')}", file=sys.stderr)
