#include "check.h"

typedef float4 Quad;
typedef int Pair __attribute__((ext_vector_type(2)));

TEST {
    int4 v = (int4)(one, 2, 3, 4);
    SAME(int4, v.wzyx, 4, 3, 2, 1);
    SAME(int8, (int8)(v.zw, 0, v.xxy, (int2)(9)), 3, 4, 0, 1, 1, 2, 9, 9);
    SAME(int4, (int4)((0, one)), 1, 1, 1, 1);
    SAME(float4, (Quad)one * 2, 2, 2, 2, 2);
    CHECK((int4)(5, 6, 7, 8).z == 7 && (Pair)(one, 2).yx.x == 2 && v.a == 4 && v.S1 == 2);
    CHECK(sizeof(float3) == 16 && sizeof(char16) == 16 && vec_step(float3) == 4 && vec_step(v.xy) == 2);

    int16 wide = (int16)(v, v + 4, v + 8, v + 12);
    SAME(int4, wide.s0fAb, 1, 16, 11, 12);
    SAME(int4, wide.odd.hi, 10, 12, 14, 16);
    SAME(int2, wide.lo.even.lo, 1, 3);
    wide.even.lo = -v;
    SAME(int8, wide.lo, -1, 2, -2, 4, -3, 6, -4, 8);
    int3 triple = v.xyz;
    triple.hi = (int2)(7, 8);
    SAME(int3, triple, 1, 2, 7);
    v = v.yxwz;
    SAME(int4, v, 2, 1, 4, 3);
    v.xy += v.yx;
    SAME(int4, v++, 3, 3, 4, 3);
    v[one] = v[2 * one] * 2;
    SAME(int4, v, 4, 10, 5, 4);

    SAME(int4, v > 4, 0, -1, -1, 0);
    SAME(int4, !(v - 4), -1, 0, 0, -1);
    SAME(int4, v - 4 && v - 5, 0, -1, 0, 0);
    SAME(long2, (double2)(one, 0) == 1.0, -1, 0);
    SAME(char2, (uchar2)(one, 0) != (uchar2)(0), -1, 0);
    SAME(int4, (int4)(0, 1, -1, INT_MIN) * one ? 1 : 2, 2, 2, 1, 1);
    SAME(int2, one ? v.xy : 0, 4, 10);
    SAME(uchar2, (uchar2)(200 * one) + (uchar2)(100), 44, 44);
    SAME(uchar2, (uchar2)(one) << (uchar2)(9, 7), 2, 128);
    int2 braced = {one, 2};
    SAME(int2, braced, 1, 2);

    global int4 *stored = (global int4 *)scratch;
    stored[1] = (int4)(1, 2, 3, 4);
    stored[one].wx = (int2)(8, 9);
    stored[1].yz *= 10;
    CHECK(scratch[4] == 9 && scratch[5] == 20 && scratch[6] == 30 && scratch[7] == 8);
    SAME(int3, stored[1].wxw, 8, 9, 8);
    SAME(int2, stored[1].wzyx.lo, 8, 30);
    CHECK(stored[1][one] == 20);
}
