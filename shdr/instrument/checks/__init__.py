"""The checker: one module for each kind of finding."""
