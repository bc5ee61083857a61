// Warped value noise on the usual sine hash, which magnifies the last bits of sin().
float hash(vec2 cell) { return fract(sin(dot(cell, vec2(127.1, 311.7))) * 43758.5453); }

float noise(vec2 p) {
    vec2 cell = floor(p), f = smoothstep(0.0, 1.0, fract(p));
    return mix(mix(hash(cell), hash(cell + vec2(1, 0)), f.x), mix(hash(cell + vec2(0, 1)), hash(cell + 1.0), f.x), f.y);
}

float layers(vec2 p) {
    float sum = 0.0;
    for (float size = 0.5; size > 0.02; size *= 0.5) {
        sum += size * noise(p);
        p = mat2(1.6, 1.2, -1.2, 1.6) * p;
    }
    return sum;
}

void mainImage(out vec4 fragColor, in vec2 fragCoord) {
    vec2 p = 4.0 * fragCoord / iResolution.y;
    float cloud = layers(p + vec2(layers(p), layers(p + 5.2)));
    fragColor = vec4(mix(vec3(0.2, 0.4, 0.8), vec3(1.0), smoothstep(0.3, 0.8, cloud)), 1.0);
}
