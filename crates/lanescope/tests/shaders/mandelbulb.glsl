// A fractal in three dimensions: inverse trigonometry and powers inside two loops.
float bulb(vec3 p, inout float trap) {
    vec3 z = p;
    float slope = 1.0, r = length(z);
    for (int i = 0; i < 3 && r < 2.0; i++) {
        float polar = 5.0 * acos(z.y / r), around = 5.0 * atan(z.x, z.z);
        slope = 5.0 * pow(r, 4.0) * slope + 1.0;
        z = p + pow(r, 5.0) * vec3(sin(polar) * sin(around), cos(polar), sin(polar) * cos(around));
        r = length(z);
        trap = min(trap, r);
    }
    return 0.5 * log(r) * r / slope;
}

void mainImage(out vec4 fragColor, in vec2 fragCoord) {
    vec3 ray = normalize(vec3((2.0 * fragCoord - iResolution.xy) / iResolution.y, -2.0));
    float t = 1.0, trap = 2.0, d;
    int steps = 0;
    do {
        d = bulb(vec3(0.1, 0.2, 2.8) + t * ray, trap);
        t += d;
    } while (d > 0.01 && t < 4.5 && ++steps < 40);
    fragColor = t < 4.5 ? vec4(trap * 0.6, 1.0 - 0.3 * t, 0.4, 1.0) : vec4(0.1, 0.1, 0.2 + 0.3 * ray.y, 1.0);
}
