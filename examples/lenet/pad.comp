#version 450
// Centres each 28x28 digit in 32x32, and moves the batch to the innermost axis, where all later layers keep it:
// neighbouring invocations then work on neighbouring numbers, with the same weights.
layout(local_size_x = 32) in;
layout(std430, binding = 0) readonly buffer Images { float images[]; };  // [image][y][x]
layout(std430, binding = 1) writeonly buffer Result { float result[]; }; // [y][x][image], zero at the edges
uniform int batch;

void main() {
    int image = int(gl_GlobalInvocationID.x), y = int(gl_WorkGroupID.y);
    if (image >= batch) return;
    for (int x = 0; x < 28; x++) result[((y + 2) * 32 + x + 2) * batch + image] = images[(image * 28 + y) * 28 + x];
}
