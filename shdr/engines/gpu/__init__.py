"""The GPU engine: exports a GLSL shader for the driver's own compiler, and runs it through moderngl and EGL."""

from shdr.engines.gpu.device import device_name
from shdr.engines.gpu.engine import GpuEngine

__all__ = ["GpuEngine", "device_name"]
