// One step of the wave equation. It samples its own target, and so sees the frame before.

const float STIFFNESS = 0.2;   // above 0.5 the waves would grow without end
const float DAMPING = 0.995;

float drop(vec2 at, int frame, vec2 place) {
    vec2 offset = at - place * iResolution.xy;
    return iFrame == frame ? exp(-dot(offset, offset) / 4.0) : 0.0;
}

void mainImage(out vec4 next, vec2 at) {
    vec2 here = water(iChannel0, at);
    float around = water(iChannel0, at + vec2(1, 0)).x + water(iChannel0, at - vec2(1, 0)).x
                 + water(iChannel0, at + vec2(0, 1)).x + water(iChannel0, at - vec2(0, 1)).x;
    float speed = (here.y + STIFFNESS * (around - 4.0 * here.x)) * DAMPING;
    float rain = drop(at, 0, vec2(0.375, 0.5)) + drop(at, 12, vec2(0.625, 0.375)) + drop(at, 26, vec2(0.75, 0.75));
    next = vec4(here.x + speed + rain, speed, 0, 0);
}
