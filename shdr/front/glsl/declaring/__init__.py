"""Checks and lowers declarations: of types, variables, resources and functions."""
