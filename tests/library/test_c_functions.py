"""C's mathematical functions, as OpenCL kernels call them."""

import math

import numpy as np
import pytest
from library.harness import FLOATS, awkward, ulps_apart
from library.references import FUNCTIONS, OF_ONE, OF_TWO, WITH_INTEGER, spread, true_value

C_TYPES = {"float16": "half", "float32": "float", "float64": "double"}


def call_each(build, calls, x, y=None, n=None):
    """The values of expressions in x, y and n, one row an expression."""
    stores = "\n".join(f"result[{row} * get_global_size(0) + i] = {call};" for row, call in enumerate(calls))
    kernel = build(
        f"""#pragma OPENCL EXTENSION cl_khr_fp16 : enable
        typedef {C_TYPES[str(x.dtype)]} real;
        kernel void run(global real *xs, global real *ys, global int *ns, global real *result) {{
            size_t i = get_global_id(0);
            real x = xs[i], y = ys[i];
            int n = ns[i], part;
            {stores}
        }}""",
        kind="opencl",
    )
    result = np.zeros((len(calls), len(x)), x.dtype)
    kernel.over(len(x))(x, x if y is None else y, np.zeros(len(x), np.int32) if n is None else n, result)
    return result


def assert_within_limits(names, results, *args):
    faults = []
    for name, got in zip(names, results, strict=True):
        exact, limit = true_value(name, *args), FUNCTIONS[name][1]
        errors = ulps_apart(got, exact, scale=0 if limit is not None else 1)
        worst = errors.argmax()
        if errors[worst] > (16 if limit is None else limit):
            faults.append(f"{name}{tuple(arg[worst].item() for arg in args)} is {got[worst]}, not {exact[worst]}")
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize("dtype", FLOATS)
def test_functions_of_one_argument_keep_their_limits(build, dtype):
    x = np.concatenate([awkward(dtype), spread(dtype, 105, np.random.default_rng(1))])
    assert_within_limits(OF_ONE, call_each(build, [f"{name}(x)" for name in OF_ONE], x), x)


@pytest.mark.parametrize("dtype", FLOATS)
def test_functions_of_two_arguments_keep_their_limits(build, dtype):
    random = np.random.default_rng(2)
    edges = np.meshgrid(awkward(dtype), awkward(dtype))
    x, y = (np.concatenate([edge.ravel(), spread(dtype, 47, random)]) for edge in edges)
    n = np.resize(np.int32([0, 1, -1, 2, -2, 3, -3, 17, -150, 1100, 2**31 - 1, -(2**31)]), len(x))
    calls = [f"{name}(x, y)" for name in OF_TWO] + [f"{name}(x, n)" for name in WITH_INTEGER]
    *results, neighbours = call_each(build, [*calls, "nextafter(x, y)"], x, y, n)
    assert_within_limits(OF_TWO, results[: len(OF_TWO)], x, y)
    assert_within_limits(WITH_INTEGER, results[len(OF_TWO) :], x, n)
    with np.errstate(all="ignore"):
        np.testing.assert_array_equal(neighbours, np.nextafter(x, y))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_results_that_are_whole_numbers_are_exact(build, dtype):
    n = np.arange(1, 15, dtype=np.int32)
    expected = {
        "tgamma(x)": [math.factorial(k - 1) for k in n],
        "cbrt(-x * x * x)": -n,
        "cos(x - x)": n**0,
        "cospi(x)": (-1) ** n,
        "exp(x - x) * cosh(x - x)": n**0,
        "pow(x, x - x)": n**0,
        "exp2(x)": 2**n,
        "log2(exp2(-x))": -n,
        "log10(pown((real)10, n % 10))": n % 10,
        "sinpi(x + (real)0.5)": (-1) ** n,
        "(real)ilogb(x)": [int(k).bit_length() - 1 for k in n],
        "(remquo(x, (real)-2, &part), (real)part)": [-round(k / 2) for k in n],
        "(lgamma_r((real)0.5 - x, &part), (real)part)": (-1) ** n,
    }
    results = call_each(build, expected, n.astype(dtype), n=n)
    assert dict(zip(expected, results.tolist(), strict=True)) == {call: list(row) for call, row in expected.items()}


def test_angles_that_are_nearly_multiples_of_pi_lose_no_digits(build):
    worst_double = 6381956970095103 * 2.0**797  # the double nearest to a multiple of pi/2
    for x in np.float32([math.pi, 52516.434, 252.89821, 16367173 * 2.0**72]), np.float64([math.pi, 1e22, worst_double]):
        names = ["sin", "cos", "tan"]
        assert_within_limits(names, call_each(build, [f"{name}(x)" for name in names], x), x)
