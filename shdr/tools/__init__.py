"""The command line, and the data files, jobs and golden tests that it works with."""
