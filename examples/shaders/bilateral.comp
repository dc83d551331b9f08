#version 430
// A bilateral filter between 8-bit images: it smooths noise, and keeps edges.
layout(local_size_x = 16, local_size_y = 8) in;
layout(rgba8, binding = 0) readonly uniform image2D source;
layout(rgba8, binding = 1) writeonly uniform image2D target;
uniform int radius = 3;
uniform float tolerance = 0.2;  // colours this far apart are hardly mixed

void main() {
    ivec2 here = ivec2(gl_GlobalInvocationID.xy), size = imageSize(source);
    if (any(greaterThanEqual(here, size))) return;

    vec4 centre = imageLoad(source, here), sum = vec4(0.0);
    float total = 0.0;
    for (int dy = -radius; dy <= radius; dy++) {
        for (int dx = -radius; dx <= radius; dx++) {
            vec4 texel = imageLoad(source, clamp(here + ivec2(dx, dy), ivec2(0), size - 1));
            vec3 change = (texel.rgb - centre.rgb) / tolerance;
            float weight = exp(-float(dx * dx + dy * dy) / float(radius * radius + 1) - dot(change, change));
            sum += weight * texel;
            total += weight;
        }
    }
    imageStore(target, here, sum / total);
}
