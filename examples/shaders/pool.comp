#version 430
// 2x2 pooling of planes with even sides: the largest value, or the mean if AVERAGE is defined.
layout(local_size_x = 8, local_size_y = 8) in;

layout(std430, binding = 0) readonly buffer Planes { float planes[]; };     // (count, height, width)
layout(std430, binding = 1) writeonly buffer Pooled { float pooled[]; };    // (count, height / 2, width / 2)

uniform uint width;
uniform uint height;

void main() {
    uvec3 at = gl_GlobalInvocationID;
    uint columns = width / 2u, rows = height / 2u;
    if (at.x >= columns || at.y >= rows) return;

    uint corner = (at.z * height + 2u * at.y) * width + 2u * at.x;
    vec4 window = vec4(planes[corner], planes[corner + 1u], planes[corner + width], planes[corner + width + 1u]);
#ifdef AVERAGE
    float value = dot(window, vec4(0.25));
#else
    float value = max(max(window.x, window.y), max(window.z, window.w));
#endif
    pooled[(at.z * rows + at.y) * columns + at.x] = value;
}
