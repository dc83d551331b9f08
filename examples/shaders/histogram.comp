#version 430
// Counts values from 0 to 1 in 32 bins: each workgroup in shared memory first, then into the buffer.
layout(local_size_x = 64) in;
const uint BINS = 32u;

layout(std430, binding = 0) readonly buffer Values { float values[]; };
layout(std430, binding = 1) buffer Counts { uint counts[BINS]; };

shared uint tally[BINS];

void main() {
    uint me = gl_LocalInvocationID.x, at = gl_GlobalInvocationID.x;
    if (me < BINS) tally[me] = 0u;
    barrier();
    if (at < uint(values.length())) {
        uint bin = min(uint(clamp(values[at], 0.0, 1.0) * float(BINS)), BINS - 1u);
        atomicAdd(tally[bin], 1u);
    }
    barrier();
    if (me < BINS) atomicAdd(counts[me], tally[me]);
}
