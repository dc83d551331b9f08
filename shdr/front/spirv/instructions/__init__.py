"""A handler for each instruction that may lie in a block, by its title: "OpIAdd", or "GLSL.std.450 Sqrt".

A handler gives its result's scalars or operand, and the translator checks that against the result's type.
"""
