// Races jobs.cl on the first OpenCL device, and prints what speed.cu does.
//   opencl STRIDE < jobs.cl   runs one block in every STRIDE, on the host too
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <iostream>
#include <iterator>
#include <string>
#include "jobs.h"
#include "race.h"

void require(cl_int status) {
  if (status == CL_SUCCESS) return;
  fprintf(stderr, "OpenCL error %d\n", status);
  exit(1);
}

struct Device {
  cl_context context;
  cl_command_queue queue;
  cl_program program;
  int stride;

  Device(const char* source, int stride) : stride(stride) {
    cl_platform_id platform;
    cl_device_id device;
    require(clGetPlatformIDs(1, &platform, nullptr));
    require(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr));
    context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
    queue = clCreateCommandQueue(context, device, 0, nullptr);
    program = clCreateProgramWithSource(context, 1, &source, nullptr, nullptr);
    require(clBuildProgram(program, 1, &device, "", nullptr, nullptr));
  }

  template <class T> cl_mem copy(std::vector<T>& host) {
    return clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, host.size() * sizeof(T), host.data(), nullptr);
  }

  template <class OnHost> double race(const char* name, int blocks, cl_mem data, int n, OnHost on_host) {
    size_t block = 256, threads = blocks / stride * block;
    std::vector<uint32_t> expected(threads), got(threads);
    cl_mem out = copy(got);
    cl_kernel kernel = clCreateKernel(program, name, nullptr);
    require(clSetKernelArg(kernel, 0, sizeof out, &out));
    require(clSetKernelArg(kernel, 1, sizeof data, &data));
    require(clSetKernelArg(kernel, 2, sizeof n, &n));
    require(clSetKernelArg(kernel, 3, sizeof stride, &stride));
    double loop = seconds([&] {
      for (size_t i = 0; i < threads; i++) expected[i] = on_host(i / block * stride * block + i % block);
    });
    double device = seconds([&] {
      require(clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &threads, &block, 0, nullptr, nullptr));
      require(clFinish(queue));
    });
    require(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, 4 * threads, got.data(), 0, nullptr, nullptr));
    return print_ratio(name, loop, device, expected, got);
  }
};

int main(int, char** argv) {
  const std::string source(std::istreambuf_iterator<char>(std::cin), {});
  Device device(source.c_str(), atoi(argv[1]));
  const int keys = 1 << 16, side = 384, tiles = side / 16;
  std::vector<uint32_t> sorted(keys);
  std::vector<float> a(side * side);
  for (int i = 0; i < keys; i++) sorted[i] = 5 * i + scramble(i) % 5;
  for (int i = 0; i < side * side; i++) a[i] = scramble(i) % 8;

  double all = device.race("mandelbrot", 4096, nullptr, 1024, Mandelbrot{1024, 1024});
  all *= device.race("collatz", 1024, nullptr, 0, Collatz{});
  all *= device.race("search", 4096, device.copy(sorted), keys, Search{sorted.data(), keys});
  all *= device.race("materials", 4096, nullptr, 0, Materials{});
  all *= device.race("product", tiles * tiles, device.copy(a), side, [&](int i) {
    int row = i / 256 / tiles * 16 + i % 256 / 16, column = i / 256 % tiles * 16 + i % 16;
    return Product{a.data(), side}(row * side + column);
  });
  printf("geomean %.3f\n", std::pow(all, 0.2));
}
