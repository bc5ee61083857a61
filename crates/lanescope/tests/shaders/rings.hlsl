// Row-major matrices, out parameters, and a derivative after a discard.
void polar(float2 p, out float radius, out float angle) {
    radius = length(p);
    angle = atan2(p.y, p.x);
}

float4 main(float4 position : SV_Position) : SV_Target {
    float2 p = mul(float2x2(0.9, 0.4, -0.3, 1.1), position.xy - float2(48, 32)) / 32;
    float radius, angle;
    polar(p, radius, angle);
    clip(radius - 0.3);
    float rings = frac(3 * radius + 0.2 * sin(5 * angle));
    float3 colour = lerp(float3(1, 0.5, 0), float3(0, 0.4, 1), saturate(rings));
    return float4(colour + 4 * abs(ddx_fine(radius)), fmod(radius, 0.7) + 0.2);
}
