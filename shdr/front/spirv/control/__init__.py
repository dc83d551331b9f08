"""Functions, and their graphs of blocks as structured statements."""
