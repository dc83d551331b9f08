"""Checks and lowers expressions."""
