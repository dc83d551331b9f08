#version 430
// One step of heat diffusion, with clamped borders.
layout(local_size_x = 16, local_size_y = 16) in;
layout(std430, binding = 0) readonly buffer Before { float before[]; };
layout(std430, binding = 1) writeonly buffer After { float after[]; };
uniform int side;

void main() {
    int x = int(gl_GlobalInvocationID.x), y = int(gl_GlobalInvocationID.y);
    if (x >= side || y >= side) return;
    float around = before[y * side + max(x - 1, 0)] + before[y * side + min(x + 1, side - 1)]
                 + before[max(y - 1, 0) * side + x] + before[min(y + 1, side - 1) * side + x];
    after[y * side + x] = 0.2 * (around + before[y * side + x]);
}
