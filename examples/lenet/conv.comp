#version 450
// A 5x5 convolution. An invocation makes every channel of one pixel, so it reads each input once.
layout(local_size_x = 32) in;
layout(constant_id = 0) const int SIZE = 32; // of the square input
layout(constant_id = 1) const int INPUTS = 1;
layout(constant_id = 2) const int OUTPUTS = 6;
layout(std430, binding = 0) readonly buffer Source { float source[]; };   // [y][x][input][image]
layout(std430, binding = 1) readonly buffer Weights { float weights[]; }; // [y][x][input][output]
layout(std430, binding = 2) readonly buffer Biases { float biases[]; };
layout(std430, binding = 3) writeonly buffer Result { float result[]; };  // [y][x][output][image]
uniform int batch;

void main() {
    int image = int(gl_GlobalInvocationID.x), x = int(gl_WorkGroupID.y), y = int(gl_WorkGroupID.z);
    if (image >= batch) return;
    float sums[OUTPUTS];
    for (int o = 0; o < OUTPUTS; o++) sums[o] = biases[o];
    for (int row = 0; row < 5; row++) {
        // The five pixels of a row of the window, with all their channels, lie one after another.
        int start = ((y + row) * SIZE + x) * INPUTS;
        for (int i = 0; i < 5 * INPUTS; i++) {
            float value = source[(start + i) * batch + image];
            for (int o = 0; o < OUTPUTS; o++) sums[o] += value * weights[(row * 5 * INPUTS + i) * OUTPUTS + o];
        }
    }
    for (int o = 0; o < OUTPUTS; o++) result[((y * (SIZE - 4) + x) * OUTPUTS + o) * batch + image] = sums[o];
}
