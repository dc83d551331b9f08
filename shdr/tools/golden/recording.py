"""The recorded outputs of a test file.

Version 1 is `NAME.golden.npz`, a NumPy archive with an array `CASE/OUTPUT` for each output. Version 2 adds pictures,
as `NAME.golden/CASE/OUTPUT.png`. Each file states the oldest version that can read it, so archives still say 1.
"""

from __future__ import annotations

import io
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote, unquote

import numpy as np

from shdr.support.files import replacing
from shdr.tools.data import DataError, Notify
from shdr.tools.data.files import about, read_numpy, save
from shdr.tools.data.pictures import write_pictures
from shdr.tools.golden.discovery import recording_path

ARCHIVE_VERSION, PICTURE_VERSION = 1, 2
_VERSION_KEY = "shdr"

Outputs = dict[str, np.ndarray]


def read_archive(description: Path) -> dict[str, Outputs]:
    """Each case's outputs; none if there is no file."""
    if not (path := recording_path(description)).exists():
        return {}
    with about(path):
        arrays = read_numpy(path)
        _require_version(arrays.pop(_VERSION_KEY, np.array(None)).tolist(), ARCHIVE_VERSION)
    cases: dict[str, Outputs] = {}
    for key, array in arrays.items():
        case, _, name = key.rpartition("/")
        cases.setdefault(case, {})[name] = array.astype(array.dtype.newbyteorder("="), copy=False)
    return cases


def write_archive(description: Path, cases: Mapping[str, Outputs]) -> None:
    arrays = {f"{case}/{name}": array for case, outputs in cases.items() for name, array in outputs.items()}
    if arrays:
        save(recording_path(description), {_VERSION_KEY: np.array(ARCHIVE_VERSION, np.int32), **arrays})
    else:
        recording_path(description).unlink(missing_ok=True)


def recorded_pictures(description: Path) -> dict[str, dict[str, Path]]:
    """The file of each output of each case."""
    cases: dict[str, dict[str, Path]] = {}
    for path in sorted(_picture_folder(description).glob("*/*.png")):
        cases.setdefault(unquote(path.parent.name), {})[unquote(path.stem)] = path
    return cases


def require_readable_picture(path: Path) -> None:
    """A PNG optimiser drops the version, so a picture may have none."""
    from PIL import Image

    with about(path), Image.open(path) as picture:
        _require_version(picture.info.get(_VERSION_KEY, str(PICTURE_VERSION)), str(PICTURE_VERSION))


def record_picture(description: Path, case: str, output: str, pixels: np.ndarray, notify: Notify) -> None:
    from PIL import Image, PngImagePlugin

    path = _picture_folder(description) / _file_name(case) / f"{_file_name(output)}.png"
    with about(path):
        if pixels.dtype.kind != "f" and pixels.dtype != np.uint8:
            raise DataError(f"a picture records floats and bytes, but {output} holds {pixels.dtype}")
        if pixels.dtype.kind == "f" and (outside := int(((pixels < 0) | (pixels > 1)).sum())):
            notify(f"{output}: {outside:,} values lie outside 0 to 1, where a picture shows no change")
        write_pictures(plain := io.BytesIO(), ".png", [pixels], notify=lambda text: notify(f"{output}: {text}"))
        text = PngImagePlugin.PngInfo()
        text.add_text(_VERSION_KEY, str(PICTURE_VERSION))
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as stream:
            Image.open(plain).save(stream, "PNG", pnginfo=text, optimize=True)


def forget_picture(path: Path) -> None:
    path.unlink()
    with suppress(OSError):  # the folders go once they are empty
        path.parent.rmdir()
        path.parent.parent.rmdir()


def _picture_folder(description: Path) -> Path:
    return recording_path(description).with_suffix("")


def _file_name(name: str) -> str:
    """A case may be called `..`."""
    return quote(name, safe=" +=@[]") if name.strip(".") else name.replace(".", "%2E")


def _require_version(found: object, known: object) -> None:
    if found != known:
        raise DataError(f"its format has version {found}, but this shdr reads version {known}")
