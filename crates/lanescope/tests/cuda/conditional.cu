// Graphs whose kernels choose what runs next.
#include "show.h"

__managed__ int value, trace;

__global__ void note(int digit) { trace = 10 * trace + digit; }
__global__ void choose(cudaGraphConditionalHandle condition) { cudaGraphSetConditional(condition, value); }
__global__ void count_down(cudaGraphConditionalHandle condition) {
  if (--value <= 0) cudaGraphSetConditional(condition, 0);
}

cudaStream_t stream;

template <class Launch> void fill(cudaGraph_t graph, Launch launch) {
  MUST(cudaStreamBeginCaptureToGraph(stream, graph, nullptr, nullptr, 0, cudaStreamCaptureModeGlobal));
  launch();
  MUST(cudaStreamEndCapture(stream, &graph));
}

void run(const char* name, cudaGraphConditionalNodeType type, unsigned bodies) {
  cudaGraph_t graph, copy;
  cudaGraphExec_t executable;
  cudaGraphConditionalHandle condition;
  cudaGraphNode_t first, node;
  size_t before = 1;
  bool loops = type == cudaGraphCondTypeWhile;
  MUST(cudaGraphCreate(&graph, 0));
  MUST(cudaGraphConditionalHandleCreate(&condition, graph, 1, loops ? cudaGraphCondAssignDefault : 0));
  fill(graph, [&] { loops ? note<<<1, 1, 0, stream>>>(9) : choose<<<1, 1, 0, stream>>>(condition); });
  MUST(cudaGraphGetNodes(graph, &first, &before));

  cudaGraphNodeParams parameters = {cudaGraphNodeTypeConditional};
  parameters.conditional = {condition, type, bodies};
  MUST(cudaGraphAddNode(&node, graph, &first, nullptr, 1, &parameters));
  for (unsigned body = 0; body < bodies; body++)
    fill(parameters.conditional.phGraph_out[body], [&] {
      note<<<1, 1, 0, stream>>>(body + 1);
      if (loops) count_down<<<1, 1, 0, stream>>>(condition);
    });
  MUST(cudaGraphInstantiate(&executable, graph));
  STATUS(cudaGraphClone(&copy, graph));
  MUST(cudaGraphDestroy(graph));

  printf("%s:", name);
  for (int start : {2, 0, 1, 3}) {
    value = start, trace = 0;
    MUST(cudaGraphLaunch(executable, stream));
    MUST(cudaDeviceSynchronize());
    printf(" %d", trace);
  }
  printf("\n");
}

int main() {
  MUST(cudaStreamCreate(&stream));
  run("if", cudaGraphCondTypeIf, 1);
  run("if else", cudaGraphCondTypeIf, 2);
  run("while", cudaGraphCondTypeWhile, 1);
  run("switch", cudaGraphCondTypeSwitch, 3);
}
