#version 450
// The largest of each 2x2 cell, or zero if all four are negative.
layout(local_size_x = 32) in;
layout(constant_id = 0) const int SIZE = 28; // of the square input
layout(constant_id = 1) const int CHANNELS = 6;
layout(std430, binding = 0) readonly buffer Source { float source[]; };  // [y][x][channel][image]
layout(std430, binding = 1) writeonly buffer Result { float result[]; }; // likewise
uniform int batch;

void main() {
    int image = int(gl_GlobalInvocationID.x), x = int(gl_WorkGroupID.y), y = int(gl_WorkGroupID.z);
    if (image >= batch) return;
    for (int channel = 0; channel < CHANNELS; channel++) {
        float largest = 0.0;
        for (int corner = 0; corner < 4; corner++) {
            int pixel = (2 * y + corner / 2) * SIZE + 2 * x + corner % 2;
            largest = max(largest, source[(pixel * CHANNELS + channel) * batch + image]);
        }
        result[((y * (SIZE / 2) + x) * CHANNELS + channel) * batch + image] = largest;
    }
}
