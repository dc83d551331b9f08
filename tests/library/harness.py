"""Evaluates many expressions in one shader, and compares each with what NumPy expects."""

from typing import NamedTuple

import numpy as np

FLOATS = ["float16", "float32", "float64"]
INTEGERS = [f"{sign}int{bits}" for bits in (8, 16, 32, 64) for sign in ("", "u")]

_EXTENSIONS = [
    "EXT_shader_explicit_arithmetic_types",
    "EXT_shader_16bit_storage",
    "EXT_shader_8bit_storage",
    "EXT_integer_dot_product",
    "EXT_expect_assume",
    "AMD_shader_trinary_minmax",
    "INTEL_shader_integer_functions2",
    "ARB_shader_ballot",
    "ARB_shader_group_vote",
    *(
        f"KHR_shader_subgroup_{family}"
        for family in ("vote", "ballot", "shuffle", "shuffle_relative", "arithmetic", "clustered", "quad", "rotate")
    ),
]
HEADER = "#version 460\n" + "".join(f"#extension GL_{name} : enable\n" for name in _EXTENSIONS)


class Near(NamedTuple):
    """An expected value that the result may miss by `ulps` of its type, at its own size or at `scale` if larger."""

    value: np.ndarray
    dtype: str
    ulps: float
    scale: float = 0


def glsl_type(dtype, shape=()):
    dtype = np.dtype(dtype)
    if not shape:
        return "bool" if dtype.kind == "b" else f"{dtype}_t"
    prefix = "b" if dtype.kind == "b" else f"{dtype.kind}{8 * dtype.itemsize}"
    return f"{prefix}vec{shape[0]}" if len(shape) == 1 else f"{prefix}mat{shape[0]}x{shape[1]}"


def ulps_apart(got, exact, scale=0):
    """Errors in units of the last place of `got`'s type. A wrong NaN, infinity or sign of zero is infinitely far."""
    info = np.finfo(got.dtype)
    with np.errstate(all="ignore"):
        rounded = exact.astype(got.dtype)
        beyond = np.ldexp(exact.dtype.type(1), info.maxexp)  # an infinity counts as the next number after the largest
        size = np.maximum(np.minimum(abs(exact), info.max), max(scale, info.smallest_normal))
        unit = np.ldexp(exact.dtype.type(1), np.frexp(size)[1] - info.nmant - 1)
        error = abs(np.clip(got.astype(exact.dtype), -beyond, beyond) - np.clip(exact, -beyond, beyond)) / unit
    same = (got == rounded) & (np.signbit(got) == np.signbit(rounded)) | np.isnan(got) & np.isnan(exact)
    special = ~np.isfinite(exact) | np.isnan(got) | (exact == 0) & (scale == 0)
    return np.where(special, np.where(same, 0, np.inf), np.where(np.isnan(error), 0, error))


def evaluate(build, results, inputs, prelude="", guard="true"):
    """Runs one invocation for each row of the inputs. `results` gives each expression's dtype and shape."""
    count = len(next(iter(inputs.values())))
    buffers, reads, writes = {}, [], []
    for name, array in inputs.items():
        planes = array.reshape(count, -1).T
        buffers[f"all_{name}"] = np.ascontiguousarray(planes, "uint32" if array.dtype == bool else None)
        type = glsl_type(array.dtype, array.shape[1:])
        parts = ", ".join(f"all_{name}[{plane * count} + i]" for plane in range(len(planes)))
        reads.append(f"{type} {name} = {type}({parts});")
    for number, (text, (dtype, shape)) in enumerate(results.items()):
        result = buffers[f"result{number}"] = np.zeros((*shape, count), "uint32" if dtype == "bool" else dtype)
        stores = "".join(
            f"result{number}[{plane * count} + i] = {glsl_type(result.dtype)}(value{''.join(f'[{k}]' for k in at)});"
            for plane, at in enumerate(np.ndindex(shape))
        )
        writes.append(f"{{ {glsl_type(dtype, shape)} value = {text}; {stores} }}")
    blocks = [f"layout(std430) buffer B{name} {{ {glsl_type(a.dtype)} {name}[]; }};" for name, a in buffers.items()]
    lines = [f"layout(local_size_x = {count}) in;", *blocks, "void main() {", "int i = int(gl_LocalInvocationIndex);"]
    kernel = build(HEADER + "\n".join([*lines, *reads, prelude, f"if ({guard}) {{", *writes, "}}"]))
    kernel[1](**{name: array.reshape(-1) for name, array in buffers.items()})
    return {text: np.moveaxis(buffers[f"result{n}"], -1, 0) for n, text in enumerate(results)}


def check(build, expected, *, prelude="", only=None, **inputs):
    """Fails unless every expression has its expected value, in the invocations that `only` lets run."""
    arrays = {text: value.value if isinstance(value, Near) else value for text, value in expected.items()}
    results = {text: (str(expected[text].dtype), array.shape[1:]) for text, array in arrays.items()}
    if only is None:
        got, rows = evaluate(build, results, inputs, prelude), slice(None)
    else:
        got, rows = evaluate(build, results, {**inputs, "only": only}, prelude, "only"), only
    faults = []
    for text, wanted in expected.items():
        actual, array = got[text][rows], arrays[text][rows]
        if isinstance(wanted, Near):
            wrong = ulps_apart(actual, array.astype(np.longdouble), wanted.scale) > wanted.ulps
        else:
            wrong = (actual != array) & ((actual == actual) | (array == array))
        if wrong.any():
            row = np.argwhere(wrong)[0][0]
            given = {name: values[rows][row].tolist() for name, values in inputs.items()}
            faults.append(f"{text} is {actual[row]}, not {array[row]}, for {given}")
    assert not faults, "\n".join(faults)


def awkward(dtype):
    """The values of a type at which functions go wrong."""
    if dtype in INTEGERS:
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        return np.array([0, 1, 2, 5, 100, low, low + 1, high // 2, high // 2 + 1, high - 1, high, high + low], dtype)
    info = np.finfo(dtype)
    sizes = np.array(
        [0, info.smallest_subnormal, info.smallest_normal, 0.5, 1, 1.5, 2, 2.5, 3, info.max, np.inf], dtype
    )
    return np.concatenate([sizes, -sizes, np.array([np.nan], dtype)])


def mixed(dtype, shape, seed):
    """Awkward values, scattered among ordinary ones."""
    random = np.random.default_rng(seed)
    if dtype in INTEGERS:
        ordinary = random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype)
    else:
        ordinary = random.normal(0, 5, shape).astype(dtype)
    values = np.where(random.random(shape) < 0.5, random.choice(awkward(dtype), shape), ordinary)
    values.flat[random.permutation(values.size)[: len(awkward(dtype))]] = awkward(dtype)
    return values
