// CUDA's codes for calls that are wrong, and its default arithmetic.
#include <cstdio>

__global__ void __launch_bounds__(64) bounded(float* x) { extern __shared__ float tile[]; tile[0] = 1; x[0] = tile[0]; }
__global__ void rounding(float* x, float a, float b, float tiny) { x[0] = a / b, x[1] = sqrtf(a), x[2] = tiny * 0.5f; }

#define SHOW(...) do { __VA_ARGS__; printf("%s: %s\n", #__VA_ARGS__, cudaGetErrorName(cudaGetLastError())); } while (0)

int main()
{
    float *x, host[4] = {}, ms;
    cudaEvent_t start, untimed;
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaMalloc(&x, sizeof host);
    cudaEventCreate(&start), cudaEventCreateWithFlags(&untimed, cudaEventDisableTiming), cudaStreamCreate(&stream);
    bounded<<<0, 1>>>(x);
    SHOW("no blocks");
    bounded<<<1, 128>>>(x);
    SHOW("past the bounds");
    bounded<<<1, 1, 100000>>>(x);
    SHOW("too much shared memory");
    rounding<<<dim3(1, 70000), 1>>>(x, 1, 1, 1);
    SHOW("too many rows");
    SHOW(cudaFree(host));
    SHOW(cudaFree(nullptr));
    SHOW(cudaFreeHost(x));
    SHOW(cudaMemcpy(host, x + 1, 1 << 24, cudaMemcpyDeviceToHost));
    SHOW(cudaMemcpy(host, x, 4, (cudaMemcpyKind)9));
    SHOW(cudaMemcpy2D(host, 4, x, 4, 8, 1, cudaMemcpyDeviceToHost));
    SHOW(cudaMemset(nullptr, 0, 4));
    SHOW(cudaMemset(nullptr, 0, 0));
    SHOW(cudaMemcpyToSymbol(host, host, 4));
    SHOW(cudaSetDevice(99));
    SHOW(cudaEventElapsedTime(&ms, start, start));
    SHOW(cudaEventRecord(start), cudaEventRecord(untimed), cudaDeviceSynchronize(), cudaEventElapsedTime(&ms, start, untimed));
    SHOW(cudaHostUnregister(host));
    SHOW(cudaStreamEndCapture(stream, &graph));
    SHOW(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), cudaStreamSynchronize(stream));
    SHOW(cudaStreamEndCapture(stream, &graph));
    unsigned sum = 0;
    for (int i = 1; i < 200; ++i) {
        unsigned bits[3];
        rounding<<<1, 1>>>(x, 1 + i / 7.0f, 3 + i / 11.0f, i * 1e-40f);
        cudaMemcpy(bits, x, sizeof bits, cudaMemcpyDeviceToHost);
        for (unsigned word : bits) sum = sum * 31 + word;
    }
    printf("rounding %08x\n", sum);
}
