// Sphere tracing with soft shadows, ambient occlusion and one reflection.
float smoothMin(float a, float b, float k) {
    float h = clamp(0.5 + 0.5 * (b - a) / k, 0.0, 1.0);
    return mix(b, a, h) - k * h * (1.0 - h);
}

float box(vec3 p, vec3 half_sides) {
    vec3 q = abs(p) - half_sides;
    return length(max(q, 0.0)) + min(max(q.x, max(q.y, q.z)), 0.0);
}

mat2 turn(float angle) { return mat2(cos(angle), -sin(angle), sin(angle), cos(angle)); }

// The distance, and the material.
vec2 scene(vec3 p) {
    vec2 nearest = vec2(p.y + 0.05 * sin(2.0 * p.x) * sin(2.0 * p.z), 0.0);
    vec3 q = p - vec3(-1.2, 0.7, 0.0);
    q.xz *= turn(0.6 + iTime);
    float blob = smoothMin(box(q, vec3(0.5)) - 0.05, length(p - vec3(-0.6, 1.2, 0.2)) - 0.45, 0.3);
    if (blob < nearest.x) nearest = vec2(blob, 1.0);
    q = p - vec3(1.1, 0.8, 0.0);
    float ring = length(vec2(length(q.xy) - 0.55, q.z)) - 0.2;
    if (ring < nearest.x) nearest = vec2(ring, 2.0);
    return nearest;
}

bool march(vec3 origin, vec3 ray, out vec3 hit, out float material) {
    float t = 0.02;
    for (int i = 0; i < 128; i++) {
        hit = origin + t * ray;
        vec2 nearest = scene(hit);
        material = nearest.y;
        if (nearest.x < 0.001 * t) return true;
        t += nearest.x;
        if (t > 25.0) break;
    }
    return false;
}

vec3 normalAt(vec3 p) {
    const vec2 e = vec2(0.01, -0.01);
    return normalize(e.xyy * scene(p + e.xyy).x + e.yyx * scene(p + e.yyx).x +
                     e.yxy * scene(p + e.yxy).x + e.xxx * scene(p + e.xxx).x);
}

float shadow(vec3 p, vec3 light) {
    float lit = 1.0, t = 0.05;
    for (int i = 0; i < 32; i++) {
        float d = scene(p + t * light).x;
        lit = min(lit, 8.0 * d / t);
        t += clamp(d, 0.03, 0.4);
        if (min(lit, 6.0 - t) < 0.001) break;
    }
    return clamp(lit, 0.0, 1.0);
}

float openness(vec3 p, vec3 normal) {
    float sum = 0.0;
    for (float d = 0.05; d < 0.5; d += 0.1) sum += (d - scene(p + d * normal).x) * exp(-4.0 * d);
    return clamp(1.0 - 2.0 * sum, 0.0, 1.0);
}

void mainImage(out vec4 fragColor, in vec2 fragCoord) {
    vec2 uv = (2.0 * fragCoord - iResolution.xy) / iResolution.y;
    vec3 origin = vec3(0.0, 1.6, 4.0), ray = normalize(vec3(uv.x, uv.y - 0.4, -2.0));
    vec3 light = normalize(vec3(0.5, 0.8, 0.4)), colour = vec3(0.0);
    float weight = 1.0;
    for (int bounce = 0; bounce < 2; bounce++) {
        vec3 hit;
        float material;
        if (!march(origin, ray, hit, material)) {
            colour += weight * mix(vec3(0.7, 0.8, 0.9), vec3(0.2, 0.4, 0.8), max(ray.y, 0.0));
            break;
        }
        vec3 normal = normalAt(hit);
        float diffuse = dot(normal, light);
        if (diffuse > 0.0) diffuse *= shadow(hit, light);
        vec3 paint = 0.5 + 0.4 * cos(2.0 * material + vec3(0.8, 0.6, 1.8));
        ray = reflect(ray, normal);
        colour += weight * (paint * (max(diffuse, 0.0) + 0.2 * openness(hit, normal)) +
                            pow(max(dot(ray, light), 0.0), 24.0) * max(diffuse, 0.0));
        origin = hit + 0.02 * normal;
        weight *= 0.25;
        if (material < 0.5) break;
    }
    fragColor = vec4(pow(colour, vec3(0.4545)), 1.0);
}
