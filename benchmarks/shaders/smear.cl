// A filter along the rows of an RGBA picture of floats, which treats the four channels alike.
__kernel void smear(__global const float4 *picture, __global const float *weights, __global float4 *smeared) {
    int x = get_global_id(0), y = get_global_id(1), width = get_global_size(0);
    float4 sum = 0.0f;
    for (int tap = 0; tap < TAPS; tap++)
        sum += weights[tap] * picture[y * (width + TAPS) + x + tap];
    smeared[y * width + x] = sum;
}
