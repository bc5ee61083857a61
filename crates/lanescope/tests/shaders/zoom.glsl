// options: --texture iChannel0=tiles.png
// Implicit levels of detail: magnified, then minified by 2 and by 4, then with a bias.
void mainImage(out vec4 fragColor, in vec2 fragCoord) {
    float band = floor(fragCoord.x / 24.0);
    vec2 uv = (fragCoord + 0.3) / vec2(textureSize(iChannel0, 0)) * (band == 0.0 ? 0.3 : exp2(mod(band - 1.0, 2.0) + 1.0));
    fragColor = texture(iChannel0, uv, band == 3.0 ? 0.5 : 0.0);
}
