// Each program here prints what the API answers. NAME.txt is what it printed on a Hopper GPU.
#pragma once
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#define STATUS(...) (printf("%s: %s\n", #__VA_ARGS__, cudaGetErrorName(__VA_ARGS__)), cudaGetLastError())
#define VALUE(...) printf("%s = %lld\n", #__VA_ARGS__, (long long)(__VA_ARGS__))
#define MUST(...)                                                        \
  do {                                                                   \
    if (int failure = (__VA_ARGS__)) {                                   \
      printf("line %d: %s gave %d\n", __LINE__, #__VA_ARGS__, failure);  \
      exit(1);                                                           \
    }                                                                    \
  } while (0)

template <class T> void show(const char* name, const T* values, int count) {
  printf("%s:", name);
  for (int i = 0; i < count; i++) printf(" %g", double(values[i]));
  printf("\n");
}
