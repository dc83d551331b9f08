// Atomics on workgroup memory, merged with atomics on a buffer.
@group(0) @binding(0) var<storage> words: array<u32>;
@group(0) @binding(1) var<storage, read_write> bins: array<atomic<u32>>;
@group(1) @binding(0) var<uniform> count: u32;
var<workgroup> counts: array<atomic<u32>, 256>;

@compute @workgroup_size(256)
fn main(
    @builtin(global_invocation_id) id: vec3u,
    @builtin(local_invocation_index) lane: u32,
    @builtin(num_workgroups) groups: vec3u,
) {
    for (var i = id.x; i < count; i += groups.x * 256) {
        let word = words[i];
        for (var shift = 0u; shift < 32; shift += 8) { atomicAdd(&counts[(word >> shift) & 255], 1); }
    }
    workgroupBarrier();
    atomicAdd(&bins[lane], atomicLoad(&counts[lane]));
}
