"""The GLSL front end: from a source file to the IR."""
