// The math library, in single and double precision.
#include "harness.h"

#define UNARY(name) FORM(name##f(x)) FORM(name(X))
#define BINARY(name) FORM(name##f(x, y)) FORM(name(X, Y))

FORMS {
  UNARY(sin) UNARY(cos) UNARY(tan) UNARY(sinpi) UNARY(asin) UNARY(acos) UNARY(atan) BINARY(atan2)
  UNARY(sinh) UNARY(cosh) UNARY(tanh) UNARY(asinh) UNARY(acosh) UNARY(atanh)
  UNARY(exp) UNARY(exp2) UNARY(exp10) UNARY(expm1) UNARY(log) UNARY(log2) UNARY(log10) UNARY(log1p) BINARY(pow)
  UNARY(rsqrt) UNARY(cbrt) UNARY(rcbrt) BINARY(hypot) BINARY(rhypot) FORM(norm3df(x, y, z))
  UNARY(erf) UNARY(erfc) UNARY(erfinv) UNARY(erfcx) UNARY(normcdf) UNARY(normcdfinv) UNARY(lgamma) UNARY(tgamma)
  UNARY(j0) UNARY(cyl_bessel_i1) UNARY(round) UNARY(llround) UNARY(logb) UNARY(ilogb)
  BINARY(fmod) BINARY(remainder) BINARY(fdim) BINARY(nextafter) FORM(ldexpf(x, short(a))) FORM(ldexp(X, short(a)))
  FORM(__expf(x)) FORM(__logf(x)) FORM(__powf(x, y)) FORM(__tanf(x)) FORM(__fdividef(x, y)) FORM(__frsqrt_rn(x))
  return nullptr;
}

int main(int argc, char** argv) { return Harness(argc, argv).run_all(); }
