"""The OpenCL C front end: from source to IR.

`parser` makes the tree, and `context` walks it with the rules of `declarations`, `expressions`, `statements` and
`functions`. Those work on `values` and `places` of the `types`, and know nothing else of the syntax.
"""

from shdr.front.opencl.translation import Translation, read

__all__ = ["Translation", "read"]
