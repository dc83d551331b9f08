#version 430
// A direct convolution layer with padding and ReLU: one invocation for each output, with every size a uniform.
layout(local_size_x = 64) in;
layout(std430, binding = 0) readonly buffer Images { float images[]; };
layout(std430, binding = 1) readonly buffer Filters { float filters[]; };
layout(std430, binding = 2) writeonly buffer Maps { float maps[]; };
uniform int count;
uniform int side;
uniform int depth;
uniform int features;
uniform int taps;
uniform int margin;

void main() {
    int i = int(gl_GlobalInvocationID.x), span = side + 2 * margin - taps + 1;
    if (i >= count) return;
    int x = i % span, y = i / span % span, feature = i / (span * span) % features, image = i / (span * span * features);
    float sum = filters[features * depth * taps * taps + feature];
    for (int layer = 0; layer < depth; layer++)
        for (int dy = 0; dy < taps; dy++)
            for (int dx = 0; dx < taps; dx++) {
                int u = x + dx - margin, v = y + dy - margin;
                if (u >= 0 && v >= 0 && u < side && v < side)
                    sum += filters[((feature * depth + layer) * taps + dy) * taps + dx]
                         * images[((image * depth + layer) * side + v) * side + u];
            }
    maps[i] = max(sum, 0.0);
}
