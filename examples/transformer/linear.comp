#version 450
// source * weights + biases. An invocation makes one column of four tokens, so it reads each weight once for all four.
layout(local_size_x = 32) in;
layout(constant_id = 0) const bool GELU = false;       // put the result through the activation
layout(constant_id = 1) const bool ACCUMULATE = false; // add it to what is there: a residual connection
layout(std430, binding = 0) readonly buffer Source { float source[]; };   // [token][input]
layout(std430, binding = 1) readonly buffer Weights { float weights[]; }; // [input][output]
layout(std430, binding = 2) readonly buffer Biases { float biases[]; };
layout(std430, binding = 3) buffer Result { float result[]; };            // [token][output]
uniform uint tokens, inputs, outputs;

vec4 gelu(vec4 x) {
    return 0.5 * x * (1.0 + tanh(clamp(0.7978845608 * (x + 0.044715 * x * x * x), -10.0, 10.0)));
}

void main() {
    uint column = gl_GlobalInvocationID.x, first = 4u * gl_WorkGroupID.y;
    if (column >= outputs) return;
    uvec4 rows = min(first + uvec4(0u, 1u, 2u, 3u), tokens - 1u) * inputs;
    vec4 sums = vec4(biases[column]);
    for (uint i = 0u; i < inputs; i++) {
        vec4 values = vec4(source[rows.x + i], source[rows.y + i], source[rows.z + i], source[rows.w + i]);
        sums += values * weights[i * outputs + column];
    }
    if (GELU) sums = gelu(sums);
    for (uint i = 0u; i < 4u; i++) {
        uint at = (first + i) * outputs + column;
        if (first + i < tokens) result[at] = ACCUMULATE ? result[at] + sums[i] : sums[i];
    }
}
