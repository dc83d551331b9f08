#version 430
// A bitonic sort of each workgroup's keys in shared memory.
layout(local_size_x = 256) in;
layout(std430, binding = 0) readonly buffer Keys { uint keys[]; };
layout(std430, binding = 1) writeonly buffer Sorted { uint sorted[]; };
shared uint held[256];

void main() {
    uint lane = gl_LocalInvocationID.x;
    held[lane] = keys[gl_GlobalInvocationID.x];
    barrier();
    for (uint run = 2u; run <= 256u; run *= 2u)
        for (uint gap = run / 2u; gap > 0u; gap /= 2u) {
            uint partner = lane ^ gap;
            if (partner > lane) {
                uint mine = held[lane], theirs = held[partner];
                if ((mine > theirs) == ((lane & run) == 0u)) {
                    held[lane] = theirs;
                    held[partner] = mine;
                }
            }
            barrier();
        }
    sorted[gl_GlobalInvocationID.x] = held[lane];
}
