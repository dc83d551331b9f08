// A matrix product as GPUs like it: tiles in local memory, and 32 sums in each invocation's registers.
__kernel void tiles(__global const float *a, __global const float *b, __global float *product) {
    __local float left[16][64], top[16][64];
    int across = get_local_id(0), down = get_local_id(1), index = down * 16 + across;
    int column = get_group_id(0) * 64, row = get_group_id(1) * 64;
    float sums[8][4] = {{0.0f}};
    for (int start = 0; start < SIDE; start += 16) {
        for (int at = index; at < 16 * 64; at += 128) {
            left[at / 64][at % 64] = a[(start + at / 64) * SIDE + row + at % 64];
            top[at / 64][at % 64] = b[(start + at / 64) * SIDE + column + at % 64];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < 16; k++)
            for (int i = 0; i < 8; i++)
                for (int j = 0; j < 4; j++)
                    sums[i][j] += left[k][down * 8 + i] * top[k][across * 4 + j];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    for (int i = 0; i < 8; i++)
        for (int j = 0; j < 4; j++)
            product[(row + down * 8 + i) * SIDE + column + across * 4 + j] = sums[i][j];
}
