// options: --groups 3 --arg u32[768]
// A bitonic sort in workgroup memory.
#version 450
layout(local_size_x = 256) in;
layout(binding = 0) buffer Sorted { uint sorted[]; };
shared uint keys[256];

void main() {
    uint own = gl_LocalInvocationIndex, seed = gl_GlobalInvocationID.x * 2654435761u;
    keys[own] = (seed ^ seed >> 15) * 40503u;
    for (uint run = 2; run <= 256; run *= 2) {
        for (uint gap = run / 2; gap > 0; gap /= 2) {
            barrier();
            uint other = own ^ gap;
            if (other > own) {
                uint low = keys[own], high = keys[other];
                if ((low > high) == ((own & run) == 0)) {
                    keys[own] = high;
                    keys[other] = low;
                }
            }
        }
    }
    barrier();
    sorted[gl_GlobalInvocationID.x] = keys[own];
}
