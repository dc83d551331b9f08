"""Makes shdr/front/spirv/reading/numbers.txt from Khronos's spirv-headers.

python tests/spirv/numbers_table.py /usr/include/spirv/unified1 > shdr/front/spirv/reading/numbers.txt
"""

import json
import sys
from pathlib import Path

ENUMERATIONS = ["ExecutionModel", "ExecutionMode", "StorageClass", "Dim", "Decoration", "BuiltIn", "GroupOperation"]
SETS = {
    "GLSL.std.450": "glsl.std.450",
    "SPV_AMD_shader_trinary_minmax": "spv-amd-shader-trinary-minmax",
    "NonSemantic.DebugPrintf": "nonsemantic.debugprintf",
    "NonSemantic.Shader.DebugInfo.100": "nonsemantic.shader.debuginfo.100",
}
LETTERS = {"IdResultType": "t", "IdResult": "r", "ImageOperands": "lI", "PairIdRefIdRef": "i", "LiteralString": "s"}


def pattern(instruction):
    letters = ""
    for operand in instruction.get("operands", ()):
        letter = LETTERS.get(operand["kind"], "i" if operand["kind"].startswith("Id") else "l")
        letters += letter.upper() if "quantifier" in operand else letter
    return letters


def lines(folder):
    core = json.loads((folder / "spirv.core.grammar.json").read_text("utf-8"))
    yield "# Numbers and names from Khronos's spirv-headers, made by tests/spirv/numbers_table.py."
    yield "[Op]"
    for each in core["instructions"]:
        yield f"{each['opcode']} {each['opname'].removeprefix('Op')} {pattern(each)}".rstrip()
    for kind in core["operand_kinds"]:
        if kind["kind"] in ENUMERATIONS:
            yield f"[{kind['kind']}]"
            yield from (f"{each['value']} {each['enumerant']}" for each in kind["enumerants"])
    for name, file in SETS.items():
        yield f"[{name}]"
        instructions = json.loads((folder / f"extinst.{file}.grammar.json").read_text("utf-8"))["instructions"]
        yield from (f"{each['opcode']} {each['opname']} {pattern(each)}".rstrip() for each in instructions)


if __name__ == "__main__":
    print("\n".join(lines(Path(sys.argv[1]))))
