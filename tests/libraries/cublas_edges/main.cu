// Where libraries for BLAS differ: special values, empty sizes, odd increments and bad arguments; and streams, graphs and
// memory that the host can touch.
#include <cublas_v2.h>
#include <cuda_runtime.h>

#include <cmath>
#include <cstdio>
#include <vector>

cublasHandle_t handle;
const float one = 1, zero = 0, two = 2;
const cublasOperation_t N = CUBLAS_OP_N, T = CUBLAS_OP_T;
const cublasFillMode_t kLower = CUBLAS_FILL_MODE_LOWER;
const cublasSideMode_t kLeft = CUBLAS_SIDE_LEFT;
const cublasDiagType_t kNonUnit = CUBLAS_DIAG_NON_UNIT;

template <class Element = float> Element* on_device(const std::vector<Element>& values)
{
    Element* start;
    cudaMalloc(&start, values.size() * sizeof(Element));
    cublasSetVector(values.size(), sizeof(Element), values.data(), 1, start, 1);
    return start;
}

template <class Element> void show(const char* title, cublasStatus_t status, const Element* start, int count)
{
    std::vector<Element> values(count);
    cudaDeviceSynchronize();
    cudaMemcpy(static_cast<void*>(values.data()), start, count * sizeof(Element), cudaMemcpyDefault);
    std::printf("%s: status %d:", title, status);
    for (const Element& element : values) {
        const float value = element;
        std::isnan(value) ? std::printf(" nan") : std::printf(" %.9g", value + 0.0f);
    }
    std::printf("\n");
}

void reductions(const char* title, const std::vector<float>& values, int n, int step)
{
    const float* x = on_device(values);
    int most = -1, least = -1;
    float sum = -1, norm = -1;
    const int status = cublasIsamax(handle, n, x, step, &most) | cublasIsamin(handle, n, x, step, &least) |
                       cublasSasum(handle, n, x, step, &sum) | cublasSnrm2(handle, n, x, step, &norm);
    std::printf("%s: status %d, amax %d, amin %d, asum %g, nrm2 %g\n", title, status, most, least, std::fabs(sum),
                std::fabs(norm));
}

void special_values()
{
    reductions("ties", {2, -4, 1, 4, -1, 4}, 6, 1);
    reductions("zeros", {0, 0, 0}, 3, 1);
    reductions("huge", {3e30f, -4e30f}, 2, 1);
    reductions("tiny", {3e-30f, -4e-30f}, 2, 1);
    reductions("infinite", {1, -INFINITY, INFINITY}, 3, 1);
    reductions("negative size", {3, 4}, -1, 1);
    reductions("no increment", {3, 4}, 2, 0);
    reductions("negative increment", {3, 4}, 2, -1);
    std::vector<float> many(100003, 1);
    many[99999] = many[40001] = many[70000] = -2;
    many[90000] = many[50000] = 0;
    reductions("many", many, many.size(), 1);

    const auto nans = [] { return on_device({NAN, NAN, NAN, NAN}); };
    const auto counting = [] { return on_device({1, 2, 3, 4}); };
    float *a = counting(), *c = counting();
    show("scal backwards", cublasSscal(handle, 4, &two, c, -1), c, 4);
    show("axpy by zero", cublasSaxpy(handle, 4, &zero, nans(), 1, c, 1), c, 4);
    show("axpy of one element", cublasSaxpy(handle, 4, &two, a + 1, 0, c, 1), c, 4);
    show("copy of one element", cublasScopy(handle, 3, a + 2, 0, c, 1), c, 4);
    show("gemm by zero", cublasSgemm(handle, N, N, 2, 2, 2, &zero, nans(), 2, a, 2, &two, c, 2), c, 4);
    show("gemm with no terms", cublasSgemm(handle, N, N, 2, 2, 0, &one, a, 2, a, 1, &two, c, 2), c, 4);
    show("gemm with no rows", cublasSgemm(handle, N, N, 0, 2, 2, &one, a, 1, a, 2, &two, c, 1), c, 4);
    show("gemv with no terms", cublasSgemv(handle, N, 2, 0, &one, a, 2, a, 1, &two, c, 1), c, 4);
    show("geam with no B", cublasSgeam(handle, T, N, 2, 2, &one, a, 2, &zero, nullptr, 2, c, 2), c, 4);
    show("geam in place", cublasSgeam(handle, N, T, 2, 2, &two, c, 2, &one, a, 2, c, 2), c, 4);
    show("dgmm of one element", cublasSdgmm(handle, kLeft, 2, 2, a, 2, a + 2, 0, c, 2), c, 4);
    c = nans();
    show("gemm over NaN", cublasSgemm(handle, N, T, 2, 2, 2, &one, a, 2, a, 2, &zero, c, 2), c, 4);
    c = counting();
    show("singular trsv", cublasStrsv(handle, kLower, N, kNonUnit, 2, on_device({1, 1, 0, 0}), 2, c, 1), c, 2);

    unsigned bits[2] = {0xffc12345, 1};
    const float* const integers = reinterpret_cast<float*>(on_device<unsigned>({bits[1], bits[0]}));
    cublasScopy(handle, 2, integers, 1, c, 1);
    cublasGetVector(2, sizeof bits[0], c, 1, bits, 1);
    std::printf("copy of integers: %x %x\n", bits[0], bits[1]);
}

void narrow_types()
{
    const __half* h = on_device<__half>({1.0f, 2.0f, 3.0f, 0.5f});
    const __nv_bfloat16* b = on_device<__nv_bfloat16>({1.0f, 2.0f, 3.0f, 17.0f});
    __half* hc = on_device<__half>({1.0f, 1.0f, 1.0f, 1.0f});
    __nv_bfloat16* bc = on_device<__nv_bfloat16>({1.0f, 1.0f, 1.0f, 1.0f});
    float* c = on_device({1, 1, 1, 1});
    const __half half_two = 2.0f;
    const auto gemm = [](const void* a, cudaDataType a_type, void* out, cudaDataType out_type, auto compute) {
        return cublasGemmEx(handle, N, N, 2, 2, 2, &one, a, a_type, 2, a, a_type, 2, &two, out, out_type, 2, compute,
                            CUBLAS_GEMM_DEFAULT);
    };
    show("Hgemm", cublasHgemm(handle, N, N, 2, 2, 2, &half_two, h, 2, h, 2, &half_two, hc, 2), hc, 4);
    show("halves to floats", gemm(h, CUDA_R_16F, c, CUDA_R_32F, CUBLAS_COMPUTE_32F), c, 4);
    show("bfloats", gemm(b, CUDA_R_16BF, bc, CUDA_R_16BF, CUDA_R_32F), bc, 4);
    show("floats to halves", gemm(c, CUDA_R_32F, hc, CUDA_R_16F, CUBLAS_COMPUTE_32F), hc, 0);
}

void host_memory_and_graphs()
{
    float *managed, *pinned, sum = 0;
    cudaMallocManaged(&managed, 9 * sizeof(float));
    cudaMallocHost(&pinned, 4 * sizeof(float));
    for (int i = 0; i < 4; ++i) managed[i] = pinned[i] = i + 1;
    show("managed", cublasSgemm(handle, N, N, 2, 2, 2, &one, managed, 2, pinned, 2, &zero, managed + 4, 2), managed, 8);
    show("pinned", cublasSaxpy(handle, 2, &two, managed, 1, pinned, 2), pinned, 4);
    show("managed result", cublasSdot(handle, 4, managed, 1, pinned, 1, managed + 8), managed + 8, 1);

    cudaStream_t streams[2];
    float* const x = on_device({1, 2, 3, 4});
    float* const y = on_device({0, 0, 0, 0, 0, 0, 0, 0});
    for (int i = 0; i < 2; ++i) {
        cudaStreamCreate(&streams[i]);
        cublasSetStream(handle, streams[i]);
        cublasSgemm(handle, i ? T : N, N, 2, 2, 2, &one, x, 2, x, 2, &zero, y + 4 * i, 2);
    }
    show("two streams", cublasGetMatrixAsync(1, 2, sizeof(float), x, 2, pinned, 3, streams[1]), y, 8);
    show("strided copy", cublasSetVectorAsync(2, sizeof(float), pinned, 3, y, 1, streams[1]), y, 4);

    // y += (x . x) x, with the factor made on the device in each launch.
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    cudaStreamBeginCapture(streams[1], cudaStreamCaptureModeGlobal);
    cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_DEVICE);
    cublasSdot(handle, 4, x, 1, x, 1, y + 7);
    cublasSaxpy(handle, 4, y + 7, x, 1, y, 1);
    cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_HOST);
    const cublasStatus_t status = cublasSscal(handle, 4, &two, x, 1);
    cudaStreamEndCapture(streams[1], &graph);
    cudaGraphInstantiate(&executable, graph, 0);
    for (int launch = 0; launch < 2; ++launch) cudaGraphLaunch(executable, streams[1]);
    show("graph", status, y, 8);
    cublasSasum(handle, 4, x, 1, &sum);
    std::printf("after the graph: %g\n", sum);
}

#define TRY(call) std::printf("%s: %d\n", #call, call)

void bad_arguments()
{
    float *a = on_device(std::vector<float>(64)), *c = a + 32, host[4];
    int version = 0;
    const auto bad = static_cast<cublasOperation_t>(3);
    TRY(cublasSscal(nullptr, 1, &one, a, 1));
    TRY(cublasSgemm(handle, bad, N, 2, 2, 2, &one, a, 2, a, 2, &one, c, 2));
    TRY(cublasSgemm(handle, N, N, 2, -1, 2, &one, a, 2, a, 2, &one, c, 2));
    TRY(cublasSgemm(handle, T, N, 2, 2, 3, &one, a, 2, a, 3, &one, c, 2));
    TRY(cublasSgemm(handle, N, N, 2, 2, 2, &one, a, 2, a, 2, &one, c, 1));
    TRY(cublasSgemm(handle, N, N, 0, 0, 0, &one, a, 0, a, 0, &one, c, 0));
    TRY(cublasSgemm(handle, N, N, 2, 2, 2, nullptr, a, 2, a, 2, &one, c, 2));
    TRY(cublasSgemmStridedBatched(handle, N, N, 2, 2, 2, &one, a, 2, 0, a, 1, 0, &one, c, 2, 4, 2));
    TRY(cublasSgemmStridedBatched(handle, N, N, 2, 2, 2, &one, a, 2, 0, a, 2, 0, &one, c, 2, 4, -1));
    TRY(cublasSgemmBatched(handle, N, N, 2, 2, 2, &one, &a, 1, &a, 2, &one, &c, 2, 0));
    TRY(cublasSgbmv(handle, N, 4, 4, 1, 1, &one, a, 2, a, 1, &one, c, 1));
    TRY(cublasSsymv(handle, CUBLAS_FILL_MODE_FULL, 2, &one, a, 2, a, 1, &one, c, 1));
    TRY(cublasSspmv(handle, kLower, 2, &one, a, a, 0, &one, c, 1));
    TRY(cublasSger(handle, 2, 2, &one, a, 1, a, 1, c, 1));
    TRY(cublasStrsv(handle, kLower, N, kNonUnit, 2, a, 2, c, 0));
    TRY(cublasSsymm(handle, kLeft, kLower, 3, 2, &one, a, 2, a, 3, &one, c, 3));
    TRY(cublasSsyrk(handle, kLower, T, 2, 3, &one, a, 2, &one, c, 2));
    TRY(cublasStrmm(handle, kLeft, kLower, N, kNonUnit, 2, 2, &one, a, 2, a, 2, c, 1));
    TRY(cublasStrsm(handle, kLeft, kLower, N, kNonUnit, 2, 2, &one, a, 2, c, 1));
    TRY(cublasSgeam(handle, N, N, 2, 2, &one, a, 2, &one, a, 1, c, 2));
    TRY(cublasSgeam(handle, T, N, 2, 2, &one, c, 2, &one, a, 2, c, 2));
    TRY(cublasSdgmm(handle, kLeft, 2, 2, a, 2, a, 1, c, 1));
    TRY(cublasSetVector(2, 0, host, 1, a, 1));
    TRY(cublasSetVector(0, 4, host, 1, a, 1));
    TRY(cublasGetVector(2, 4, a, -1, host, 1));
    TRY(cublasSetMatrix(-1, 2, 4, host, 2, a, 2));
    TRY(cublasSetPointerMode(handle, static_cast<cublasPointerMode_t>(2)));
    TRY(cublasSetMathMode(handle, CUBLAS_TF32_TENSOR_OP_MATH));
    TRY(cublasGetVersion(handle, &version));
    TRY(cudaGetLastError());
    std::printf("%s, %s\n", cublasGetStatusName(CUBLAS_STATUS_INVALID_VALUE), cublasGetStatusString(CUBLAS_STATUS_INVALID_VALUE));
}

int main()
{
    if (cublasCreate(&handle) != CUBLAS_STATUS_SUCCESS) return 1;
    special_values();
    narrow_types();
    host_memory_and_graphs();
    bad_arguments();
    return cublasDestroy(handle);
}
