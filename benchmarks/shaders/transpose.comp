#version 430
// A transpose through a padded tile of shared memory.
layout(local_size_x = 16, local_size_y = 16) in;
layout(std430, binding = 0) readonly buffer Source { float source[]; };
layout(std430, binding = 1) writeonly buffer Target { float target[]; };
uniform uint side;
shared float tile[16][17];

void main() {
    uint x = gl_LocalInvocationID.x, y = gl_LocalInvocationID.y;
    tile[y][x] = source[gl_GlobalInvocationID.y * side + gl_GlobalInvocationID.x];
    barrier();
    target[(gl_WorkGroupID.x * 16u + y) * side + gl_WorkGroupID.y * 16u + x] = tile[x][y];
}
