"""OpenCL's functions, under their own names, and the objects that they make. `calls` says how they are called."""
