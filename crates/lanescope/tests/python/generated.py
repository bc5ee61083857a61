"""Has Warp and CuPy write what they would on a machine with a GPU."""

import sys

import warp as wp
from cupy.cuda import _compiler_cache, compiler

wp.config.kernel_cache_dir = "warp-cache"
wp.config.lineinfo = True


@wp.kernel(enable_backward=False)
def soften(x: wp.array(dtype=float), limit: float):
    i = wp.tid()
    if x[i] > limit:
        x[i] = wp.sqrt(x[i])


wp.compile_aot_module(sys.modules[__name__], arch=90, module_dir="warp", use_ptx=False)

with open(sys.argv[1], "rb") as cubin:
    payload = compiler._encode_cache_payload(["twice"], cubin.read())
_compiler_cache.DiskKernelCacheBackend("cupy").save("kernel.cubin", payload, "")
