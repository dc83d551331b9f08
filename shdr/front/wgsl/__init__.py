"""The WGSL front end: from a source file to the IR.

syntax      words, template lists, the grammar's tree
check       WGSL's rules; makes the tree in `typed`, with the types in `types`
builtins    the built-in functions: their overloads, and what each emits
lowering    from the typed tree to IR, over `shdr.lower`
"""

from shdr.front.wgsl.translation import read

__all__ = ["read"]
