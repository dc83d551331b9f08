#version 450
// A binomial blur of five pixels, along one axis.
layout(local_size_x = 32, local_size_y = 4) in;
layout(binding = 0, rgba32f) uniform readonly image2D source;
layout(binding = 1, rgba32f) uniform writeonly image2D result;
uniform ivec2 axis;

const float WEIGHTS[5] = float[](1.0, 4.0, 6.0, 4.0, 1.0);

void main() {
    ivec2 pixel = ivec2(gl_GlobalInvocationID.xy), size = imageSize(source);
    if (any(greaterThanEqual(pixel, size))) return;
    vec4 sum = vec4(0.0);
    for (int i = 0; i < 5; i++) sum += WEIGHTS[i] * imageLoad(source, clamp(pixel + (i - 2) * axis, ivec2(0), size - 1));
    imageStore(result, pixel, sum / 16.0);
}
