"""The vertex and fragment stages, as passes from IR to IR.

A front end makes a program whose entry is the bare shader, with its inputs and outputs in global variables, and
describes those in a `StageInterface`. `discard` is a `Stop`. The passes leave the front end's functions as they are,
so entry points may share them.
"""

from shdr.lower.stages.fragments import fragment
from shdr.lower.stages.varyings import Touched, varying
from shdr.lower.stages.vertices import link, vertex

__all__ = ["Touched", "fragment", "link", "varying", "vertex"]
