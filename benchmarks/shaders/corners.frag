#version 430
// Rounds the corners of pixel art. Each corner is a branch that few pixels take, and all need many of the same colours.
layout(binding = 0) uniform sampler2D scene;
out vec4 color;

vec3 at(int x, int y) {
    return texelFetch(scene, clamp(ivec2(gl_FragCoord.xy) + ivec2(x, y), ivec2(0), textureSize(scene, 0) - 1), 0).rgb;
}

float apart(vec3 a, vec3 b) { return length((a - b) * vec3(0.6, 1.0, 0.4)); }

void main() {
    vec3 centre = at(0, 0), result = centre;
    for (int corner = 0; corner < 4; corner++) {
        int x = corner % 2 * 2 - 1, y = corner / 2 * 2 - 1;
        if (at(x, 0) != centre && at(0, y) != centre) {
            float along = apart(centre, at(x, -y)) + apart(centre, at(-x, y)) + 4.0 * apart(at(x, 0), at(0, y));
            float across = apart(at(x, 0), at(0, -y)) + apart(at(0, y), at(-x, 0)) + 4.0 * apart(centre, at(x, y));
            result = mix(result, 0.5 * (at(x, 0) + at(0, y)), 0.5 * smoothstep(0.0, 1.0, across - along));
        }
    }
    color = vec4(result, 1.0);
}
