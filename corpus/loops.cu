// Loops and switches that lanes leave at different times and by different doors.
#include "corpus.h"

__global__ void three_deep(const uint32_t* in, uint32_t* out) {
  uint32_t x = in[thread_id()], total = 0;
  for (int a = 0; a < 2 + x % 3; a++) {
    for (int b = 0; b < 6; b++) {
      if (scramble(x + a * 7 + b) % 5 == 0) continue;
      int c = 0;
      do {
        total += in[(total + c) % 512] >> 9;
        if (total % 11 == 0) goto next_a;
        if (total % 7 == 0) break;
      } while (++c < b);
      if (total % 41 == 0) goto done;
    }
    total = scramble(total);
  next_a:
    total ^= in[total % 512];
  }
done:
  out[thread_id()] = total;
}

__global__ void duffs_device(const uint32_t* in, uint32_t* out) {
  uint32_t count = 1 + in[thread_id()] % 23, x = thread_id();
  int rounds = (count + 3) / 4;
  switch (count % 4) {
    case 0: do { x = scramble(x) + in[x % 512];
    case 3: x = x * 3 + in[(x >> 4) % 512];
    case 2: x ^= in[(x >> 8) % 512];
    case 1: x = __brev(x) + in[(x >> 12) % 512];
            } while (--rounds > 0);
  }
  out[thread_id()] = x;
}

__global__ void stack_machine(const uint32_t* in, uint32_t* out) {
  uint32_t stack[8] = {in[thread_id()], 1}, pc = thread_id() / 3;
  int top = 1;
  for (int fuel = 0; fuel < 25; fuel++) {
    uint32_t word = in[pc++ % 512];
    switch (word % 16) {
      case 0: case 1: if (top < 7) stack[++top] = word >> 8; break;
      case 2: if (top > 0) stack[top - 1] += stack[top], top--; break;
      case 3: if (top > 0) stack[top - 1] *= stack[top] | 1, top--; break;
      case 4: stack[top] = scramble(stack[top]); break;
      case 5: if (stack[top] & 1) pc += word >> 28; continue;
      case 6: while (stack[top] > 100000) stack[top] /= 13; break;
      case 7: stack[top] = __popc(stack[top]) + word; break;
      case 8: stack[0] ^= stack[top] % (word >> 20 | 1); break;
      case 9: if (word % 7 == 0) { out[thread_id()] = stack[top]; return; } break;
      case 10: switch (stack[top] % 4) { case 0: pc += 2; break; case 1: continue; default: stack[top]--; } break;
      case 11: stack[top] = uint32_t(sqrtf(stack[top])); break;
      case 12: stack[top] = in[stack[top] % 512]; break;
      case 13: for (int k = 0; k < top; k++) stack[k] += stack[k + 1]; break;
      case 14: if (word % 5 == 0) fuel += 10; break;
      default: stack[top] = ~stack[top];
    }
    stack[0] += fuel;
  }
  out[thread_id()] = stack[0] + stack[top];
}

__global__ void sparse_switch(const uint32_t* in, uint32_t* out) {
  uint32_t x = in[thread_id()];
  switch (1u << x % 12 | x % 2) {
    case 1: x = in[x % 512] / 3;
    case 3: x = scramble(x); break;
    case 16: for (int k = 0; k < x % 5; k++) x += in[k]; break;
    case 129: return;
    case 1024: x = in[in[x % 512] % 512]; break;
    case 2049: x = x % (thread_id() + 1); break;
  }
  out[thread_id()] = x;
}

__global__ void heap_sort(const uint32_t* in, uint32_t* out) {
  uint32_t heap[16];
  int n = 3 + in[thread_id()] % 14;
  for (int k = 0; k < n; k++) heap[k] = scramble(thread_id() * 16 + k) % 1000;
  auto sift = [&](int root, int end) {
    for (int child; (child = 2 * root + 1) < end; root = child) {
      if (child + 1 < end && heap[child] < heap[child + 1]) child++;
      if (heap[root] >= heap[child]) return;
      uint32_t held = heap[root];
      heap[root] = heap[child], heap[child] = held;
    }
  };
  for (int k = n / 2 - 1; k >= 0; k--) sift(k, n);
  uint32_t hash = 0;
  for (int end = n - 1; end >= 0; end--) hash = hash * 31 + heap[0], heap[0] = heap[end], sift(0, end);
  out[thread_id()] = hash;
}

__global__ void tokenizer(const uint32_t* in, uint32_t* out) {
  const char alphabet[] = "ab 12\"\\/ x9_";
  uint32_t at = thread_id() * 40, end = at + 40, tokens = 0;
  auto peek = [&] { return at < end ? alphabet[scramble(at) % 12] : 0; };
  while (char c = peek()) {
    at++;
    if (c == ' ') continue;
    if (c >= '0' && c <= '9') {
      uint32_t value = c - '0';
      for (; peek() >= '0' && peek() <= '9'; at++) value = value * 10 + peek() - '0';
      tokens = tokens * 3 + value;
    } else if (c == '"') {
      for (; peek() != '"'; at += peek() == '\\' ? 2 : 1)
        if (!peek()) { out[thread_id()] = ~tokens; return; }
      at++, tokens += in[at % 512];
    } else if (c == '/' && peek() == '/') break;
    else tokens = scramble(tokens + c);
  }
  out[thread_id()] = tokens;
}

__global__ void queens(const uint32_t* in, uint32_t* out) {
  const int n = 6;
  int column[n], row = 1, found = 0;
  column[0] = in[thread_id()] % n, column[1] = -1;
  while (row > 0) {
    if (++column[row] == n) { row--; continue; }
    bool safe = true;
    for (int other = 0; other < row && safe; other++)
      safe = column[other] != column[row] && abs(column[other] - column[row]) != row - other;
    if (!safe) continue;
    if (row == n - 1) found++;
    else column[++row] = -1;
  }
  out[thread_id()] = found;
}

__global__ void primality(const uint32_t* in, uint32_t* out) {
  uint64_t n = (uint64_t(in[thread_id()]) >> thread_id() % 3 * 8 | 5) + (thread_id() % 5 ? 0 : 1ull << 32), odd = n - 1;
  int twos = 0;
  while (odd % 2 == 0) odd /= 2, twos++;
  for (uint64_t base : {2, 7}) {
    uint64_t x = 1;
    for (uint64_t e = odd; e; e >>= 1, base = base * base % n)
      if (e & 1) x = x * base % n;
    if (x == 1 || x == n - 1) continue;
    int k = 1;
    for (; k < twos; k++)
      if ((x = x * x % n) == n - 1) break;
    if (k == twos) return;
  }
  out[thread_id()] = 1;
}

#define RUN(kernel) { Buffer<uint32_t> out(192); kernel<<<2, 96>>>(in, out); show(#kernel, out); }

int main() {
  Buffer<uint32_t> in(512, scramble);
  RUN(three_deep) RUN(duffs_device) RUN(stack_machine) RUN(sparse_switch)
  RUN(heap_sort) RUN(tokenizer) RUN(queens) RUN(primality)
}
