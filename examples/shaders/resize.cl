// Bilinear resize of an RGBA picture, with pixel centres at half-integers. One work-item makes one pixel.

typedef struct {
    int before, after;  // the two source pixels around a position
    float weight;       // of the second
} Taps;

Taps taps(int position, int source_size, int target_size) {
    float centre = (position + 0.5f) * source_size / target_size - 0.5f;
    centre = clamp(centre, 0.0f, source_size - 1.0f);
    int before = (int)centre;
    return (Taps){before, min(before + 1, source_size - 1), centre - before};
}

float4 across(__global const uchar4 *row, Taps x) {
    return mix(convert_float4(row[x.before]), convert_float4(row[x.after]), x.weight);
}

__kernel void resize(__global const uchar4 *source, __global uchar4 *target, int2 source_size) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    int2 size = (int2)(get_global_size(0), get_global_size(1));
    Taps x = taps(at.x, source_size.x, size.x), y = taps(at.y, source_size.y, size.y);

    float4 upper = across(source + y.before * source_size.x, x);
    float4 lower = across(source + y.after * source_size.x, x);
    target[at.y * size.x + at.x] = convert_uchar4_sat_rte(mix(upper, lower, y.weight));
}
