#version 430
// c = a * b for row-major matrices, a tile at a time through shared memory.
#ifndef TILE
#define TILE 8
#endif
layout(local_size_x = TILE, local_size_y = TILE) in;

layout(std430, binding = 0) readonly buffer A { float a[]; };     // (rows, inner)
layout(std430, binding = 1) readonly buffer B { float b[]; };     // (inner, columns)
layout(std430, binding = 2) writeonly buffer C { float c[]; };    // (rows, columns)

uniform int rows;
uniform int inner;
uniform int columns;

shared float a_tile[TILE][TILE];
shared float b_tile[TILE][TILE];

void main() {
    int column = int(gl_GlobalInvocationID.x), row = int(gl_GlobalInvocationID.y);
    int x = int(gl_LocalInvocationID.x), y = int(gl_LocalInvocationID.y);

    float sum = 0.0;
    for (int start = 0; start < inner; start += TILE) {
        a_tile[y][x] = row < rows && start + x < inner ? a[row * inner + start + x] : 0.0;
        b_tile[y][x] = column < columns && start + y < inner ? b[(start + y) * columns + column] : 0.0;
        barrier();
        for (int k = 0; k < TILE; k++) sum += a_tile[y][k] * b_tile[k][x];
        barrier();
    }
    if (row < rows && column < columns) c[row * columns + column] = sum;
}
