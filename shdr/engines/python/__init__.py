"""The plain Python engine. It defines what a program means, and shares no mask logic with the SIMD engine."""

from shdr.engines.python.launch import PythonCode, prepare

__all__ = ["PythonCode", "prepare"]
