"""Kernels as Python sees them: loading, binding arguments and launching."""
