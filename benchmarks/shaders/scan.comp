#version 430
// Running sums within each workgroup, with two barriers a step.
layout(local_size_x = 256) in;
layout(std430, binding = 0) readonly buffer Values { uint values[]; };
layout(std430, binding = 1) writeonly buffer Sums { uint sums[]; };
shared uint running[256];

void main() {
    uint lane = gl_LocalInvocationID.x;
    running[lane] = values[gl_GlobalInvocationID.x];
    barrier();
    for (uint reach = 1u; reach < 256u; reach *= 2u) {
        uint earlier = lane >= reach ? running[lane - reach] : 0u;
        barrier();
        running[lane] += earlier;
        barrier();
    }
    sums[gl_GlobalInvocationID.x] = running[lane];
}
