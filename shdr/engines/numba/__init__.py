"""The compiled engine: SIMD machine code, run on all cores by Numba's prange."""
