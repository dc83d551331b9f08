"""Seeded random shaders, on which the SIMD engine must agree with the Python engine to the bit.

A long run, from the repository's root: `python -m tests.random_programs --count 5000`.

A family (see `cases.FAMILIES`) is a kind of shader, and a dialect spells it in one language. The seed also chooses
the `settings` that it is compiled with. Buffers and scratch memory lie against `guards`.
"""
