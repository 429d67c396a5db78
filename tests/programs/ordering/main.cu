// What waits for what: streams, graphs, stream-ordered memory and what kernels print.
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>

std::atomic<bool> is_open;

// Holds its stream until the host has gone on, or for long enough to show that it cannot.
void hold(void*)
{
    for (int waited = 0; !is_open && waited < 20000; ++waited) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    if (!is_open.exchange(false)) puts("the host was made to wait");
}

__global__ void add_one(int* x) { ++*x; }
__global__ void say(int turn) { printf("turn %d\n", turn); }
__global__ void span(const float* begin, const float* end, int* count) { *count = end - begin; }

int main()
{
    cudaStream_t a, b;
    cudaStreamCreate(&a);
    cudaStreamCreate(&b);
    int *x, *pinned, *brief;
    cudaMalloc(&x, sizeof *x);
    cudaMallocHost(&pinned, sizeof *pinned);

    cudaMallocAsync(&brief, sizeof *brief, a);
    cudaLaunchHostFunc(a, hold, nullptr);
    cudaFreeAsync(brief, a);
    printf("the default stream, behind another: %s\n", cudaGetErrorName(cudaStreamQuery(0)));
    is_open = true;
    cudaDeviceSynchronize();

    cudaGraph_t graph;
    cudaGraphExec_t executable;
    *pinned = 0;
    cudaStreamBeginCapture(a, cudaStreamCaptureModeGlobal);
    cudaMemcpyAsync(x, pinned, sizeof *x, cudaMemcpyDefault, a);
    add_one<<<1, 1, 0, a>>>(x);
    cudaMemcpyAsync(pinned, x, sizeof *x, cudaMemcpyDefault, a);
    cudaStreamEndCapture(a, &graph);
    cudaGraphInstantiate(&executable, graph);
    for (int i = 0; i < 50; ++i) cudaGraphLaunch(executable, i % 2 ? a : b);
    cudaDeviceSynchronize();
    printf("one graph in two streams: %d\n", *pinned);

    cudaStreamBeginCapture(a, cudaStreamCaptureModeGlobal);
    printf("waiting during a capture: %s\n", cudaGetErrorName(cudaDeviceSynchronize()));
    cudaStreamEndCapture(a, &graph);
    cudaGetLastError();

    cudaEvent_t said;
    cudaEventCreate(&said);
    say<<<1, 1, 0, b>>>(1);
    cudaEventRecord(said, b);
    cudaStreamWaitEvent(a, said);
    say<<<1, 1, 0, a>>>(2);
    say<<<1, 1>>>(3);
    say<<<1, 1, 0, b>>>(4);
    cudaDeviceSynchronize();

    float *own = (float*)calloc(1024, sizeof *own), *mapped;
    cudaHostRegister(own, 1024 * sizeof *own, cudaHostRegisterMapped);
    cudaHostGetDevicePointer(&mapped, own, 0);
    cudaLaunchConfig_t launch = {};
    launch.gridDim = launch.blockDim = 1;
    cudaLaunchKernelEx(&launch, span, mapped, mapped + 1024, pinned);
    cudaDeviceSynchronize();
    printf("the ends of registered memory: %d, %s\n", *pinned, cudaGetErrorName(cudaGetLastError()));
    cudaHostUnregister(own);
    free(own);
}
