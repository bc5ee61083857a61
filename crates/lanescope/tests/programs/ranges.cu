// Each kernel is named after the NVTX ranges that it is launched in.
#include <nvtx3/nvToolsExt.h>

#include <thread>

__global__ void none() {}
__global__ void outer() {}
__global__ void outer_inner() {}
__global__ void replayed() {}
__global__ void started() {}
__global__ void in_domain() {}

int main() {
  cudaStream_t stream;
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  cudaStreamCreate(&stream);
  nvtxRangePushA("capture");
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  replayed<<<1, 1, 0, stream>>>();
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&executable, graph);
  nvtxRangePop();

  nvtxRangePushA("outer");
  outer<<<1, 1>>>();
  cudaGraphLaunch(executable, stream);
  std::thread([] { none<<<1, 1>>>(); }).join();
  nvtxRangePushW(L"inner");
  outer_inner<<<1, 1>>>();
  nvtxRangePop();
  nvtxRangePop();

  auto range = nvtxRangeStartA("started");
  std::thread([] { started<<<1, 1>>>(); }).join();
  nvtxRangeEnd(range);

  auto domain = nvtxDomainCreateA("mine");
  nvtxEventAttributes_t event = {NVTX_VERSION, NVTX_EVENT_ATTRIB_STRUCT_SIZE};
  event.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
  event.message.registered = nvtxDomainRegisterStringA(domain, "outer");
  nvtxDomainRangePushEx(domain, &event);
  in_domain<<<1, 1>>>();
  nvtxDomainRangePop(domain);
  return cudaDeviceSynchronize();
}
