// Bilinear enlargement of many planes. Dimension 0 is the row, so memory is contiguous along dimension 1.
__kernel void resize(__global const float *small, __global float *large) {
    int row = get_global_id(0), column = get_global_id(1);
    float ratio = (SMALL - 1) / (float)(LARGE - 1), y = ratio * row, x = ratio * column;
    int top = (int)y, left = (int)x, bottom = min(top + 1, SMALL - 1), right = min(left + 1, SMALL - 1);
    for (int plane = 0; plane < PLANES; plane++) {
        __global const float *source = small + plane * SMALL * SMALL;
        float upper = mix(source[top * SMALL + left], source[top * SMALL + right], x - left);
        float lower = mix(source[bottom * SMALL + left], source[bottom * SMALL + right], x - left);
        large[(plane * LARGE + row) * LARGE + column] = mix(upper, lower, y - top);
    }
}
