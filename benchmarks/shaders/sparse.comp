#version 430
// A sparse matrix in compressed rows times a vector: ragged loops, and every load a gather.
layout(local_size_x = 64) in;
layout(std430, binding = 0) readonly buffer Starts { uint starts[]; };
layout(std430, binding = 1) readonly buffer Columns { uint columns[]; };
layout(std430, binding = 2) readonly buffer Entries { float entries[]; };
layout(std430, binding = 3) readonly buffer X { float x[]; };
layout(std430, binding = 4) writeonly buffer Y { float y[]; };

void main() {
    uint row = gl_GlobalInvocationID.x;
    float sum = 0.0;
    for (uint k = starts[row]; k < starts[row + 1u]; k++) sum += entries[k] * x[columns[k]];
    y[row] = sum;
}
