#version 430
// The pull of gravity on each body from all the others, which pass through shared memory a tile at a time.
layout(local_size_x = 32) in;

layout(std430, binding = 0) readonly buffer Bodies { vec4 bodies[]; };    // x, y, z, mass
layout(std430, binding = 1) writeonly buffer Pulls { vec4 pulls[]; };     // acceleration, 0

uniform float softening = 0.01;    // added to squared distances, so that close bodies stay finite

shared vec4 tile[32];

void main() {
    uint me = gl_LocalInvocationID.x, at = gl_GlobalInvocationID.x;
    uint count = uint(bodies.length());
    vec3 here = at < count ? bodies[at].xyz : vec3(0);

    vec3 pull = vec3(0);
    for (uint start = 0u; start < count; start += 32u) {
        tile[me] = start + me < count ? bodies[start + me] : vec4(0);
        barrier();
        for (int other = 0; other < 32; other++) {
            vec3 towards = tile[other].xyz - here;
            float nearness = inversesqrt(dot(towards, towards) + softening);
            pull += towards * (tile[other].w * nearness * nearness * nearness);
        }
        barrier();
    }
    if (at < count) pulls[at] = vec4(pull, 0);
}
