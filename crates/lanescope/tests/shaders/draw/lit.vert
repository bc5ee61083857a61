// A camera so close that the near plane cuts the mesh.
#version 450
layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec2 uv;
layout(location = 0) out vec3 facing;
layout(location = 1) out vec2 place;
layout(location = 2) noperspective out float linear;
layout(location = 3) flat out float corner;
void main() {
    float distance = 1.6 * position.z + 0.25 * position.x + 0.15;
    gl_Position = vec4(position.xy * 0.9, 1.1 * (distance - 0.55), distance);
    facing = normal;
    place = uv;
    linear = position.y;
    corner = uv.x;
}
