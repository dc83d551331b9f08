// Post-processing, in the old spelling: bright parts glow, colours fringe towards the edges, and corners darken.
varying vec2 uv;
uniform sampler2D scene;
uniform float strength = 0.8;
uniform float reach = 0.05;  // of the glow, as a share of the picture

const int TAPS = 24;
const float GOLDEN_ANGLE = 2.3999632;

vec3 halo() {
    vec3 sum = vec3(0.0);
    for (int i = 0; i < TAPS; i++) {
        float angle = float(i) * GOLDEN_ANGLE, spread = sqrt((float(i) + 0.5) / float(TAPS));
        vec3 colour = texture2D(scene, uv + reach * spread * vec2(cos(angle), sin(angle))).rgb;
        sum += max(colour - 0.6, 0.0) * (1.0 - spread * spread);
    }
    return sum * (5.0 / float(TAPS));
}

void main() {
    vec2 outward = uv - 0.5, fringe = 0.006 * outward;
    vec3 colour = vec3(texture2D(scene, uv + fringe).r, texture2D(scene, uv).g, texture2D(scene, uv - fringe).b);
    gl_FragColor = vec4((colour + strength * halo()) * (1.0 - 0.7 * dot(outward, outward)), 1.0);
}
