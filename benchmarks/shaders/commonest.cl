// The commonest of 32 grey levels in each 7x7 neighbourhood, from a histogram in a private array.
__kernel void commonest(__global const uchar *grey, __global int *modes) {
    int x = get_global_id(0), y = get_global_id(1), width = get_global_size(0);
    int counts[32], best = 0, most = 0;
    for (int level = 0; level < 32; level++)
        counts[level] = 0;
    for (int row = 0; row < 7; row++)
        for (int column = 0; column < 7; column++)
            counts[grey[(y + row) * (width + 6) + x + column] / 8]++;
    for (int level = 0; level < 32; level++)
        if (counts[level] > most)
            most = counts[best = level];
    modes[y * width + x] = best;
}
