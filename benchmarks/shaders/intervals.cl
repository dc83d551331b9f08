// Counts the intervals that hold each point, by walking a tree with a stack. Node n's children are 2n and 2n + 1.
__kernel void intervals(__global const float *lows, __global const float *highs, __global const float *points,
                        __global int *counts) {
    float point = points[get_global_id(0)];
    int stack[32], depth = 0, count = 0;
    stack[depth++] = 1;
    while (depth > 0) {
        int node = stack[--depth];
        if (point < lows[node] || point > highs[node])
            continue;
        if (node >= LEAVES) {
            count++;
        } else {
            stack[depth++] = 2 * node;
            stack[depth++] = 2 * node + 1;
        }
    }
    counts[get_global_id(0)] = count;
}
