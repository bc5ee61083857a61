// show.h, for the driver API.
#pragma once
#include <cuda.h>
#include "show.h"

#define RESULT(...) printf("%s: %s\n", #__VA_ARGS__, name_of(__VA_ARGS__))

const char* name_of(CUresult result) {
  const char* name;
  MUST(cuGetErrorName(result, &name));
  return name;
}

void show(const char* name, CUdeviceptr memory) {
  int values[4];
  MUST(cuMemcpyDtoH(values, memory, sizeof values));
  show(name, values, 4);
}
