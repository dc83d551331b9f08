#version 300 es
// Concatenates two tensors along their channels. Each is a texture with four channels to a tile, tiles in reading order.
precision highp float;

uniform sampler2D first, second;
uniform ivec2 tile_size;
uniform int tiles_across;  // of the result
out vec4 joined;

ivec2 grid(sampler2D tensor) { return textureSize(tensor, 0) / tile_size; }

vec4 channels(sampler2D tensor, int tile, ivec2 within) {
    int across = grid(tensor).x;
    return texelFetch(tensor, ivec2(tile % across, tile / across) * tile_size + within, 0);
}

void main() {
    ivec2 pixel = ivec2(gl_FragCoord.xy), within = pixel % tile_size;
    int tile = pixel.y / tile_size.y * tiles_across + pixel.x / tile_size.x;
    int in_first = grid(first).x * grid(first).y, in_second = grid(second).x * grid(second).y;

    if (tile >= in_first + in_second) discard;
    joined = tile < in_first ? channels(first, tile, within) : channels(second, tile - in_first, within);
}
