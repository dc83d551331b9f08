// Sphere tracing: vec3 arithmetic, sin, nested calls, and early returns from a loop.
@group(0) @binding(0) var<storage, read_write> shade: array<f32>;
@group(1) @binding(0) var<uniform> width: u32;
@group(1) @binding(1) var<uniform> height: u32;

fn scene(p: vec3f) -> f32 {
    let ball = length(p - vec3(0, 0.2, 3)) - 1 + 0.03 * sin(9 * p.x) * sin(9 * p.y);
    return min(ball, p.y + 1);
}

fn trace(origin: vec3f, direction: vec3f) -> f32 {
    var t = 0.0;
    for (var i = 0; i < 64; i++) {
        let gap = scene(origin + direction * t);
        if gap < 0.001 { return t; }
        t += gap;
        if t > 20 { break; }
    }
    return -1;
}

fn light(uv: vec2f) -> f32 {
    let direction = normalize(vec3(uv, 1));
    let t = trace(vec3(), direction);
    if t < 0 { return 0; }
    let p = direction * t;
    const e = vec3(0.01, 0, 0);
    let normal = normalize(vec3(scene(p + e.xyy), scene(p + e.yxy), scene(p + e.yyx)) - scene(p));
    return max(dot(normal, vec3(0.48, 0.64, -0.6)), 0);
}

@compute @workgroup_size(8, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= width || id.y >= height { return; }
    shade[id.y * width + id.x] = light((vec2f(id.xy) - 0.5 * vec2f(vec2(width, height))) / f32(height));
}
