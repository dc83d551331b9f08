"""What the checks learn from the program before it runs, mostly to leave out tests that cannot fail."""
