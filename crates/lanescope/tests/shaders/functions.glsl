// One column for each group of built-in functions, with its argument running up the picture.
vec3 column(int which, float x) {
    vec3 v = vec3(x, 0.3 - x, 0.5), n = normalize(vec3(0.2, 1.0, x));
    mat3 m = mat3(2, x, 0, 0.5, 1, x, -x, 0.25, 3);
    mat4 big = mat4(m) + outerProduct(vec4(v, 1), vec4(0.1, 0.2, 0.1, 0.3));
    int exponent;
    float whole;
    switch (which) {
        case 0: return vec3(tan(x), asin(x), acos(x) - 1.5);
        case 1: return vec3(atan(3.0 * x), atan(x, -0.3) / 3.2, radians(50.0 * x) + degrees(x) / 400.0);
        case 2: return vec3(sinh(x), cosh(x) - 1.0, tanh(4.0 * x));
        case 3: return vec3(asinh(x), acosh(1.5 + 0.4 * x), atanh(0.7 * x));
        case 4: return vec3(exp(x) - 2.0, log(1.5 + x), inversesqrt(2.0 + x));
        case 5: return vec3(ceil(3.0 * x), trunc(3.0 * x), roundEven(3.0 * x)) / 3.0;
        case 6: return vec3(mod(x, 0.37), sign(x), modf(2.3 * x, whole) + 0.1 * whole);
        case 7: return vec3(frexp(5.0 * x, exponent), 0.2 * float(exponent), ldexp(x, -1));
        case 8: return cross(v, n);
        case 9: return reflect(v, n);
        case 10: return refract(normalize(v), n, 1.1);
        case 11: return faceforward(n, v, n);
        case 12: return inverse(m) * v;
        case 13: return (vec4(v, 1) * inverse(big)).xyw;
        case 14: return vec3(determinant(m), determinant(big), determinant(mat2(m))) / 10.0;
        case 15: return (transpose(m) * matrixCompMult(m, m))[1] / 4.0;
        case 16: return mat2x3(m) * (mat3x2(m) * v) / 4.0;
        case 17: return unpackUnorm4x8(packSnorm4x8(vec4(v, 1))).xyz;
        case 18: return unpackSnorm4x8(packUnorm4x8(vec4(v, 1))).xyz;
        case 19: return vec3(unpackHalf2x16(packHalf2x16(v.xy)), unpackSnorm2x16(packSnorm2x16(v.xy)).y);
        case 20: return mix(v, n, lessThan(v, n)) + 0.2 * float(any(greaterThan(v, vec3(0.6))));
        case 21: return vec3(clamp(ivec3(9.0 * v), -3, 4) + abs(int(x * 4.0)) * sign(int(x * 4.0))) / 8.0;
        case 22: return vec3(dvec3(v) * sqrt(double(x) + 1.5lf) / 3.0lf + floor(double(x)) * 0.25lf);
        default: return vec3(isnan(sqrt(x)), isinf(1.0 / max(x, 0.0)), fma(x, x, -0.5));
    }
}

void mainImage(out vec4 fragColor, in vec2 fragCoord) {
    vec2 uv = fragCoord / iResolution.xy;
    fragColor = vec4(0.5 + 0.45 * column(int(24.0 * uv.x), 1.98 * uv.y - 0.99), 1.0);
}
