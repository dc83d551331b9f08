#include "check.h"

#define NEAR(x, wanted) CHECK(fabs((x) - (wanted)) <= 1e-6f * fabs(wanted))

TEST {
    float f = one, whole, nan = NAN * f;
    int exponent;
    SAME(float4, round((float4)(0.5f, -2.5f, 0.49999997f, 8388609) * f), 1, -3, 0, 8388609);
    SAME(float2, rint((float2)(0.5f, 1.5f) * f), 0, 2);
    CHECK(fract(-1.25f * f, &whole) == 0.75f && whole == -2 && fract(-1e-20f * f, &whole) < 1);
    CHECK(modf(-1.25f * f, &whole) == -0.25f && whole == -1 && frexp(12 * f, &exponent) == 0.75f && exponent == 4);
    CHECK(remquo(7 * f, 2.0f, &exponent) == -1 && exponent == 4 && fmod(-7 * f, 2.0f) == -1);
    CHECK(sincos(0 * f, &whole) == 0 && whole == 1);
    SAME(float2, ldexp((float2)(f, 3), 2), 4, 12);
    CHECK(fdim(3.0f, f) == 2 && fdim(f, 3.0f) == 0 && isnan(fdim(nan, f)));
    CHECK(maxmag(-3.0f, f) == -3 && minmag(-3.0f, f) == 1 && fmax(nan, f) == 1 && fmin(f, nan) == 1);
    CHECK(copysign(2.0f, -0.0f * f) == -2 && sign(nan) == 0 && sign(-3 * f) == -1 && mad(f, 2.0f, 3.0f) == 5);
    SAME(float2, clamp((float2)(-f, 5), 0.0f, 2.0f), 0, 2);
    SAME(float2, mix((float2)(0, 4), (float2)(8, 0), 0.25f * f), 2, 3);
    SAME(float2, step(f, (float2)(0.5f, 1)), 0, 1);
    CHECK(smoothstep(0.0f, 2.0f, f) == 0.5f);
    NEAR(degrees(M_PI_F * f), 180.0f);
    NEAR(pow(2 * f, 0.5f), M_SQRT2_F);
    NEAR(native_exp(f) * half_recip(2 * f), M_E_F / 2);

    CHECK(dot((float4)(f, 2, 3, 4), (float4)(2)) == 20 && distance((float2)(f, 1), (float2)(4, 5)) == 5);
    SAME(float4, cross((float4)(f, 0, 0, 7), (float4)(0, 1, 0, 7)), 0, 0, 1, 0);
    NEAR(length((float2)(3e30f, 4e30f) * f), 5e30f);
    NEAR(length((float2)(3e-30f, 4e-30f) * f), 5e-30f);
    NEAR(normalize((float3)(3e30f, 0, 4e30f) * f).z, 0.8f);
    NEAR(normalize((float2)(3e-30f, 4e-30f) * f).x, 0.6f);
    SAME(float2, normalize((float2)(0 * f)), 0, 0);
    SAME(float2, normalize((float2)(-INFINITY, f)), -1, 0);

    float4 odd = (float4)(f, nan, INFINITY, -1e-40f);
    SAME(int4, isfinite(odd), -1, 0, 0, -1);
    SAME(int4, isnormal(odd), -1, 0, 0, 0);
    SAME(int4, isunordered(odd, (float4)1), 0, -1, 0, 0);
    SAME(int4, islessgreater(odd, (float4)1), 0, 0, -1, -1);
    SAME(long2, signbit((double2)(-0.0 * f, f)), -1, 0);
    CHECK(isinf(odd.z) == 1 && isgreater(f, nan) == 0 && isnotequal(nan, nan) == 1);
    CHECK(any((int2)(one, -1)) && !all((int2)(one, -1)) && !any(one) && select(1.0f, 2.0f, one) == 2);
    SAME(float2, select((float2)1, (float2)2, (uint2)(one, UINT_MAX)), 1, 2);
    CHECK(bitselect(f, -2.0f, -0.0f) == -1);
}
