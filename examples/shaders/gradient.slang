// The gradient of a squared error, for fitting the curve height * exp(-decay * t) to samples. Slang derives it.
StructuredBuffer<float2> samples;       // a time, and the value measured then
RWStructuredBuffer<float2> slopes;      // of each sample's error, by height and by decay
uniform float height;
uniform float decay;

[Differentiable]
float error(float height, float decay, no_diff float2 sample) {
    float miss = height * exp(-decay * sample.x) - sample.y;
    return miss * miss;
}

[shader("compute")]
[numthreads(32, 1, 1)]
void main(uint3 id : SV_DispatchThreadID) {
    if (id.x >= samples.getCount()) return;
    var byHeight = diffPair(height);
    var byDecay = diffPair(decay);
    bwd_diff(error)(byHeight, byDecay, samples[id.x], 1.0);
    slopes[id.x] = float2(byHeight.d, byDecay.d);
}
