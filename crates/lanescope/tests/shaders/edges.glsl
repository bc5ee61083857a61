// options: --texture iChannel0=tiles.png
// A Sobel filter on the left, and a blur with offsets on the right.
float brightness(ivec2 texel) {
    ivec2 size = textureSize(iChannel0, 0);
    return dot(texelFetch(iChannel0, (texel + size) % size, 0).rgb, vec3(0.3, 0.6, 0.1));
}

void mainImage(out vec4 fragColor, in vec2 fragCoord) {
    vec2 uv = fragCoord / iResolution.y * 0.77;
    if (fragCoord.x < 0.5 * iResolution.x) {
        vec2 slope = vec2(0.0);
        for (int y = -1; y <= 1; y++)
            for (int x = -1; x <= 1; x++)
                slope += vec2(x * (2 - abs(y)), y * (2 - abs(x))) * brightness(ivec2(fragCoord) + ivec2(x, y));
        fragColor = vec4(0.5 + 0.2 * slope, length(slope) / 3.0, 1.0);
    } else {
        fragColor = (textureLodOffset(iChannel0, uv, 0.0, ivec2(-2, 1)) + textureLod(iChannel0, uv, 1.5) +
                     textureLod(iChannel0, -uv, 3.0)) / 3.0;
    }
}
