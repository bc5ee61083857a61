// A loop with a continuing block, pointers to variables, and select().
fn advance(z: ptr<function, vec2f>, c: vec2f) -> bool {
    *z = vec2f((*z).x * (*z).x - (*z).y * (*z).y, 2.0 * (*z).x * (*z).y) + c;
    return dot(*z, *z) < 4.0;
}

@fragment
fn main(@builtin(position) position: vec4f) -> @location(0) vec4f {
    var z = (position.xy - vec2f(48.0, 32.0)) / 28.0;
    var trips = 0u;
    loop {
        if !advance(&z, vec2f(-0.75, 0.2)) { break; }
        continuing {
            trips++;
            break if trips == 24u;
        }
    }
    if trips == 0u { discard; }
    let shade = f32(trips) / 24.0;
    return vec4f(shade, select(0.2, 0.6, trips % 2u == 0u), 1.0 - shade, 1.0);
}
