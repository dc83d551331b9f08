"""Values as people type them: `3u`, `1.5f`, `0x10`, `true`, `1,2,3`, `vec3(1,2,3)`, `{w: 3, h: 2}`."""

from __future__ import annotations

import math
import re
from collections import deque
from typing import Any

from shdr.support import limits
from shdr.tools.data import DataError

Number = bool | int | float

_INTEGER = re.compile(r"([+-]?(?:0x[0-9a-f]{1,16}|\d{1,20}))(?:u|l|ul|lu|s|us)?", re.ASCII)
_FLOAT = re.compile(r"([+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?)(?:f|lf|hf|h)?", re.ASCII)
_SPECIAL = re.compile(r"[+-]?(?:inf|infinity|nan)")
_TRUTHS = {"true": True, "false": False}
_TOKEN = re.compile(r"[()\[\]{},:=]|[^\s()\[\]{},:=]+")
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_VECTOR = re.compile(r"(?:[biud]|[iuf](?:8|16|32|64))?vec([234])|(?:u?(?:char|short|int|long)|half|float|double)(\d*)")
_MATRIX = re.compile(r"(?:d|f(?:16|32|64))?mat([234])(?:x([234]))?")


def number(text: str) -> Number | None:
    """The number that `text` spells, or None."""
    text = text.lower().replace("\N{MINUS SIGN}", "-")
    if match := _INTEGER.fullmatch(text):
        return int(match[1], 16 if "x" in text else 10)
    if match := _FLOAT.fullmatch(text):
        value = float(match[1])
        return value if math.isfinite(value) else None
    return float(text) if _SPECIAL.fullmatch(text) else _TRUTHS.get(text)


def literal(text: str) -> Any:
    """A number, or lists and dicts of numbers."""
    if sum(map(text.count, _CLOSERS)) > limits.NESTING:
        raise DataError(f"a literal may have {limits.NESTING} brackets at most; put longer data in a file")
    tokens = deque([*_TOKEN.findall(text), ""])
    try:
        values = _items(tokens, "")
    except DataError as error:
        raise DataError(f"cannot read '{text}': {error}") from None
    return values[0] if isinstance(values, list) and len(values) == 1 else values


def _items(tokens: deque[str], closer: str) -> list[Any] | dict[str, Any]:
    """The values up to `closer`, as a dict if they are named."""
    listed, named = [], {}
    while tokens[0] != closer:
        if len(tokens) > 1 and tokens[1] in (":", "="):
            name = tokens.popleft().strip("\"'")
            tokens.popleft()
            named[name] = _value(tokens)
        else:
            listed.append(_value(tokens))
        if tokens[0] == ",":
            tokens.popleft()
    tokens.popleft()
    if bool(listed) == bool(named):
        raise DataError("name every value or none" if named else "a value is missing")
    return named or listed


def _value(tokens: deque[str]) -> Any:
    token = tokens.popleft()
    if token in _CLOSERS:
        return _items(tokens, _CLOSERS[token])
    if (value := number(token)) is not None:
        return value
    if not token or token in ",)]}":
        raise DataError("a value or a closing bracket is missing")
    if tokens[0] != "(":
        raise DataError(f"'{token}' is not a number")
    tokens.popleft()
    return _construct(token, _flatten(_items(tokens, ")")))


def _flatten(value: Any) -> list[Number]:
    if isinstance(value, dict):
        raise DataError("a constructor takes no names")
    return [each for part in value for each in _flatten(part)] if isinstance(value, list) else [value]


def _construct(name: str, parts: list[Number]) -> Any:
    """What the shader's own constructor gives: one value fills a vector, and the diagonal of a matrix."""
    if match := _MATRIX.fullmatch(name):
        columns, rows = int(match[1]), int(match[2] or match[1])
        count = columns * rows
        filled = [parts[0] if row == column else 0 for column in range(columns) for row in range(rows)]
    elif match := _VECTOR.fullmatch(name):
        count = min(int(match[1] or match[2] or 1), 16)
        filled = parts[:1] * count
        if not name.startswith(("vec", "f", "d", "half")) and any(part % 1 for part in parts):
            raise DataError(f"{name} takes whole numbers")
    else:
        raise DataError(f"'{name}' is not a scalar, vector or matrix type")
    if len(parts) not in (1, count):
        raise DataError(f"{name} takes {count} values or one, not {len(parts)}")
    return parts[0] if count == 1 else filled if len(parts) == 1 else parts
