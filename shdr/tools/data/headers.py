"""What stands above a table's numbers, and which of its columns are which members of a struct."""

from __future__ import annotations

import re
from typing import NamedTuple

import numpy as np

from shdr.tools.data import DataError, Notify
from shdr.tools.data.conversion import leaves
from shdr.tools.data.literals import number

_MISSING = {"na", "n/a", "#n/a", "null", "none", "-", "?"}
_UNIT = re.compile(r"\s*(\(.*\)|\[\D.*\]|\s/.*|\sin\s.*|,.*)$")
_COMPONENTS = ("0123", "xyzw", "rgba")


class TextRow(NamedTuple):
    line: int
    cells: list[str]


def split_header(rows: list[TextRow], notify: Notify) -> tuple[list[list[str]], list[TextRow]]:
    """The rows of titles, names and units, and the rows of numbers. A column that only numbers the rows is dropped."""
    if not rows:
        raise DataError("it is empty")
    start = next((at for at, row in enumerate(rows) if not any(map(_is_word, row.cells))), None)
    if start is None:
        word = next(filter(_is_word, rows[-1].cells))
        raise DataError(f"every row has text, such as '{word}' on line {rows[-1].line}; keep only columns of numbers")
    if _numbers_the_columns(rows[start:], notify):
        start += 1
    elif start and _is_damaged_data(rows[:start], rows[start]):
        start -= 1
    if not start:
        return [], rows
    (line, names), headers, rows = rows[start - 1], [row.cells for row in rows[:start]], rows[start:]
    notify(f"skipped the header, up to line {line}: '{' '.join(names).strip()[:60]}'")
    labels = [row.cells[0] for row in rows]
    if len(names) > 1 and names[0] in ("", "Unnamed: 0") and all(map(str.isdigit, labels)):  # as pandas and R write
        headers = [each[1:] for each in headers]
    elif not (len(rows) > 1 and 1 < len(names) == len(rows[0].cells) - 1 and _counts(labels, 1)):  # R's write.table
        return headers, _whole_columns(names, rows)
    notify("skipped the first column, which has no name and numbers the rows")
    return headers, [TextRow(line, cells[1:]) for line, cells in rows]


def _is_word(cell: str) -> bool:
    """Whether `cell` is a label, as opposed to a number, a mistyped number or a missing one."""
    return number(cell) is None and cell.lower() not in _MISSING and not re.match(r"[+\-\u2212$€£#(]?[.,]?\d|#|$", cell)


def _counts(cells: list[str], first: int) -> bool:
    return cells == [str(each) for each in range(first, first + len(cells))]


def _numbers_the_columns(rows: list[TextRow], notify: Notify) -> bool:
    """Whether the first row is the `,0,1,2` that pandas writes for an array. Without its index, that may be data."""
    (line, cells), others = rows[0], rows[1:]
    if others and len(cells) > 1 and _counts(cells, 0) and all("." in cell for cell in others[0].cells):
        notify(f"read line {line} as values; if it only numbers the columns, remove it")
    return len(cells) > 1 and not cells[0] and _counts(cells[1:], 0) and any(row.cells[0] for row in others)


def _is_damaged_data(above: list[TextRow], first: TextRow) -> bool:
    """Whether the last row with words in it is mistyped data, which must not pass for a header."""
    *earlier, cells = (list(filter(None, row.cells)) for row in above)
    width = len(list(filter(None, first.cells)))
    under_a_header = bool(earlier) and len(earlier[-1]) == width
    if under_a_header and any(number(word) is not None for cell in cells for word in cell.split()):
        return True
    return len(cells) == width and 2 * sum(map(_is_word, cells)) <= width


def _whole_columns(names: list[str], rows: list[TextRow]) -> list[TextRow]:
    if all(names) and all(len(row.cells) == len(names) for row in rows):
        for at, name in enumerate(names):
            if not any(row.cells[at] for row in rows):
                raise DataError(f"the column '{name}' has no values")
    return rows


def columns_of_members(headers: list[list[str]], dtype: np.dtype, width: int, notify: Notify) -> list[int] | None:
    """The column of each scalar of a struct, if a header names them all. None if they go by their places."""
    scalars = _scalars(dtype)
    candidates = []
    for header in headers:
        names = list(filter(None, header))
        if len(names) != width:  # spaces may have parted the names from their units
            names = [name for name in names if _scalar_named(name, scalars) is not None]
        candidates.append(([_scalar_named(name, scalars) for name in names], names))
    places, names = max(candidates, key=lambda each: len(each[0]) - each[0].count(None), default=([], []))
    if len(names) != width and places == sorted(places, key=lambda place: place or 0):
        return None
    if all(place in (None, column) for column, place in enumerate(places)):
        return None
    if len(names) != width or sorted(place for place in places if place is not None) != list(range(len(scalars))):
        members = ", ".join(dtype.names or ())
        raise DataError(f"its columns are {', '.join(names)}; put them in the shader's order, {members}")
    unused = [name for name, place in zip(names, places, strict=True) if place is None]
    notify("matched its columns to the members by name" + (f", and skipped {', '.join(unused)}" if unused else ""))
    return [places.index(place) for place in range(len(scalars))]


def _scalars(dtype: np.dtype) -> list[set[str]]:
    """For each scalar of a struct, the ways to name it: `position.x`, `position_x` and `Position[0]` are one."""
    scalars = []
    for path, leaf in leaves(np.zeros((), dtype)):
        for index in range(leaf.size):
            endings = {str(index), *(each[index : index + 1] for each in _COMPONENTS if index < 4)}
            scalars.append({_plain(path) + ending for ending in (endings if leaf.size > 1 else {""})})
    return scalars


def _scalar_named(name: str, scalars: list[set[str]]) -> int | None:
    bare = _UNIT.sub("", name.lstrip("#/ "))
    for spelling in map(_plain, (bare, re.sub(r"[\s_/][^\s_/]+$", "", bare))):  # `mass (kg)`, and then `mass_kg`
        if len(places := [place for place, names in enumerate(scalars) if spelling in names]) == 1:
            return places[0]
    return None


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())
