// Runs each form of a program on all the operands, and prints one digest a form. Given the start of
// a form's name, prints its operands and results instead, to be compared between two machines.
#pragma once
#include <cstdio>
#include <cstdlib>
#include <string>
#include "operands.h"

struct Result {
  u32 words[4];
};

struct Name {
  char text[256];
};

struct Case : Operands {
  // Each program defines this as a list of forms. It evaluates the one numbered `form`.
  __device__ __forceinline__ const char* evaluate(int form, Result& result) const;
};

template <class T> __device__ __forceinline__ void keep(Result& result, T value) {
  Result words = {};
  memcpy(&words, &value, sizeof value);
  result = words;
}

#define FORMS __device__ __forceinline__ const char* Case::evaluate(int form, Result& result) const
#define NAMED(name, ...) \
  if (form == __COUNTER__) { __VA_ARGS__; return name; }
#define FORM(...) NAMED(#__VA_ARGS__, keep(result, (__VA_ARGS__)))

// Inline PTX. H, R, L, F and D stand for 16, 32 and 64 bits, float and double.
#define H(value) "h"(u16(value))
#define R(value) "r"(u32(value))
#define L(value) "l"(u64(value))
#define F(value) "f"(value)
#define D(value) "d"(value)
#define OUT_H u16 out; asm volatile
#define OUT_R u32 out; asm volatile
#define OUT_L u64 out; asm volatile
#define OUT_F float out; asm volatile
#define OUT_D double out; asm volatile
#define AS_H "=h"
#define AS_R "=r"
#define AS_L "=l"
#define AS_F "=f"
#define AS_D "=d"
#define ASM(name, type, code, ...) \
  NAMED(name, OUT_##type("{" code ";}" : AS_##type(out) : __VA_ARGS__); keep(result, out))
#define PTX(type, code, ...) ASM(code " " #__VA_ARGS__, type, code, __VA_ARGS__)
#define OP1(type, op, ...) ASM(op " " #__VA_ARGS__, type, op " %0,%1", __VA_ARGS__)
#define OP2(type, op, ...) ASM(op " " #__VA_ARGS__, type, op " %0,%1,%2", __VA_ARGS__)
#define OP3(type, op, ...) ASM(op " " #__VA_ARGS__, type, op " %0,%1,%2,%3", __VA_ARGS__)

// For the forms that lanescope only approximates. Below `floor`, the error is absolute.
__device__ inline bool within(float error, float floor, float value, float exact) {
  return value == exact || (isnan(value) && isnan(exact)) || fabsf(value - exact) <= error * fmaxf(fabsf(exact), floor);
}

__global__ void run_form(const Case* cases, int form, Result* results, Name* name) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  const char* text = cases[i].evaluate(form, results[i]);
  if (i == 0)
    for (char* to = name->text; (*to++ = text ? *text++ : 0);) {}
}

inline void check(cudaError_t error) {
  if (error == cudaSuccess) return;
  fprintf(stderr, "%s\n", cudaGetErrorString(error));
  exit(1);
}

template <class T> T* managed(size_t count) {
  T* memory;
  check(cudaMallocManaged(&memory, count * sizeof(T)));
  return memory;
}

inline void print_words(const void* data, size_t bytes) {
  for (size_t i = 0; i < bytes / 4; i++) printf(" %08x", static_cast<const u32*>(data)[i]);
}

class Harness {
  const char* wanted;
  Case* cases = managed<Case>(CASES);
  Result* results = managed<Result>(CASES);
  Name* name = managed<Name>(1);

 public:
  Harness(int argc, char** argv) : wanted(argc > 1 ? argv[1] : nullptr) {
    memcpy(static_cast<void*>(cases), make_operands().data(), CASES * sizeof(Case));
  }

  // Returns false past the last form.
  bool run(int form, const std::string& setting = "") {
    run_form<<<CASES / 128, 128>>>(cases, form, results, name);
    check(cudaDeviceSynchronize());
    if (!name->text[0]) return false;
    std::string title = name->text + setting;
    u64 digest = 0;
    for (int i = 0; i < CASES; i++)
      for (u32 word : results[i].words) digest = (digest ^ digest >> 29 ^ word) * 0x9e3779b97f4a7c15;
    if (!wanted) printf("%08x %s\n", u32(digest >> 32), title.c_str());
    for (int i = 0; wanted && title.rfind(wanted, 0) == 0 && i < CASES; i++) {
      print_words(&cases[i], sizeof(Case));
      printf(" gives");
      print_words(&results[i], sizeof(Result));
      printf("\n");
    }
    return true;
  }

  int run_all() {
    for (int form = 0; run(form); form++) {}
    return 0;
  }
};
