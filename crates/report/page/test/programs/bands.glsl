// Bands of four rows split a wave of 8x8 pixels, and none of 8x4.
void mainImage(out vec4 colour, in vec2 at) {
  colour = vec4(at / 64.0, 0.5, 1.0);
  if (int(at.y) / 4 % 2 == 0) colour.b = sin(at.x * cos(at.y)) * exp(sin(at.y + at.x));
}
