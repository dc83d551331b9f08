// The mean of each sample and its `radius` neighbours on either side; the ends of the signal repeat.
// A work-group first copies its stretch, with both margins, into `window`: local size + 2 * radius floats.

__kernel void moving_average(__global const float *signal, __global float *smooth, __local float *window,
                             int length, int radius) {
    int me = get_local_id(0), group_size = get_local_size(0);
    int first = get_global_id(0) - me - radius;
    for (int i = me; i < group_size + 2 * radius; i += group_size)
        window[i] = signal[clamp(first + i, 0, length - 1)];
    barrier(CLK_LOCAL_MEM_FENCE);

    float sum = 0.0f;
    for (int i = 0; i <= 2 * radius; i++)
        sum += window[me + i];
    if (get_global_id(0) < length)
        smooth[get_global_id(0)] = sum / (2 * radius + 1);
}
