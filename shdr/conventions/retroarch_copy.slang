#version 450
// The pass that scales a preset's result to the viewport, and that keeps pictures for the next frame.
#pragma stage fragment
layout(location = 0) in vec2 at;
layout(location = 0) out vec4 FragColor;
layout(binding = 0) uniform sampler2D Source;

void main() { FragColor = texture(Source, at); }
