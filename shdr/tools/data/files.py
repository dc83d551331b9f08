"""Reading and writing arrays, in the format that a file's suffix names."""

from __future__ import annotations

import functools
import io
import re
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, Literal

import numpy as np

from shdr.support.files import replacing
from shdr.support.text import decode
from shdr.tools.data import DataError, Notify, pictures
from shdr.tools.data.conversion import convert
from shdr.tools.data.tables import read_table, table_lines

Format = Literal["numpy", "raw", "table", "picture"]

RAW = (".bin", ".raw")
DELIMITERS = {".csv": ",", ".tsv": "\t", ".txt": " "}

_SUFFIXES: dict[Format, Iterable[str]] = {
    "numpy": (".npy", ".npz"),
    "raw": RAW,
    "table": DELIMITERS,
    "picture": pictures.SUFFIXES,
}
_FORMATS = {suffix: format for format, suffixes in _SUFFIXES.items() for suffix in suffixes}
_CONTROL_CHARACTER = re.compile(r"[\0-\x08\x0b\x0c\x0e-\x19\x1b-\x1f\x7f]")
_NPY_MAGIC, _ZIP_MAGIC = b"\x93NUMPY", b"PK"
# Files with headers, which would otherwise pass for raw memory.
_CONTAINERS = {
    b"PK\3\4": "a zip archive or a spreadsheet",
    b"\xd0\xcf\x11\xe0": "a spreadsheet",
    b"\x1f\x8b\x08": "compressed with gzip",
    b"\x89HDF": "an HDF5 file",
    b"MATLAB": "a MATLAB file",
    b"PAR1": "a Parquet file",
    b"RIFF": "a sound or picture file",
    b"\x89PNG": "a PNG picture",
    b"v/1\1": "an OpenEXR picture",
    b"#?RADIANCE": "a Radiance picture",
    b"DDS ": "a DDS texture",
    b"\xabKTX": "a KTX texture",
}


def suffix_of(path: Path) -> str:
    """The suffix in lower case, if it names a format."""
    if (suffix := path.suffix.lower()) not in _FORMATS:
        raise DataError(f"cannot tell the format from the name; end it in one of {', '.join(_FORMATS)}")
    return suffix


def format_of(path: Path) -> Format:
    """How to read a file: by its suffix, or if that says nothing, by its first bytes."""
    if format := _FORMATS.get(path.suffix.lower()):
        return format
    start = _content(path, 4096)
    if start.startswith(_NPY_MAGIC):
        return "numpy"
    if container := next((name for magic, name in _CONTAINERS.items() if start.startswith(magic)), None):
        raise DataError(f"it is {container}; give a file that ends in one of {', '.join(_FORMATS)}")
    text = decode(start)
    return "table" if re.search(r"[0-9]|\A\s*\Z", text) and not _CONTROL_CHARACTER.search(text) else "raw"


def _content(path: Path, most: int | None = None) -> bytes:
    if not path.is_file():
        return _piped(path, path.stat().st_ino)[:most]
    with path.open("rb") as stream:
        return stream.read(most)


@functools.cache
def _piped(path: Path, inode: int) -> bytes:
    """A pipe gives its bytes only once."""
    return path.read_bytes()


def is_picture(path: Path) -> bool:
    return path.suffix.lower() in pictures.SUFFIXES


@contextmanager
def about(subject: object) -> Iterator[None]:
    """Says in any error inside the block what it is about, and makes failures of the file system `DataError`s."""
    try:
        yield
    except DataError as error:
        raise error.within(subject) from None
    except OSError as error:
        raise DataError(f"{subject}: {error.strerror or error}") from None
    except MemoryError:
        raise DataError(f"{subject}: there is not enough memory for it") from None


def read_text(path: Path) -> str:
    return re.sub(r"\r\n?", "\n", decode(_content(path))).rstrip("\x1a")  # DOS files end so


def read_array(path: Path, dtype: np.dtype | None, notify: Notify, members: tuple[str, ...] = ()) -> np.ndarray:
    """A writable array in C order from any file but a picture, of `dtype` if one is given.

    From an archive, it is the first of `members` that is there.
    """
    path.stat()
    format = format_of(path)
    if format == "raw":
        if path.suffix.lower() not in RAW:
            notify("read as raw memory")
        return _read_raw(path, dtype)
    if format == "table":
        return _read_table(path, dtype, notify)
    array = _choose(read_numpy(path), members)
    native = array.dtype if array.dtype.isnative else array.dtype.newbyteorder("=")
    converted = convert(array, native if dtype is None else dtype)
    if converted.dtype != native:
        notify(
            "laid its values out as the shader's structs" if converted.dtype.names else f"converted {native} to {dtype}"
        )
    return converted


def _read_raw(path: Path, dtype: np.dtype | None) -> np.ndarray:
    content = bytearray(_content(path))
    dtype = np.dtype(np.uint8) if dtype is None else dtype
    if content.startswith(_NPY_MAGIC):
        raise DataError("it is a NumPy file, not raw memory; rename it to end in .npy")
    if len(content) % dtype.itemsize:
        raise DataError(f"its {len(content)} bytes are no whole number of {dtype.itemsize}-byte elements")
    return np.frombuffer(content, dtype)


def _read_table(path: Path, dtype: np.dtype | None, notify: Notify) -> np.ndarray:
    text = read_text(path)
    if "\0" in text or text.startswith("PK\3\4"):
        raise DataError("it is not text; raw memory goes in a .bin file, and a spreadsheet must be saved as CSV")
    return read_table(text, dtype, path.suffix.lower() not in (".csv", ".tsv"), notify)


def read_numpy(path: Path) -> dict[str, np.ndarray]:
    """The arrays of a .npz file by name, or the one of a .npy file under the name ''."""
    content = _content(path)
    if not content.startswith((_NPY_MAGIC, _ZIP_MAGIC)):
        raise DataError("it is a pickle, which is never loaded" if content[:1] == b"\x80" else "it is not a NumPy file")
    try:
        loaded = np.load(io.BytesIO(content), allow_pickle=False)
        arrays = {"": loaded} if isinstance(loaded, np.ndarray) else dict(loaded)
    except MemoryError:
        raise
    except Exception as error:  # NumPy and zipfile let a dozen kinds through
        if "allow_pickle" in str(error):
            raise DataError("it holds pickled Python objects, which are never loaded; save plain numbers") from None
        raise DataError(f"the file is damaged: {error}") from None
    return {name: array for name, array in arrays.items() if isinstance(array, np.ndarray)}


def _choose(arrays: dict[str, np.ndarray], members: tuple[str, ...]) -> np.ndarray:
    """A last member of '' stands for the only array there is."""
    for member in members or ("",):
        if member in arrays:
            return arrays[member]
        if not member and len(arrays) == 1:
            return next(iter(arrays.values()))
    raise DataError(f"choose one of its arrays, as in FILE.npz:NAME; it has {', '.join(arrays) or 'none'}")


def split_member(text: str) -> tuple[str, str | None]:
    """`weights.npz:bias` as a file and a member."""
    match = re.fullmatch(r"(.*\.npz):(.+)", text, re.IGNORECASE)
    return (match[1], match[2]) if match else (text, None)


def write_arrays(stream: BinaryIO, suffix: str, arrays: Mapping[str, np.ndarray], onto: Path | None = None) -> None:
    """Only a .npz file takes more than one array. It also gets whatever else the archive `onto` holds."""
    if suffix == ".npz":
        return _write_archive(stream, arrays, onto)
    (array,) = arrays.values()
    if suffix == ".npy":
        np.save(stream, array, allow_pickle=False)
    elif suffix in RAW:
        stream.write(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
    elif suffix in DELIMITERS:
        stream.writelines(line.encode() for line in table_lines(array, DELIMITERS[suffix]))
    else:
        pictures.write_pictures(stream, suffix, [array])


def _write_archive(stream: BinaryIO, arrays: Mapping[str, np.ndarray], onto: Path | None) -> None:
    """As `np.savez_compressed`, whose own parameter names would clash with a shader's."""
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        if onto is not None:
            with zipfile.ZipFile(onto) as old:
                for entry in old.infolist():
                    if entry.filename.removesuffix(".npy") not in arrays:
                        archive.writestr(entry, old.read(entry))
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def save(path: Path, arrays: Mapping[str, np.ndarray]) -> None:
    """Replaces the file at once, or not at all."""
    with about(path), replacing(path) as stream:
        write_arrays(stream, suffix_of(path), arrays)
