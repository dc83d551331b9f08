"""Shadow state: what the checks remember of memory, and of the order in which invocations reached it."""
