#include "check.h"
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

enum Colour { RED, GREEN = 5, BLUE, BELOW = -2, LAST };

TEST {
    uchar byte = 200 * one;
    char tiny = -one;
    CHECK(byte + byte == 400);
    CHECK((uchar)(byte + byte) == 144);
    CHECK(~byte == -201 && -byte == -200);
    CHECK((byte += 100) == 44);
    CHECK(tiny == -1 && (uchar)tiny == 255 && (uint)tiny == UINT_MAX && (ulong)tiny == ULONG_MAX);
    CHECK(-one > 1u && -one < 1L && (long)-one < 1u && -one > 1ul);
    CHECK(-7 * one / 2 == -3 && -7 * one % 2 == -1 && 7u * one / 2 == 3);
    CHECK(one << 33 == 2 && 1L << 33 * one == 0x200000000 && (uchar)one << 9 == 512);
    CHECK(-8 * one >> 1 == -4 && -8u * one >> 1 == 0x7ffffffc && -8 * one >> 1u == -4);
    CHECK(sizeof(2147483647) == 4 && sizeof(2147483648) == 8 && sizeof(0xffffffff) == 4 && sizeof(1l) == 8);
    CHECK(010 == 8 && 0x1F == 31 && 0b101 == 5 && 'a' == 97 && '\n' == 10 && '\xff' == -1 && '\101' == 65);
    CHECK(sizeof(1.0) == 8 && sizeof(1.f) == 4 && sizeof(1.0h) == 2 && 0x1.8p1f == 3 && .5e1 == 5);
    CHECK(sizeof(one * 1.0h) == 2 && sizeof(1.0h * 1.0f) == 4 && sizeof(1ul * 1.0f) == 4);
    CHECK(0.1f * one != 0.1 && (float)(0.1 * one) == 0.1f);
    CHECK((half)(2049 * one) == 2048 && 2048.0h + (half)one == 2048);
    CHECK((int)(-2.9f * one) == -2 && (float)(16777217 * one) == 16777216);
    CHECK((half)(1.00048828125 + 0x1p-40 * one) == 1.0009765625h);

    bool flag = 0.5f * one;
    CHECK(flag == 1 && flag + flag == 2 && sizeof(flag) == 1 && (bool)(256 * one) && !false);
    CHECK(BLUE == 6 && LAST == -1 && sizeof(enum Colour) == 4);

    int i = one;
    CHECK(i++ == 1 && i == 2 && ++i == 3 && i-- == 3 && --i == 1);
    CHECK((i *= 2.6f) == 2 && (i <<= 3) == 16 && (i %= 5) == 1 && (i |= 6) == 7 && (i ^= 1) == 6 && (i &= 3) == 2);
    int j = i = 7;
    CHECK((i = 1, j += i, j) == 8);
    CHECK((one || i++) && !(!one && i++) && i == 1);
    CHECK((one ? i++ : j++) == 1 && i == 2 && j == 8);
    CHECK((one ? 1 : 2.5f) / 2 == 0.5f && (one ? -1 : 0u) > 0);
    CHECK(sizeof(i++) == 4 && i == 2);
    CHECK(({ int twice = 2 * i; twice + 1; }) == 5);
    CHECK(_Generic(1.0f, int: 1, float: 2, default: 3) == 2);
    __typeof__(byte) wrapped = 257 * one;
    CHECK(wrapped == 1);
    CHECK(isnan(NAN) && isinf(INFINITY) && FLT_MAX < INFINITY && 1 + FLT_EPSILON > 1 && M_PI_F == (float)M_PI);
}
