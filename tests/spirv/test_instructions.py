"""Instructions and control flow that GLSL cannot spell, written in assembly."""

import numpy as np
import pytest

import shdr


def bits(*floats):
    return np.float32(floats).view(np.int32).tolist()


def test_opcodes_decide_signedness(rows_after):
    body = """
        %mod = OpSMod %uint %x %y
        %rem = OpSRem %uint %x %y
        %shifted = OpShiftRightArithmetic %uint %x %1u
        %less = OpULessThan %bool %x %y
        %flag = OpSelect %uint %less %1u %0u
        %result = OpCompositeConstruct %Row %mod %rem %shifted %flag"""
    columns = rows_after([7, -7, 7, -6], [3, 3, -3, -3], body)
    assert columns == [[1, 2, -2, 0], [1, -1, 1, 0], [3, -4, 3, -3], [0, 0, 1, 1]]


def test_unordered_comparisons_hold_for_a_nan(rows_after):
    body = "%a = OpBitcast %float %x\n%b = OpBitcast %float %y\n"
    for number, name in enumerate(["FUnordLessThan", "FUnordEqual", "FOrdNotEqual", "FUnordGreaterThanEqual"]):
        body += f"%t{number} = Op{name} %bool %a %b\n%r{number} = OpSelect %uint %t{number} %1u %0u\n"
    body += "%result = OpCompositeConstruct %Row %r0 %r1 %r2 %r3"
    columns = rows_after(bits(1, 2, 3, np.nan), bits(2, 2, 2, 2), body)
    assert columns == [[1, 0, 0, 1], [0, 1, 0, 1], [1, 0, 1, 0], [0, 1, 1, 1]]


@pytest.mark.parametrize(("annotations", "lost"), [("", 2.0**-24), ("OpDecorate %product NoContraction", 0)])
def test_a_product_fuses_with_a_sum_unless_that_is_forbidden(rows_after, annotations, lost):
    body = """
        %a = OpBitcast %float %x
        %b = OpBitcast %float %y
        %product = OpFMul %float %a %a
        %difference = OpFSub %float %product %b
        %bits = OpBitcast %uint %difference
        %result = OpCompositeInsert %Row %bits %row 3"""
    assert rows_after(bits(1 + 2.0**-12), bits(1 + 2.0**-11), body, annotations=annotations)[3] == bits(lost) * 4


def test_a_mixed_dot_product_sums_halves_in_floats(rows_after):
    body = """
        %pair = OpBitcast %Pair %x
        %addend = OpBitcast %float %y
        !0x00061B04 %float %sum %pair %pair %addend ; OpFDot2MixAcc32VALVE, which older assemblers lack
        %bits = OpBitcast %uint %sum
        %result = OpCompositeInsert %Row %bits %row 3"""
    declarations = "%half = OpTypeFloat 16\n%Pair = OpTypeVector %half 2"
    columns = rows_after(np.float16([300, 3]).view(np.int32), bits(0.5), body, declarations=declarations)
    assert columns[3] == bits(90009.5) * 4


def test_a_conversion_rounds_as_it_is_decorated(rows_after):
    body = """
        %a = OpBitcast %float %x
        %narrow = OpFConvert %half %a
        %wide = OpFConvert %float %narrow
        %quantized = OpQuantizeToF16 %float %a
        %c = OpBitcast %uint %wide
        %d = OpBitcast %uint %quantized
        %result = OpCompositeConstruct %Row %x %y %c %d"""
    parts = {"annotations": "OpDecorate %narrow FPRoundingMode RTZ", "declarations": "%half = OpTypeFloat 16"}
    columns = rows_after(bits(2049.5, -2049.5, 1e6, 2.0**-15), 0, body, **parts)
    assert columns[2:] == [bits(2048, -2048, 65504, 2.0**-15), bits(2050, -2050, np.inf, 0)]


def test_a_value_made_in_a_loop_outlasts_it_and_phis_swap_at_once(rows_after):
    body = """
        OpBranch %head
        %head = OpLabel
        %a = OpPhi %uint %me %start %b %step
        %b = OpPhi %uint %y %start %a %step
        %lap = OpPhi %uint %0u %start %next %step
        %twice = OpIMul %uint %lap %2u
        %again = OpULessThan %bool %lap %x
        OpLoopMerge %done %step None
        OpBranchConditional %again %step %done
        %step = OpLabel
        %next = OpIAdd %uint %lap %1u
        OpBranch %head
        %done = OpLabel
        %result = OpCompositeConstruct %Row %a %b %lap %twice"""
    assert rows_after([0, 1, 2, 5], 70, body) == [[0, 70, 2, 70], [70, 1, 70, 3], [0, 1, 2, 5], [0, 2, 4, 10]]


def test_the_arms_of_a_selection_may_meet_ahead_of_its_merge_block(rows_after):
    body = """
        %first = OpULessThan %bool %x %2u
        OpSelectionMerge %done None
        OpBranchConditional %first %early %late
        %early = OpLabel
        %leaves = OpIEqual %bool %x %0u
        OpBranchConditional %leaves %done %both
        %late = OpLabel
        OpBranch %both
        %both = OpLabel
        %from = OpPhi %uint %1u %early %2u %late
        %sum = OpIAdd %uint %from %10u
        OpBranch %done
        %done = OpLabel
        %value = OpPhi %uint %y %early %sum %both
        %result = OpCompositeInsert %Row %value %row 3"""
    assert rows_after([0, 1, 2, 3], 5, body)[3] == [5, 11, 12, 12]


def test_a_switch_on_64_bits_falls_through(rows_after):
    body = """
        %pair = OpCompositeConstruct %Pair %x %y
        %wide = OpBitcast %ulong %pair
        OpSelectionMerge %done None
        OpSwitch %wide %done 1 %low 0x100000001 %high
        %low = OpLabel
        OpBranch %high
        %high = OpLabel
        %entered = OpPhi %uint %1u %start %10u %low
        OpBranch %done
        %done = OpLabel
        %value = OpPhi %uint %0u %start %entered %high
        %result = OpCompositeInsert %Row %value %row 3"""
    declarations = "%ulong = OpTypeInt 64 0\n%Pair = OpTypeVector %uint 2"
    assert rows_after([1, 1, 0, 1], [0, 1, 1, 2], body, declarations=declarations)[3] == [10, 1, 0, 0]


def test_a_variable_pointer_is_chosen_and_moved(rows_after):
    declarations = "%Table = OpTypeArray %uint %10u\n%ToTable = OpTypePointer Workgroup %Table\n"
    declarations += "%ToCell = OpTypePointer Workgroup %uint\n%left = OpVariable %ToTable Workgroup\n"
    declarations += "%right = OpVariable %ToTable Workgroup"
    body = """
        %a = OpAccessChain %ToCell %left %1u
        %b = OpAccessChain %ToCell %right %2u
        %is_left = OpIEqual %bool %x %0u
        %chosen = OpSelect %ToCell %is_left %a %b
        %own = OpPtrAccessChain %ToCell %chosen %me
        OpStore %own %y
        %distance = OpPtrDiff %uint %own %chosen
        %at = OpIAdd %uint %me %2u
        %cell = OpAccessChain %ToCell %right %at
        %seen = OpLoad %uint %cell
        %is_same = OpPtrEqual %bool %own %cell
        %flag = OpSelect %uint %is_same %1u %0u
        %result = OpCompositeConstruct %Row %x %distance %seen %flag"""
    columns = rows_after([0, 1, 1, 0], [5, 6, 7, 8], body, declarations=declarations)
    assert columns[1:] == [[0, 1, 2, 3], [0, 6, 7, 0], [0, 1, 1, 0]]


def test_two_pointer_parameters_may_point_to_one_variable(rows_after):
    functions = """
        %both = OpFunction %uint None %Both
        %p = OpFunctionParameter %ToLocal
        %q = OpFunctionParameter %ToLocal
        %inside = OpLabel
        OpStore %p %10u
        %through = OpLoad %uint %q
        OpReturnValue %through
        OpFunctionEnd"""
    body = """
        OpStore %local %x
        %seen = OpFunctionCall %uint %both %local %local
        %after = OpLoad %uint %local
        %result = OpCompositeConstruct %Row %x %y %seen %after"""
    declarations = "%Both = OpTypeFunction %uint %ToLocal %ToLocal"
    assert rows_after(3, 0, body, functions=functions, declarations=declarations)[2:] == [[10] * 4] * 2


def test_a_large_value_keeps_what_its_variable_held(rows_after):
    declarations = "%100u = OpConstant %uint 100\n%Large = OpTypeArray %uint %100u\n"
    declarations += "%ToLarge = OpTypePointer Private %Large\n%ToPart = OpTypePointer Private %uint\n"
    declarations += "%zeros = OpConstantNull %Large\n%large = OpVariable %ToLarge Private %zeros"
    body = """
        %part = OpAccessChain %ToPart %large %10u
        OpStore %part %x
        %before = OpLoad %Large %large
        OpStore %part %y
        %changed = OpCompositeInsert %Large %me %before 99
        %a = OpCompositeExtract %uint %changed 10
        %b = OpCompositeExtract %uint %changed 99
        %c = OpCompositeExtract %uint %before 99
        %result = OpCompositeConstruct %Row %a %b %c %x"""
    assert rows_after(4, 5, body, declarations=declarations)[:3] == [[4] * 4, [0, 1, 2, 3], [0] * 4]


def test_what_is_unsupported_matters_only_where_it_is_reached(assembled):
    parts = {
        "annotations": "OpDecorate %traces SpecId 7",
        "declarations": "%Query = OpTypeRayQueryKHR\n%traces = OpSpecConstantFalse %bool",
    }
    body = """
        OpSelectionMerge %done None
        OpBranchConditional %traces %tracing %done
        %tracing = OpLabel
        OpEmitVertex
        OpBranch %done
        %done = OpLabel
        %result = OpCopyObject %Row %row"""
    module = assembled(body, **parts)
    shdr.compile(module)
    with pytest.raises(shdr.CompileError, match="does not support the instruction OpEmitVertex"):
        shdr.compile(module, constants={7: True})


def test_without_lines_a_finding_names_the_function_and_the_instruction(assembled):
    kernel = shdr.compile(assembled("%result = OpCopyObject %Row %row"), check=True, engine="python")
    with pytest.raises(shdr.CheckError) as caught:
        kernel[1](np.zeros((3, 4), np.uint32))
    load, store = map(str, caught.value.findings)
    assert "= OpLoad" in load and "OpStore" in store and "in main" in load
