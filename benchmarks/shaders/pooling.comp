#version 430
// Two-by-two average pooling: strided reads, and coordinates from divisions.
layout(local_size_x = 64) in;
layout(std430, binding = 0) readonly buffer Planes { float planes[]; };
layout(std430, binding = 1) writeonly buffer Pooled { float pooled[]; };
uniform uint count;
uniform uint side;

void main() {
    uint i = gl_GlobalInvocationID.x, span = side / 2u;
    if (i >= count) return;
    uint corner = i / span * 2u * side + i % span * 2u;
    pooled[i] = 0.25 * (planes[corner] + planes[corner + 1u] + planes[corner + side] + planes[corner + side + 1u]);
}
