// Escape time, coloured smoothly.
void mainImage(out vec4 fragColor, in vec2 fragCoord) {
    vec2 c = (2.0 * fragCoord - iResolution.xy) / iResolution.y * 1.1 - vec2(0.6, 0.0), z = vec2(0.0);
    int trips = 0;
    for (; trips < 48; trips++) {
        z = vec2(z.x * z.x - z.y * z.y, 2.0 * z.x * z.y) + c;
        if (dot(z, z) > 64.0) break;
    }
    fragColor = vec4(0.0, 0.0, 0.0, 1.0);
    if (trips < 48) fragColor.rgb = 0.5 + 0.5 * cos(0.2 * (float(trips) - log2(log2(dot(z, z)))) + vec3(3, 3.6, 4));
}
