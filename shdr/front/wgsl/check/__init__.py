"""Checks a syntax tree against WGSL's rules, and makes the `typed` tree of it."""
