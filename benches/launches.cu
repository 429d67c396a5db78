// What a launch costs through the runtime, beside the same launch written in OpenCL with shared memory and with buffers, on the first GPU or else the first device.
//
//     portproof cc -O2 benches/launches.cu -lOpenCL -o launches && ./launches
#define CL_TARGET_OPENCL_VERSION 200
#include <CL/cl.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <vector>

constexpr int kLaunches = 5000, kRounds = 15;

__global__ void add(int* sum, const int* step, int times) { sum[threadIdx.x] += step[threadIdx.x] * times + 1; }

const char* kSource = "__kernel void add(__global int* sum, __global const int* step, int times)"
                      "{ sum[get_local_id(0)] += step[get_local_id(0)] * times + 1; }";

struct Bare {
    cl_command_queue queue;
    cl_kernel kernel, at_addresses;
    cl_mem sum, step;
    void *shared_sum, *shared_step;

    Bare()
    {
        cl_platform_id platforms[16];
        cl_uint count = 0;
        cl_device_id device = nullptr;
        clGetPlatformIDs(16, platforms, &count);
        for (cl_device_type type : {cl_device_type{CL_DEVICE_TYPE_GPU}, cl_device_type{CL_DEVICE_TYPE_ALL}}) {
            for (cl_uint i = 0; i < count && !device; i++) clGetDeviceIDs(platforms[i], type, 1, &device, nullptr);
        }
        cl_context context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
        queue = clCreateCommandQueueWithProperties(context, device, nullptr, nullptr);
        cl_program program = clCreateProgramWithSource(context, 1, &kSource, nullptr, nullptr);
        clBuildProgram(program, 1, &device, "", nullptr, nullptr);
        kernel = clCreateKernel(program, "add", nullptr);
        at_addresses = clCreateKernel(program, "add", nullptr);
        int zeros[32] = {};
        shared_sum = clSVMAlloc(context, CL_MEM_READ_WRITE, sizeof zeros, 0);
        shared_step = clSVMAlloc(context, CL_MEM_READ_WRITE, sizeof zeros, 0);
        sum = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof zeros, zeros, nullptr);
        step = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof zeros, zeros, nullptr);
    }

    void launch_at_addresses(int times) const
    {
        const size_t threads = 32;
        clSetKernelArgSVMPointer(at_addresses, 0, shared_sum);
        clSetKernelArgSVMPointer(at_addresses, 1, shared_step);
        clSetKernelArg(at_addresses, 2, sizeof times, &times);
        clEnqueueNDRangeKernel(queue, at_addresses, 1, nullptr, &threads, &threads, 0, nullptr, nullptr);
    }

    void launch(int times) const
    {
        const size_t threads = 32;
        clSetKernelArg(kernel, 0, sizeof sum, &sum);
        clSetKernelArg(kernel, 1, sizeof step, &step);
        clSetKernelArg(kernel, 2, sizeof times, &times);
        clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &threads, &threads, 0, nullptr, nullptr);
    }
};

template <class Launch, class Wait> double microseconds_each(Launch launch, Wait wait)
{
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < kLaunches; i++) launch(i);
    wait();
    return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count() / kLaunches;
}

double median(std::vector<double> samples)
{
    std::sort(samples.begin(), samples.end());
    return samples[samples.size() / 2];
}

int main()
{
    int *sum, *step, *more;
    cudaMalloc(&sum, 32 * sizeof(int));
    cudaMalloc(&step, 32 * sizeof(int));
    const Bare bare;
    for (int live : {0, 10000}) {
        for (int i = 0; i < live; i++) cudaMalloc(&more, 256);
        std::vector<double> ours, shared, theirs;
        for (int round = 0; round < kRounds; round++) {
            ours.push_back(microseconds_each([&](int i) { add<<<1, 32>>>(sum, step, i); }, cudaDeviceSynchronize));
            shared.push_back(microseconds_each([&](int i) { bare.launch_at_addresses(i); }, [&] { clFinish(bare.queue); }));
            theirs.push_back(microseconds_each([&](int i) { bare.launch(i); }, [&] { clFinish(bare.queue); }));
        }
        printf("%5d more allocations: %.2f us; %.2f times a bare launch with shared memory, %.2f times one with buffers\n", live,
               median(ours), median(ours) / median(shared), median(ours) / median(theirs));
    }
    int ours = 0, theirs = 0;
    cudaMemcpy(&ours, sum, sizeof ours, cudaMemcpyDeviceToHost);
    clEnqueueReadBuffer(bare.queue, bare.sum, CL_TRUE, 0, sizeof theirs, &theirs, 0, nullptr, nullptr);
    if (ours == 2 * kRounds * kLaunches && theirs == ours) return 0;
    puts("some launches did not run");
    return 1;
}
