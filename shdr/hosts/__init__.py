"""Other programs' interfaces to a GPU, on `runtime.device`: an OpenCL platform and a back end of wgpu-py.

They run inside the program's own process. `session` is their link to the `shdr exec` that started it.
"""
