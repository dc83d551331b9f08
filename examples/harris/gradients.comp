#version 450
// The products of Sobel's gradients at each pixel. Beyond its edges the picture repeats its outermost pixels.
layout(local_size_x = 32, local_size_y = 4) in;
layout(binding = 0, r32f) uniform readonly image2D picture;
layout(binding = 1, rgba32f) uniform writeonly image2D products;

float at(int x, int y) {
    return imageLoad(picture, clamp(ivec2(gl_GlobalInvocationID.xy) + ivec2(x, y), ivec2(0), imageSize(picture) - 1)).r;
}

void main() {
    ivec2 pixel = ivec2(gl_GlobalInvocationID.xy);
    if (any(greaterThanEqual(pixel, imageSize(picture)))) return;
    vec2 slope = vec2(0.0);
    for (int i = -1; i <= 1; i++) slope += (i == 0 ? 0.25 : 0.125) * vec2(at(1, i) - at(-1, i), at(i, 1) - at(i, -1));
    imageStore(products, pixel, vec4(slope * slope, slope.x * slope.y, 0.0));
}
