// What kernels take from Clang and GNU C.
#include "check.h"

__extension__ typedef struct { char tag; long number; } Before;
#pragma pack(push, 1)
typedef struct { char tag; int number; short count; } Tight;
#pragma pack(push)
#pragma pack(2)
typedef struct { char tag; long number; } Even;
#pragma pack(pop)
typedef struct { char tag; Before inner; } StillTight;
#pragma pack(pop)
typedef struct { char tag; int number; } After;

typedef int Four __attribute__((vector_size(16)));
enum Plain { RED, GREEN };
enum Negative { BELOW = -1 };
typedef enum { SMALL = 300 } __attribute__((packed)) Short;
typedef struct { int x, y; } Point;

int kind_of(int code) {
    switch (code) {
    case '0' ... '9': return 1;
    case -5 ... -1: return 2;
    default: return 0;
    }
}

__attribute__((overloadable)) int is_const(const global int *p) { return 1; }
__attribute__((overloadable)) int is_const(global int *p) { return 0; }

#if __has_builtin(__builtin_amdgcn_rcpf)
#error another device's path
#endif

TEST {
    CHECK(sizeof(Before) == 16 && sizeof(Tight) == 7 && sizeof(Even) == 10);
    CHECK(sizeof(StillTight) == 17 && sizeof(After) == 8);
    ((global Tight *)scratch)[one].number = 5;
    CHECK(scratch[2] == 5);

    Four four = {1, 2, 3, 4 * one};
    CHECK(sizeof(four) == 16 && (four * four)[3] == 16);

    enum Plain colour = RED;
    enum Negative sign = BELOW;
    CHECK(colour - one > 0 && RED - one < 0 && sign < 0 && sizeof(Short) == 2);

    CHECK(kind_of('0' * one) == 1 && kind_of('9' * one) == 1 && kind_of(':' * one) == 0 && kind_of(-one) == 2);
    bool yes = one;
    CHECK(((int2)yes).y == -1 && ((int2)(yes)).y == 1 && ((float2)(yes)).y == 1);
    CHECK(as_uint(1.0000000596046447753906250001f) == 0x3f800001 && as_uint(1.000000059604644775390625f) == 0x3f800000);
    CHECK(!is_const(scratch) && is_const((const global int *)scratch));
    CHECK(_Generic(scratch, const global int *: 0, global int *: 1));
    vstore2((int2)(6, 7), 4, (const global int *)scratch);
    CHECK(scratch[9] == 7);
    int count = one;
    CHECK((count++ ?: 7) == 1 && count == 2 && (one - 1 ?: 7) == 7);

    int run[] = {[1 ... 3] = count++, 9, [2] = 0};
    CHECK(sizeof(run) == 20 && run[one] == 2 && run[2] == 0 && run[3] == 2 && run[4] == 9 && count == 3);
    Point points[3] = {[0 ... 2] = {one, 2}, [1] = {3}};
    CHECK(points[0].y == 2 && points[1].x == 3 && points[1].y == 0 && points[2].x == 1);
    struct { Point at; } twice = {.at.y = 4, .at = points[0]};
    CHECK(twice.at.y == 2);
}
