"""Transforms of the lane IR."""
