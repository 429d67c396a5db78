// What a program does beyond plain launches: overloads, a lambda, a graph, a texture, 3D pitched memory and a long loop.
#include <cstdio>
#include <vector>

constexpr int n = 32;
__managed__ int calls;

__global__ void scale(float* x, float by) { x[threadIdx.x] *= by; }
__global__ void scale(const float* from, double* to) { to[threadIdx.x] = from[threadIdx.x] * 0.5; }
template <class F> __global__ void each(F f) { f(threadIdx.x); }
__global__ void look_up(cudaTextureObject_t table, float* x) { x[threadIdx.x] += tex1D<float>(table, n - 0.5f - threadIdx.x); }
__global__ void count(int* x) { x[threadIdx.x] += calls + threadIdx.x; }

__global__ void spread(cudaPitchedPtr volume, const float* x)
{
    float* row = (float*)((char*)volume.ptr + (blockIdx.y * volume.ysize + blockIdx.x) * volume.pitch);
    for (int i = threadIdx.x; i < volume.xsize / sizeof(float); i += blockDim.x) row[i] = x[i % n] * 0.3f + blockIdx.y + 1;
}

int main()
{
    std::vector<float> values(n);
    for (int i = 0; i < n; ++i) values[i] = 1 + i % 7;
    float* x;
    double* wide;
    int* counts;
    cudaMalloc(&x, n * sizeof(float));
    cudaMalloc(&wide, n * sizeof(double));
    cudaMalloc(&counts, n * sizeof(int));
    cudaMemcpy(x, values.data(), n * sizeof(float), cudaMemcpyHostToDevice);
    const float step = 0.25f;
    each<<<1, n>>>([=] __device__(int i) { x[i] += step * i; });

    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    cudaStreamCreate(&stream);
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    scale<<<1, n, 0, stream>>>(x, 3.0f);
    scale<<<1, n, 0, stream>>>(x, wide);
    cudaStreamEndCapture(stream, &graph);
    cudaGraphInstantiate(&executable, graph, 0);
    for (int turn = 0; turn < 2; ++turn) cudaGraphLaunch(executable, stream);

    const cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
    cudaResourceDesc resource = {};
    cudaTextureDesc sampling = {};
    cudaTextureObject_t table;
    cudaMallocArray(&resource.res.array.array, &format, n);
    cudaMemcpy2DToArray(resource.res.array.array, 0, 0, values.data(), n * 4, n * 4, 1, cudaMemcpyHostToDevice);
    cudaCreateTextureObject(&table, &resource, &sampling, nullptr);
    look_up<<<1, n>>>(table, x);

    cudaPitchedPtr volume;
    cudaMalloc3D(&volume, make_cudaExtent(100 * sizeof(float), 3, 2));
    spread<<<dim3(3, 2), n>>>(volume, x);

    cudaDeviceSynchronize();
    calls = 5;
    for (int turn = 0; turn < 5000; ++turn) count<<<1, n>>>(counts);
    cudaMemcpy(values.data(), x, n * sizeof(float), cudaMemcpyDeviceToHost);
    std::printf("%g\n", values[n - 1]);
}
