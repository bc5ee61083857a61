// options: --groups 2,2 --arg u32[3840]
// Integer functions, 64-bit integers, and values that swap in a loop and outlive it.
#version 450
#extension GL_ARB_gpu_shader_int64 : require
layout(local_size_x = 5, local_size_y = 4, local_size_z = 3) in;
layout(std430, binding = 0) buffer Results { uvec4 results[][4]; };

void main() {
    uint index = (gl_WorkGroupID.y * gl_NumWorkGroups.x + gl_WorkGroupID.x) * 60 + gl_LocalInvocationIndex;
    uvec3 id = gl_GlobalInvocationID;
    uint a = (id.x + 11 * id.y + 97 * id.z) * 0x9e3779b1u, b = a >> (index % 29), carry, high, low;
    umulExtended(a, b, high, low);
    results[index][0] = uvec4(bitCount(a), bitfieldReverse(a), findLSB(b), findMSB(int(a) >> index % 32));
    results[index][1] = uvec4(bitfieldExtract(int(a), 3, int(index % 29)), bitfieldInsert(a, b, int(index % 20), 9),
                              uaddCarry(a, b, carry) + carry, high ^ low);
    uint64_t wide = (uint64_t(a) << 32 | b) / (index + 3) + uint64_t(int64_t(int(a)) >> 5);
    results[index][2] = uvec4(unpackUint2x32(wide), int(a) / (int(index) - 300), a % (b | 1));
    uint previous = 0, current = 1, last = 0;
    while (true) {
        uint saved = previous;
        previous = current;
        current = saved;
        last = previous + current * 3;
        if (last > b % 5000) break;
        if (last % 3 == 0) { current++; continue; }
        current += previous;
    }
    results[index][3] = uvec4(previous, current, last, results.length());
}
