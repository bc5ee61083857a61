// options: --groups 4 --arg u32[1024]
// Loops of uneven length, a scan in workgroup memory, and structures in a buffer.
struct Entry { steps: u32, peak: u32, running: vec2u }
@group(0) @binding(0) var<storage, read_write> entries: array<Entry>;
var<workgroup> sums: array<u32, 64>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) own: u32) {
    var entry = Entry(0u, 0u, vec2u());
    for (var n = id.x + 1u; n != 1u; entry.steps++) {
        if n % 2u == 0u { n /= 2u; } else { n = 3u * n + 1u; }
        entry.peak = max(entry.peak, n);
    }
    sums[own] = entry.steps;
    for (var gap = 1u; gap < 64u; gap *= 2u) {
        workgroupBarrier();
        var earlier = 0u;
        if own >= gap && sums[own - gap] > 0u { earlier = sums[own - gap]; }
        workgroupBarrier();
        sums[own] += earlier;
    }
    entry.running = vec2u(sums[own], arrayLength(&entries));
    entries[id.x] = entry;
}
