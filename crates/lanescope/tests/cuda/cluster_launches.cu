// Which launches of clusters a GPU takes, and what it says of their kernels.
#include <cooperative_groups.h>

#include "show.h"

__managed__ unsigned seen[2];

__device__ void note() { seen[0] = cooperative_groups::this_cluster().num_blocks(), seen[1] = __clusterDimIsSpecified(); }
__global__ void plain() { note(); }
__global__ void set() { note(); }
__global__ void __cluster_dims__(2, 2) fixed() { note(); }
__global__ void __cluster_dims__() required() { note(); }
__global__ void __launch_bounds__(1024, 1, 4) bounded() { note(); }

cudaLaunchAttribute size = {cudaLaunchAttributeClusterDimension};

cudaLaunchConfig_t config_of(dim3 grid, dim3 cluster, int threads = 32, size_t shared = 0) {
  size.val.clusterDim = {cluster.x, cluster.y, cluster.z};
  return {grid, dim3(threads), shared, 0, &size, cluster.x != 99};
}

const dim3 UNSAID(99);

void launch(const char* what, void (*kernel)(), dim3 grid, dim3 cluster) {
  auto config = config_of(grid, cluster);
  seen[0] = seen[1] = 0;
  auto status = cudaLaunchKernelEx(&config, kernel);
  MUST(cudaDeviceSynchronize());
  printf("%s: %s, %u blocks, specified %u\n", what, cudaGetErrorName(status), seen[0], seen[1]);
  cudaGetLastError();
}

void describe(const char* what, void (*kernel)()) {
  cudaFuncAttributes is;
  MUST(cudaFuncGetAttributes(&is, kernel));
  printf("%s: must be set %d, %dx%dx%d, policy %d, non-portable %d\n", what, is.clusterDimMustBeSet, is.requiredClusterWidth,
         is.requiredClusterHeight, is.requiredClusterDepth, is.clusterSchedulingPolicyPreference, is.nonPortableClusterSizeAllowed);
}

// How many fit depends on how the multiprocessors of one chip are grouped, so only the status is shown.
void occupancy(const char* what, void (*kernel)(), dim3 grid, dim3 cluster) {
  auto config = config_of(grid, cluster);
  int clusters = -1, largest = -1;
  auto first = cudaOccupancyMaxActiveClusters(&clusters, kernel, &config);
  auto second = cudaOccupancyMaxPotentialClusterSize(&largest, kernel, &config);
  printf("%s: %s, some fit %d; %s, at most %d\n", what, cudaGetErrorName(first), clusters > 0, cudaGetErrorName(second), largest);
  cudaGetLastError();
}

#define SHOW(function, ...) function(#function " " #__VA_ARGS__, __VA_ARGS__)

int main() {
  for (auto act : {launch, occupancy}) {
    puts(act == launch ? "launches" : "occupancy");
    SHOW(act, plain, 8, UNSAID);
    SHOW(act, plain, 8, 1);
    SHOW(act, plain, 8, 8);
    SHOW(act, plain, 8, 3);
    SHOW(act, plain, 8, dim3(0, 0, 0));
    SHOW(act, plain, 8, dim3(2, 0, 0));
    SHOW(act, plain, 8, dim3(1, 2));
    SHOW(act, plain, 16, 16);
    SHOW(act, fixed, dim3(4, 2), UNSAID);
    SHOW(act, fixed, dim3(4, 2), dim3(2, 2));
    SHOW(act, fixed, dim3(4, 2), 4);
    SHOW(act, fixed, 4, UNSAID);
    SHOW(act, required, 4, UNSAID);
    SHOW(act, required, 4, 2);
    SHOW(act, bounded, 8, 4);
    SHOW(act, bounded, 8, 8);
  }
  SHOW(describe, plain);
  SHOW(describe, fixed);
  SHOW(describe, required);

  STATUS(cudaFuncSetAttribute(plain, cudaFuncAttributeNonPortableClusterSizeAllowed, 1));
  STATUS(cudaFuncSetAttribute(plain, cudaFuncAttributeClusterSchedulingPolicyPreference, 2));
  STATUS(cudaFuncSetAttribute(plain, cudaFuncAttributeClusterSchedulingPolicyPreference, 3));
  STATUS(cudaFuncSetAttribute(plain, cudaFuncAttributeClusterDimMustBeSet, 1));
  SHOW(describe, plain);
  SHOW(launch, plain, 16, 16);
  SHOW(launch, plain, 17, 17);
  SHOW(occupancy, plain, 16, 16);

  STATUS(cudaFuncSetAttribute(fixed, cudaFuncAttributeRequiredClusterWidth, 4));
  STATUS(cudaFuncSetAttribute(set, cudaFuncAttributeRequiredClusterWidth, -1));
  STATUS(cudaFuncSetAttribute(set, cudaFuncAttributeRequiredClusterWidth, 4));
  SHOW(launch, set, 8, UNSAID);
  STATUS(cudaFuncSetAttribute(set, cudaFuncAttributeRequiredClusterHeight, 1));
  STATUS(cudaFuncSetAttribute(set, cudaFuncAttributeRequiredClusterDepth, 1));
  SHOW(describe, set);
  SHOW(launch, set, 8, UNSAID);
  SHOW(launch, set, 8, 2);

  cudaGraph_t graph;
  cudaGraphExec_t executable;
  auto config = config_of(8, 4);
  config.stream = cudaStreamPerThread;
  MUST(cudaStreamBeginCapture(config.stream, cudaStreamCaptureModeGlobal));
  MUST(cudaLaunchKernelEx(&config, plain));
  MUST(cudaStreamEndCapture(config.stream, &graph));
  MUST(cudaGraphInstantiate(&executable, graph));
  MUST(cudaGraphLaunch(executable, 0));
  MUST(cudaDeviceSynchronize());
  VALUE(seen[0]);
}
