float cloud(vec2 p) {
    float sum = 0.0;
    for (float size = 1.0; size < 40.0; size *= 2.0) sum += sin(size * p.x + cos(size * p.y)) / size;
    return sum;
}

void mainImage(out vec4 fragColor, in vec2 fragCoord) {
    vec2 uv = fragCoord / iResolution.y;
    vec3 colour = mix(vec3(0.2, 0.5, 0.2), vec3(0.7 + 0.1 * cloud(9.0 * uv)), step(0.7, uv.y));
    if (length(uv - 0.8) < 0.1) colour = vec3(1.0, 0.9, 0.3);
    fragColor = vec4(colour, 1.0);
}
