// cuBLAS and cuBLASLt. The inputs are small whole numbers, so most results are exact in every type.
#include <cublasLt.h>
#include <cublas_v2.h>
#include <cuda_bf16.h>
#include <cuda_fp8.h>

#include <vector>

#include "show.h"

constexpr int ROOM = 8192;
constexpr cublasOperation_t N = CUBLAS_OP_N, T = CUBLAS_OP_T, C = CUBLAS_OP_C;

template <class E> struct Buffer {
  E* data;
  explicit Buffer(unsigned seed = 0) {
    MUST(cudaMallocManaged(&data, ROOM * sizeof(E)));
    std::vector<E> values;
    for (int i = 0; i < ROOM; i++) values.push_back(E(float(int((seed = seed * 69069 + 1) >> 16) % 5 - 2)));
    MUST(cudaMemcpy(data, values.data(), ROOM * sizeof(E), cudaMemcpyDefault));
    MUST(cudaDeviceSynchronize());
  }
  operator E*() const { return data; }
  template <class U> U* as() const { return reinterpret_cast<U*>(data); }

  // Weighs each place differently, and covers the gaps between columns too.
  double digest() const {
    MUST(cudaDeviceSynchronize());
    double sum = 0;
    for (int i = 0; i < ROOM; i++) sum += double(float(data[i])) * (i % 251 + 1);
    return sum;
  }
};

#define SAYS(...) printf("%s: %s\n", #__VA_ARGS__, cublasGetStatusName(__VA_ARGS__))
// Makes a fresh `out`, whose numbers are of type E.
#define GIVES(E, ...)                                                            \
  do {                                                                           \
    Buffer<E> out(3);                                                            \
    const char* status = cublasGetStatusName(__VA_ARGS__);                       \
    printf("%s: %s, %.1f\n", #__VA_ARGS__, status + 14, out.digest());           \
  } while (0)

cublasHandle_t h;
const float two = 2, minus = -1, zero = 0;

template <class E> E** list(E* first, int stride) {
  E** members;
  MUST(cudaMallocManaged(&members, 3 * sizeof(E*)));
  for (int i = 0; i < 3; i++) members[i] = first + (2 - i) * stride;
  return members;
}

void products() {
  Buffer<float> a(1), b(2);
  Buffer<double> da(1), db(2);
  Buffer<half> ha(1), hb(2);
  Buffer<nv_bfloat16> ba(1), bb(2);
  Buffer<int8_t> ia(1), ib(2);
  auto *ca = a.as<cuComplex>(), *cb = b.as<cuComplex>();
  auto *za = da.as<cuDoubleComplex>(), *zb = db.as<cuDoubleComplex>();
  const double dtwo = 2;
  const half htwo = 2;
  const int itwo = 2;
  const cuComplex ci = {1, 2};
  const cuDoubleComplex zi = {1, 2};
  const auto any = CUBLAS_GEMM_DEFAULT;
  GIVES(float, cublasSgemm(h, N, N, 5, 6, 7, &two, a, 9, b, 10, &minus, out, 11));
  GIVES(float, cublasSgemm(h, T, C, 5, 6, 7, &two, a, 9, b, 10, &zero, out, 11));
  GIVES(float, cublasSgemm(h, T, N, 1, 6, 1, &two, a, 1, b, 1, &two, out, 1));
  GIVES(float, cublasSgemm(h, N, N, 5, 6, 0, &two, a, 9, b, 10, &two, out, 11));
  GIVES(float, cublasSgemm(h, N, N, 0, 6, 7, &two, a, 9, b, 10, &two, out, 11));
  GIVES(float, cublasSgemm(h, N, N, 5, 6, 7, &two, a, 4, b, 10, &two, out, 11));
  GIVES(float, cublasSgemm(h, N, N, 5, -6, 7, &two, a, 9, b, 10, &two, out, 11));
  GIVES(float, cublasSgemm(nullptr, N, N, 5, 6, 7, &two, a, 9, b, 10, &two, out, 11));
  GIVES(float, cublasSgemm_64(h, N, T, 5, 6, 7, &two, a, 9, b, 10, &minus, out, 11));
  GIVES(double, cublasDgemm(h, T, N, 33, 17, 40, &dtwo, da, 41, db, 40, &dtwo, out, 33));
  GIVES(half, cublasHgemm(h, N, T, 5, 6, 7, &htwo, ha, 9, hb, 10, &htwo, out, 11));
  GIVES(float, cublasCgemm(h, C, T, 5, 6, 7, &ci, ca, 9, cb, 10, &ci, out.as<cuComplex>(), 11));
  GIVES(double, cublasZgemm3m(h, N, C, 5, 6, 7, &zi, za, 9, zb, 10, &zi, out.as<cuDoubleComplex>(), 11));
  GIVES(float, cublasSgemmStridedBatched(h, N, T, 5, 6, 7, &two, a, 9, 100, b, 10, 0, &two, out, 11, 70, 3));
  GIVES(float, cublasSgemmBatched(h, T, N, 5, 6, 7, &two, list(a.data, 64), 9, list(b.data, 4), 10, &two, list(out.data, 80), 11, 3));
  GIVES(half, cublasSgemmEx(h, N, N, 5, 6, 7, &two, ha, CUDA_R_16F, 9, hb, CUDA_R_16F, 10, &two, out, CUDA_R_16F, 11));
  GIVES(float, cublasGemmEx(h, T, N, 5, 6, 7, &two, ba, CUDA_R_16BF, 9, bb, CUDA_R_16BF, 10, &two, out, CUDA_R_32F, 11, CUBLAS_COMPUTE_32F, any));
  GIVES(float, cublasGemmEx(h, T, N, 5, 6, 7, &two, a, CUDA_R_32F, 9, b, CUDA_R_32F, 10, &two, out, CUDA_R_32F, 11, CUDA_R_32F, any));
  GIVES(half, cublasGemmEx(h, T, N, 5, 6, 7, &htwo, ha, CUDA_R_16F, 9, hb, CUDA_R_16F, 10, &htwo, out, CUDA_R_16F, 11, CUBLAS_COMPUTE_16F, any));
  GIVES(int, cublasGemmEx(h, T, N, 8, 12, 16, &itwo, ia, CUDA_R_8I, 16, ib, CUDA_R_8I, 20, &itwo, out, CUDA_R_32I, 8, CUBLAS_COMPUTE_32I, any));
  GIVES(float, cublasGemmEx(h, T, N, 5, 6, 7, &two, ha, CUDA_R_16F, 9, b, CUDA_R_32F, 10, &two, out, CUDA_R_32F, 11, CUBLAS_COMPUTE_32F, any));
  GIVES(nv_bfloat16, cublasGemmStridedBatchedEx(h, N, N, 5, 6, 7, &two, ba, CUDA_R_16BF, 9, 64, bb, CUDA_R_16BF, 10, 64, &two, out, CUDA_R_16BF, 11, 80, 3, CUBLAS_COMPUTE_32F, any));
  GIVES(float, cublasGemmBatchedEx(h, N, N, 5, 6, 7, &two, (void**)list(ha.data, 64), CUDA_R_16F, 9, (void**)list(hb.data, 64), CUDA_R_16F, 10, &two, (void**)list(out.data, 80), CUDA_R_32F, 11, 3, CUBLAS_COMPUTE_32F, any));
  GIVES(float, cublasSgemv(h, N, 5, 6, &two, a, 9, b, 2, &minus, out, -3));
  GIVES(float, cublasSgemv(h, N, 5, 0, &two, a, 9, b, 2, &two, out, 1));
  GIVES(float, cublasSgemv(h, N, 5, 6, &two, a, 9, b, 0, &two, out, 1));
  GIVES(float, cublasCgemv(h, C, 5, 6, &ci, ca, 9, cb, -1, &ci, out.as<cuComplex>(), 2));
  GIVES(float, cublasSgemvBatched(h, T, 5, 6, &two, list(a.data, 64), 9, list(b.data, 8), 1, &two, list(out.data, 16), 2, 3));
  GIVES(float, cublasHSSgemvStridedBatched(h, N, 5, 6, &two, ha, 9, 64, hb, 1, 8, &two, out, 1, 8, 3));
  GIVES(float, cublasSger(h, 5, 6, &two, a, 2, b, -1, out, 7));
  GIVES(float, cublasCgerc(h, 5, 6, &ci, ca, 1, cb, 3, out.as<cuComplex>(), 7));
  GIVES(float, cublasSgeam(h, T, N, 5, 6, &two, a, 9, &minus, b, 10, out, 11));
  GIVES(float, cublasSgeam(h, T, N, 5, 6, &two, a, 9, &zero, nullptr, 5, out, 5));
  GIVES(float, cublasSdgmm(h, CUBLAS_SIDE_LEFT, 5, 6, a, 9, b, 2, out, 7));
  GIVES(float, cublasSdgmm(h, CUBLAS_SIDE_RIGHT, 5, 6, a, 9, b, -1, out, 7));

  Buffer<float> not_numbers;
  MUST(cudaMemset(not_numbers, 0xff, 4 * sizeof(float)));
  MUST(cublasSgemm(h, N, N, 2, 2, 7, &two, a, 9, b, 10, &zero, not_numbers, 2));
  printf("a beta of zero drops NaNs: %.1f\n", not_numbers.digest());
}

void vectors() {
  Buffer<float> a(1), b(2);
  Buffer<half> ha(1), hb(2);
  auto *ca = a.as<cuComplex>(), *cb = b.as<cuComplex>();
  const cuComplex ci = {1, 2};
  GIVES(float, cublasSaxpy(h, 50, &two, a, 2, out, -3));
  GIVES(float, cublasSaxpy(h, -1, &two, a, 1, out, 1));
  GIVES(half, cublasAxpyEx(h, 50, &two, CUDA_R_32F, ha, CUDA_R_16F, 1, out, CUDA_R_16F, 2, CUDA_R_32F));
  GIVES(float, cublasSscal(h, 50, &two, out, 3));
  GIVES(float, cublasSscal(h, 50, &two, out, -1));
  GIVES(float, cublasCscal(h, 50, &ci, out.as<cuComplex>(), 1));
  GIVES(float, cublasCsscal(h, 50, &two, out.as<cuComplex>(), 2));
  GIVES(float, cublasScopy(h, 50, a, -1, out, 2));
  GIVES(float, cublasScopy(h, 50, a, 0, out, 1));
  GIVES(float, cublasSswap(h, 50, out, 1, out + 100, 2));
  // With the host's pointer mode, the host writes these results.
  for (auto mode : {CUBLAS_POINTER_MODE_HOST, CUBLAS_POINTER_MODE_DEVICE}) {
    SAYS(cublasSetPointerMode(h, mode));
    GIVES(float, cublasSdot(h, 50, a, 2, b, -1, out));
    GIVES(float, cublasSdot(h, 0, a, 1, b, 1, out));
    GIVES(float, cublasCdotc(h, 50, ca, 1, cb, 1, out.as<cuComplex>()));
    GIVES(float, cublasCdotu(h, 50, ca, 1, cb, 1, out.as<cuComplex>()));
    GIVES(half, cublasDotEx(h, 50, ha, CUDA_R_16F, 1, hb, CUDA_R_16F, 1, out, CUDA_R_16F, CUDA_R_32F));
    GIVES(float, cublasSnrm2(h, 50, a, 2, out));
    GIVES(float, cublasScnrm2(h, 50, ca, 1, out));
    GIVES(float, cublasScasum(h, 50, ca, 3, out));
    GIVES(int, cublasIcamax(h, 50, cb, 1, out));
    GIVES(int, cublasIsamin(h, 50, b, 2, out));
    GIVES(int, cublasIsamax(h, 0, b, 1, out));
    GIVES(int, cublasIsamax_64(h, 50, b + 3, 1, out.as<int64_t>()));
    GIVES(float, cublasSgemm(h, N, N, 5, 6, 7, a + 4, a, 9, b, 10, b + 4, out, 11));
  }
  MUST(cublasSetPointerMode(h, CUBLAS_POINTER_MODE_HOST));

  float host[12] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12};
  GIVES(float, cublasSetVector(4, sizeof(float), host, 3, out, 2));
  GIVES(float, cublasSetMatrix(2, 3, sizeof(float), host, 4, out, 5));
  SAYS(cublasGetMatrix(2, 3, sizeof(float), a, 7, host, 3));
  show("host", host, 12);
}

__global__ void add_one(float* x) { x[threadIdx.x] += 1; }

void streams_and_graphs() {
  Buffer<float> a(1), b(2), c(3), alpha;
  cudaStream_t stream;
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  MUST(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  MUST(cublasSetStream(h, stream));
  float on_host = 2;
  MUST(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  add_one<<<1, 64, 0, stream>>>(a);
  MUST(cublasSgemm(h, N, N, 8, 8, 8, &on_host, a, 8, b, 8, &minus, c, 8));
  MUST(cublasSetPointerMode(h, CUBLAS_POINTER_MODE_DEVICE));
  MUST(cublasSscal(h, 64, alpha, c, 1));
  add_one<<<1, 64, 0, stream>>>(c);
  MUST(cudaStreamEndCapture(stream, &graph));
  printf("captured: %.1f\n", c.digest());
  MUST(cudaGraphInstantiate(&executable, graph));
  for (float later : {3, 5}) {
    on_host = alpha.data[0] = later;
    MUST(cudaGraphLaunch(executable, stream));
    printf("launched: %.1f\n", c.digest());
  }
  cudaGraphExecUpdateResultInfo update;
  STATUS(cudaGraphExecUpdate(executable, graph, &update));

  float sum = 0;
  MUST(cublasSetPointerMode(h, CUBLAS_POINTER_MODE_HOST));
  add_one<<<1, 64, 0, stream>>>(c);
  MUST(cublasSasum(h, 64, c, 1, &sum));
  VALUE(sum);
}

// A product of 32 x 48 and 48 x 16, with A transposed as FP8 needs.
struct Lt {
  cublasLtMatmulDesc_t operation;
  cublasLtMatrixLayout_t layouts[4];
  Lt(cudaDataType input, cudaDataType c, cudaDataType d) {
    MUST(cublasLtMatmulDescCreate(&operation, CUBLAS_COMPUTE_32F, CUDA_R_32F));
    set(CUBLASLT_MATMUL_DESC_TRANSA, T);
    MUST(cublasLtMatrixLayoutCreate(&layouts[0], input, 48, 32, 48));
    MUST(cublasLtMatrixLayoutCreate(&layouts[1], input, 48, 16, 64));
    MUST(cublasLtMatrixLayoutCreate(&layouts[2], c, 32, 16, 48));
    MUST(cublasLtMatrixLayoutCreate(&layouts[3], d, 32, 16, 48));
  }
  template <class V> Lt& set(cublasLtMatmulDescAttributes_t attribute, V value) {
    MUST(cublasLtMatmulDescSetAttribute(operation, attribute, &value, sizeof value));
    return *this;
  }
  template <class V> Lt& set_all(cublasLtMatrixLayoutAttribute_t attribute, V value) {
    for (auto layout : layouts) MUST(cublasLtMatrixLayoutSetAttribute(layout, attribute, &value, sizeof value));
    return *this;
  }
  Lt& with(cublasLtEpilogue_t epilogue) { return set(CUBLASLT_MATMUL_DESC_EPILOGUE, epilogue); }
  cublasStatus_t run(void* a, void* b, void* c, void* d, const float* alpha = &two, const float* beta = &minus) {
    static Buffer<double> workspace;
    size_t bytes = ROOM * sizeof(double);
    auto lt = cublasLtHandle_t(h);
    auto [al, bl, cl, dl] = layouts;
    cublasLtMatmulPreferenceOpaque_t preference;
    cublasLtMatmulHeuristicResult_t choice;
    int found;
    MUST(cublasLtMatmulPreferenceInit(&preference));
    MUST(cublasLtMatmulPreferenceSetAttribute(&preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &bytes, sizeof bytes));
    if (auto status = cublasLtMatmulAlgoGetHeuristic(lt, operation, al, bl, cl, dl, &preference, 1, &choice, &found)) return status;
    return cublasLtMatmul(lt, operation, alpha, a, al, b, bl, beta, c, cl, d, dl, &choice.algo, workspace, bytes, 0);
  }
};

void epilogues() {
  Buffer<float> a(1), b(2), c(4), bias(5), gradient(6), inputs;
  Buffer<int8_t> bits;
  auto plain = [] { return Lt(CUDA_R_32F, CUDA_R_32F, CUDA_R_32F); };
  auto biased = [&](float* bias) { return plain().set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias); };
  auto keeping = [&](void* kept, float* bias) {
    return biased(bias).set(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER, kept).set(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_LD, 128L);
  };
  GIVES(float, plain().run(a, b, c, out));
  GIVES(float, plain().set_all(CUBLASLT_MATRIX_LAYOUT_ORDER, CUBLASLT_ORDER_ROW).run(a, b, c, out));
  GIVES(float, plain().set_all(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, 3).set_all(CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, 2048L).run(a, b, c, out));
  GIVES(float, plain().set(CUBLASLT_MATMUL_DESC_POINTER_MODE, CUBLASLT_POINTER_MODE_DEVICE).run(a, b, c, out, a + 4, b + 4));
  GIVES(float, plain().set(CUBLASLT_MATMUL_DESC_TRANSA, N).run(a, b, c, out));
  GIVES(float, biased(bias).with(CUBLASLT_EPILOGUE_BIAS).run(a, b, c, out));
  GIVES(float, biased(bias).with(CUBLASLT_EPILOGUE_BIAS).set_all(CUBLASLT_MATRIX_LAYOUT_ORDER, CUBLASLT_ORDER_ROW).run(a, b, c, out));
  GIVES(float, biased(bias).with(CUBLASLT_EPILOGUE_RELU_BIAS).run(a, b, c, out));
  GIVES(float, keeping(bits, bias).with(CUBLASLT_EPILOGUE_RELU_AUX_BIAS).run(a, b, c, out));
  show("bits", bits.data, 4), show("bits of the next column", bits + 16, 4);
  GIVES(float, keeping(bits, gradient).with(CUBLASLT_EPILOGUE_DRELU_BGRAD).run(b, a, c, out));
  printf("gradient: %.1f\n", gradient.digest());

  const float small = 0.125;
  auto roughly = [](const char* name, const Buffer<float>& values) {
    values.digest();
    printf("%s:", name);
    for (int i = 0; i < 8; i++) printf(" %.2f", values.data[i] + 1);
    printf("\n");
  };
  Buffer<float> result;
  SAYS(keeping(inputs, bias).with(CUBLASLT_EPILOGUE_GELU_AUX_BIAS).run(a, b, c, result, &small));
  roughly("1 + gelu", result);
  printf("inputs: %.3f\n", inputs.digest());

  Buffer<half> ha(1), hb(2), hc(4), sums;
  auto halves = [&] { return Lt(CUDA_R_16F, CUDA_R_16F, CUDA_R_16F).set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, sums.data); };
  auto untransposed = halves().set(CUBLASLT_MATMUL_DESC_TRANSA, N).set(CUBLASLT_MATMUL_DESC_TRANSB, T);
  MUST(cublasLtMatrixLayoutCreate(&untransposed.layouts[0], CUDA_R_16F, 32, 48, 32));
  MUST(cublasLtMatrixLayoutCreate(&untransposed.layouts[1], CUDA_R_16F, 16, 48, 16));
  for (auto epilogue : {CUBLASLT_EPILOGUE_BGRADA, CUBLASLT_EPILOGUE_BGRADB}) {
    GIVES(half, untransposed.with(epilogue).run(ha, hb, hc, out));
    printf("sums: %.1f\n", sums.digest());
  }

  Buffer<__nv_fp8_e4m3> fa(1), fb(2);
  Buffer<float> scales, largest;
  scales.data[0] = 2, scales.data[4] = 0.25, scales.data[8] = 3;
  auto fp8 = [&](cudaDataType d) {
    return Lt(CUDA_R_8F_E4M3, CUDA_R_16F, d).set(CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, scales.data).set(CUBLASLT_MATMUL_DESC_B_SCALE_POINTER, scales + 4);
  };
  GIVES(half, fp8(CUDA_R_16F).set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, ha.data).with(CUBLASLT_EPILOGUE_BIAS).run(fa, fb, hc, out));
  GIVES(__nv_fp8_e4m3, fp8(CUDA_R_8F_E4M3).set(CUBLASLT_MATMUL_DESC_D_SCALE_POINTER, scales + 8).set(CUBLASLT_MATMUL_DESC_AMAX_D_POINTER, largest.data).run(fa, fb, hc, out));
  show("largest", largest.data, 1);
  auto by_vectors = fp8(CUDA_R_16F).set(CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, a.data).set(CUBLASLT_MATMUL_DESC_B_SCALE_POINTER, b.data);
  for (auto mode : {CUBLASLT_MATMUL_DESC_A_SCALE_MODE, CUBLASLT_MATMUL_DESC_B_SCALE_MODE}) by_vectors.set(mode, CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F);
  GIVES(half, by_vectors.run(fa, fb, hc, out));

  int64_t value = 0;
  size_t size = 0;
  SAYS(cublasLtMatrixLayoutGetAttribute(plain().layouts[1], CUBLASLT_MATRIX_LAYOUT_LD, &value, 8, &size));
  VALUE(value), VALUE(size);
  SAYS(cublasLtMatmulDescSetAttribute(plain().operation, CUBLASLT_MATMUL_DESC_TRANSB, &value, 8));
}

int main() {
  MUST(cublasCreate(&h));
  products();
  vectors();
  epilogues();
  streams_and_graphs();
  SAYS(cublasDestroy(h));
}
