#version 450
// One pass of Stockham's FFT, on every row of a matrix of complex numbers. Each pass merges pairs of transforms of
// length `span` into ones twice as long, and writes them in order, so no pass has to reverse the bits of indices.
layout(local_size_x = 64) in;
layout(std430, binding = 0) readonly buffer Source { vec2 source[]; };
layout(std430, binding = 1) writeonly buffer Result { vec2 result[]; };
uniform uint count; // numbers in a row; a power of two
uniform uint span;  // 1, 2, 4... count / 2
uniform bool backward;

const float PI = 3.14159265358979;

void main() {
    uint i = gl_GlobalInvocationID.x, row = gl_GlobalInvocationID.y * count;
    if (i >= count / 2u) return;
    uint frequency = i & (span - 1u);
    float angle = (backward ? PI : -PI) * float(frequency) / float(span), c = cos(angle), s = sin(angle);
    vec2 even = source[row + i], odd = mat2(c, s, -s, c) * source[row + i + count / 2u];
    float scale = backward ? 0.5 : 1.0;
    uint target = row + 2u * i - frequency;
    result[target] = scale * (even + odd);
    result[target + span] = scale * (even - odd);
}
