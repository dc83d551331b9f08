"""Reading the TOML files that describe tests and pipelines. Every key is checked, so no misspelt one is ignored."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from shdr.support.errors import did_you_mean
from shdr.tools.data import DataError
from shdr.tools.data.files import about, read_text
from shdr.tools.data.literals import literal
from shdr.tools.jobs.formats import BUFFER_FORMATS
from shdr.tools.jobs.job import (
    DTYPES,
    ArraySource,
    Extent,
    RepeatedRuns,
    ShaderRun,
    extent,
    source_from_files,
    source_from_text,
)

VERSION = 1

Table = dict[str, Any]

_DEEPEST = 32
_STRING_OR_HARD_SPACE = re.compile(r"""(".*?"|'.*?')|\N{NO-BREAK SPACE}""")  # text pasted from a web page has these


@dataclass(frozen=True, slots=True)
class Rule:
    """What a key's value must be."""

    expected: str
    accepts: Callable[[Any], bool]


def of_type(expected: str, *types: type) -> Rule:
    return Rule(expected, lambda value: type(value) in types)


def one_of(*choices: str) -> Rule:
    return Rule(" or ".join(f'"{choice}"' for choice in choices), lambda value: value in choices)


def _is_list_of(value: Any, *types: type) -> bool:
    return isinstance(value, list) and all(type(each) in types for each in value)


def _is_count(value: Any) -> bool:
    return type(value) is int and value >= 0


TEXT, TABLE = of_type("a string", str), of_type("a table", dict)
COUNT = Rule("a whole number, 0 or more", _is_count)
AMOUNT = Rule("a number, 0 or more", lambda value: type(value) in (int, float) and value >= 0)
SHAPE = Rule(
    "a whole number or a list of them",
    lambda value: _is_count(value) or (isinstance(value, list) and bool(value) and all(map(_is_count, value))),
)
SIZE = Rule(SHAPE.expected, lambda value: isinstance(value, str) or SHAPE.accepts(value))
_STEPS = Rule("one or more [[steps]] tables", lambda value: _is_list_of(value, dict) and bool(value))

_TEXTS = Rule(
    "a string or a list of them", lambda value: TEXT.accepts(value) or (_is_list_of(value, str) and bool(value))
)

_OPTIONS = {
    "language": TEXT,
    "kind": TEXT,
    "entry": TEXT,
    "prelude": _TEXTS,
    "vertex": TEXT,
    "defines": TABLE,
    "constants": TABLE,
    "include_dirs": Rule("a list of folders", lambda value: _is_list_of(value, str)),
    "local_size": SIZE,
    "subgroup_size": COUNT,
    "unset": TEXT,
    "ignore": Rule("a list of findings to leave out", lambda value: _is_list_of(value, str)),
    "limits": TEXT,
    "engine": TEXT,
    "timeout": AMOUNT,
}
LAUNCH_KEYS = {"shader": TEXT, "groups": SIZE, "size": SIZE, "offset": SIZE, "uniforms": TABLE, **_OPTIONS}
_SAMPLER_KEYS = {
    **dict.fromkeys(("filter", "min_filter", "mag_filter", "mip_filter"), TEXT),
    "wrap": _TEXTS,
    "border": of_type("a list of numbers", list),
    **dict.fromkeys(("mipmaps", "srgb", "normalised"), of_type("true or false", bool)),
}
_BIND_KEYS = {"buffer": TEXT, "format": one_of(*BUFFER_FORMATS), **_SAMPLER_KEYS}
SOURCE_KEYS = {
    "file": _TEXTS,
    "values": of_type("a number or a list", int, float, bool, list),
    "seed": COUNT,
    "range": Rule(
        "[low, high]",
        lambda value: _is_list_of(value, int, float) and len(value) == 2 and -np.inf < value[0] <= value[1] < np.inf,
    ),
    "fill": of_type("a number", int, float),
    "local": COUNT,
    "shape": SHAPE,
    "dtype": one_of(*DTYPES),
    **_SAMPLER_KEYS,
}


def check_keys(table: Table, rules: Mapping[str, Rule]) -> None:
    for key, value in table.items():
        if key not in rules:
            raise DataError(f"there is no key '{key}'; {did_you_mean(key, rules) or 'use ' + ', '.join(rules)}")
        if not rules[key].accepts(value):
            raise DataError(f"'{key}' must be {rules[key].expected}, not {value!r}")


def read_description(path: Path) -> Table:
    """The file's table, less its version."""
    try:
        table = tomllib.loads(_STRING_OR_HARD_SPACE.sub(lambda match: match[1] or " ", read_text(path)))
    except (ValueError, RecursionError) as error:
        raise DataError(f"it is not valid TOML: {error}") from None
    _check_values(table)
    version = table.pop("shdr", None)
    if type(version) is not int:
        raise DataError(f"it must start with the version of its format, 'shdr = {VERSION}'")
    if version != VERSION:
        raise DataError(f"its format has version {version}, but this shdr reads version {VERSION}")
    return table


def _check_values(value: Any, depth: int = 0) -> None:
    """Python's TOML takes what NumPy and the file system do not."""
    if depth > _DEEPEST:
        raise DataError(f"its lists and tables are nested deeper than {_DEEPEST}")
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            _check_values(item, depth + 1)
    elif isinstance(value, int) and value.bit_length() > 64:
        raise DataError("it has an integer of more than 64 bits")
    elif isinstance(value, str) and "\0" in value:
        raise DataError("it has a string with a null character")


def _extent(value: int | str | list[int] | None) -> Extent | None:
    if isinstance(value, str):
        return extent(value)
    return None if value is None else (value,) if isinstance(value, int) else tuple(value)


def launch_fields(table: Table, folder: Path) -> Table:
    """The fields of a `ShaderRun`, from a table whose keys have been checked."""
    if "shader" not in table:
        raise DataError("the key 'shader' is missing")
    if "groups" in table and "size" in table:
        raise DataError("give 'groups' or 'size', not both")
    options = {key: table[key] for key in _OPTIONS if key in table}
    if "include_dirs" in options:
        options["include_dirs"] = [str(folder / each) for each in options["include_dirs"]]
    if "prelude" in options:
        names = options["prelude"]
        options["prelude"] = [str(folder / each) for each in ([names] if isinstance(names, str) else names)]
    if "vertex" in options:
        options["vertex"] = str(folder / options["vertex"])
    if "local_size" in options:
        options["local_size"] = _extent(options["local_size"])
    if "constants" in options:
        options["constants"] = {constant_key(key): value for key, value in options["constants"].items()}
    uniforms = table.get("uniforms", {})
    return {
        "shader": folder / table["shader"],
        "options": options,
        "uniforms": {name: literal(value) if isinstance(value, str) else value for name, value in uniforms.items()},
        **{key: _extent(table.get(key)) for key in ("groups", "size", "offset")},
    }


def constant_key(text: str) -> str | int:
    """A specialization constant's id, or else its name."""
    return int(text) if text.isascii() and text.isdigit() else text


def source_from(name: str, value: Any, folder: Path) -> ArraySource:
    with about(name):
        if isinstance(value, str):
            return source_from_text(name, value, folder)
        if _TEXTS.accepts(value):
            return source_from_files(value, folder)
        if not isinstance(value, dict):
            return ArraySource(values=value)
        check_keys(value, SOURCE_KEYS)
        if len(origins := [key for key in ("file", "values", "seed", "fill", "local") if key in value]) > 1:
            raise DataError(f"give '{origins[0]}' or '{origins[1]}', not both")
        if "range" in value and "seed" not in value:
            raise DataError("'range' needs a 'seed'")
        files = [value["file"]] if isinstance(value.get("file"), str) else value.get("file")
        source = source_from_files(files, folder) if files else ArraySource()
        return replace(
            source,
            shape=_extent(value.get("shape")),
            sampler={key: value[key] for key in _SAMPLER_KEYS if key in value},
            **{key: value[key] for key in ("values", "seed", "range", "fill", "local", "dtype") if key in value},
        )


def sources_from(table: Table, folder: Path) -> dict[str, ArraySource]:
    return {name: source_from(name, value, folder) for name, value in table.items()}


def read_pipeline(path: Path) -> tuple[RepeatedRuns, dict[str, ArraySource]]:
    """A pipeline's steps and its named buffers."""
    with about(path):
        table = read_description(path)
        if "steps" not in table:
            raise DataError("it has no [[steps]], so it is no pipeline; a golden test is run by 'shdr test'")
        buffers = {"buffers": table.pop("buffers", {})}
        check_keys(buffers, {"buffers": TABLE})
        return _repeat(table, path.parent), sources_from(buffers["buffers"], path.parent)


def _repeat(table: Table, folder: Path) -> RepeatedRuns:
    check_keys(table, {"repeat": COUNT, "steps": _STEPS})
    return RepeatedRuns(
        table.get("repeat", 1), tuple(_step(at, step, folder) for at, step in enumerate(table["steps"], 1))
    )


def _step(number: int, table: Table, folder: Path) -> ShaderRun | RepeatedRuns:
    with about(f"step {number}"):
        if "steps" in table:
            return _repeat(table, folder)
        check_keys(table, LAUNCH_KEYS | {"bind": TABLE, "repeat": COUNT})
        bind = {name: _binding(name, value) for name, value in table.get("bind", {}).items()}
        launch = ShaderRun(
            **launch_fields(table, folder),
            bind={name: keys["buffer"] for name, keys in bind.items()},
            samplers={name: {key: keys[key] for key in _SAMPLER_KEYS if key in keys} for name, keys in bind.items()},
            formats={name: keys["format"] for name, keys in bind.items() if "format" in keys},
        )
        return RepeatedRuns(table["repeat"], (launch,)) if "repeat" in table else launch


def _binding(name: str, value: Any) -> Table:
    with about(f"bind: {name}"):
        table = value if isinstance(value, dict) else {"buffer": value}
        check_keys(table, _BIND_KEYS)
        if "buffer" not in table:
            raise DataError("the key 'buffer' is missing")
        return table
