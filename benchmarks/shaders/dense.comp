#version 430
// A matrix times a vector, one invocation a row: neighbouring lanes read memory that is far apart.
layout(local_size_x = 64) in;
layout(std430, binding = 0) readonly buffer Weights { float weights[]; };
layout(std430, binding = 1) readonly buffer X { float x[]; };
layout(std430, binding = 2) writeonly buffer Y { float y[]; };
uniform uint columns;

void main() {
    uint row = gl_GlobalInvocationID.x;
    float sum = 0.0;
    for (uint k = 0u; k < columns; k++) sum += weights[row * columns + k] * x[k];
    y[row] = sum;
}
