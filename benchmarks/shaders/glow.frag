#version 430
// A 25-tap filter in linear light, so with `pow` on each channel of each tap.
layout(binding = 0) uniform sampler2D scene;
out vec4 color;
uniform float gamma;

void main() {
    ivec2 last = textureSize(scene, 0) - 1;
    vec3 sum = vec3(0.0);
    for (int y = -2; y <= 2; y++)
        for (int x = -2; x <= 2; x++)
            sum += pow(texelFetch(scene, clamp(ivec2(gl_FragCoord.xy) + ivec2(x, y), ivec2(0), last), 0).rgb, vec3(gamma));
    color = vec4(pow(sum / 25.0, vec3(1.0 / gamma)), 1.0);
}
