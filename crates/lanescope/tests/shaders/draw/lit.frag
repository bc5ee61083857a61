#version 450
layout(location = 0) in vec3 facing;
layout(location = 1) in vec2 place;
layout(location = 2) noperspective in float linear;
layout(location = 3) flat in float corner;
layout(location = 0) out vec4 colour;
void main() {
    colour = vec4(place.y, 0.5 + 0.5 * normalize(facing).x, corner, 0.5 + 0.5 * linear);
    if (gl_FrontFacing) colour.rg = vec2(gl_FragCoord.z, 8.0 * fwidth(place.x));
}
