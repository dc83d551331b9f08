"""The OpenCL C front end: from source to IR.

`parsing` makes the tree. A `Context` walks it with the rules of `declaring`, `evaluating`, `statements` and
`functions`, which check C's types and leave the rest to `shdr.lower`.
"""

from shdr.front.opencl.translation import Translation, read

__all__ = ["Translation", "read"]
