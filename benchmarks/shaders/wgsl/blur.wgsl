// Box blur between 8-bit storage textures, clamped at the border.
@group(0) @binding(0) var source: texture_storage_2d<rgba8unorm, read>;
@group(0) @binding(1) var blurred: texture_storage_2d<rgba8unorm, write>;
@group(1) @binding(0) var<uniform> radius: i32;

@compute @workgroup_size(16, 16)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let here = vec2i(id.xy);
    let size = vec2i(textureDimensions(source));
    if any(here >= size) { return; }
    var sum: vec4f;
    for (var dy = -radius; dy <= radius; dy++) {
        for (var dx = -radius; dx <= radius; dx++) {
            sum += textureLoad(source, clamp(here + vec2(dx, dy), vec2(0), size - 1));
        }
    }
    textureStore(blurred, here, sum / f32((2 * radius + 1) * (2 * radius + 1)));
}
