// Integer hashing, structures, indexed arrays, a switch that falls through, and derivatives.
struct Cell { float distance; uint id; };

const vec3 PALETTE[4] = vec3[](vec3(0.9, 0.3, 0.2), vec3(0.2, 0.7, 0.4), vec3(0.2, 0.4, 0.9), vec3(0.9, 0.8, 0.2));

uint hash(ivec2 cell) {
    uint h = uint(cell.x) * 0x9e3779b1u ^ uint(cell.y) * 0x85ebca6bu;
    h = (h ^ h >> 15) * 0x2c1b3c6du;
    return h ^ h >> 13;
}

void mainImage(out vec4 fragColor, in vec2 fragCoord) {
    vec2 p = 5.0 * fragCoord / iResolution.y - 2.0;
    Cell cells[9];
    for (int i = 0; i < 9; i++) {
        ivec2 cell = ivec2(floor(p)) + ivec2(i % 3, i / 3) - 1;
        uint id = hash(cell);
        Cell own = Cell(distance(p, vec2(cell) + vec2(id & 255u, id >> 24) / 255.0), id);
        int at = i;
        for (; at > 0 && cells[at - 1].distance > own.distance; at--) cells[at] = cells[at - 1];
        cells[at] = own;
    }
    float edge = cells[1].distance - cells[0].distance;
    vec3 colour = PALETTE[cells[0].id % 4u] * smoothstep(0.0, 2.0 * fwidth(p.x), edge);
    switch (cells[0].id / 4u % 5u) {
        case 0u: colour = colour.gbr;
        case 1u: colour *= 0.7; break;
        case 3u: colour[cells[1].id % 3u] = abs(dFdx(p.x)) + dFdy(p.y); break;
        default: colour += 0.1;
    }
    fragColor = vec4(colour, 1.0);
}
