"""Triangle set-up: from what the vertex stage wrote to the planes that pixels are shaded from, as `Raster` lays out.

It works in homogeneous coordinates, so no geometry has to be clipped. With each vertex at `(x * w, y * w, w)` in
pixels, the cross product of two of them is an edge function. Divided by the determinant, that is the third vertex's
barycentric weight over w, so any value over w is a weighted sum of the three edge functions.
"""

from __future__ import annotations

import functools

import numpy as np

from shdr.ir.stages import VERTICES, Api, Plane, Raster, StagePhase

_TRIANGLES = ([0, 1, 2], [3, 2, 1])  # both turn the same way, and start with the vertex that they do not share
_PROVOKING = {Api.OPENGL: (2, 3), Api.VULKAN: (0, 1), Api.WEBGPU: (0, 1)}  # whose flat values each triangle has
_EDGES = 3
_ABOVE_ZERO = np.finfo(np.float32).tiny
_ROUNDING = 2 * np.finfo(np.float32).eps  # what a vertex shader's own arithmetic may be out by


@functools.lru_cache(64)
def set_up(raster: Raster, records: bytes, width: int, height: int) -> tuple[StagePhase, bytes]:
    """The phase of the launch that shades the pixels, and its planes."""
    with np.errstate(all="ignore"):
        strip = _Strip(raster, records, width, height)
        is_whole = strip.is_one_triangle() or (strip.fills_viewport() and strip.is_one_plane())
        planes = np.stack([strip.rows(triangle, perspective=not is_whole) for triangle in range(2)])
    return StagePhase.WHOLE_VIEWPORT if is_whole else StagePhase.TRIANGLES, planes.tobytes()


def first_triangle_suffices(raster: Raster, records: bytes) -> bool:
    """Whether it covers any viewport, so that the last vertex shades nothing."""
    with np.errstate(all="ignore"):
        return _Strip(raster, records, 1, 1).is_one_triangle()


class _Strip:
    """The four vertices of a launch, in its viewport. Arrays of values have a row for each vertex."""

    def __init__(self, raster: Raster, content: bytes, width: int, height: int) -> None:
        self._raster, self._size = raster, (width, height)
        records = np.frombuffer(content, np.float64).reshape(VERTICES, raster.slots)
        x, y, z, w = records[:, :4].T
        y = -y if raster.api is Api.WEBGPU else y
        self._points = np.column_stack([(x + w) * (width / 2), (y + w) * (height / 2), w])
        near = z + w if raster.api is Api.OPENGL else z
        self._depths = near / 2 if raster.api is Api.OPENGL else near  # times w
        self._distances = np.column_stack([near, w - z, records[:, 4 : 4 + raster.clip_distances]])
        self._distances[:, (self._distances >= 0).all(axis=0)] = 0  # so that rounding clips nothing
        self._values = records[:, 4 + raster.clip_distances :]
        kinds = np.array(raster.interpolations, str)
        self._is_flat, self._is_smooth = kinds == "flat", kinds == "smooth"

    def is_one_triangle(self) -> bool:
        """Whether the first triangle covers the viewport, at one w, and none of it is clipped."""
        width, height = self._size
        edges, determinant = self._edges(_TRIANGLES[0])
        at_corners = [(edges * (x, y, 1)).sum(axis=1) / determinant for x in (0, width) for y in (0, height)]
        w = self._points[:3, 2]
        return bool((np.array(at_corners) >= 0).all() and (w == w[0]).all() and (self._distances[:3] >= 0).all())

    def fills_viewport(self) -> bool:
        """Whether the vertices are the viewport's corners, at one w, and nothing is clipped."""
        width, height = self._size
        w = self._points[0, 2]
        corners = {(x * w, y * w, w) for x in (0, width) for y in (0, height)}
        is_rectangle = set(map(tuple, self._points.tolist())) == corners
        is_diagonal = (self._points[1, :2] != self._points[2, :2]).all()
        return bool(w > 0 and is_rectangle and is_diagonal and (self._distances >= 0).all())

    def is_one_plane(self) -> bool:
        """Whether, in a rectangle, the second triangle has nothing that the first one's planes would not give."""
        first, second = (self._values.view(np.uint64)[vertex] for vertex in _PROVOKING[self._raster.api])
        values = np.column_stack([self._depths, self._values[:, ~self._is_flat]])
        bend = abs(values[0] + values[3] - values[1] - values[2])
        is_planar = (bend <= _ROUNDING * abs(values).max(axis=0)).all()
        return bool(is_planar and (first == second)[self._is_flat].all() and not self._raster.numbers_triangles)

    def rows(self, triangle: int, perspective: bool) -> np.ndarray:
        """Without `perspective`, the rows of smooth values give the values themselves."""
        raster, corners = self._raster, _TRIANGLES[triangle]
        edges, determinant = self._edges(corners)
        exists = determinant != 0 and np.isfinite(determinant)
        if not exists:  # its helpers carry on the other's planes
            corners = _TRIANGLES[1 - triangle]
            edges, determinant = self._edges(corners)

        w = self._points[:, 2:]
        values = np.where(self._is_smooth & perspective, self._values, self._values * w)
        known = np.column_stack([self._distances, np.ones(VERTICES), self._depths, np.zeros(VERTICES), values])
        rows = np.zeros((raster.rows, 4), np.float32)
        rows[_EDGES:, :3] = _planes(known[corners], w[corners], edges, determinant)
        rows[:_EDGES, :3] = edges * np.sign(determinant) if exists else (0, 0, -1)
        # A centre that lies on an outer edge is covered only if that edge has the lower x, or is level and has lower y.
        a, b = rows[1:_EDGES, :2].T
        rows[1:_EDGES, 3] = np.where((a > 0) | ((a == 0) & (b > 0)), 0, _ABOVE_ZERO)

        rows.view(np.uint32)[raster.tests + Plane.FRONT_FACING, 0] = (determinant > 0) != (raster.api is Api.WEBGPU)
        flat_values = self._values.view(np.uint64)[_PROVOKING[raster.api][triangle], self._is_flat]
        rows.view(np.uint64)[raster.tests + len(Plane) :, 0][self._is_flat] = flat_values
        return rows

    def _edges(self, corners: list[int]) -> tuple[np.ndarray, float]:
        """The edge opposite each vertex. The two triangles get the shared one with exactly opposite signs."""
        points = self._points[corners]
        edges = np.cross(points[[1, 2, 0]], points[[2, 0, 1]])
        return edges, float((edges[0] * points[0]).sum())


def _planes(values: np.ndarray, w: np.ndarray, edges: np.ndarray, determinant: float) -> np.ndarray:
    """For each column of `values`, the plane of that value over w.

    The first vertex's share is taken out and added back, so what is constant over the screen stays exact. The sums are
    spelled out because a matrix product rounds differently on different CPUs.
    """
    constant = values[0] / w[0] if w[0] else np.zeros_like(values[0])
    rest = np.where(values == values[0], 0, values - constant * w) if (w == w[0]).all() else values - constant * w
    first, second, third = (np.outer(rest[vertex], edges[vertex]) for vertex in range(3))
    planes = (first + second + third) / determinant
    planes[:, 2] += constant
    return planes
