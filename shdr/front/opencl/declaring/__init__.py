"""Checks and lowers declarations: of types, variables, functions and kernels."""
