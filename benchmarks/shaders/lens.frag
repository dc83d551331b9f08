#version 430
// A textured full-screen pass: barrel distortion with colour fringes, from five bilinear samples.
layout(binding = 0) uniform sampler2D scene;
out vec4 color;
uniform float strength;

void main() {
    vec2 centred = gl_FragCoord.xy / vec2(textureSize(scene, 0)) - 0.5;
    float bulge = strength * dot(centred, centred);
    vec3 sum = vec3(0.0);
    for (int tap = 0; tap < 5; tap++) {
        float shift = float(tap) / 4.0;
        sum += texture(scene, 0.5 + centred * (1.0 - bulge * (1.0 + 0.1 * shift))).rgb * vec3(shift, 0.5, 1.0 - shift);
    }
    color = vec4(sum * 0.4 * (1.0 - bulge), 1.0);
}
