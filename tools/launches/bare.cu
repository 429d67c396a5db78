// Times a bare loop of launches in CUDA and in OpenCL on the GPU, to set beside `portproof bench tools/launches`.
// Run it in this folder: nvcc -O2 bare.cu -l:libOpenCL.so.1 -o bare && ./bare

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <string>

#include "tick.cu"

constexpr int launches = 50000, threads = 32, repeats = 7;

static void require(bool holds, const char* what)
{
    if (!holds) std::fprintf(stderr, "%s failed\n", what), std::exit(1);
}

template <class Launch, class Finish>
static void report(const char* api, Launch launch, Finish finish)
{
    double seconds[repeats];
    for (double& sample : seconds) {
        auto start = std::chrono::steady_clock::now();
        for (int t = 0; t < launches; t++) launch(t & 1);
        finish();
        sample = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    }
    std::sort(seconds, seconds + repeats);
    std::printf("%s: %.3f us a launch, the median of %d loops\n", api, 1e6 * seconds[repeats / 2] / launches, repeats);
}

static void in_cuda()
{
    float* buffers[2];
    for (float*& buffer : buffers) require(cudaMalloc(&buffer, threads * sizeof(float)) == cudaSuccess, "cudaMalloc");
    report("CUDA", [&](int odd) { tick<<<1, threads>>>(buffers[odd], buffers[!odd], 0.5f, threads); },
           [] { require(cudaDeviceSynchronize() == cudaSuccess, "a CUDA launch"); });
}

static void in_opencl()
{
    cl_platform_id platforms[16];
    cl_uint count = 0;
    cl_device_id device = nullptr;
    clGetPlatformIDs(16, platforms, &count);
    for (cl_uint at = 0; at < count && !device; at++) clGetDeviceIDs(platforms[at], CL_DEVICE_TYPE_GPU, 1, &device, nullptr);
    require(device, "finding an OpenCL GPU");
    cl_context context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, nullptr);
    std::ifstream file("tick.cl");
    std::string source(std::istreambuf_iterator<char>(file), {});
    const char* text = source.c_str();
    cl_program program = clCreateProgramWithSource(context, 1, &text, nullptr, nullptr);
    clBuildProgram(program, 1, &device, "", nullptr, nullptr);
    cl_kernel kernel = clCreateKernel(program, "tick", nullptr);
    require(kernel, "building tick.cl");
    cl_mem buffers[2];
    for (cl_mem& buffer : buffers) buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, threads * sizeof(float), nullptr, nullptr);
    const float gain = 0.5f;
    const int n = threads;
    const size_t size = threads;
    clSetKernelArg(kernel, 2, sizeof gain, &gain);
    clSetKernelArg(kernel, 3, sizeof n, &n);
    auto launch = [&](int odd) {
        clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffers[odd]);
        clSetKernelArg(kernel, 1, sizeof(cl_mem), &buffers[!odd]);
        require(!clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &size, &size, 0, nullptr, nullptr), "an OpenCL launch");
    };
    report("OpenCL", launch, [&] { require(!clFinish(queue), "clFinish"); });
}

int main()
{
    in_cuda();
    in_opencl();
}
