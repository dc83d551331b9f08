#include "check.h"
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

TEST {
    for (int i = 0; i < 16; i++) scratch[i] = i;
    SAME(int3, vload3(one, scratch + 1), 4, 5, 6);
    vstore3((int3)(-1), one, scratch);
    SAME(int8, vload8(0, scratch), 0, 1, 2, -1, -1, -1, 6, 7);

    global half *halves = (global half *)scratch;
    vstorea_half3((float3)(1, 2, 3), one, halves);
    SAME(float3, vload_half3(0, halves + 4), 1, 2, 3);
    vstore_half_rtp(2049.0f * one, 0, halves);
    vstore_half_rtz(1e9f * one, 1, halves);
    vstore_half2_rtn((float2)(-2049.0f * one, -1e-9f), 1, halves);
    SAME(float4, vload_half4(0, halves), 2050, 65504, -2050, -0x1p-24f);

    SAME(uchar4, as_uchar4(0x04030201 * one), 1, 2, 3, 4);
    SAME(short4, as_short4((int2)(0x20001 * one, -1)), 1, 2, -1, -1);
    CHECK(as_ulong((ushort4)(one, 0, 0, 2)) == 0x2000000000001 && as_float(0x40000000 * one) == 2);
    SAME(int3, as_int3((uint4)(one, 2, 3, 4)), 1, 2, 3);
    SAME(int4, shuffle((int2)(7, 8), (uint4)(one, 0, 3, 6)), 8, 7, 8, 7);
    SAME(int2, shuffle2((int4)(1, 2, 3, 4), (int4)(5, 6, 7, 8), (uint2)(6 * one, 9)), 7, 2);

    scratch[0] = 5;
    CHECK(atomic_add(scratch, 2) == 5 && atomic_sub(scratch, 3) == 7 && atomic_inc(scratch) == 4);
    CHECK(atom_dec(scratch) == 5 && atomic_min(scratch, -1) == 4 && atomic_max((global uint *)scratch, 1u) == -1u);
    CHECK(atomic_and(scratch, 6) == -1 && atomic_or(scratch, 1) == 6 && atomic_xor(scratch, 2) == 7);
    CHECK(atomic_cmpxchg(scratch, 4, 0) == 5 && atomic_cmpxchg(scratch, 5, 0) == 5);
    CHECK(atomic_xchg((global float *)scratch, 2.0f) == 0 && scratch[0] == 0x40000000);

    global atomic_int *counter = (global atomic_int *)scratch;
    int expected = 1;
    atomic_store(counter, 3);
    CHECK(!atomic_compare_exchange_strong(counter, &expected, 8) && expected == 3);
    CHECK(atomic_compare_exchange_strong(counter, &expected, 8) && atomic_load(counter) == 8);
    CHECK(atomic_fetch_sub_explicit(counter, 2, memory_order_relaxed, memory_scope_device) == 8);
    CHECK(atomic_exchange(counter, 0) == 6);
    global atomic_flag *flag = (global atomic_flag *)scratch;
    CHECK(!atomic_flag_test_and_set(flag) && atomic_flag_test_and_set(flag));
}
