// One generation of Conway's Game of Life, on a board whose edges wrap round. It also counts the living cells.

override SIDE = 8u;  // of a workgroup

@group(0) @binding(0) var<uniform> board: vec2u;  // width and height
@group(0) @binding(1) var<storage> before: array<u32>;
@group(0) @binding(2) var<storage, read_write> after: array<u32>;
@group(0) @binding(3) var<storage, read_write> population: atomic<u32>;

var<workgroup> living: atomic<u32>;  // starts at zero

fn cell(at: vec2u) -> u32 {
    let wrapped = at % board;
    return before[wrapped.y * board.x + wrapped.x];
}

fn lives(alive: bool, neighbours: u32) -> bool {
    return neighbours == 3 || (alive && neighbours == 2);
}

@compute @workgroup_size(SIDE, SIDE)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) me: u32) {
    if all(id.xy < board) {
        let own = cell(id.xy);
        // shdr: assert(own <= 1);
        var block = 0u;
        for (var i = 0u; i < 9; i++) {
            block += cell(id.xy + board + vec2(i % 3, i / 3) - 1);
        }
        let next = u32(lives(own == 1, block - own));
        after[id.y * board.x + id.x] = next;
        atomicAdd(&living, next);
    }
    let total = workgroupUniformLoad(&living);
    if me == 0 {
        atomicAdd(&population, total);
    }
}
