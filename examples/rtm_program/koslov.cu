// The kernels of main.cu on the Koslov model. koslov.h has the survey.
#include <cstdio>
#include <cstdlib>
#include <vector>

#define ORDER 8
#include "../../reference_cuda/rtm2d/rtm.cu"

#define LAUNCH(kernel, grid, block, ...) kernel<<<grid, block>>>(__VA_ARGS__)

static void check(cudaError_t error)
{
    if (error == cudaSuccess) return;
    fprintf(stderr, "%s\n", cudaGetErrorString(error));
    exit(1);
}

static float* allocate(int count)
{
    float* memory;
    check(cudaMalloc(&memory, count * sizeof(float)));
    return memory;
}

static void upload(float* memory, const std::vector<float>& values)
{
    check(cudaMemcpy(memory, values.data(), values.size() * sizeof(float), cudaMemcpyHostToDevice));
}

static std::vector<float> download(const float* memory, int count)
{
    std::vector<float> values(count);
    check(cudaGetLastError());
    check(cudaMemcpy(values.data(), memory, count * sizeof(float), cudaMemcpyDeviceToHost));
    return values;
}

#include "koslov.h"
