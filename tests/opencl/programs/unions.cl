#include "check.h"

// The members of these are the same scalars, so they are kept in variables.
typedef union { struct { double x, y; }; struct { double real, imag; }; double2 both; } Complex;
typedef union { int2 pair; struct { int low, high; }; } Range;
typedef struct { char tag; Complex z; Range range; } Tagged;
typedef union { global int *words; global float *reals; } Either;
// These stay in memory.
typedef union { double real; ulong bits; } Wide;
typedef union { struct { int a; long b; } apart; struct __attribute__((packed)) { int a; long b; } close; } Shifted;

constant Complex UNITS[] = {{{1, 0}}, {.imag = 1}, {.both = (double2)(-1, 0)}};

Complex times(Complex a, Complex b) { return (Complex){{a.x * b.x - a.y * b.y, a.real * b.imag + a.imag * b.real}}; }

void conjugate(Complex *z) { z->imag = -z->y; }

Wide negated(Wide wide) {
    wide.bits ^= 1ul << 63;
    return wide;
}

TEST {
    CHECK(sizeof(Complex) == 16 && sizeof(Tagged) == 48 && sizeof(Range) == 8);
    Complex z = {.real = 3 * one, 4}, w = times(z, UNITS[one]);
    CHECK(w.x == -4 && w.imag == 3 && w.both.y == 3 && times(w, UNITS[2]).both.x == 4);
    z.both.yx = (double2)(5, 6);
    CHECK(z.real == 6 && z.y == 5 && (one ? z : w).imag == 5);
    conjugate(&w);
    CHECK(w.both.y == -3);

    Range range = {.high = 7 * one};
    CHECK(range.pair.x == 0 && range.pair.y == 7);
    Tagged tagged = {1, z, {.high = 9}}, other = tagged;
    other.z.x++;
    CHECK(other.z.real == 7 && tagged.z.real == 6 && other.range.pair.y == 9);

    global Range *ranges = (global Range *)scratch;
    ranges[one] = other.range;
    Either either = {.reals = (global float *)scratch};
    CHECK(either.words[3] == 9 && ranges[1].high == 9 && either.words[4] == 0);

    Wide wide = {2.5 * one};
    CHECK(negated(wide).real == -2.5 && wide.bits == 0x4004000000000000);
    Shifted shifted = {{one, 2}};
    CHECK(shifted.close.a == 1 && shifted.close.b >> 32 == 2);
}
