"""Analyses of the lane IR. None changes it."""
