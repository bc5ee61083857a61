"""Calls cuBLAS through ctypes, with no copy of NVIDIA's library."""

import sys
from ctypes import CDLL, POINTER, byref, c_float, c_void_p

cuda, cublas = CDLL("libcudart.so"), CDLL("libcublas.so")
x, handle, result = POINTER(c_float)(), c_void_p(), c_float()
cuda.cudaMallocManaged(byref(x), 16, 1)
x[0], x[1], x[2], x[3] = 1, 2, 3, 4
cublas.cublasCreate_v2(byref(handle))

if sys.argv[1] == "rotate":
    cublas.cublasSrot_v2(handle, 2, x, 1, x, 1, x, x)
else:
    cublas.cublasSscal_v2(handle, int(sys.argv[1]), byref(c_float(2)), x, 1)
    cublas.cublasSdot_v2(handle, 4, x, 1, x, 1, byref(result))
    print(result.value)
