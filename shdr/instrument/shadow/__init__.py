"""Shadow memory: what the checks remember of each byte."""
