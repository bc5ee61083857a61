// `queued MODE`: what becomes of launches that are still queued. Each is known by its number of blocks.
#include <cuda_profiler_api.h>
#include <unistd.h>
#include <string>
#include "show.h"

__global__ void mark() {}
__global__ void hold(volatile int* flag) { while (!*flag) {} }
__global__ void greet() { printf("hello\n"); }
__global__ void crash() { __trap(); }
__global__ void count_down(cudaGraphConditionalHandle condition, int* left) {
  cudaGraphSetConditional(condition, --*left > 0);
}

// Its destructor runs after `main`, and after any exit handler that CUDA has registered.
struct Gate {
  volatile int* flag;
  ~Gate() { if (flag) *flag = 1; }
} gate;

void loop_three_times(cudaStream_t stream) {
  cudaGraph_t graph;
  cudaGraphNode_t node;
  cudaGraphExec_t instance;
  cudaGraphNodeParams loop = {cudaGraphNodeTypeConditional};
  int* left;
  cudaMallocHost(&left, 4), *left = 3, cudaGraphCreate(&graph, 0);
  MUST(cudaGraphConditionalHandleCreate(&loop.conditional.handle, graph, 1, cudaGraphCondAssignDefault));
  loop.conditional.type = cudaGraphCondTypeWhile, loop.conditional.size = 1;
  MUST(cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &loop));
  MUST(cudaStreamBeginCaptureToGraph(stream, loop.conditional.phGraph_out[0], nullptr, nullptr, 0, cudaStreamCaptureModeRelaxed));
  count_down<<<1, 1, 0, stream>>>(loop.conditional.handle, left);
  MUST(cudaStreamEndCapture(stream, nullptr));
  MUST(cudaGraphInstantiate(&instance, graph));
  MUST(cudaGraphLaunch(instance, stream));
}

int main(int, char** argv) {
  const std::string mode = argv[1];
  cudaStream_t held, other;
  cudaStreamCreate(&held), cudaStreamCreate(&other), cudaMallocHost(&gate.flag, 4);
  *gate.flag = 0;
  hold<<<2, 1, 0, held>>>(gate.flag);
  mark<<<3, 1, 0, held>>>();
  if (mode == "loop") loop_three_times(held), mark<<<7, 1, 0, held>>>();
  if (mode == "print") greet<<<1, 1, 0, held>>>(), usleep(100000);
  if (mode == "fault") crash<<<1, 1, 0, other>>>();
  if (mode == "deadlock" || mode == "fault") return cudaDeviceSynchronize() == cudaSuccess;
  if (mode == "vanish") _exit(0);
  if (mode == "call") cudaLaunchHostFunc(held, [](void*) { abort(); }, nullptr);

  mark<<<4, 1, 0, other>>>();
  cudaProfilerStop();
  mark<<<5, 1, 0, held>>>();
  cudaProfilerStart();
  mark<<<6, 1, 0, held>>>();
  MUST(cudaStreamSynchronize(other));
}
