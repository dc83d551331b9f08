#include "check.h"

int classify(int n) {
    int seen = 0;
    switch (n) {
        int unreached;
        case 1: seen += 1;
        case 2: case 3: { int ten = 10; seen += ten; } break;
        default: seen += 100;
        case 4: unreached = 1000; seen += unreached; break;
        case -1: return -1;
    }
    return seen;
}

int borrow(int n) {
    int path = 0;
    switch (n) {
        case 1: path = 1;
        shared: path = 10 * path + 2;
        case 2: path = 10 * path + 3; break;
        case 3: goto shared;
    }
    return path;
}

int duff(int n) {
    int steps = 0, rounds = (n + 3) / 4;
    switch (n % 4) {
        case 0: do { steps++;
        case 3: steps++;
        case 2: steps++;
        case 1: steps++;
        } while (--rounds > 0);
    }
    return steps;
}

int collatz(int n) {
    int steps = 0;
again:
    if (n == 1) goto done;
    int next = n % 2 ? 3 * n + 1 : n / 2;
    n = next;
    steps++;
    goto again;
done:
    return steps;
}

// Either label can be reached first, so this is no nest of loops.
int tangle(int n) {
    int path = 0;
    if (n % 2) goto odd;
even:
    path = 10 * path + 2;
    if (--n <= 0) return path;
odd:
    path = 10 * path + 1;
    if (--n > 0) goto even;
    return path;
}

int across(int n) {
    int path = 0;
    if (n == 2) goto inside;
    if (n) {
    then:
        path = 10 * path + 1;
    } else {
        for (n = 0; n < 3; n++) {
            path = 10 * path + 2;
        inside:
            path = 10 * path + 3;
        }
        goto then;
    }
    return path;
}

__attribute__((overloadable)) int kind(int x) { return 1; }
__attribute__((overloadable)) int kind(float x) { return 2; }
__attribute__((overloadable)) int kind(float2 x) { return 3; }
__attribute__((overloadable)) int kind(global int *x) { return 4; }
static inline int later(int);

TEST {
    CHECK(classify(one) == 11 && classify(3 * one) == 10 && classify(4 * one) == 1000);
    CHECK(classify(9 * one) == 1100 && classify(-one) == -1);
    CHECK(borrow(one) == 123 && borrow(2 * one) == 3 && borrow(3 * one) == 23 && borrow(4 * one) == 0);
    CHECK(duff(one) == 1 && duff(7 * one) == 7 && duff(8 * one) == 8);
    CHECK(collatz(one) == 0 && collatz(6 * one) == 8);
    CHECK(tangle(3 * one) == 121 && tangle(4 * one) == 2121);
    CHECK(across(one) == 1 && across(2 * one) == 31 && across(one - 1) == 2323231);
    CHECK(kind((char)one) == 1 && kind(1.0f) == 2 && kind((float2)1) == 3 && kind(scratch) == 4 && later(one) == 2);

    int total = 0;
    __attribute__((opencl_unroll_hint(2)))
    for (int i = 0, j = 9; i < j; i++, j--) {
        switch (i) { case 1: continue; case 3: break; default: total += 10; }
        total++;
    }
    CHECK(total == 34);
    do { if (one) continue; total = 0; } while (0);
    do { if (total % 2) continue; total++; } while (++total < 40);
    CHECK(total == 40);
    for (;;) for (;;) if (++total > 42) goto out;
out:
    CHECK(total == 43);
}

static inline int later(int x) { return x + 1; }
