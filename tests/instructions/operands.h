// The operands that every form is tried on: edge values in all pairs, then seeded random ones.
#pragma once
#include <cstdint>
#include <cstring>
#include <vector>

using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long long;
using i64 = long long;

struct Operands {
  u64 A, B, C;
  double X, Y, Z;
  u32 a, b, c;
  float x, y, z;
  u32 h, k, m;  // pairs of halves
  u32 p, q, r;  // pairs of bfloat16s
};

constexpr int EDGES = 32, CASES = 4096;

class Random {
  u64 state = 1;

 public:
  u64 bits() {
    u64 v = state += 0x9e3779b97f4a7c15;
    v = (v ^ v >> 30) * 0xbf58476d1ce4e5b9;
    v = (v ^ v >> 27) * 0x94d049bb133111eb;
    return v ^ v >> 31;
  }
  u64 below(u64 limit) { return bits() % limit; }
};

// An integer of `width` bits, or a float if it has `fraction` bits.
struct Format {
  int width, fraction;

  u64 sign() const { return 1ull << (width - 1); }
  u64 all() const { return sign() * 2 - 1; }
  u64 one() const { return (sign() - 1) >> (fraction + 1) << fraction; }

  u64 edge(int n) const {
    if (!fraction) {
      u64 half = 1ull << width / 2;
      u64 edges[] = {0,  1,  2,   7,   8,        16,   31,         32,
                     33, 63, 127, 255, half - 1, half, sign() - 1, all() / 255 * 0x7f};
      return (n & 1 ? ~edges[n / 2] : edges[n / 2]) & all();
    }
    u64 unit = 1ull << fraction, infinity = sign() - unit;
    auto power = [&](int e) { return one() + e * unit < infinity ? one() + e * unit : infinity - e; };
    u64 edges[] = {0,         1,         unit - 1,         unit,
                   one() - 1, one(),     one() + unit / 2, one() - unit,
                   power(31), power(32), power(63),        one() + unit + unit / 4,
                   infinity - 1, infinity, infinity + 5,   infinity + unit / 2 + 3};
    return edges[n / 2] | (n & 1 ? sign() : 0);
  }

  // `other` is an operand of the same case, to cancel or compare with.
  u64 random(Random& random, u64 other) const {
    u64 bits = random.bits() & all(), kind = random.below(8);
    if (kind == 0) return edge(random.below(EDGES));
    if (kind == 1) return ((other ^ (bits & sign())) + random.below(5) - 2) & all();
    if (kind == 2) return bits;
    if (!fraction) return kind < 5 ? bits : kind == 5 ? bits % 70 : bits >> random.below(width);
    u64 unit = 1ull << fraction, mantissa = bits & (sign() | (unit - 1));
    if (kind == 3) mantissa &= ~0ull << random.below(fraction + 1);
    if (kind == 4) return (mantissa | (one() + (random.below(200) - 140) * unit) % sign());
    return mantissa | (one() + (random.below(14) - 5) * unit);
  }

  template <class T> void fill(Random& random, int index, T& first, T& second, T& third) const {
    u64 words[3] = {};
    for (int at = 0; at < 8 * int(sizeof(T)); at += width) {
      bool paired = index < EDGES * EDGES && at == 0;
      u64 u = paired ? edge(index % EDGES) : this->random(random, one());
      u64 v = paired ? edge(index / EDGES) : this->random(random, u);
      u64 w = paired ? edge(random.below(EDGES)) : this->random(random, v);
      words[0] |= u << at, words[1] |= v << at, words[2] |= w << at;
    }
    memcpy(&first, &words[0], sizeof(T));
    memcpy(&second, &words[1], sizeof(T));
    memcpy(&third, &words[2], sizeof(T));
  }
};

inline std::vector<Operands> make_operands() {
  std::vector<Operands> cases(CASES);
  Random random;
  for (int i = 0; i < CASES; i++) {
    Operands& o = cases[i];
    Format{64, 0}.fill(random, i, o.A, o.B, o.C);
    Format{64, 52}.fill(random, i, o.X, o.Y, o.Z);
    Format{32, 0}.fill(random, i, o.a, o.b, o.c);
    Format{32, 23}.fill(random, i, o.x, o.y, o.z);
    Format{16, 10}.fill(random, i, o.h, o.k, o.m);
    Format{16, 7}.fill(random, i, o.p, o.q, o.r);
  }
  return cases;
}
