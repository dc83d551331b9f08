#version 430
// A workgroup for each row: strided loops, two tree reductions and exp.
layout(local_size_x = 64) in;
layout(std430, binding = 0) readonly buffer Scores { float scores[]; };
layout(std430, binding = 1) writeonly buffer Weights { float weights[]; };
uniform uint columns;
shared float partial[64];

void main() {
    uint lane = gl_LocalInvocationID.x, row = gl_WorkGroupID.x * columns;
    float most = -1e30, sum = 0.0;
    for (uint i = lane; i < columns; i += 64u) most = max(most, scores[row + i]);
    partial[lane] = most;
    barrier();
    for (uint span = 32u; span > 0u; span >>= 1) {
        if (lane < span) partial[lane] = max(partial[lane], partial[lane + span]);
        barrier();
    }
    most = partial[0];
    barrier();
    for (uint i = lane; i < columns; i += 64u) sum += exp(scores[row + i] - most);
    partial[lane] = sum;
    barrier();
    for (uint span = 32u; span > 0u; span >>= 1) {
        if (lane < span) partial[lane] += partial[lane + span];
        barrier();
    }
    float scale = float(columns) / partial[0];
    for (uint i = lane; i < columns; i += 64u) weights[row + i] = exp(scores[row + i] - most) * scale;
}
