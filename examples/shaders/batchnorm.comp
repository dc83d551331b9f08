#version 450
// Batch normalisation at inference, in place. Vulkan style: push constants and a specialization constant.
layout(local_size_x = 64) in;
layout(constant_id = 0) const float EPSILON = 1e-5;

layout(set = 0, binding = 0) buffer Values { float values[]; };             // (channels, area)
layout(set = 0, binding = 1) readonly buffer Statistics { vec4 statistics[]; };  // mean, variance, scale, shift

layout(push_constant) uniform Shape {
    uint channels;
    uint area;
} shape;

void main() {
    uint at = gl_GlobalInvocationID.x, channel = gl_GlobalInvocationID.y;
    if (at >= shape.area || channel >= shape.channels) return;

    vec4 learnt = statistics[channel];
    uint index = channel * shape.area + at;
    values[index] = (values[index] - learnt.x) * inversesqrt(learnt.y + EPSILON) * learnt.z + learnt.w;
}
