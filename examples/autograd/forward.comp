#version 450
// RMS normalisation: each row is divided by its root mean square, and each column is scaled by a weight.
// One invocation takes one row. The host defines REAL as float or double.
layout(local_size_x = 32) in;
layout(std430, binding = 0) readonly buffer X { REAL x[]; };
layout(std430, binding = 1) readonly buffer Weight { REAL weight[]; };
layout(std430, binding = 2) writeonly buffer Y { REAL y[]; };
layout(std430, binding = 3) writeonly buffer Scale { REAL scale[]; };  // of each row, kept for the backward pass
uniform REAL epsilon;

void main() {
    int row = int(gl_GlobalInvocationID.x), width = weight.length(), start = row * width;
    if (row >= scale.length()) return;
    REAL squares = 0.0;
    for (int i = 0; i < width; i++) squares += x[start + i] * x[start + i];
    REAL factor = inversesqrt(squares / REAL(width) + epsilon);
    for (int i = 0; i < width; i++) y[start + i] = x[start + i] * factor * weight[i];
    scale[row] = factor;
}
