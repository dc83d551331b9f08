"""One self-contained HTML page of the tests that failed."""

from __future__ import annotations

import base64
import html
import io
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from shdr.support.errors import printable
from shdr.tools.data.conversion import element_text, leaves
from shdr.tools.data.pictures import write_pictures
from shdr.tools.golden.comparison import misfits
from shdr.tools.golden.judging import Mismatch

_MOST_ROWS = 10
_CAPTIONS = ("expected", "got", "difference")
_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>shdr test</title>
<style>
:root { color-scheme: light dark; font-family: system-ui, sans-serif; }
body { max-width: 75rem; margin: 2rem auto; padding: 0 1rem; }
section { border-top: 1px solid #8886; margin-top: 1.5rem; }
h2 { font: bold 1.1rem ui-monospace, monospace; overflow-wrap: anywhere; }
pre { white-space: pre-wrap; overflow-wrap: anywhere; }
.panels { display: grid; grid-template-columns: repeat(3, 1fr); gap: 0.75rem; }
figure { margin: 0; min-width: 0; }
img { width: 100%; min-height: 1rem; image-rendering: pixelated; outline: 1px solid #8886; }
figcaption, th { color: GrayText; font-weight: normal; }
table { border-collapse: collapse; font-family: ui-monospace, monospace; }
td, th { padding: 0.15rem 1.5rem 0.15rem 0; text-align: right; }
td:first-child, th:first-child { text-align: left; }
</style>
"""


class Failure(NamedTuple):
    label: str
    mismatches: Sequence[Mismatch]


def page(summary: str, failures: Sequence[Failure]) -> str:
    sections = (
        f"<section>\n<h2>{_text(label)}</h2>\n{''.join(map(_mismatch, mismatches))}</section>\n"
        for label, mismatches in failures
    )
    return f"{_HEAD}<h1>{_text(summary)}</h1>\n{''.join(sections)}</html>\n"


def _text(value: object) -> str:
    return html.escape(printable(str(value)))


def _mismatch(mismatch: Mismatch) -> str:
    message = f"<pre>{_text(mismatch.message)}</pre>\n"
    if mismatch.panels:
        return f'{message}<div class="panels">\n{"".join(map(_figure, _CAPTIONS, mismatch.panels))}</div>\n'
    rows = "".join(f"<tr>{''.join(f'<td>{_text(cell)}</td>' for cell in row)}</tr>\n" for row in _worst(mismatch))
    heads = "".join(f"<th>{caption}</th>" for caption in ("element", *_CAPTIONS))
    return f"{message}<table>\n<tr>{heads}</tr>\n{rows}</table>\n" if rows else message


def _figure(caption: str, pixels: np.ndarray) -> str:
    write_pictures(stream := io.BytesIO(), ".png", [pixels])
    source = "data:image/png;base64," + base64.b64encode(stream.getvalue()).decode()
    return f'<figure><img alt="{caption}" src="{source}"><figcaption>{caption}</figcaption></figure>\n'


def _worst(mismatch: Mismatch) -> Iterator[tuple[object, ...]]:
    """For each member of the output, the values that are furthest off."""
    if mismatch.got is None or mismatch.expected is None or mismatch.tolerance is None:
        return
    for (path, got), (_, expected) in zip(leaves(mismatch.got), leaves(mismatch.expected), strict=True):
        apart = misfits(got, expected, mismatch.tolerance)
        for place in np.argsort(-apart, axis=None, kind="stable")[: min(_MOST_ROWS, np.count_nonzero(apart))]:
            at = np.unravel_index(place, apart.shape)
            yield element_text(mismatch.output, mismatch.got.ndim, path, at), expected[at], got[at], f"{apart[at]:.3g}"
