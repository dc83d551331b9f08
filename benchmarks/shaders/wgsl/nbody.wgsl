// All-pairs gravity: vec4 elements, and loads that every invocation shares.
@group(0) @binding(0) var<storage> bodies: array<vec4f>;
@group(0) @binding(1) var<storage, read_write> pulls: array<vec4f>;
@group(1) @binding(0) var<uniform> count: u32;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= count { return; }
    let here = bodies[id.x].xyz;
    var pull: vec3f;
    for (var j = 0u; j < count; j++) {
        let other = bodies[j];
        let d = other.xyz - here;
        let inverse_range = inverseSqrt(dot(d, d) + 0.01);
        pull += d * (other.w * inverse_range * inverse_range * inverse_range);
    }
    pulls[id.x] = vec4(pull, 0);
}
