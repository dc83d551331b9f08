// The products of each pair of rows, summed straight into the result, as much scientific code does.
__kernel void gram(__global const float *rows, __global float *products) {
    int i = get_global_id(1), j = get_global_id(0);
    products[i * COUNT + j] = 0.0f;
    for (int k = 0; k < LENGTH; k++)
        products[i * COUNT + j] += rows[i * LENGTH + k] * rows[j * LENGTH + k];
}
