"""Seeded random shaders, on which the SIMD engine must agree with the Python engine to the bit.

A long run, from the repository's root: `python -m tests.random_programs --count 5000`.
"""
