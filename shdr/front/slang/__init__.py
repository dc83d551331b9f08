"""HLSL and Slang. Slang's compiler makes SPIR-V of them, and the SPIR-V front end takes over from there."""

from shdr.front.slang.module import SlangModule, read

__all__ = ["SlangModule", "read"]
