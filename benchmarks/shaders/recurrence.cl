// Elimination along each row of a tridiagonal system. An invocation has a row, so neighbours are a page apart.
__kernel void recurrence(__global const float *lower, __global const float *given, __global float *solved) {
    int row = get_global_id(0) * LENGTH;
    solved[row] = given[row];
    for (int k = 1; k < LENGTH; k++)
        solved[row + k] = given[row + k] - lower[row + k] * solved[row + k - 1];
}
