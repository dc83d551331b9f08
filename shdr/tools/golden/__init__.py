"""Golden tests: their descriptions, recordings and comparisons."""
