"""A run of a shader or a pipeline, described as data. The command line and golden tests both come down to a `Job`."""
