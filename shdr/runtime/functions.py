"""`kernel.functions`: calling one function of a source, on single values or on arrays of them."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from shdr.front import modules
from shdr.ir.shapes import Array, Shape, Struct
from shdr.ir.signatures import Signature
from shdr.ir.stages import FragmentProgram
from shdr.ir.types import F32, I32, Scalar
from shdr.runtime import grids, pickles
from shdr.runtime.arrays import as_array, describe, flat_bytes, is_array
from shdr.runtime.binding.dtypes import dtype_of, type_name
from shdr.runtime.binding.numbers import Lattice, convert, lattice_of
from shdr.runtime.options import padded
from shdr.runtime.runner import Loaded, Runner
from shdr.runtime.steps import call
from shdr.support.errors import BindingError, did_you_mean

_PICTURE_COST = 50  # an array is taken as numbers, if some overload can take it so


class Functions:
    """The functions of a source, as attributes or by name."""

    def __init__(self, kernel: Loaded) -> None:
        signatures = kernel.module.signatures()
        # Names in the instance's own dict cannot collide with anything, and are offered for completion.
        vars(self).update({name: Function(kernel, name, overloads) for name, overloads in signatures.items()})

    def __getattr__(self, name: str) -> Function:
        hint = did_you_mean(name, self) or f"it has {', '.join(self) or 'none'}"
        raise AttributeError(f"the source has no function '{name}'; {hint}")

    def __getitem__(self, name: str) -> Function:
        return vars(self)[name]

    def __iter__(self) -> Iterator[str]:
        return iter(vars(self))

    def __repr__(self) -> str:
        return f"<shdr functions {', '.join(self)}>"


class Function:
    """Axes in front of a parameter's own are broadcast, as by NumPy. Other keywords are the shader's resources.

    A call gives the result and then each `out` parameter: a tuple if there are several, None if there are none.
    """

    def __init__(self, kernel: Loaded, name: str, overloads: Sequence[Signature]) -> None:
        self._kernel, self._name, self._overloads = kernel, name, overloads
        self._runners: dict[int, Runner] = {}
        self.__doc__ = "\n".join([*(each.declaration for each in overloads), "", Function.__doc__ or ""])

    def __call__(self, /, *args: object, **kwargs: object) -> Any:
        index, inputs, resources = self._choose(args, kwargs)
        signature, runner = self._overloads[index], self._runner(index)
        try:
            batch = np.broadcast_shapes(*(each.batch for each in inputs))
        except ValueError:
            counts = ", ".join(f"'{each.name}' has {each.batch}" for each in inputs)
            raise BindingError(f"the arguments of {self._name} do not broadcast together: {counts}") from None
        shapes = [signature.result, *(each.shape for each in signature.parameters if each.returned)]
        outputs = [(shape, np.zeros(batch, dtype_of(shape))) for shape in shapes if shape is not None]
        arrays = [each.laid_out(batch) for each in inputs] + [array for _, array in outputs]
        binding = runner.binder.start((), resources)
        for memory, array in zip(runner.program.internal, arrays, strict=False):
            binding.supply(memory, flat_bytes(array))
        count = (math.prod(batch),)
        local_size = runner.program.local_size or grids.chosen_local_size(padded(count), runner.usage)
        call(runner, binding, grids.of_invocations(count, local_size, (), whole_groups=False))
        results = tuple(_for_the_host(shape, array) for shape, array in outputs)
        return results if len(results) > 1 else results[0] if results else None

    def _choose(
        self, args: Sequence[object], kwargs: Mapping[str, object]
    ) -> tuple[int, list[_Input], dict[str, object]]:
        """The overload that needs the least conversion, and then the fewest axes to be broadcast."""
        fitting, refusals = [], []
        for index, signature in enumerate(self._overloads):
            try:
                inputs, resources = _match(signature, args, kwargs)
            except BindingError as refusal:
                refusals.append(f"{signature.declaration}: {refusal}")
            else:
                pictures = sum(_PICTURE_COST for each in signature.parameters if each.port)
                cost = (
                    sum(each.cost for each in inputs) + pictures,
                    sum(len(each.batch) for each in inputs),
                    len(resources),
                )
                fitting.append((cost, index, inputs, resources))
        if not fitting:
            raise BindingError("\n".join([f"{self._name} cannot be called with these arguments", *refusals]))
        best = min(fitting, key=lambda each: each[:2])
        rivals = [self._overloads[index] for cost, index, *_ in fitting if cost[:2] == best[0][:2]]
        if len(rivals) > 1 and any(parameter.port for rival in rivals for parameter in rival.parameters):
            message = f"an array does not tell which image or sampler {self._name} is to take"
            raise BindingError("\n".join([message, *(rival.declaration for rival in rivals)]))
        return best[1:]

    def _runner(self, index: int) -> Runner:
        if index not in self._runners:
            whole = self._kernel.runner.program
            if isinstance(whole, FragmentProgram) and whole.raster:  # its functions know nothing of the vertex stage
                whole = whole.shader
            with modules.translating():
                program = self._kernel.module.function_program(whole, self._name, index)
            self._runners[index] = self._kernel.runner.sibling(program)
        return self._runners[index]

    def __reduce__(self) -> tuple[Any, ...]:
        return pickles.reduced("Function", kernel=self._kernel, name=self._name)

    def __repr__(self) -> str:
        return f"<shdr function {'; '.join(each.declaration for each in self._overloads)}>"


def _function_of(kernel: Any, name: str) -> Function:
    return kernel.functions[name]


def _match(
    signature: Signature, args: Sequence[object], kwargs: Mapping[str, object]
) -> tuple[list[_Input], dict[str, object]]:
    """The inputs of an overload, and the keywords that are not among them."""
    wanted, resources = [each for each in signature.parameters if each.given], dict(kwargs)
    if len(args) > len(wanted):
        raise BindingError(f"it takes {len(wanted)} arguments, not {len(args)}; `out` parameters are returned")
    inputs = []
    for position, parameter in enumerate(wanted):
        if parameter.shape is None and parameter.port is None:
            raise BindingError(f"Python cannot pass its parameter '{parameter.name}'")
        if position >= len(args) and parameter.name not in resources:
            raise BindingError(f"'{parameter.name}' was not given")
        value = args[position] if position < len(args) else resources.pop(parameter.name)
        if parameter.shape is not None:
            inputs.append(_Input(parameter.name, parameter.shape, value))
        elif parameter.port:
            resources[parameter.port] = value
    return inputs, resources


class _Input:
    """An argument, converted. `batch` is its axes in front of the parameter's own."""

    def __init__(self, name: str, shape: Shape, value: Any) -> None:
        self.name, self._shape = name, shape
        self._parts: dict[Any, _Input] = {}
        self._lattice = lattice_of(shape)
        if self._lattice:
            self._take_numbers(self._lattice, value)
            return
        self._parts = {key: _Input(f"{name}.{key}", *part) for key, part in _parts_of(name, shape, value).items()}
        self.cost: int = sum(part.cost for part in self._parts.values())
        try:
            self.batch: tuple[int, ...] = np.broadcast_shapes(*(part.batch for part in self._parts.values()))
        except ValueError:
            raise BindingError(f"the members of '{name}' do not broadcast together") from None

    def _take_numbers(self, lattice: Lattice, value: Any) -> None:
        what, axes = f"'{self.name}' ({type_name(self._shape)})", lattice.axes
        numbers = convert(value, lattice.leaf, what)
        if len(axes) > 1 and numbers.shape == (math.prod(axes),):
            numbers = numbers.reshape(axes)
        self.batch = numbers.shape[: max(numbers.ndim - len(axes), 0)]
        if numbers.shape[len(self.batch) :] != axes:
            raise BindingError(f"{what} takes numbers whose shape ends in {axes}, but was given shape {numbers.shape}")
        self._numbers, self.cost = numbers, _conversion_cost(value, lattice.leaf.scalar, lattice.leaf.boolean)

    def laid_out(self, batch: tuple[int, ...]) -> np.ndarray:
        dtype = dtype_of(self._shape)
        if self._lattice and self._numbers.shape == (*batch, *dtype.shape):
            return np.ascontiguousarray(self._numbers)
        array = np.zeros(batch, dtype)
        self._fill(array, len(batch))
        return array

    def _fill(self, array: np.ndarray, depth: int) -> None:
        if self._lattice:
            _unpadded(array, self._lattice)[...] = self._numbers
        for key, part in self._parts.items():
            part._fill(array[key] if isinstance(key, str) else array[(*[slice(None)] * depth, key, ...)], depth)


def _parts_of(name: str, shape: Shape, value: Any) -> dict[Any, tuple[Shape, Any]]:
    """The members of a struct, or the elements of an array of structs, with their values."""
    if isinstance(shape, Array):
        items = np.moveaxis(value, -1, 0) if isinstance(value, np.ndarray) and value.ndim else value
        if not isinstance(items, list | tuple | np.ndarray) or len(items) != shape.length:
            raise BindingError(f"'{name}' takes {shape.length} structs, but was given {describe(value)}")
        return {index: (shape.element, item) for index, item in enumerate(items)}
    assert isinstance(shape, Struct)
    names = [field.name for field in shape.fields]
    if (
        isinstance(value, list)
        and value
        and all(isinstance(item, Mapping) and set(item) == set(names) for item in value)
    ):
        value = {member: [item[member] for item in value] for member in names}
    elif isinstance(value, list | tuple) and len(value) == len(names):
        value = dict(zip(names, value, strict=True))
    given = value if isinstance(value, Mapping) else getattr(getattr(value, "dtype", None), "names", None) or ()
    if set(given) != set(names):
        raise BindingError(f"'{name}' takes a dict or records of {', '.join(names)}, but was given {describe(value)}")
    return {field.name: (field.shape, value[field.name]) for field in shape.fields}


def _conversion_cost(value: object, scalar: Scalar, boolean: bool) -> int:
    """Python's own numbers stand for `int` and `float`, as literals do in a shader."""
    typed = is_array(value) or isinstance(value, np.generic)
    given = as_array(value, "").dtype if is_array(value) else np.asarray(value).dtype
    natural = given if typed else np.dtype({"f": F32.value, "b": "bool"}.get(given.kind, I32.value))
    declared = np.dtype("bool" if boolean else scalar.value)
    if natural == declared:
        return 0
    if natural.kind == declared.kind:
        return 1 if declared.itemsize == 4 or declared.itemsize > natural.itemsize else 2
    if declared.kind in "iu" and natural.kind in "iu":
        return 3
    return (4 if scalar is F32 else 5) if declared.kind == "f" else 100


def _unpadded(array: np.ndarray, lattice: Lattice) -> np.ndarray:
    """Leaves out the fourth component that OpenCL stores with three."""
    return array[..., : lattice.axes[-1]] if lattice.axes else array


def _for_the_host(shape: Shape, array: np.ndarray) -> Any:
    """A single value is a NumPy scalar, or a record."""
    if lattice := lattice_of(shape):
        array = _unpadded(array, lattice)
        array = array.astype(bool) if lattice.leaf.boolean else array
    return array[()]
