// What the generated kernels are made of, and a digest of the order in which a warp's lanes ran.
#pragma once
#include <map>
#include "../../corpus/corpus.h"

const int THREADS = 128, MOST_MARKS = 512;

// Lanes that run together read the same clock.
#define MARK asm volatile("{.reg .u32 c; mov.u32 c,%%clock; st.global.u32 [%0],c;}" ::"l"(p++))
#define RANDOM ((x = x * 1664525u + 1013904223u, x ^= x >> 13, x * 0x2c1b3c6du) >> 25)
#define CALL(f) { State s = f(x, p, z, d - 1); x = s.x; p = s.p; }

struct State {
  unsigned x, *p;
};

inline void show_order(const char* name, void (*kernel)(unsigned*, volatile unsigned*)) {
  Buffer<unsigned> marks(THREADS * MOST_MARKS), zero(1);
  kernel<<<1, THREADS>>>(marks, zero);
  const auto clocks = marks.download();
  for (int warp = 0; warp < THREADS / 32; warp++) {
    const unsigned* own = &clocks[warp * 32 * MOST_MARKS];
    std::map<int, uint32_t> lanes_at;
    for (int at = 0; at < 32 * MOST_MARKS; at++)
      if (own[at]) lanes_at[own[at] - own[0]] |= 1u << at / MOST_MARKS;
    std::vector<uint32_t> order;
    for (auto [clock, lanes] : lanes_at) order.push_back(lanes);
    printf("%s.%d %08x\n", name, warp, uint32_t(digest(order) >> 32));
  }
}
