#version 450
layout(local_size_x = 32) in;
layout(binding = 0) buffer Values { TYPE values[]; };
layout(push_constant) uniform Settings { uint count; };
void main() {
    if (gl_GlobalInvocationID.x < count) values[gl_GlobalInvocationID.x] *= 2;
}
