#version 450
// A fully connected layer. An invocation makes SHARE of one image's outputs.
layout(local_size_x = 32) in;
layout(constant_id = 0) const int INPUTS = 400;
layout(constant_id = 1) const int OUTPUTS = 120;
layout(constant_id = 2) const int SHARE = 6; // divides OUTPUTS
layout(constant_id = 3) const bool RECTIFY = true;
layout(std430, binding = 0) readonly buffer Source { float source[]; };   // [input][image]
layout(std430, binding = 1) readonly buffer Weights { float weights[]; }; // [input][output]
layout(std430, binding = 2) readonly buffer Biases { float biases[]; };
layout(std430, binding = 3) writeonly buffer Result { float result[]; };  // [output][image]
uniform int batch;

void main() {
    int image = int(gl_GlobalInvocationID.x), first = int(gl_WorkGroupID.y) * SHARE;
    if (image >= batch) return;
    float sums[SHARE];
    for (int o = 0; o < SHARE; o++) sums[o] = biases[first + o];
    for (int i = 0; i < INPUTS; i++) {
        float value = source[i * batch + image];
        for (int o = 0; o < SHARE; o++) sums[o] += value * weights[i * OUTPUTS + first + o];
    }
    for (int o = 0; o < SHARE; o++) result[(first + o) * batch + image] = RECTIFY ? max(sums[o], 0.0) : sums[o];
}
