"""The lane IR: single-assignment values, and the structured steps that use them."""
