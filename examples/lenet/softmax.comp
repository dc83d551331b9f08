#version 450
// Turns ten scores into probabilities, and puts the batch back on the outer axis.
layout(local_size_x = 32) in;
layout(std430, binding = 0) readonly buffer Source { float source[]; };  // [digit][image]
layout(std430, binding = 1) writeonly buffer Result { float result[]; }; // [image][digit]
uniform int batch;

void main() {
    int image = int(gl_GlobalInvocationID.x);
    if (image >= batch) return;
    float best = source[image], odds[10], total = 0.0;
    for (int digit = 1; digit < 10; digit++) best = max(best, source[digit * batch + image]);
    for (int digit = 0; digit < 10; digit++) {
        odds[digit] = exp(source[digit * batch + image] - best);
        total += odds[digit];
    }
    for (int digit = 0; digit < 10; digit++) result[image * 10 + digit] = odds[digit] / total;
}
