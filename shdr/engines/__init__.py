"""What runs a program: compiled SIMD code, plain Python, or a GPU."""
