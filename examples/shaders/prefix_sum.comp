#version 430
// The running totals of each row, in place. A workgroup takes a row, 64 values at a time, and doubles its reach.
layout(local_size_x = 64) in;

layout(std430, binding = 0) buffer Values { int values[]; };    // (workgroups, width)

uniform uint width;

shared int totals[64];

void main() {
    uint me = gl_LocalInvocationID.x;
    uint row = gl_WorkGroupID.x * width;
    int carried = 0;
    for (uint start = 0u; start < width; start += 64u) {
        uint column = start + me;
        int total = column < width ? values[row + column] : 0;
        for (uint reach = 1u; reach < 64u; reach <<= 1) {
            totals[me] = total;
            barrier();
            if (me >= reach) total += totals[me - reach];
            barrier();
        }
        if (column < width) values[row + column] = carried + total;

        totals[me] = total;
        barrier();
        carried += totals[63];
        barrier();
    }
}
