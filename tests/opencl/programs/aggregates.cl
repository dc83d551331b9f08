#include "check.h"

typedef struct { char tag; float3 at; short count; } Padded;
typedef struct __attribute__((packed)) { char tag; int number; } Packed;
struct Aligned { char a; int b __attribute__((aligned(32))); };
typedef struct { int x, y; } Point;
typedef struct { Point ends[2]; char name[4]; } Line;
typedef union { uint word; uchar bytes[4]; float real; struct { ushort low, high; }; } Pun;
typedef struct { int values[200]; } Big;

constant int PRIMES[] = {2, 3, 5, 7};
constant Point CORNERS[2] = {{1, 2}, {.y = 4}};
constant int COUNT = sizeof(PRIMES) / sizeof(*PRIMES);
constant char *constant WORDS[] = {"no", "y" "es"};

Point swapped(Point p) { return (Point){p.y, p.x}; }

Big doubled(Big big) {
    for (int i = 0; i < 200; i++) big.values[i] *= 2;
    return big;
}

int difference(Big a, Big b) { return a.values[199] - b.values[199]; }

TEST {
    CHECK(sizeof(Padded) == 48 && __builtin_offsetof(Padded, count) == 32 && __alignof__(Padded) == 16);
    CHECK(sizeof(Packed) == 5 && sizeof(struct Aligned) == 64 && sizeof(Line) == 20 && sizeof(Pun) == 4);
    CHECK(PRIMES[2 + one] == 7 && COUNT == 4 && CORNERS[one].x == 0 && CORNERS[one].y == 4);
    CHECK(WORDS[one][2] == 's' && WORDS[0][2] == 0 && sizeof("abc") == 4);

    Point p = {.y = 2, .x = one}, q = swapped(p);
    CHECK(q.x == 2 && q.y == 1 && swapped(q).x == 1);
    p = one ? q : p;
    CHECK(p.x == 2);

    Line line = {one, 2, 3, 4, "ab"}, other = {.ends[1].x = 5 * one, 6, {'c'}};
    CHECK(line.ends[1].x == 3 && line.name[1] == 'b' && line.name[3] == 0);
    CHECK(other.ends[0].y == 0 && other.ends[1].y == 6 && other.name[0] == 'c');
    other = line;
    line.ends[one] = p;
    CHECK(other.ends[1].x == 3 && line.ends[1].x == 2 && (one ? other : line).ends[1].y == 4);

    int grid[][3] = {{1}, 4, 5, 6, [3] = {[1] = 8, 9}};
    CHECK(sizeof(grid) == 48 && grid[0][one] == 0 && grid[one][2] == 6 && grid[3][2 * one] == 9);
    int table[] = {10, 20, 30};
    table[one]++;
    CHECK(table[1] == 21 && 2[table] == 30 && (int[]){4, 5, 6,}[one] == 5);
    for (int round = 0; round < 2; round++) {
        int fresh[3] = {one};
        CHECK(fresh[one] == 0);
        fresh[one] = 1;
    }

    Pun pun = {0x3f800000 * one};
    CHECK(pun.real == 1.0f && pun.bytes[3] == 0x3f && pun.high == 0x3f80);
    pun.bytes[one] = 1;
    CHECK(pun.word == 0x3f800100);

    Big big = {{[199] = 3}};
    CHECK(difference(doubled(doubled(big)), doubled(big)) == 6 && big.values[199] == 3);

    global Packed *packed = (global Packed *)scratch;
    packed[one] = (Packed){7, 0x01020304};
    CHECK(((global char *)scratch)[5] == 7 && ((global char *)scratch)[6] == 4 && packed[1].number == 0x01020304);
}
