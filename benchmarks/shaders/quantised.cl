// Rows of 4-bit weights times a vector. A block is a half's scale and 32 weights, reached through char pointers.
#define BLOCK_BYTES 18

__kernel void quantised(__global const char *blocks, __global const float *x, __global float *y) {
    int row = get_global_id(0);
    float sum = 0.0f;
    for (int block = 0; block < BLOCKS; block++) {
        __global const char *at = blocks + (size_t)(row * BLOCKS + block) * BLOCK_BYTES;
        __global const uchar *nibbles = (__global const uchar *)(at + 2);
        float dot = 0.0f;
        for (int k = 0; k < 16; k++)
            dot += ((nibbles[k] & 15) - 8) * x[block * 32 + k] + ((nibbles[k] >> 4) - 8) * x[block * 32 + 16 + k];
        sum += vload_half(0, (__global const half *)at) * dot;
    }
    y[row] = sum;
}
