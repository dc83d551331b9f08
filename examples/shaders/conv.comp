#version 430
// A convolution layer: stride 1, zero padding, a bias and ReLU. One invocation computes one output value.
layout(local_size_x = 64) in;

layout(std430, binding = 0) readonly buffer Images { float images[]; };     // (batch, channels, height, width)
layout(std430, binding = 1) readonly buffer Weights { float weights[]; };   // (filters, channels, side, side)
layout(std430, binding = 2) readonly buffer Biases { float biases[]; };     // (filters)
layout(std430, binding = 3) writeonly buffer Maps { float maps[]; };        // (batch, filters, rows, columns)

uniform int width;
uniform int height;
uniform int side;
uniform int batch = 1;
uniform int channels = 1;
uniform int filters = 1;
uniform int padding = 0;

void main() {
    int rows = height + 2 * padding - side + 1;
    int columns = width + 2 * padding - side + 1;
    int at = int(gl_GlobalInvocationID.x);
    if (at >= batch * filters * rows * columns) return;

    int left = at % columns - padding;
    int top = at / columns % rows - padding;
    int map = at / (columns * rows) % filters;
    int picture = at / (columns * rows * filters);

    float sum = biases[map];
    for (int channel = 0; channel < channels; channel++) {
        int plane = (picture * channels + channel) * height * width;
        int taps = (map * channels + channel) * side * side;
        for (int dy = 0; dy < side; dy++) {
            for (int dx = 0; dx < side; dx++) {
                int x = left + dx, y = top + dy;
                if (x >= 0 && x < width && y >= 0 && y < height)
                    sum += images[plane + y * width + x] * weights[taps + dy * side + dx];
            }
        }
    }
    maps[at] = max(sum, 0.0);
}
