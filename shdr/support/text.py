"""From the bytes of a file to its text."""

from __future__ import annotations

# The legacy encodings matter only in comments and headers, where a second byte may look like a backslash.
_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_32", "utf_16_le", "utf_16_be", "cp932", "gb18030", "cp1252", "latin_1"]


def decode(content: bytes) -> str:
    """Code and tables are not prose, so no reading is rejected as too odd, and none is judged by its language."""
    from charset_normalizer import from_bytes

    readings = from_bytes(
        content, cp_isolation=_ENCODINGS, threshold=100, language_threshold=1, preemptive_behaviour=False
    )
    return str(min(readings, key=lambda each: round(each.chaos, 1) - (each.encoding == "utf_8")))  # UTF-8 is likeliest
