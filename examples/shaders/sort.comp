#version 430
// Sorts each run of 128 keys in place, with a bitonic network in shared memory. An invocation orders one pair a round.
layout(local_size_x = 64) in;
const uint RUN = 128u;

layout(std430, binding = 0) buffer Keys { uint keys[]; };

shared uint held[RUN];

void main() {
    uint me = gl_LocalInvocationID.x, start = gl_WorkGroupID.x * RUN;
    uint count = uint(keys.length());
    for (uint slot = me; slot < RUN; slot += 64u)
        held[slot] = start + slot < count ? keys[start + slot] : 0xffffffffu;    // padding sorts last
    barrier();

    for (uint span = 2u; span <= RUN; span <<= 1) {
        for (uint gap = span >> 1; gap > 0u; gap >>= 1) {
            uint low = 2u * me - (me & (gap - 1u)), high = low + gap;
            uint first = held[low], second = held[high];
            bool rising = (low & span) == 0u;
            held[low] = rising ? min(first, second) : max(first, second);
            held[high] = rising ? max(first, second) : min(first, second);
            barrier();
        }
    }

    for (uint slot = me; slot < RUN; slot += 64u)
        if (start + slot < count) keys[start + slot] = held[slot];
}
