"""The runtime as a device: bytes are bound by index or by binding, and commands run in order.

Nothing here knows a resource's name or an array's dtype. `runtime.binding` adds those for Python's callers, and
`hosts` adds other programs' interfaces.
"""
