#version 430
// Scales and shifts each channel in place, in three-dimensional workgroups.
layout(local_size_x = 8, local_size_y = 8, local_size_z = 4) in;
layout(std430, binding = 0) buffer Tensor { float tensor[]; };
layout(std430, binding = 1) readonly buffer Shifts { float shifts[]; };
layout(std430, binding = 2) readonly buffer Scales { float scales[]; };
uniform int side;
uniform int channels;

void main() {
    int x = int(gl_GlobalInvocationID.x), y = int(gl_GlobalInvocationID.y), channel = int(gl_GlobalInvocationID.z);
    if (x >= side || y >= side || channel >= channels) return;
    int i = (channel * side + y) * side + x;
    tensor[i] = scales[channel] * tensor[i] + shifts[channel];
}
