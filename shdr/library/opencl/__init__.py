"""The built-in functions that only OpenCL has. All are private; `shdr.front.opencl.builtins` gives them their names."""

from shdr.library.opencl import floats, images, integers

BUILTINS = [*floats.BUILTINS, *integers.BUILTINS, *images.BUILTINS]
