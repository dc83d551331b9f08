// What both passes share, as Shadertoy's Common tab would.

// The water at a pixel: its height, and how fast that rises. Beyond the edge it is as at the edge, so waves reflect.
vec2 water(sampler2D state, vec2 at) {
    return texelFetch(state, ivec2(clamp(at, vec2(0), iResolution.xy - 1.0)), 0).xy;
}
