"""Runs a kernel over the blocks of Dask arrays."""

from __future__ import annotations

import itertools
import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from shdr.runtime.kernel import Kernel
from shdr.support.errors import BindingError

try:
    import dask.array as da
except ImportError as error:
    raise ImportError("shdr.dask needs Dask: pip install 'shdr[dask]'") from error

__all__ = ["map_blocks"]

BlockShape = tuple[int, ...]

_overlaps = da.overlap  # with query planning this is another module than `import dask.array.overlap` gives
_BOUNDARIES = ("none", "periodic", "reflect", "nearest")


def map_blocks(
    kernel: Kernel,
    arguments: Mapping[str, Any],
    output: str,
    *,
    halo: int | Sequence[int] = 0,
    boundary: str | float = "none",
    over: Callable[[BlockShape], int | tuple[int, ...]] | None = None,
) -> da.Array:
    """A lazy array of what the kernel writes to `output` when it is called on each block.

    arguments: the kernel's arguments by name. Dask arrays are cut alike along the leading axes that they share. A
        function is called with the shape of the output's block, halo included: `"width": lambda shape: shape[1]`.
        Anything else goes to every block as it is.
    output: starts as the Dask array of that name, which is not changed; else as zeros shaped like the first one.
    halo: how many elements each block sees of its neighbours, along every axis that is cut or along each in turn.
    boundary: what lies beyond the whole array: "none" leaves that to the shader, as in a single call. Dask's
        "periodic", "reflect" and "nearest", or a number, pad it.
    over: the launch size, from the block's shape; by default one invocation for each element of the output.

    Dask supplies the parallelism, so a block runs on one thread unless the kernel has a `threads` option.
    """
    arrays = {name: value for name, value in arguments.items() if isinstance(value, da.Array)}
    if not arrays:
        raise BindingError("map_blocks needs at least one Dask array among the arguments")
    others = {name: value for name, value in arguments.items() if name not in arrays}
    for name in (*arguments, output):
        kernel.names.resolve(name)
    if output in others:
        raise BindingError(f"the output '{output}' is a Dask array or is left out, since each block needs its own")
    if isinstance(boundary, str) and boundary not in _BOUNDARIES:
        raise BindingError(f"boundary is a number or one of {', '.join(map(repr, _BOUNDARIES))}, not {boundary!r}")
    first = next(iter(arrays.values()))
    if output not in arrays:
        arrays[output] = da.zeros(first.shape, dtype=_output_dtype(kernel, output, first.dtype), chunks=first.chunks)

    depths = _depths(first, list(arrays.values()), _halos(first, halo, padded=boundary != "none"))
    chunks = [_overlaps.ensure_minimum_chunksize(depth, first.chunks[axis]) for axis, depth in depths.items()]
    operands: list[Any] = []
    labels = itertools.count(len(chunks))
    for array in arrays.values():
        array = array.rechunk((*chunks, *array.shape[len(chunks) :]))
        own_axes = [next(labels) for _ in array.shape[len(chunks) :]]
        operands += [
            _overlaps.overlap(array, depths, boundary) if any(depths.values()) else array,
            (*depths, *own_axes),
        ]
    single = kernel if kernel.runner.options.threads else kernel.with_options(threads=1)
    template, axes = operands[2 * list(arrays).index(output) :][:2]
    result = da.blockwise(
        _BlockCall(single, tuple(arrays), others, output, over),
        axes,
        *operands,
        concatenate=True,
        meta=np.empty((0,) * template.ndim, template.dtype),
        token="shdr",
    )
    return _overlaps.trim_internal(result, depths, boundary) if any(depths.values()) else result


@dataclass(frozen=True, eq=False)
class _BlockCall:
    kernel: Kernel
    names: tuple[str, ...]
    others: dict[str, Any]
    output: str
    over: Callable[[BlockShape], int | tuple[int, ...]] | None
    token: str = field(default_factory=lambda: uuid.uuid4().hex)

    def __dask_tokenize__(self) -> str:
        """Spares Dask from hashing the kernel and its other arguments."""
        return self.token

    def __call__(self, *blocks: np.ndarray) -> np.ndarray:
        arguments = dict(zip(self.names, blocks, strict=True))
        for name in self.names:  # other tasks may hold the same blocks
            if name == self.output or self.kernel.usage.writes(self.kernel.names.resolve(name).port):
                arguments[name] = np.array(arguments[name], order="C")
        shape = arguments[self.output].shape
        others = {name: value(shape) if callable(value) else value for name, value in self.others.items()}
        launch = self.kernel.over(self.over(shape)) if self.over else self.kernel
        launch(**arguments, **others)
        return arguments[self.output]


def _halos(first: da.Array, halo: Any, padded: bool) -> list[int]:
    """`halo` for each of the leading axes. The result must not depend on how the array happens to be cut."""
    cut = [count > 1 for count in first.numblocks]
    if np.ndim(halo):
        depths = list(halo)
    elif padded and halo and first.ndim > 1 and not all(cut):
        raise BindingError(f"only the axes that are cut would be padded; give a halo for each, as in ({halo}, {halo})")
    else:
        depths = [halo if is_cut or first.ndim == 1 else 0 for is_cut in cut]
    counts = all(isinstance(depth, int | np.integer) and depth >= 0 for depth in depths)
    if not counts or len(depths) > first.ndim or any(cut[len(depths) :]):
        raise BindingError(f"halo is a count, or one for each axis up to the last that is cut, not {halo!r}")
    if any(depth > length for depth, length in zip(depths, first.shape, strict=False)):
        raise BindingError(f"the halo {halo!r} is wider than the array, of shape {first.shape}")
    return [int(depth) for depth in depths]


def _depths(first: da.Array, arrays: Sequence[da.Array], depths: list[int]) -> dict[int, int]:
    """The halo along each axis on which the arrays are cut."""
    cut = [axis for axis, count in enumerate(first.numblocks) if count > 1 or any(depths[axis : axis + 1])]
    shared = max(cut, default=0) + 1
    if any(array.shape[:shared] != first.shape[:shared] for array in arrays):
        shapes = ", ".join(str(array.shape) for array in arrays)
        raise BindingError(f"the Dask arrays must agree along the {shared} axes that are cut, but have shapes {shapes}")
    return {axis: depths[axis] if axis < len(depths) else 0 for axis in range(shared)}


def _output_dtype(kernel: Kernel, output: str, of_input: np.dtype) -> np.dtype:
    """The declared dtype; an image with no format is stored like the input."""
    target = kernel.names.resolve(output)
    if target.port.image:
        return kernel.interface[target.port.name].dtype.base if target.port.image.format else of_input
    return kernel.zeros(output, 1).dtype
