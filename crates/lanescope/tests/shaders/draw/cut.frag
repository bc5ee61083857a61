// It discards and writes a depth, so the depth test comes after it.
#version 450
layout(location = 1) in vec2 place;
layout(location = 0) out vec4 colour;
void main() {
    if (fract(5.0 * place.x) < 0.3) discard;
    gl_FragDepth = 1.0 - gl_FragCoord.z;
    colour = vec4(place, 0.4 * gl_FragCoord.w, 1);
}
