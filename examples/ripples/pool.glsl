// A tiled floor, seen through the water.

void mainImage(out vec4 colour, vec2 at) {
    vec2 slope = vec2(water(iChannel0, at + vec2(1, 0)).x - water(iChannel0, at - vec2(1, 0)).x,
                      water(iChannel0, at + vec2(0, 1)).x - water(iChannel0, at - vec2(0, 1)).x);
    vec2 inTile = abs(fract((at + 8.0 * slope) / 12.0) - 0.5);
    float grout = smoothstep(0.38, 0.5, max(inTile.x, inTile.y));
    vec3 tile = mix(vec3(0.13, 0.5, 0.66), vec3(0.55, 0.8, 0.85), grout);
    colour = vec4(clamp(tile + 1.5 * dot(slope, vec2(0.6, -0.8)), 0.0, 1.0), 1);
}
