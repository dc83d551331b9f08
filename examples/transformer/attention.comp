#version 450
// Causal attention. An invocation takes one token and one head, and keeps a running softmax, so no scores are stored.
layout(local_size_x = 32) in;
layout(constant_id = 0) const uint HEAD_SIZE = 16u;
layout(std430, binding = 0) readonly buffer Source { float source[]; };  // [token][query, key, value][head][i]
layout(std430, binding = 1) writeonly buffer Result { float result[]; }; // [token][head][i]
uniform uint tokens, width;

void main() {
    uint token = gl_GlobalInvocationID.x, head = gl_WorkGroupID.y * HEAD_SIZE;
    if (token >= tokens) return;
    float query[HEAD_SIZE], blend[HEAD_SIZE];
    for (uint i = 0u; i < HEAD_SIZE; i++) {
        query[i] = source[3u * token * width + head + i] * inversesqrt(float(HEAD_SIZE));
        blend[i] = 0.0;
    }
    float best = -1e30, total = 0.0;
    for (uint other = 0u; other <= token; other++) {
        uint key = (3u * other + 1u) * width + head, value = key + width;
        float score = 0.0;
        for (uint i = 0u; i < HEAD_SIZE; i++) score += query[i] * source[key + i];
        // Weights are relative to the best score so far; when that rises, the older ones fade.
        float fade = exp(min(best - score, 0.0));
        best = max(best, score);
        float weight = exp(score - best);
        total = total * fade + weight;
        for (uint i = 0u; i < HEAD_SIZE; i++) blend[i] = blend[i] * fade + weight * source[value + i];
    }
    for (uint i = 0u; i < HEAD_SIZE; i++) result[token * width + head + i] = blend[i] / total;
}
