#version 450
// Harris and Stephens' measure: large where the gradients around a pixel are strong in two directions.
layout(local_size_x = 32, local_size_y = 4) in;
layout(binding = 0, rgba32f) uniform readonly image2D products;
layout(binding = 1, r32f) uniform writeonly image2D response;
uniform float edge_penalty = 0.05;

void main() {
    ivec2 pixel = ivec2(gl_GlobalInvocationID.xy);
    if (any(greaterThanEqual(pixel, imageSize(products)))) return;
    mat2 tensor = mat2(imageLoad(products, pixel).xzzy);
    float trace = tensor[0][0] + tensor[1][1];
    imageStore(response, pixel, vec4(determinant(tensor) - edge_penalty * trace * trace));
}
