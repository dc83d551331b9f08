#version 430
// Sums each run of 128 values with a tree in shared memory. Run it again on the sums to get one total.
layout(local_size_x = 64) in;

layout(std430, binding = 0) readonly buffer Values { float values[]; };
layout(std430, binding = 1) writeonly buffer Sums { float sums[]; };    // one for each workgroup

shared float partial[64];

float value_or_zero(uint index) {
    return index < uint(values.length()) ? values[index] : 0.0;
}

void main() {
    uint me = gl_LocalInvocationID.x;
    uint first = gl_WorkGroupID.x * 128u + me;
    partial[me] = value_or_zero(first) + value_or_zero(first + 64u);
    for (uint reach = 32u; reach > 0u; reach >>= 1) {
        barrier();
        if (me < reach) partial[me] += partial[me + reach];
    }
    if (me == 0u) sums[gl_WorkGroupID.x] = partial[0];
}
