"""Numbers in text files: CSV in its many dialects, and columns apart by spaces."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from shdr.tools.data import DataError, Notify
from shdr.tools.data.conversion import as_columns, convert, from_values
from shdr.tools.data.literals import Number, number

_GROUPING = re.compile(r"(?<=\d)[\s'\N{RIGHT SINGLE QUOTATION MARK}](?=\d{3}(?!\d))")  # 1 234 and 1'234
_GROUPED_BY = {mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+(?:[^{mark}\d]\d*)?") for mark in ".,"}
_OTHER_MARK = {".": ",", ",": "."}
_ONE_NUMBER = re.compile(r"[+-]?\d+(?:,\d+(?:[eE][+-]?\d+)?)?|[+-]?[1-9]\d{0,2}(?:\.\d{3})+,\d+")
_WORD = re.compile(r"(?<![\w.])(?!inf|nan|true|false)[^\W\d]", re.IGNORECASE)
_BLANK = re.compile(r"[\s,;|\"\[\]{}]*|\s*(#(?!N/A|[A-Z/0]+[!?])|//|```).*|\"?sep=.\"?")
_MISSING = {"na", "n/a", "#n/a", "null", "none", "-", "?"}
_FIRST_LINES = 100
_BRACKETS = str.maketrans("[]{}", "    ")


class Line(NamedTuple):
    number: int
    text: str


class Row(NamedTuple):
    line: int
    cells: list[str]


def read_table(text: str, dtype: np.dtype | None, wrapped: bool, notify: Notify) -> np.ndarray:
    """The numbers in `text`: flat for one row or one column. `wrapped` lets rows differ in length, and joins them."""
    lines = text.split("\n")
    if (array := _long_plain_table(lines, dtype, notify)) is not None:
        array = array.astype(np.float64) if _takes_floats(dtype) else array
        return array if dtype is None else convert(array, dtype)
    return from_values(_values(lines, dtype, wrapped, notify), dtype)


def _takes_floats(dtype: np.dtype | None) -> bool:
    return dtype is None or dtype.kind == "f"


def _long_plain_table(lines: list[str], dtype: np.dtype | None, notify: Notify) -> np.ndarray | None:
    """NumPy's reader is far faster. It gets all but the first lines, if it agrees with ours on the last of those."""
    if len(lines) <= _FIRST_LINES or _is_blank(shared_line := lines[_FIRST_LINES - 1]):
        return None
    rest, notices = lines[_FIRST_LINES - 1 :], list[str]()
    try:
        first = from_values(_values(lines[:_FIRST_LINES], dtype, False, notices.append))
        others = np.loadtxt(rest, first.dtype, comments=None, delimiter="," if "," in shared_line else None, ndmin=2)
    except (DataError, ValueError):
        return None
    others = others[:, 0] if others.shape[1] == 1 else others
    if not np.array_equal(first[-1], others[0]) or np.isinf(others).any():
        return None
    for notice in notices:
        notify(notice)
    return np.concatenate([first, others[1:]])


def _values(
    texts: list[str], dtype: np.dtype | None, wrapped: bool, notify: Notify
) -> list[Number] | list[list[Number]]:
    lines = [Line(at, line.translate(_BRACKETS)) for at, line in enumerate(texts, 1) if not _is_blank(line)]
    delimiter = _delimiter(lines, _takes_floats(dtype), notify)
    header, rows = _split_header([Row(at, _cells(line, delimiter)) for at, line in lines], notify)
    _check_header(header, rows, dtype.names or () if dtype is not None else ())
    rows = _trimmed(rows)
    mark = _decimal_mark(rows, delimiter, notify)
    table = [[_number(cell, mark, row.line, column) for column, cell in enumerate(row.cells, 1)] for row in rows]
    odd = next((row for row in rows if len(row.cells) != len(rows[0].cells)), None)
    if odd and not wrapped:
        raise DataError(f"line {odd.line} has {len(odd.cells)} values, but line {rows[0].line} has {len(table[0])}")
    return [value for values in table for value in values] if odd or 1 in (len(table), len(table[0])) else table


def _is_blank(line: str) -> bool:
    """Comments count as blank, but not a spreadsheet's `#N/A` or `#DIV/0!`, nor the `""` that pandas writes for NaN."""
    return line != '""' and bool(_BLANK.fullmatch(line))


def _delimiter(lines: list[Line], floats: bool, notify: Notify) -> str:
    """What separates values. Titles and quoted cells have no say, as they may hold anything."""
    numeric = [text.strip() for _, text in lines if not _WORD.search(text)]
    sample = "\n".join(re.sub(r'"[^"]*"', "0", text) for text in numeric or [text for _, text in lines[-1:]])
    for delimiter in ";|":
        if delimiter in sample:
            return delimiter
    if re.search(r"[^\s,] *\t[ \t]*[^\s,]", sample):
        return "\t"
    if "," not in sample or re.search(r"\d +[-+.\d]", sample):
        return " "
    return ";" if floats and _is_column_of_fractions(lines, numeric, notify) else ","


def _is_column_of_fractions(lines: list[Line], numeric: list[str], notify: Notify) -> bool:
    """Whether lines such as `1,5` hold one number each and not two."""
    if not numeric or not all(map(_ONE_NUMBER.fullmatch, numeric)):
        return False
    headers = lines[: len(lines) - len(numeric)]
    if headers and "," in headers[-1].text:
        return False
    if headers or any("," not in text or re.search(r",0\d|^-0,", text) for text in numeric):
        notify(f"read as one column with decimal commas, such as '{next(text for text in numeric if ',' in text)}'")
        return True
    if not any("." in text for text in numeric):
        notify(f"read '{numeric[0]}' as two values; if that is a decimal comma, end each line with a semicolon")
    return False


def _cells(line: str, delimiter: str) -> list[str]:
    if delimiter == " ":
        line = re.sub(r"[ \t]+", " ", line.strip())
    if '"' not in line:
        return [cell.strip() for cell in line.split(delimiter)]
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])]
    except csv.Error as error:
        raise DataError(f"it is not a table of numbers: {error}") from None


def _is_word(cell: str) -> bool:
    """Whether `cell` is a label, as opposed to a number, a mistyped number or a missing one."""
    return number(cell) is None and cell.lower() not in _MISSING and not re.match(r"[+\-\u2212$€£#(]?[.,]?\d|#|$", cell)


def _split_header(rows: list[Row], notify: Notify) -> tuple[list[str], list[Row]]:
    """The header and the rows of numbers. Titles are dropped, and so is a column that only numbers the rows."""
    if not rows:
        raise DataError("it is empty")
    start = next((at for at, row in enumerate(rows) if not any(map(_is_word, row.cells))), None)
    if start is None:
        word = next(filter(_is_word, rows[-1].cells))
        raise DataError(f"every row has text, such as '{word}' on line {rows[-1].line}; keep only columns of numbers")
    if not start or _is_damaged_data(rows[start - 1], rows[start]):
        return [], rows[max(start - 1, 0) :]
    (line, header), rows = rows[start - 1], rows[start:]
    notify(f"skipped the header, up to line {line}: '{' '.join(header).strip()[:60]}'")
    if len(header) > 1 and not header[0] and all(row.cells[0].isdigit() for row in rows):
        notify("skipped the first column, which has no name and numbers the rows")
        return header[1:], [Row(line, cells[1:]) for line, cells in rows]
    return header, rows


def _check_header(header: list[str], rows: list[Row], members: tuple[str, ...]) -> None:
    """Columns go by their places, so a header must not show that those are wrong."""
    named = [name for name in header if name in members]
    if named != sorted(named, key=members.index):
        raise DataError(f"its columns are {', '.join(named)}; put them in the shader's order, {', '.join(members)}")
    if all(header) and all(len(row.cells) == len(header) for row in rows):
        for at, name in enumerate(header):
            if not any(row.cells[at] for row in rows):
                raise DataError(f"the column '{name}' has no values")


def _is_damaged_data(row: Row, next_row: Row) -> bool:
    """A row as wide as the data and half made of numbers is data with a fault, which must not pass for a header."""
    cells = list(filter(None, row.cells))
    return len(cells) == len(list(filter(None, next_row.cells))) and 2 * sum(map(_is_word, cells)) <= len(cells)


def _trimmed(rows: list[Row]) -> list[Row]:
    """Drops the empty columns that spreadsheets leave at either side."""
    filled = [[at for at, cell in enumerate(cells) if cell] or [0] for _, cells in rows]
    first, last = min(columns[0] for columns in filled), max(columns[-1] for columns in filled)
    return [Row(line, cells[first : last + 1]) for line, cells in rows]


def _decimal_mark(rows: list[Row], delimiter: str, notify: Notify) -> str:
    """A point or a comma: whichever some cell uses in a way that cannot group thousands."""
    with_commas = [(line, cell) for line, cells in rows for cell in cells if "," in cell]
    if not with_commas:
        pointed = [cell for _, cells in rows for cell in cells if "." in cell] if delimiter == ";" else []
        if pointed and all(map(_GROUPED_BY["."].fullmatch, pointed)):
            notify(f"read '{pointed[0]}' as a fraction; if its point marks thousands, remove it")
        return "."
    for mark in ",.":
        if any(mark in cell and not _GROUPED_BY[mark].fullmatch(cell) for _, cells in rows for cell in cells):
            return mark
    if delimiter == ";":
        return ","
    line, cell = with_commas[0]
    raise DataError(f"line {line}: the comma in '{cell}' may mark decimals or thousands; write a decimal point")


def _number(cell: str, mark: str, line: int, column: int) -> Number:
    if mark == "." and (value := number(cell)) is not None:
        return value
    plain, other = _GROUPING.sub("", cell), _OTHER_MARK[mark]
    if _GROUPED_BY[other].fullmatch(plain):
        plain = plain.replace(other, "")
    if other not in plain and (value := number(plain.replace(mark, "."))) is not None:
        return value
    fault = f"'{cell}' is not a number" if cell else "a value is missing"
    reason = f", as other values have '{mark}' for their decimal mark" if number(cell.replace(",", ".")) else ""
    raise DataError(f"line {line}, column {column}: {fault}{reason}")


def table_lines(array: np.ndarray, delimiter: str) -> Iterable[str]:
    """A line for each value of a flat array, for each struct, or else for each run along the last axis."""
    if array.dtype.names:
        array = as_columns(array)
    rows = array.reshape(-1, array.shape[-1] if array.ndim > 1 and array.size else 1)
    return (delimiter.join(map(str, row)) + "\n" for row in rows)
