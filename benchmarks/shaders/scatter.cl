// The last step of a counting sort: each value goes to its own place, far from its neighbours'.
__kernel void scatter(__global const uchar *keys, __global const int *ranks, __global const int *starts,
                      __global const float *values, __global float *sorted) {
    int i = get_global_id(0);
    sorted[starts[keys[i]] + ranks[i]] = values[i];
}
