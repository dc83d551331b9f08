#version 450
// Layer normalisation. A workgroup takes one token, and adds up its row in shared memory.
layout(local_size_x = 32) in;
layout(std430, binding = 0) readonly buffer Source { float source[]; };
layout(std430, binding = 1) readonly buffer Gains { float gains[]; };
layout(std430, binding = 2) readonly buffer Biases { float biases[]; };
layout(std430, binding = 3) writeonly buffer Result { float result[]; };
uniform uint width;

shared float partial[32];

float mean_of_row(float own_sum) {
    uint lane = gl_LocalInvocationID.x;
    barrier(); // everyone has read the previous total
    partial[lane] = own_sum;
    for (uint stride = 16u; stride > 0u; stride /= 2u) {
        barrier();
        if (lane < stride) partial[lane] += partial[lane + stride];
    }
    barrier();
    return partial[0] / float(width);
}

void main() {
    uint row = gl_WorkGroupID.x * width, lane = gl_LocalInvocationID.x;
    float sum = 0.0, squares = 0.0;
    for (uint i = lane; i < width; i += 32u) sum += source[row + i];
    float mean = mean_of_row(sum);
    for (uint i = lane; i < width; i += 32u) squares += (source[row + i] - mean) * (source[row + i] - mean);
    float scale = inversesqrt(mean_of_row(squares) + 1e-5);
    for (uint i = lane; i < width; i += 32u) result[row + i] = (source[row + i] - mean) * scale * gains[i] + biases[i];
}
