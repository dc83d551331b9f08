"""Names the member or the components that some bytes of a value are."""

from __future__ import annotations

from shdr.ir.shapes import Array, Matrix, Shape, Struct, Vector


def part_name(shape: Shape, offset: int, size: int) -> str:
    """Such as `.ends[1].xy`. It stops at the smallest part that holds all the bytes."""
    match shape:
        case Array(element, _, stride) if stride and offset % stride + size <= element.size:
            return f"[{offset // stride}]{part_name(element, offset % stride, size)}"
        case Struct(_, fields):
            for field in fields:
                if field.offset <= offset and offset + size <= field.offset + field.shape.size:
                    return f".{field.name}{part_name(field.shape, offset - field.offset, size)}"
        case Matrix(scalar, _, _, stride, row_major):
            major, minor = offset // stride, offset % stride // scalar.size
            if size == scalar.size:
                return f"[{minor}][{major}]" if row_major else f"[{major}][{minor}]"
            return "" if row_major else f"[{major}]"
        case Vector(scalar, count) if size < shape.size and not offset % scalar.size and not size % scalar.size:
            lanes = slice(offset // scalar.size, (offset + size) // scalar.size)
            return f".{'xyzw'[lanes]}" if count <= 4 else f".s{'0123456789abcdefghijklmnopqrstuv'[lanes]}"
    return ""
