// options: --groups 4 --arg u32[20]
// Atomics in workgroup memory and in a buffer.
RWStructuredBuffer<uint> totals : register(u0);
groupshared uint bins[16];

[numthreads(96, 1, 1)]
void main(uint3 id : SV_DispatchThreadID, uint own : SV_GroupIndex) {
    if (own < 16) bins[own] = 0;
    GroupMemoryBarrierWithGroupSync();
    uint value = id.x * id.x * 2654435761u;
    InterlockedAdd(bins[value >> 28], 1);
    InterlockedMax(totals[16], value);
    InterlockedXor(totals[17], value);
    InterlockedOr(totals[18], 1u << (value % 23));
    GroupMemoryBarrierWithGroupSync();
    if (own < 16) InterlockedAdd(totals[own], bins[own]);
}
