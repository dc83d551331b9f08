// Grades a picture as a game's last pass does: exposure, then saturation, then Reinhard's tone curve.
cbuffer Grade : register(b0) {
    float3 tint;
    float exposure;     // in stops; Direct3D packs it into the register of `tint`
    float saturation;
};

Texture2D<float4> scene : register(t0);
RWTexture2D<float4> graded : register(u0);

static const float3 LUMA = float3(0.2126, 0.7152, 0.0722);

[numthreads(8, 8, 1)]
void main(uint3 id : SV_DispatchThreadID) {
    uint width, height;
    graded.GetDimensions(width, height);
    if (id.x >= width || id.y >= height) return;

    float3 light = scene[id.xy].rgb * tint * exp2(exposure);
    light = max(lerp(dot(light, LUMA), light, saturation), 0);
    graded[id.xy] = float4(light / (1 + light), 1);
}
