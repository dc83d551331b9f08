"""Builds the lane IR of a gang from the IR of one invocation."""
