"""What the front ends share: from typed values, places and calls to the IR's scalars and statements.

A front end parses, checks types and reports errors in its language's words. It hands this package only what is valid.

    types, layouts      composite types, and their offsets and strides in memory
    values, storage     operands: values, and places in variables or in memory
    pointers            addresses as scalars
    conversions         rounding modes, and bfloat16
    lowering            the state of one translation: builder, ports, globals, and the limits on sizes
    operators, choices  component-wise and matrix operators; `&&`, `||` and `?:`
    cooperative         cooperative matrices
    jumps               `goto` and `switch` as structured control flow
    functions           passing composite arguments and results; `host_calls` calls a function from Python
    resources           ports for blocks, uniforms and images, and specialization constants
    synchronisation     fences and barriers, from scopes and memory semantics
    builtins, textures  calls into `shdr.library`, and what an invocation knows of its launch
"""
