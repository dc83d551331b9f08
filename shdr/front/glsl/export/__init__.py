"""Prints a checked shader's syntax tree as stand-alone GLSL for another profile."""

from shdr.front.glsl.export.shader import Exported, export, export_for_launch
from shdr.front.glsl.export.targets import TARGETS, LaunchFacts

__all__ = ["TARGETS", "Exported", "LaunchFacts", "export", "export_for_launch"]
