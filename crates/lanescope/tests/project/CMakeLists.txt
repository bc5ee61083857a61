cmake_minimum_required(VERSION 3.24)
project(halve LANGUAGES CXX CUDA)
find_package(CUDAToolkit REQUIRED)

add_library(kernels STATIC kernels.cu halve.cu)
set_target_properties(kernels PROPERTIES CUDA_SEPARABLE_COMPILATION ON CUDA_ARCHITECTURES native
                                         CUDA_RESOLVE_DEVICE_SYMBOLS ON)
add_executable(app main.cpp)
target_link_libraries(app kernels CUDA::cudart_static CUDA::cuda_driver)

enable_testing()
add_test(NAME small COMMAND app 32)
add_test(NAME large COMMAND app 64)
