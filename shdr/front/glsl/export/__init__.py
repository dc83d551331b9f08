"""Prints a checked shader's syntax tree as stand-alone GLSL for another profile."""

from shdr.front.glsl.export.shader import Exported, export, export_for_launch
from shdr.front.glsl.export.targets import TARGETS, Launch

__all__ = ["TARGETS", "Exported", "Launch", "export", "export_for_launch"]
