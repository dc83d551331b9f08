#include "check.h"

typedef struct { global int *data; int length; } View;
typedef struct Link { struct Link *next; int value; } Link;

void swap(int *a, int *b) { int kept = *a; *a = *b; *b = kept; }
void advance(global int **cursor) { ++*cursor; }
global int *last(View view) { return view.data + view.length - 1; }

int sum(const int values[], int count) {
    int total = 0;
    while (count--) total += *values++;
    return total;
}

int space(int *p) { return to_global(p) ? 1 : to_local(p) ? 2 : to_private(p) ? 3 : 0; }

TEST {
    local int shared[4];
    for (int i = 0; i < 8; i++) scratch[i] = 10 * i;

    global int *p = scratch + 2;
    CHECK(p[-one] == 10 && *(p + one) == 30 && *(one + p) == 30 && *(p - 1u * one) == 10);
    CHECK(*p++ == 20 && *p == 30 && *--p == 20 && *(p += 3) == 50 && p - scratch == 5 && scratch - p == -5);
    CHECK(p > scratch && p != scratch && p == &scratch[5] && p != verdicts && p && p != NULL && !(p == 0));
    p = (global int *)((global char *)p - 8 * one);
    CHECK(*p == 30);
    advance(&p);
    CHECK(*p == 40);

    int index = one;
    global int *before = scratch + index;
    index = 3;
    CHECK(*before == 10);

    int a = one, b = 2, own[] = {3, 4};
    swap(&a, &b);
    CHECK(a == 2 && b == 1);
    shared[0] = 5;
    shared[1] = 6;
    CHECK(sum(own, 2) == 7 && sum(shared, 2) == 11 && sum(scratch, 3) == 30);
    CHECK(space(scratch) == 1 && space(shared) == 2 && space(own) == 3);
    int *chosen = one ? (int *)shared : own;
    chosen[1]++;
    CHECK(shared[1] == 7 && own[1] == 4);

    View view = {scratch, 4}, views[2] = {view, {scratch + 4, 4}};
    CHECK(*last(view) == 30 && *last(views[one]) == 70);
    Link tail = {NULL, 2}, head = {&tail, 1};
    int total = 0;
    for (Link *link = &head; link; link = link->next) total += link->value;
    CHECK(total == 3);

    CHECK(*(global int *)((size_t)scratch + 4 * one) == 10 && (size_t)(scratch + 3) - (size_t)scratch == 12);
    CHECK((size_t)&((View *)0)->length == 8 && sizeof(p) == 8);
    global int (*rows)[4] = (global int (*)[4])scratch;
    CHECK(rows[one][2] == 60 && **(rows + 1) == 40);
    float4 v = (float4)(1, 2, 3, 4);
    ((float *)&v)[one] = 9;
    CHECK(v.y == 9 && *(int *)&v == 0x3f800000);
}
