#version 450
// Lists, in no particular order, the pixels whose response is above the threshold and the highest of their 5x5.
layout(local_size_x = 32, local_size_y = 4) in;
layout(binding = 0, r32f) uniform readonly image2D response;
layout(std430, binding = 1) buffer Count { uint count; };
layout(std430, binding = 2) writeonly buffer Corners { ivec2 corners[]; };
uniform float threshold;

void main() {
    ivec2 pixel = ivec2(gl_GlobalInvocationID.xy), size = imageSize(response);
    if (any(greaterThanEqual(pixel, size))) return;
    float own = imageLoad(response, pixel).r;
    if (own <= threshold) return;
    for (int y = -2; y <= 2; y++)
        for (int x = -2; x <= 2; x++)
            if (imageLoad(response, clamp(pixel + ivec2(x, y), ivec2(0), size - 1)).r > own) return;
    uint slot = atomicAdd(count, 1u);
    if (slot < uint(corners.length())) corners[slot] = pixel;
}
