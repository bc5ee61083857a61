#include "show.h"

int* cell;
cudaStream_t stream, side;

__global__ void append(int* value, int digit) { *value = *value * 10 + digit; }
__global__ void fetch(int* to, const int* from) { *to = *from; }

int take() {
  int value;
  MUST(cudaDeviceSynchronize());
  MUST(cudaMemcpy(&value, cell, 4, cudaMemcpyDeviceToHost));
  MUST(cudaMemset(cell, 0, 4));
  MUST(cudaDeviceSynchronize());
  return value;
}

int run(cudaGraphExec_t executable) {
  MUST(cudaGraphLaunch(executable, stream));
  return take();
}

int run(cudaGraph_t graph) {
  cudaGraphExec_t executable;
  MUST(cudaGraphInstantiate(&executable, graph));
  int value = run(executable);
  MUST(cudaGraphExecDestroy(executable));
  return value;
}

void describe(cudaGraph_t graph) {
  size_t nodes, roots, edges;
  MUST(cudaGraphGetNodes(graph, nullptr, &nodes));
  MUST(cudaGraphGetRootNodes(graph, nullptr, &roots));
#if CUDART_VERSION >= 13000
  MUST(cudaGraphGetEdges(graph, nullptr, nullptr, nullptr, &edges));
#else
  MUST(cudaGraphGetEdges(graph, nullptr, nullptr, &edges));
#endif
  printf("%zu nodes, %zu roots, %zu edges\n", nodes, roots, edges);
}

void streams_and_events() {
  cudaStream_t urgent;
  cudaEvent_t start, end, untimed;
  int least, greatest, priority;
  unsigned flags;
  float milliseconds;
  MUST(cudaDeviceGetStreamPriorityRange(&least, &greatest));
  MUST(cudaStreamCreateWithPriority(&urgent, cudaStreamNonBlocking, -100));
  MUST(cudaStreamGetPriority(urgent, &priority));
  MUST(cudaStreamGetFlags(urgent, &flags));
  printf("priority %d of %d to %d, flags %u\n", priority, least, greatest, flags);
  MUST(cudaEventCreate(&start));
  MUST(cudaEventCreate(&end));
  MUST(cudaEventCreateWithFlags(&untimed, cudaEventDisableTiming));
  STATUS(cudaEventQuery(start));
  STATUS(cudaEventElapsedTime(&milliseconds, start, end));
  MUST(cudaEventRecord(start, urgent));
  append<<<1, 1, 0, urgent>>>(cell, 4);
  MUST(cudaLaunchHostFunc(urgent, [](void* text) { puts((char*)text); }, (void*)"host function"));
  auto callback = [](cudaStream_t, cudaError_t status, void*) { printf("callback %d\n", status); };
  MUST(cudaStreamAddCallback(urgent, callback, nullptr, 0));
  MUST(cudaEventRecord(end, urgent));
  MUST(cudaStreamWaitEvent(cudaStreamPerThread, end));
  append<<<1, 1, 0, cudaStreamPerThread>>>(cell, 2);
  MUST(cudaEventRecord(untimed));
  VALUE(take());
  MUST(cudaEventElapsedTime(&milliseconds, start, end));
  VALUE(milliseconds > 0);
  STATUS(cudaEventElapsedTime(&milliseconds, start, untimed));
  STATUS(cudaStreamQuery(urgent));
  STATUS(cudaStreamDestroy(urgent));
  STATUS(cudaStreamDestroy(0));
}

cudaGraph_t captured(int digit) {
  cudaGraph_t graph;
  cudaEvent_t event;
  MUST(cudaEventCreate(&event));
  MUST(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  append<<<1, 1, 0, stream>>>(cell, digit);
  MUST(cudaEventRecord(event, stream));
  MUST(cudaStreamWaitEvent(side, event));
  append<<<1, 1, 0, side>>>(cell, 2);
  MUST(cudaMemsetAsync(cell + 1, 0, 4, stream));
  MUST(cudaEventRecord(event, side));
  MUST(cudaStreamWaitEvent(stream, event));
  append<<<1, 1, 0, stream>>>(cell, 3);
  MUST(cudaStreamEndCapture(stream, &graph));
  return graph;
}

void capture() {
  cudaGraph_t graph = captured(1), other;
  cudaGraphExec_t executable;
  cudaGraphExecUpdateResultInfo update;
  cudaStreamCaptureStatus status;
  cudaEvent_t event;
  int* scratch;
  VALUE(take());
  describe(graph);
  MUST(cudaGraphInstantiate(&executable, graph));
  VALUE(run(executable));
  STATUS(cudaGraphExecUpdate(executable, captured(9), &update));
  VALUE(run(executable));

  MUST(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  MUST(cudaMallocAsync(&scratch, 4, stream));
  MUST(cudaMemsetAsync(scratch, 1, 4, stream));
  fetch<<<1, 1, 0, stream>>>(cell, scratch);
  MUST(cudaFreeAsync(scratch, stream));
  MUST(cudaStreamEndCapture(stream, &other));
  describe(other);
  VALUE(run(other));
  STATUS(cudaGraphExecUpdate(executable, other, &update));

  STATUS(cudaStreamEndCapture(stream, &other));
  STATUS(cudaStreamBeginCapture(0, cudaStreamCaptureModeGlobal));
  MUST(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  STATUS(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  STATUS(cudaStreamSynchronize(stream));
  MUST(cudaStreamIsCapturing(stream, &status));
  VALUE(status);
  STATUS(cudaMemsetAsync(cell, 0, 4, stream));
  STATUS(cudaStreamEndCapture(stream, &other));
  VALUE(other);

  MUST(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
  STATUS(cudaMemsetAsync(cell, 0, 4, 0));
  STATUS(cudaStreamEndCapture(stream, &other));

  MUST(cudaEventCreate(&event));
  MUST(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  MUST(cudaEventRecord(event, stream));
  MUST(cudaStreamWaitEvent(side, event));
  append<<<1, 1, 0, side>>>(cell, 2);
  STATUS(cudaStreamEndCapture(stream, &other));
}

void by_nodes() {
  cudaGraph_t graph, clone, parent;
  cudaGraphExec_t executable;
  cudaGraphNode_t fill, first, second, copy, host, twin, child;
  cudaGraphNodeType type;
  int digit = 2, *copied;
  void* arguments[] = {&cell, &digit};
  cudaKernelNodeParams kernel = {(void*)append, 1, 1, 0, arguments}, read;
  cudaMemsetParams seven = {cell, 0, 7, 4, 1, 1};
  MUST(cudaMallocHost(&copied, 4));
  cudaHostNodeParams print = {[](void* value) { printf("host node sees %d\n", *(int*)value); }, copied};
  MUST(cudaGraphCreate(&graph, 0));
  MUST(cudaGraphAddKernelNode(&second, graph, nullptr, 0, &kernel));
  MUST(cudaGraphAddMemsetNode(&fill, graph, nullptr, 0, &seven));
  digit = 1;
  MUST(cudaGraphAddKernelNode(&first, graph, &fill, 1, &kernel));
#if CUDART_VERSION >= 13000
  MUST(cudaGraphAddDependencies(graph, &first, &second, nullptr, 1));
#else
  MUST(cudaGraphAddDependencies(graph, &first, &second, 1));
#endif
  MUST(cudaGraphAddMemcpyNode1D(&copy, graph, &second, 1, copied, cell, 4, cudaMemcpyDeviceToHost));
  MUST(cudaGraphAddHostNode(&host, graph, &copy, 1, &print));
  describe(graph);
  MUST(cudaGraphInstantiate(&executable, graph));
  VALUE(run(executable));
  digit = 5;
  MUST(cudaGraphExecKernelNodeSetParams(executable, second, &kernel));
  MUST(cudaGraphNodeSetEnabled(executable, first, 0));
  VALUE(run(executable));

  MUST(cudaGraphClone(&clone, graph));
  MUST(cudaGraphNodeFindInClone(&twin, second, clone));
  MUST(cudaGraphKernelNodeGetParams(twin, &read));
  VALUE(read.func == (void*)append && *(int*)read.kernelParams[1] == 2);
  MUST(cudaGraphKernelNodeSetParams(twin, &kernel));
  MUST(cudaGraphCreate(&parent, 0));
  MUST(cudaGraphAddChildGraphNode(&child, parent, nullptr, 0, clone));
  MUST(cudaGraphDestroy(clone));
  cudaGraphNodeParams any = {cudaGraphNodeTypeKernel};
  any.kernel.func = (void*)append, any.kernel.kernelParams = arguments;
  any.kernel.gridDim = any.kernel.blockDim = dim3(1);
#if CUDART_VERSION >= 13000
  MUST(cudaGraphAddNode(&twin, parent, &child, nullptr, 1, &any));
#else
  MUST(cudaGraphAddNode(&twin, parent, &child, 1, &any));
#endif
  MUST(cudaGraphNodeGetType(child, &type));
  VALUE(type);
  VALUE(run(parent));
  MUST(cudaGraphDestroyNode(host));
  describe(graph);
}

int main() {
  MUST(cudaMalloc(&cell, 8));
  MUST(cudaStreamCreate(&stream));
  MUST(cudaStreamCreate(&side));
  take(), streams_and_events(), by_nodes(), capture();
}
