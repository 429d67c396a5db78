// Graphs by stream capture, host functions, and launches from several host threads.
#include <cstdio>
#include <thread>
#include <vector>

__global__ void affine(int* x, int scale, int shift) { x[threadIdx.x] = x[threadIdx.x] * scale + shift; }
__global__ void join(const int* a, int* b) { b[threadIdx.x] += a[threadIdx.x]; }
void note(void* pinned) { printf("host function sees %d\n", *(int*)pinned); }

int main()
{
    int *a, *b, *pinned;
    cudaMalloc(&a, 32 * sizeof *a);
    cudaMalloc(&b, 32 * sizeof *b);
    cudaMallocHost(&pinned, sizeof *pinned);
    cudaMemset(a, 0, 32 * sizeof *a);
    cudaStream_t first, second;
    cudaEvent_t forked, joined;
    cudaStreamCreate(&first), cudaStreamCreate(&second);
    cudaEventCreate(&forked), cudaEventCreate(&joined);

    cudaGraph_t graph;
    cudaGraphExec_t executable;
    cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal);
    cudaEventRecord(forked, first);
    cudaStreamWaitEvent(second, forked);
    affine<<<1, 32, 0, first>>>(a, 2, 1);
    cudaMemsetAsync(b, 0, 32 * sizeof *b, second);
    affine<<<1, 32, 0, second>>>(b, 1, 100);
    cudaEventRecord(joined, second);
    cudaStreamWaitEvent(first, joined);
    join<<<1, 32, 0, first>>>(a, b);
    cudaMemcpyAsync(pinned, b + 5, sizeof *b, cudaMemcpyDeviceToHost, first);
    cudaLaunchHostFunc(first, note, pinned);
    puts(cudaGetErrorName(cudaStreamEndCapture(first, &graph)));
    cudaGraphInstantiate(&executable, graph, 0);
    cudaGraphDestroy(graph);
    for (int i = 0; i < 3; ++i) cudaGraphLaunch(executable, second);
    cudaStreamSynchronize(second);
    cudaGraphExecDestroy(executable);

    std::vector<int> results(4), errors(4);
    std::vector<std::thread> threads;
    for (int t = 0; t < 4; ++t) threads.emplace_back([&, t] {
        int* own;
        cudaMalloc(&own, 32 * sizeof *own);
        cudaMemsetAsync(own, 0, 32 * sizeof *own, cudaStreamPerThread);
        for (int i = 0; i < 50; ++i) affine<<<1, 32, 0, cudaStreamPerThread>>>(own, 1, t + 1);
        cudaMemcpy(&results[t], own + 31, sizeof *own, cudaMemcpyDeviceToHost);
        if (t == 2) cudaSetDevice(-1);
        errors[t] = cudaGetLastError();
        cudaFree(own);
    });
    for (std::thread& thread : threads) thread.join();
    for (int t = 0; t < 4; ++t) printf("thread %d: %d, error %d\n", t, results[t], errors[t]);
}
