#version 450
// The gradients of forward.comp. Invocation n takes row n of dx, and column n of dweight.
layout(local_size_x = 32) in;
layout(std430, binding = 0) readonly buffer X { REAL x[]; };
layout(std430, binding = 1) readonly buffer Weight { REAL weight[]; };
layout(std430, binding = 2) readonly buffer Scale { REAL scale[]; };
layout(std430, binding = 3) readonly buffer DY { REAL dy[]; };
layout(std430, binding = 4) writeonly buffer DX { REAL dx[]; };
layout(std430, binding = 5) writeonly buffer DWeight { REAL dweight[]; };

void main() {
    int n = int(gl_GlobalInvocationID.x), width = weight.length(), rows = scale.length();
    if (n < rows) {
        int start = n * width;
        REAL along_x = 0.0;
        for (int i = 0; i < width; i++) along_x += dy[start + i] * weight[i] * x[start + i];
        REAL shrink = along_x * scale[n] * scale[n] / REAL(width);
        for (int i = 0; i < width; i++) dx[start + i] = scale[n] * (dy[start + i] * weight[i] - shrink * x[start + i]);
    }
    if (n < width) {
        REAL sum = 0.0;
        for (int row = 0; row < rows; row++) sum += dy[row * width + n] * x[row * width + n] * scale[row];
        dweight[n] = sum;
    }
}
