#version 430
// Rounds of integer mixing: multiplies, shifts and rotations.
layout(local_size_x = 128) in;
layout(std430, binding = 0) readonly buffer Seeds { uint seeds[]; };
layout(std430, binding = 1) writeonly buffer Digests { uint digests[]; };
uniform uint rounds;

void main() {
    uint state = seeds[gl_GlobalInvocationID.x];
    for (uint step = 0u; step < rounds; step++) {
        state = (state ^ (state >> 15u)) * 2654435761u + step;
        state = (state << 11u) | (state >> 21u);
    }
    digests[gl_GlobalInvocationID.x] = state;
}
