// Tiled product: workgroup memory, and barriers inside a loop.
const TILE = 16;
@group(0) @binding(0) var<storage> a: array<f32>;
@group(0) @binding(1) var<storage> b: array<f32>;
@group(0) @binding(2) var<storage, read_write> c: array<f32>;
@group(1) @binding(0) var<uniform> n: u32;
var<workgroup> left: array<array<f32, TILE>, TILE>;
var<workgroup> right: array<array<f32, TILE>, TILE>;

@compute @workgroup_size(TILE, TILE)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_id) me: vec3u) {
    var sum = 0.0;
    for (var t = 0u; t < n; t += TILE) {
        left[me.y][me.x] = a[id.y * n + t + me.x];
        right[me.y][me.x] = b[(t + me.y) * n + id.x];
        workgroupBarrier();
        for (var k = 0; k < TILE; k++) { sum += left[me.y][k] * right[k][me.x]; }
        workgroupBarrier();
    }
    c[id.y * n + id.x] = sum;
}
