"""How a kernel shows itself: to `repr`, to `help` and in a notebook."""

from __future__ import annotations

from html import escape

from shdr.runtime.interface import Resource
from shdr.runtime.runner import Loaded, Runner
from shdr.support.errors import ShdrError, printable

_HEADINGS = ("name", "kind", "where", "access", "declaration")


class InstanceDoc:
    """A `__doc__` that is the class's own text on the class, and on a kernel describes its parameters."""

    def __init__(self, general: str | None) -> None:
        self._general = general

    def __get__(self, kernel: Loaded | None, owner: type | None = None) -> str | None:
        try:
            return self._general if kernel is None else f"{manual(kernel.runner)}\n\n{self._general}"
        except (ShdrError, OSError) as error:  # an imported shader may need defines
            return f"This shader does not load as it is:\n{error}"


def summary(runner: Runner) -> str:
    parameters = ", ".join(map(runner.names.spelled, runner.interface))
    return printable(f"<shdr.Kernel {runner.program.name}({parameters}), {_nature(runner)}>")


def manual(runner: Runner) -> str:
    rows = [_HEADINGS, *map(_row, runner.interface.values())]
    widths = [max(len(row[column]) for row in rows) for column in range(len(_HEADINGS))]
    table = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows] if runner.interface else []
    return printable("\n".join([f"{runner.program.name}: {_nature(runner)}", "", *table, *_constants(runner)]))


def html(runner: Runner) -> str:
    def cells(tag: str, row: tuple[str, ...]) -> str:
        return "<tr>" + "".join(f'<{tag} style="text-align: left">{_code(text)}</{tag}>' for text in row) + "</tr>"

    rows = "".join(cells("td", _row(resource)) for resource in runner.interface.values())
    notes = "".join(f"<p>{_code(line)}</p>" for line in _constants(runner))
    title = f"<p><b>{_code(runner.program.name)}</b>: {_nature(runner)}</p>"
    return f"{title}<table>{cells('th', _HEADINGS)}{rows}</table>{notes}"


def _code(text: str) -> str:
    """Inside <code>, a notebook does not take dollar signs for mathematics either."""
    return f"<code>{escape(printable(text))}</code>"


def _nature(runner: Runner) -> str:
    kind = {"compute": "compute shader", "fragment": "fragment shader", "opencl": "OpenCL kernel"}[runner.program.kind]
    if runner.program.entry is None:
        return "functions only"
    size = runner.program.local_size
    return f"{kind}, local size {'x'.join(map(str, size))}" if size and runner.program.kind != "fragment" else kind


def _row(resource: Resource) -> tuple[str, ...]:
    numbers = {"set": resource.set, "binding": resource.binding, "location": resource.location}
    where = ", ".join(f"{label} {number}" for label, number in numbers.items() if number is not None)
    access = "written" if resource.written else "read" if resource.used else "unused"
    return resource.name, resource.kind.replace("_", " "), where, access, " ".join(resource.declaration.split())


def _constants(runner: Runner) -> list[str]:
    return [
        f"constant {each.name} = {each.value}" + ("" if each.id is None else f" (id {each.id})")
        for each in runner.program.constants
    ]
