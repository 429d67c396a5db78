// Uses CUDA in every way that `capture` handles or names. Build it with `nvcc main.cu -lcuda`.
// Arguments: `abort`, `kill` or `fault` ends it badly, and `time N` times N launches of `idle`.
#include <cuda.h>
#include <thrust/execution_policy.h>
#include <thrust/reverse.h>

#include <chrono>
#include <csignal>
#include <cstdio>
#include <string>
#include <thread>
#include <vector>

#include "kernels.cuh"

template <class T> T* on_device(const std::vector<T>& values) {
    T* memory;
    cudaMalloc(&memory, values.size() * sizeof(T));
    cudaMemcpy(memory, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice);
    return memory;
}

static void textures(float* out, float* texels) {
    cudaResourceDesc linear = {cudaResourceTypeLinear}, planar = {cudaResourceTypeArray};
    linear.res.linear = {texels, cudaCreateChannelDesc<float>(), 64 * sizeof(float)};
    cudaMallocArray(&planar.res.array.array, &linear.res.linear.desc, 16, 4);
    cudaMemcpy2DToArray(planar.res.array.array, 0, 0, texels, 64, 64, 4, cudaMemcpyDeviceToDevice);
    cudaTextureDesc plain = {}, filtered = {{cudaAddressModeBorder, cudaAddressModeClamp}, cudaFilterModeLinear};
    cudaTextureObject_t line, plane;
    cudaCreateTextureObject(&line, &linear, &plain, nullptr);
    cudaCreateTextureObject(&plane, &planar, &filtered, nullptr);
    sample<<<1, 64>>>(out, line, plane);
}

static void driver_api(float* x) {
    CUfunction function;
    cudaGetFuncBySymbol(&function, (void*)negate);
    struct { float* x; char is_meant; double by; } packed = {x, 1, 2.5};
    size_t bytes = sizeof packed;
    void* each[] = {&packed.x, &packed.is_meant, &packed.by};
    void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &bytes, CU_LAUNCH_PARAM_END};
    cuLaunchKernel(function, 1, 1, 1, 64, 1, 1, 0, 0, each, nullptr);
    packed.by = -1;
    cuLaunchKernel(function, 1, 1, 1, 32, 1, 1, 0, 0, nullptr, extra);
    cudaLaunchConfig_t configuration = {1, 16};
    cudaLaunchKernelEx(&configuration, add, x, 7.0f);
}

int main(int argc, char** argv) {
    const std::string mode = argc > 1 ? argv[1] : "";
    const int n = 256;
    std::vector<float> ramp(n);
    for (int i = 0; i < n; i++) ramp[i] = i * 37 % n / float(n);
    float *u = on_device(ramp), *next = on_device(ramp), *same = on_device(ramp);
    if (mode == "time") {
        add<<<1, 64>>>(u, 1);
        cudaDeviceSynchronize();
        auto start = std::chrono::steady_clock::now();
        for (int i = atoi(argv[2]); i > 0; i--) idle<<<1, 32>>>(u);
        cudaDeviceSynchronize();
        printf("%.4f s\n", std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
        return 0;
    }

    // Symbols, and a loop with a copy, a small write and a snapshot in it.
    const float first[3] = {0.25f, 0.5f, 0.25f}, second[3] = {0.1f, 0.7f, 0.2f};
    const int shift = 3;
    cudaMemcpyToSymbol(weights, first, sizeof first);
    cudaMemcpyToSymbol(tuning::shift, &shift, sizeof shift);
    for (int step = 0; step < 40; step++) {
        smooth<<<2, 128>>>(u, next, n);
        cudaMemcpy(u, next, n * sizeof(float), cudaMemcpyDeviceToDevice);
        cudaMemcpy(u + 100, &ramp[step], sizeof(float), cudaMemcpyHostToDevice);
        if (step % 10 == 9) cudaMemcpy(std::vector<float>(n).data(), next, n * sizeof(float), cudaMemcpyDeviceToHost);
    }
    cudaMemcpyToSymbol(weights, second, sizeof second);
    cudaMemset(u + 8, 0, 16 * sizeof(float));
    smooth<<<1, 128>>>(u + 64, next + 128, 128);
    printf("smoothed\n");
    fflush(stdout);
    if (mode == "abort") abort();
    if (mode == "kill") raise(SIGKILL);
    if (mode == "fault") {
        idle<<<1, 1>>>(nullptr);
        return cudaDeviceSynchronize() ? 7 : 0;
    }

    // Templates, dynamic shared memory, pointers in a struct and in a symbol, and a library's kernel.
    float* sums = on_device(std::vector<float>(4));
    blas::sum<float, 64><<<4, 64, 64 * sizeof(float)>>>({{200}, next + 16}, sums);
    thrust::reverse(thrust::device, next, next + n);
    blas::sum<float, 128><<<2, 128, 128 * sizeof(float)>>>({{n}, next}, sums + 2);
    float* row = same + 32;
    cudaMemcpyToSymbol(table, &row, sizeof row);
    look_up<<<1, 64>>>(u);
    std::vector<Body> bodies(32);
    for (int i = 0; i < 32; i++) bodies[i] = {{ramp[i], 1, 2}, ramp[i + 1], i};
    drift<<<1, 32>>>(on_device(bodies), {0.3f, -0.1f}, true);
    amplify<<<1, 16>>>(on_device(std::vector<double>(16)), Gain(1.1));

    // One allocation with two types in it, and memory that is freed and allocated in a loop.
    float* arena = on_device(ramp);
    cudaMemset(arena + 128, 0, 128 * sizeof(int));
    count<<<1, 128>>>(arena, (int*)(arena + 128));
    for (int round = 0; round < 4; round++) {
        float* brief = on_device(std::vector<float>(ramp.begin() + round, ramp.begin() + round + 48));
        add<<<1, 48>>>(brief, round);
        cudaFree(brief);
    }

    // Threads with their own streams, in halves of one buffer.
    float* shared = on_device(std::vector<float>(128));
    auto work = [&](int half) {
        cudaStream_t stream;
        cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
        for (int i = 0; i < 8; i++) {
            cudaMemcpyAsync(shared + 64 * half + i, &ramp[i + half], sizeof(float), cudaMemcpyHostToDevice, stream);
            add<<<1, 64, 0, stream>>>(shared + 64 * half, half + 1);
        }
        cudaStreamSynchronize(stream);
    };
    cudaDeviceSynchronize();
    std::thread one(work, 0), other(work, 1);
    one.join();
    other.join();

    // Memory that the host writes directly, and memory from a stream's pool.
    float *managed, *mapped, *pooled;
    cudaMallocManaged(&managed, 40 * sizeof(float));
    cudaMallocHost(&mapped, 24 * sizeof(float));
    cudaMallocAsync(&pooled, 20 * sizeof(float), 0);
    cudaMemsetAsync(pooled, 0, 20 * sizeof(float), 0);
    add<<<1, 20>>>(pooled, 4);
    cudaFreeAsync(pooled, 0);
    for (int round = 0; round < 2; round++) {
        managed[round] = mapped[round] = 9;
        add<<<1, 40>>>(managed, 1);
        add<<<1, 24>>>(mapped, 2);
        cudaDeviceSynchronize();
    }
    textures(shared, same);
    driver_api(shared);

    // Neither a graph nor an array of pointers can be in a case.
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t runnable;
    cudaStreamCreate(&stream);
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    add<<<1, 64, 0, stream>>>(shared, 100);
    cudaStreamEndCapture(stream, &graph);
    cudaGraphInstantiate(&runnable, graph);
    cudaGraphLaunch(runnable, stream);
    gather<<<1, 8>>>(on_device(std::vector<float*>{shared + 64}));
    add<<<1, 128>>>(shared, 0.25f);
    printf("done: %s\n", cudaGetErrorString(cudaDeviceSynchronize()));
}
