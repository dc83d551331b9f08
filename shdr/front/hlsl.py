"""HLSL, which Slang's compiler reads too."""

from shdr.front.slang import SlangModule
from shdr.front.text.settings import Settings
from shdr.ir.program import Stage
from shdr.support.span import SourceFile


def read(file: SourceFile, settings: Settings, stage: Stage | None) -> SlangModule:
    return SlangModule(file, settings, stage, "hlsl")
