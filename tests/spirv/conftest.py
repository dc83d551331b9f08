"""Modules are made with Khronos's tools, and HLSL needs Slang. Without one, the tests that need it skip."""

import importlib.util
import shutil
import subprocess

import numpy as np
import pytest

# One invocation for each row of a buffer of uvec4, whose first two numbers are %x and %y. The body sets %result.
ROWS = """
    OpCapability Shader
    OpMemoryModel Logical GLSL450
    OpEntryPoint GLCompute %main "main"
    OpExecutionMode %main LocalSize 4 1 1
    {annotations}
    OpDecorate %index BuiltIn LocalInvocationIndex
    OpDecorate %Rows ArrayStride 16
    OpDecorate %Block Block
    OpMemberDecorate %Block 0 Offset 0
    OpDecorate %rows DescriptorSet 0
    OpDecorate %rows Binding 0
    %void = OpTypeVoid
    %Main = OpTypeFunction %void
    %bool = OpTypeBool
    %uint = OpTypeInt 32 0
    %float = OpTypeFloat 32
    %Row = OpTypeVector %uint 4
    %Rows = OpTypeRuntimeArray %Row
    %Block = OpTypeStruct %Rows
    %ToBlock = OpTypePointer StorageBuffer %Block
    %ToRow = OpTypePointer StorageBuffer %Row
    %ToIndex = OpTypePointer Input %uint
    %ToLocal = OpTypePointer Function %uint
    %0u = OpConstant %uint 0
    %1u = OpConstant %uint 1
    %2u = OpConstant %uint 2
    %10u = OpConstant %uint 10
    {declarations}
    %rows = OpVariable %ToBlock StorageBuffer
    %index = OpVariable %ToIndex Input
    {functions}
    %main = OpFunction %void None %Main
    %start = OpLabel
    %local = OpVariable %ToLocal Function
    %me = OpLoad %uint %index
    %place = OpAccessChain %ToRow %rows %0u %me
    %row = OpLoad %Row %place
    %x = OpCompositeExtract %uint %row 0
    %y = OpCompositeExtract %uint %row 1
    {body}
    OpStore %place %result
    OpReturn
    OpFunctionEnd
"""


def run_tool(name, *arguments):
    if not shutil.which(name):
        pytest.skip(f"{name} is not installed")
    done = subprocess.run([name, *arguments], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture
def assembled(tmp_path):
    """The module of `ROWS` with some parts filled in."""

    def assemble(body, annotations="", declarations="", functions=""):
        text = ROWS.format(body=body, annotations=annotations, declarations=declarations, functions=functions)
        (tmp_path / "rows.spvasm").write_text(text)
        run_tool("spirv-as", "--target-env", "spv1.4", tmp_path / "rows.spvasm", "-o", tmp_path / "rows.spv")
        return (tmp_path / "rows.spv").read_bytes()

    return assemble


@pytest.fixture
def rows_after(assembled, build):
    """Runs such a module on four rows, and gives their columns as signed numbers."""

    def run(x, y, body, **parts):
        rows = np.zeros((4, 4), np.int32)
        rows[:, 0], rows[:, 1] = x, y
        build(assembled(body, **parts))[1](rows.view(np.uint32))
        return rows.T.tolist()

    return run


@pytest.fixture
def compiled(tmp_path):
    """The path of the module that glslang makes of some GLSL, and then spirv-opt with `passes`."""

    def compile(source, *flags, stage="comp", passes=()):
        glsl, module = tmp_path / f"source.{stage}", tmp_path / f"{stage}.spv"
        glsl.write_text(source if "#version" in source else f"#version 450\n{source}")
        target = [] if "-G" in flags else ["--target-env", "vulkan1.1"]
        run_tool("glslangValidator", *target, *flags, glsl, "-o", module)
        if passes:
            run_tool("spirv-opt", *passes, module, "-o", module)
        return module

    return compile


@pytest.fixture
def slang():
    if not importlib.util.find_spec("slangpy"):
        pytest.skip("Slang's compiler is not installed: pip install slangpy")
