"""Numbers in text files: CSV in its many dialects, and columns apart by spaces."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from shdr.tools.data import DataError, Notify
from shdr.tools.data.conversion import as_columns, convert, from_values
from shdr.tools.data.headers import TextRow, columns_of_members, split_header
from shdr.tools.data.literals import Number, number

_GROUPING = re.compile(r"(?<=\d)[\s'\N{RIGHT SINGLE QUOTATION MARK}](?=\d{3}(?!\d))")  # 1 234 and 1'234
_GROUPED_BY = {mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+(?:[^{mark}\d]\d*)?") for mark in ".,"}
_OTHER_MARK = {".": ",", ",": "."}
_ONE_NUMBER = re.compile(r"[+-]?\d+(?:,\d+(?:[eE][+-]?\d+)?)?|[+-]?[1-9]\d{0,2}(?:\.\d{3})+,\d+")
_SPACED_THOUSANDS = re.compile(r"[+-]?(?:[1-9]\d{0,2}(?:\s\d{3})*|0)(?:[.,]\d+)?")
_WORD = re.compile(r"(?<![\w.])(?!inf|nan|true|false)[^\W\d]", re.IGNORECASE)
_BLANK = re.compile(r"[\s,;|\"\[\]{}]*|\s*(#(?!N/A|[A-Z/0]+[!?])|//|```).*|\"?sep=.\"?")
_FIRST_LINES = 100
_BRACKETS = str.maketrans("[]{}", "    ")


class Line(NamedTuple):
    number: int
    text: str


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
    if dtype is not None and dtype.names and len(set(others[0].flat)) < others[0].size:
        return None  # equal values would hide that the header has put the columns in another order
    for notice in notices:
        notify(notice)
    return np.concatenate([first, others[1:]])


def _values(
    texts: list[str], dtype: np.dtype | None, wrapped: bool, notify: Notify
) -> list[Number] | list[list[Number]]:
    lines = [Line(at, line.translate(_BRACKETS)) for at, line in enumerate(texts, 1) if not _is_blank(line)]
    delimiter = _delimiter(lines, _takes_floats(dtype), notify)
    headers, rows = split_header([TextRow(at, _cells(line, delimiter)) for at, line in lines], notify)
    rows = _trimmed(rows)
    mark = _decimal_mark(rows, delimiter, notify)
    table = [[_number(cell, mark, row.line, column) for column, cell in enumerate(row.cells, 1)] for row in rows]
    odd = next((row for row in rows if len(row.cells) != len(rows[0].cells)), None)
    if odd and not wrapped:
        raise DataError(f"line {odd.line} has {len(odd.cells)} values, but line {rows[0].line} has {len(table[0])}")
    if dtype is not None and dtype.names and not odd:
        # `np.savetxt` writes its header as a comment.
        comments = [text.lstrip("#/ ") for text in texts[: rows[0].line - 1] if text.startswith(("#", "//"))]
        headers += [_cells(text, delimiter if delimiter in text else " ") for text in comments]
        if order := columns_of_members(headers, dtype, len(table[0]), notify):
            table = [[values[column] for column in order] for values in table]
    return [value for values in table for value in values] if odd or 1 in (len(table), len(table[0])) else table


def _is_blank(line: str) -> bool:
    """Comments count as blank, but not a spreadsheet's `#N/A` or `#DIV/0!`, nor the `""` that pandas writes for NaN."""
    return line != '""' and bool(_BLANK.fullmatch(line))


def _delimiter(lines: list[Line], floats: bool, notify: Notify) -> str:
    """What separates values. `csv.Sniffer` is misled by titles and by decimal commas, so only rows of numbers count."""
    numeric = [text.strip() for _, text in lines if not _WORD.search(text)]
    sample = "\n".join(re.sub(r'"[^"]*"', "0", text) for text in numeric or [text for _, text in lines[-1:]])
    for delimiter in ";|":
        if delimiter in sample:
            return delimiter
    if re.search(r"[^\s,] *\t[ \t]*[^\s,]", sample):
        return "\t"
    if _is_column_of_thousands(lines, numeric, notify):
        return ";"
    if "," not in sample or re.search(r"\d +[-+.\d]", sample):
        return " "
    return ";" if floats and _is_column_of_fractions(lines, numeric, notify) else ","


def _is_column_of_thousands(lines: list[Line], numeric: list[str], notify: Notify) -> bool:
    """Whether lines such as `1 234,5` hold one number each and not two."""
    spaced = [text for text in numeric if re.search(r"\s", text)]
    if not spaced or not all(map(_SPACED_THOUSANDS.fullmatch, numeric)):
        return False
    if any(re.search(r",|\s0|[^\S ]", text) for text in spaced) or len(lines[0].text.split()) == 1:
        notify(f"read as one column with spaces between thousands, such as '{spaced[0]}'")
        return True
    notify(f"read '{spaced[0]}' as several values; if its spaces mark thousands, end each line with a semicolon")
    return False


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


def _trimmed(rows: list[TextRow]) -> list[TextRow]:
    """Drops the empty columns that spreadsheets leave at either side."""
    filled = [[at for at, cell in enumerate(cells) if cell] or [0] for _, cells in rows]
    first, last = min(columns[0] for columns in filled), max(columns[-1] for columns in filled)
    return [TextRow(line, cells[first : last + 1]) for line, cells in rows]


def _decimal_mark(rows: list[TextRow], delimiter: str, notify: Notify) -> str:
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
