// Tree reduction: a barrier at every step, with fewer invocations active each time.
@group(0) @binding(0) var<storage> values: array<f32>;
@group(0) @binding(1) var<storage, read_write> sums: array<f32>;
@group(1) @binding(0) var<uniform> count: u32;
var<workgroup> partial: array<f32, 256>;

@compute @workgroup_size(256)
fn main(
    @builtin(global_invocation_id) id: vec3u,
    @builtin(local_invocation_index) lane: u32,
    @builtin(workgroup_id) group: vec3u,
) {
    if id.x < count { partial[lane] = values[id.x]; }
    workgroupBarrier();
    for (var span = 128u; span > 0; span >>= 1) {
        if lane < span { partial[lane] += partial[lane + span]; }
        workgroupBarrier();
    }
    if lane == 0 { sums[group.x] = partial[0]; }
}
